"""Decides on every answer of a log, and says what came of it."""
