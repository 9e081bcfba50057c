"""The losses over target classes. Importing them does not import Numba."""
