"""An open model's probability of the answer."""
