"""``score``: stream any amount of input through a model."""
