"""Numba kernels that select output rows and apply gradient updates to one batch."""
