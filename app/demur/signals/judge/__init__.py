"""A language model that reads the whole case: the main model, or an opinion."""
