"""``inspect``: say what was understood about some data, or what a model holds."""
