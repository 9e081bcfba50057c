"""Count-based vectors: counting, weighting and factorization of sparse matrices."""
