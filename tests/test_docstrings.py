"""The public functions, classes and methods describe each of their parameters."""

import inspect
import re

import pytest

import wordkin
from wordkin import compat
from wordkin.transformer import MeanVectorizer

# Users get instances of the other classes as results, and do not call their constructors.
CONSTRUCTED_CLASSES = wordkin.Vectors, compat.KeyedVectors, compat.Word2Vec, MeanVectorizer
INTERNAL_METHODS = {"from_state", "from_stored"}


def list_public_callables():
    objects = [getattr(module, name) for module in (wordkin, compat) for name in module.__all__]
    for each in [*objects, MeanVectorizer]:
        if not isinstance(each, type) or each in CONSTRUCTED_CLASSES:
            yield each
        for name, member in inspect.getmembers(each, callable) if isinstance(each, type) else ():
            is_own = (getattr(member, "__module__", None) or "").startswith("wordkin")
            if is_own and not name.startswith("_") and name not in INTERNAL_METHODS:
                yield member


CALLABLES = {f"{each.__module__}.{each.__qualname__}": each for each in list_public_callables()}


@pytest.mark.parametrize("name", CALLABLES)
def test_docstring_describes_every_parameter(name):
    docstring = inspect.getdoc(CALLABLES[name]) or ""
    entries = re.findall(r"^    \**(\w+(?:, \w+)*):", docstring.partition("Args:")[2], re.M)
    described = {"self", *", ".join(entries).split(", "), *re.findall(r"`(\w+)`", docstring)}
    assert set(inspect.signature(CALLABLES[name]).parameters) - described == set()
