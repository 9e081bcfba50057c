"""Checks on a corpus and on a finished run."""
