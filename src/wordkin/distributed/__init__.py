"""Remote function calls on the workers of a Ray cluster."""
