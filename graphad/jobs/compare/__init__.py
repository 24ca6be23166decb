"""``compare``: say how two libraries differ."""
