"""Whole jobs, from inputs to result files. The command line and the detectors call these."""
