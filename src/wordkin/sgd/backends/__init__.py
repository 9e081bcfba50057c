"""Back ends: they train chunks on CPU threads, on a GPU or on a Ray cluster."""
