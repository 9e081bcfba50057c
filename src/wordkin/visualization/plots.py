"""Matplotlib figures of word projections, training loss and singular values."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from wordkin.errors import InputError, import_optional, validate_choice, validate_integer
from wordkin.text.display import escape_controls
from wordkin.text.options import Word
from wordkin.vectors.vectors import Vectors
from wordkin.visualization.labels import place_labels
from wordkin.visualization.layout import Points, ProjectionMethod, project_pca, project_vectors

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from wordkin.models.svd.model import SvdVectors
    from wordkin.models.word2vec.model import Word2Vec

MAX_LABELS = 300  # bounds the figure size and the time of label placement
DEFAULT_NEIGHBOUR_COUNT = 8  # trades context for each word against label density

_MAX_LABEL_LENGTH = 40  # keeps a very long token from displacing other labels
# In typographic points. A label closer to its marker is unambiguous without a leader line.
_MIN_LEADER_LENGTH = 9


def plot_words(
    vectors: Vectors,
    words: Iterable[Word],
    *,
    neighbours: int = DEFAULT_NEIGHBOUR_COUNT,
    method: ProjectionMethod = "pca",
    seed: int = 0,
) -> "Figure":
    """Return a 2-D scatter plot of words, in bold, and their nearest neighbours.

    Args:
        vectors: The vectors, which are normalized before projection.
        words: The query words. With their neighbours, at most 300 words are allowed.
        neighbours: The number of neighbours of each query word, drawn in its colour.
        method: The projection, "pca" or "tsne".
        seed: The random seed of t-SNE.
    """
    validate_choice("method", method, get_args(ProjectionMethod))
    validate_integer("neighbours", neighbours, 0)
    validate_integer("seed", seed, 0, 2**32 - 1)
    query_words = list(dict.fromkeys(vectors.words[row] for row in vectors.rows_of(words)))
    _validate_label_count(len(query_words) * min(1 + neighbours, len(vectors)))
    groups = {word: group for group, word in enumerate(query_words)}
    if neighbours:
        records = vectors.nearest_many(query_words, k=neighbours).iter_records()
        for word, _, neighbour, _ in sorted(records, key=lambda record: -record[3]):
            groups.setdefault(neighbour, groups[word])
    points = project_vectors(vectors.normalized_matrix[vectors.rows_of(groups)], method, seed)
    title = {"pca": "PCA", "tsne": "t-SNE"}[method]
    return _draw_scatter(points, groups, title, bold_count=len(query_words) if neighbours else 0)


def plot_analogies(vectors: Vectors, pairs: Iterable[Sequence[Word]]) -> "Figure":
    """Return a PCA plot with an arrow for each word pair. Equal offsets give parallel arrows.

    Args:
        vectors: The vectors, which are normalized before projection.
        pairs: At most 150 (tail, head) pairs, such as ("man", "woman").
    """
    rows = [vectors.rows_of(pair) for pair in pairs]
    for index, pair in enumerate(rows):
        if len(pair) != 2:
            raise InputError(
                f"Analogy arrows require words in pairs, but pairs[{index}] has length {len(pair)}."
            )
    _validate_label_count(2 * len(rows))
    groups: dict[Word, int] = {}
    for group, pair in enumerate(rows):
        for row in pair:
            groups.setdefault(vectors.words[row], group)
    points = project_pca(vectors.normalized_matrix[vectors.rows_of(groups)])
    figure = _draw_scatter(points, groups, "PCA", bold_count=0)
    positions = dict(zip(groups, points, strict=True))
    for group, pair in enumerate(rows):
        tail, head = (positions[vectors.words[row]] for row in pair)
        arrow_style = {
            "arrowstyle": "-|>",
            "color": _get_colour(group),
            "shrinkA": 4,
            "shrinkB": 4,
            "alpha": 0.6,
        }
        figure.axes[0].annotate("", head, tail, arrowprops=arrow_style)
    return figure


def plot_loss(model: "Word2Vec") -> "Figure":
    """Return a plot of each epoch's mean training loss and, if recorded, held-out loss.

    Args:
        model: A trained word2vec model.
    """
    if not hasattr(model, "history"):
        raise InputError(f"model must be a wordkin.Word2Vec, not {type(model).__name__}.")
    figure, axes = _import_pyplot().subplots(layout="constrained")
    _draw_curve(axes, model.history, "Epoch", "Mean loss")
    if held_out_losses := model.held_out_history:
        last_epoch = len(model.history)
        epochs = range(last_epoch - len(held_out_losses) + 1, last_epoch + 1)
        axes.plot(epochs, held_out_losses, marker=".")
        axes.legend(["training", "held out"])
    axes.set_title(f"{model.settings.architecture}, {model.settings.loss}")
    return figure  # type: ignore[no-any-return]


def plot_singular_values(vectors: "SvdVectors") -> "Figure":
    """Return a plot of the singular values and the cumulative explained variance.

    Args:
        vectors: The result of `train_svd`, `svd` or `pca`.
    """
    if not hasattr(vectors, "singular_values"):
        raise InputError(
            f"vectors must be SvdVectors, not {type(vectors).__name__}; "
            "load an SVD file with SvdVectors.load."
        )
    figure, (left, right) = _import_pyplot().subplots(1, 2, figsize=(10, 4), layout="constrained")
    _draw_curve(left, vectors.singular_values, "Component", "Singular value")
    _draw_curve(
        right, 100 * vectors.explained_variance.cumsum(), "Components", "Variance explained, %"
    )
    for axes in (left, right):
        axes.set_ylim(bottom=0)
    return figure  # type: ignore[no-any-return]


def _import_pyplot() -> Any:
    return import_optional("matplotlib.pyplot", "plot")


def _get_colour(group: int) -> str:
    return f"C{group % 10}"


def _validate_label_count(label_count: int) -> None:
    if not 0 < label_count <= MAX_LABELS:
        raise InputError(
            f"A plot requires 1 to {MAX_LABELS} words, including neighbours, not {label_count:,}."
        )


def _draw_curve(axes: Any, values: Any, x_label: str, y_label: str) -> None:
    axes.plot(np.arange(1, len(values) + 1), values, marker="o", markersize=3)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)


def _draw_scatter(points: Points, groups: dict[Word, int], title: str, bold_count: int) -> "Figure":
    """Return a scatter plot of `points`, coloured by `groups`, with the first `bold_count` labels
    in bold. Automatic layout is disabled, because label offsets are valid for one size only."""
    width = max(8, np.sqrt(len(points)))
    figure = _import_pyplot().figure(figsize=(width, 0.75 * width), layout="none")
    axes = figure.add_axes((0.02, 0.02, 0.96, 0.92), xticks=[], yticks=[], title=title)
    colours = list(map(_get_colour, groups.values()))
    marker_sizes = [45 if index < bold_count else 15 for index in range(len(points))]
    axes.scatter(*points.T, c=colours, s=marker_sizes)
    axes.margins(0.1)
    axes.set_aspect("equal", "datalim")
    labels = [
        axes.annotate(
            _format_label(word),
            point,
            (0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            weight="bold" if index < bold_count else "normal",
            parse_math=False,
            usetex=False,
        )
        for index, (word, point) in enumerate(zip(groups, points, strict=True))
    ]
    figure.draw_without_rendering()
    _position_labels(axes, labels, points, colours)
    return figure  # type: ignore[no-any-return]


def _position_labels(axes: Any, labels: Sequence[Any], points: Points, colours: list[str]) -> None:
    scale = 72 / axes.figure.dpi  # from pixels to typographic points
    anchors = axes.transData.transform(points) * scale
    # Add a 5% margin, because text width varies with the output resolution.
    sizes = np.array([label.get_window_extent().size for label in labels]) * scale * 1.05
    centres = place_labels(anchors, sizes, axes.get_window_extent().get_points() * scale)
    edges = np.clip(anchors, centres - sizes / 2, centres + sizes / 2)
    for label, anchor, centre, edge, colour in zip(
        labels, anchors, centres, edges, colours, strict=True
    ):
        label.xyann = tuple(centre - anchor)
        if np.hypot(*(edge - anchor)) > _MIN_LEADER_LENGTH:
            endpoints = axes.transData.inverted().transform(np.array([anchor, edge]) / scale)
            axes.plot(
                *endpoints.T, color=colour, linewidth=0.5, alpha=0.7, scalex=False, scaley=False
            )


def _format_label(word: Word) -> str:
    text = escape_controls(str(word))
    return text if len(text) <= _MAX_LABEL_LENGTH else f"{text[: _MAX_LABEL_LENGTH - 1]}…"
