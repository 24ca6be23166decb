"""The stages of fitting. Each takes values and returns a new one."""
