"""Readers of images that come in batches."""
