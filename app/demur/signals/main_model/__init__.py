"""Asking a main model and reading its reply, which stated confidences, samples and opinions all do."""
