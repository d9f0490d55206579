"""Plumbing that knows nothing of answers: batching, the breaker, logs, metrics, Redis and files."""
