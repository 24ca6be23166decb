"""Readers of tables, which may hold rows, molecules or edges."""
