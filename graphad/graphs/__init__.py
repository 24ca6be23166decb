"""Graphs as packed arrays, their topology, and batches of them on DGL."""
