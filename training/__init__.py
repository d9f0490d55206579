"""Trains the heads and weights of the checker, and measures them."""
