"""N-gram language models: counting, smoothing, scoring and the ARPA format."""
