"""Word vectors from any model: similarity queries and file formats."""
