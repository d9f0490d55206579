"""OpenAI's protocol, in front of a model."""
