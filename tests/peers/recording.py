"""Record and replay calls to gensim and KenLM, which do not build on Python 3.14.

The fixture tests/data/peers/FUNCTION.txt has a line for each call: a digest of its arguments, and
its result as a Python literal. With RECORD_WITH_PYTHON set, as by `make peer-fixtures`, that
interpreter runs this file as a script to compute each result.
"""

import ast
import contextlib
import functools
import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

FIXTURE_DIRECTORY = Path(__file__).parent.parent / "data" / "peers"


def convert_to_literal(value):
    """Replace NumPy arrays by lists, and NumPy scalars by Python's."""
    match value:
        case np.float32():
            return float(str(value))  # the shortest decimal that round-trips in float32
        case np.generic():
            return value.item()
        case dict():
            return {key: convert_to_literal(item) for key, item in value.items()}
        case tuple():
            return tuple(map(convert_to_literal, value))
        case list() | np.ndarray():
            return list(map(convert_to_literal, value))
    return value


def replay_calls(function=None, *, normalize=lambda *arguments: arguments):
    """Make `function` return its recorded result. `normalize` maps the arguments to the value that
    is hashed, so it can mask parts that depend on the CPU."""
    if function is None:
        return functools.partial(replay_calls, normalize=normalize)
    path = FIXTURE_DIRECTORY / f"{function.__name__}.txt"

    @functools.wraps(function)
    def replay_call(*arguments):
        arguments = convert_to_literal(arguments)
        digest = hashlib.sha256(ascii(normalize(*arguments)).encode()).hexdigest()[:16]
        lines = path.read_text("ascii").splitlines() if path.exists() else []
        results = dict(line.split(" ", 1) for line in lines)
        if interpreter := os.environ.get("RECORD_WITH_PYTHON"):
            command = [interpreter, __file__, function.__name__]
            output = subprocess.check_output(command, input=ascii(arguments), text=True)
            results[digest] = output.strip()
            path.parent.mkdir(exist_ok=True)
            path.write_text("".join(f"{key} {results[key]}\n" for key in sorted(results)), "ascii")
        if digest not in results:
            raise LookupError(
                f"{path.name} has no result for these arguments (digest {digest}). "
                "If they changed intentionally, run make peer-fixtures."
            )
        return ast.literal_eval(results[digest])

    return replay_call


if __name__ == "__main__":
    import peer_calls

    peer_function = getattr(peer_calls, sys.argv[1]).__wrapped__
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        print(ascii(convert_to_literal(peer_function(*ast.literal_eval(sys.stdin.read())))))
