"""Parameter stores: how concurrent chunks share a weight matrix."""
