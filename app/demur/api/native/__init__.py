"""Demur's own routes."""
