"""Readers of molecules."""
