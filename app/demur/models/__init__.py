"""The only code that talks to models. Adapters are imported by name, as each is slow to load."""
