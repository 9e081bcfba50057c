"""Example sources: they turn ranges of positions in the data into batches."""
