"""Vectors from the SVD of a count matrix."""
