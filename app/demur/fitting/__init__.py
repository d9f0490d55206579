"""From labelled records to a policy: metrics, the validity screen, and fitting. Nothing here does I/O."""
