"""Pretraining a molecule encoder on a library."""
