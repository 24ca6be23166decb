"""The fitted model: its stages, its calibration and its file."""
