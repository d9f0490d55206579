"""Offline analysis of records. The gateway never imports this package."""
