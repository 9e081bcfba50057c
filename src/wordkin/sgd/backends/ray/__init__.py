"""Data-parallel training on the workers of a Ray cluster."""
