"""A self-contained HTML page with neighbour search, analogy queries and a 2-D map."""

import base64
import hashlib
import html
import json
from importlib.resources import files
from string import Template

import numpy as np

from wordkin.errors import InputError, validate_integer
from wordkin.io.files import PathLike
from wordkin.io.output import write_atomically
from wordkin.text.display import escape_controls
from wordkin.vectors.vectors import Vectors
from wordkin.visualization.layout import compute_neighbour_layout

DEFAULT_LIMIT = 10_000  # trades vocabulary coverage against page size and layout time
MAX_WORDS = 100_000  # the layout's neighbour search is quadratic, and each redraw is linear
MAX_ELEMENTS = 30_000_000  # matrix elements; 80 MB as base64-encoded int16

_CLUSTER_COUNT = 12  # each has a hue, and more hues are harder to distinguish


def explore(
    vectors: Vectors,
    path: PathLike,
    *,
    limit: int = DEFAULT_LIMIT,
    title: str = "Word vectors",
    threads: int | None = None,
) -> None:
    """Write an offline HTML explorer, which embeds the words and their unit vectors.

    Args:
        vectors: The vectors to explore.
        path: The output path.
        limit: Include only this many leading words, at most 100,000.
        title: The page's title and heading.
        threads: The number of threads, by default one for each available core.
    """
    validate_integer("limit", limit, 1, MAX_WORDS)
    words = vectors.words[:limit]
    if len(words) * vectors.dim > MAX_ELEMENTS:
        raise InputError(
            f"{len(words):,} words with dim={vectors.dim} exceed the explorer's maximum of "
            f"{MAX_ELEMENTS:,} matrix elements; reduce limit to {MAX_ELEMENTS // vectors.dim:,}."
        )
    with write_atomically(path) as temporary_path:
        normalized = Vectors(words, vectors.normalized_matrix[: len(words)])
        clusters = normalized.word_classes(min(_CLUSTER_COUNT, len(words)), threads=threads)
        data = {
            "words": [escape_controls(str(word)) for word in words],
            "isComplete": len(words) == len(vectors),
            "encodedMatrix": base64.b64encode(
                np.rint(normalized.matrix * 32767).astype("<i2").tobytes()
            ).decode(),
            "points": compute_neighbour_layout(normalized, threads).round(3).tolist(),
            "clusters": list(clusters.values()),
        }
        script, style = _read_asset("explorer.js"), _read_asset("explorer.css")
        page = Template(_read_asset("explorer.html")).substitute(
            title=html.escape(escape_controls(title)),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            style=style,
            # Escape "<" so that a word cannot close the enclosing <script> element.
            data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        )
        temporary_path.write_bytes(page.encode())


def _read_asset(name: str) -> str:
    return files("wordkin.visualization").joinpath(name).read_text("utf-8")
