"""``train``: fit a model to an input."""
