"""In front of a model: what every wire protocol shares. `chat`, `responses` and `messages` translate one each."""
