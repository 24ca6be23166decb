"""``pick``: choose compounds to buy."""
