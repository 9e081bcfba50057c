"""Tokenizers: UTF-8 blocks to tokens, and tokens to the integer ids of a `Scan`."""
