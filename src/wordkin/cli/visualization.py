"""`wordkin plot` and `wordkin explore`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import wordkin
from wordkin.cli.corpus import ThreadsOption
from wordkin.cli.output import print_status, show_spinner
from wordkin.cli.query_options import LimitOption, VectorsArgument, parse_words
from wordkin.errors import InputError, import_optional
from wordkin.io.files import require_suffix
from wordkin.io.output import require_outputs, write_atomically
from wordkin.vectors.formats import list_input_files
from wordkin.vectors.vectors import Vectors
from wordkin.visualization import explorer, plots
from wordkin.visualization.layout import ProjectionMethod

_IMAGE_SUFFIXES = ".png", ".svg", ".pdf"


def plot(
    path: VectorsArgument,
    words: Annotated[
        list[str] | None, Argument(help="The words to plot; for analogies, word pairs.")
    ] = None,
    *,
    output: Annotated[Path, Option("--output", "-o", help="A .png, .svg or .pdf file.")],
    kind: Annotated[
        Literal["words", "analogies", "loss", "singular-values"], Option(help="The plot type.")
    ] = "words",
    neighbours: Annotated[
        int, Option(help="Neighbours to plot per word.")
    ] = plots.DEFAULT_NEIGHBOUR_COUNT,
    method: Annotated[ProjectionMethod, Option(help="The 2D projection method.")] = "pca",
    seed: Annotated[int, Option(help="The random seed for t-SNE.")] = 0,
    limit: LimitOption = None,
) -> None:
    """Plot words, analogy offsets, the loss or singular values."""
    suffix = require_suffix(output, _IMAGE_SUFFIXES, "a plot")
    if bool(words) != (kind in ("words", "analogies")):
        requirement = "does not accept" if words else "requires"
        raise InputError(f"--kind {kind} {requirement} WORDS.")
    if method != "pca" and kind != "words":
        raise InputError(
            f"--method {method} requires --kind words, not {kind}: "
            "t-SNE does not preserve directions."
        )
    require_outputs([output], list_input_files(path))
    import_optional("matplotlib", "plot").use("agg")
    if kind == "loss":
        figure = plots.plot_loss(wordkin.Word2Vec.load(path, mmap=True))
    elif kind == "singular-values":
        figure = plots.plot_singular_values(wordkin.SvdVectors.load(path, mmap=True))
    else:
        vectors = Vectors.load(path, limit=limit, mmap=True)
        query_words = parse_words(vectors, words or [])
        if kind == "words":
            figure = plots.plot_words(
                vectors, query_words, neighbours=neighbours, method=method, seed=seed
            )
        else:
            pairs = [query_words[index : index + 2] for index in range(0, len(query_words), 2)]
            figure = plots.plot_analogies(vectors, pairs)
    with write_atomically(output) as temporary_path:
        figure.savefig(temporary_path, format=suffix[1:], dpi=150)
    print_status(f"Saved {output}.")


def explore(
    path: VectorsArgument,
    *,
    output: Annotated[Path, Option("--output", "-o", help="The output .html file.")],
    limit: Annotated[int, Option(help="Include only the first N words.")] = explorer.DEFAULT_LIMIT,
    title: Annotated[
        str | None, Option(help="The page title. Default: the input file name.")
    ] = None,
    threads: ThreadsOption = None,
) -> None:
    """Write an offline HTML explorer. It has search, a 2D projection and analogies."""
    require_suffix(output, (".html", ".htm"), "a page")
    require_outputs([output], list_input_files(path))
    with show_spinner("computing the projection"):
        # Load limit + 1 words, so that the explorer can detect a truncated vocabulary.
        vectors = Vectors.load(path, limit=max(limit, 0) + 1, mmap=True)
        explorer.explore(vectors, output, limit=limit, title=title or path.name, threads=threads)
    print_status(f"Saved {output}, with {min(limit, len(vectors)):,} words. Open it in a browser.")
