"""The terms of the default score."""
