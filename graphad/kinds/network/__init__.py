"""The kinds whose records are parts of one network: its nodes, and its time windows."""
