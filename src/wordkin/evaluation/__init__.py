"""Evaluation of vectors on analogy and word similarity datasets."""
