"""Options, answers and confidences out of text. Nothing here does I/O."""
