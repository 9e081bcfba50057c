import pytest

from wordkin import Corpus


@pytest.fixture(scope="session")
def stemmed(clustered_lines):
    """Cluster 3's word 7 is "dddd7", so only the n-grams of its cluster have a d."""
    stems = {f"c{cluster}w": letter * 4 for cluster, letter in enumerate("abcdefgh")}
    return Corpus.from_texts(
        " ".join(stems[word[:3]] + word[3:] for word in line.split()) for line in clustered_lines
    )
