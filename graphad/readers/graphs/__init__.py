"""Readers of graphs and networks."""
