"""Grounding: how well the passages support each part of an answer."""
