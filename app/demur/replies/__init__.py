"""Answers and confidences out of what a model wrote. Nothing here does I/O."""
