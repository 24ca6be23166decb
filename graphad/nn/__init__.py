"""Encoders, the projection, the paper's heads and the training loop."""
