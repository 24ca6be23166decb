"""Choose and encode columns, of rows, nodes and edges alike."""
