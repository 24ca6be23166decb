"""``scan``: rank one pile, and audit it if it is of molecules."""
