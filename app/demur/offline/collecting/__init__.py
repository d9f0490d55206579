"""Runs question files through the scoring path, and keeps the records."""
