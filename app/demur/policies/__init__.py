"""From signals to a decision: methods, the stack, thresholds and the guarantee. Nothing here does I/O."""
