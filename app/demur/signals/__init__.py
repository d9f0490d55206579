"""The kinds of evidence. Each has a module or folder with its prompt, its call, its features and its stamp.

To add a kind, subclass `base.Signal` in a new module, and list it in `registry.py`.
"""
