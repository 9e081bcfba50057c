"""Greedy label placement that avoids overlaps with points and other labels."""

import numpy as np

from wordkin.errors import InputError
from wordkin.visualization.layout import Points

# The minimum distance from a label to its point, and the step of the search, in the arguments'
# units. A smaller step packs labels more tightly but takes more iterations.
_GAP = 4.0
# 16 unit directions in order of preference: horizontal, vertical, diagonal, then the rest.
_DIRECTIONS = np.exp(
    2j * np.pi * np.array([0, 8, 4, 12, 2, 14, 6, 10, 1, 15, 7, 9, 3, 13, 5, 11]) / 16
)


def place_labels(points: Points, sizes: Points, bounds: Points) -> Points:
    """Return the centres of labels of `sizes` near `points`, inside `bounds` (two corners).
    Earlier labels have priority."""
    # The obstacles' bounding boxes: all points, then the labels placed so far.
    centres, half_sizes = points.copy(), np.full_like(points, _GAP / 2)
    diagonal = float(np.hypot(*(bounds[1] - bounds[0])))
    directions = np.column_stack([_DIRECTIONS.real, _DIRECTIONS.imag])
    edge_offsets = directions / np.abs(directions).max(axis=1, keepdims=True)
    for point, half_size in zip(points, sizes / 2 + 1, strict=True):
        for distance in np.arange(_GAP, diagonal, _GAP):
            candidates = point + directions * distance + edge_offsets * half_size
            is_inside = (candidates - half_size >= bounds[0]) & (
                candidates + half_size <= bounds[1]
            )
            is_disjoint = np.abs(candidates[:, None] - centres) >= half_sizes + half_size
            is_valid = is_inside.all(axis=1) & is_disjoint.any(axis=2).all(axis=1)
            if is_valid.any():
                break
        else:
            raise InputError(
                f"{len(points)} labels do not fit in the plot; reduce words or neighbours."
            )
        centres = np.vstack([centres, candidates[is_valid.argmax()]])
        half_sizes = np.vstack([half_sizes, half_size])
    return centres[len(points) :]
