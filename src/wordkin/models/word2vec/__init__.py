"""word2vec: its options, its model, and the translation of a corpus into an SGD problem."""
