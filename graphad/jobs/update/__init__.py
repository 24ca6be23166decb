"""``update``: teach a model verdicts, or more normal records."""
