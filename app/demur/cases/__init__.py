"""From a request to a case: its messages, sources, options and parts. Nothing here does I/O."""
