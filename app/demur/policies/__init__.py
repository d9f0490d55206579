"""From signals to a ruling: stages, methods and thresholds, and the choice of a request's policy."""
