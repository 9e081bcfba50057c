import numpy as np
import pytest

from wordkin import Vectors


@pytest.fixture(scope="session")
def markup_words():
    """Words that HTML or Matplotlib's mathtext would interpret unless they are escaped."""
    return [
        "</script><script>window.hacked=1</script>",
        "<img/src=x/onerror=hacked=1>",
        "$x$",
        "$\\bad{$",
        "<!--",
    ]


@pytest.fixture(scope="session")
def grouped_vectors(markup_words):
    """Word "g2w7" is word 7 of group 2. `markup_words` form group 5."""
    rng = np.random.default_rng(0)
    words = [f"g{group}w{word}" for group in range(5) for word in range(40)] + markup_words
    groups = np.r_[np.repeat(range(5), 40), [5] * len(markup_words)]
    centres = rng.standard_normal((6, 20))
    return Vectors(words, centres[groups] + 0.3 * rng.standard_normal((len(words), 20)))
