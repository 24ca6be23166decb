"""From files and Python objects to blocks of records."""
