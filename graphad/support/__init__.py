"""Plumbing that knows nothing of anomalies: arrays, workers, devices, files and limits."""
