"""Fit a model to data that has anomalies inside."""
