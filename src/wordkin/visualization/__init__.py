"""Plots of vectors and training curves, and the HTML explorer."""
