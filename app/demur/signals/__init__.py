"""Prompts and the reading of replies. Nothing here does I/O."""
