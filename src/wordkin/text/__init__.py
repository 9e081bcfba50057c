"""Conversion of files, strings and token lists to a `Corpus` of word ids.

Data flows from `reading` (files to UTF-8 blocks) through `tokenization` (blocks to a `Scan` of
token ids) and `selection` (a scan to a vocabulary and word ids) to `corpus` or `sharded`.
`preprocessor` and `model_input` prepare text for a trained model.
"""
