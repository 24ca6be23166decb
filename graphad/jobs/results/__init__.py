"""The result table, and the files that it is written to."""
