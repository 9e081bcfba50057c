"""Updating a Huffman tree to new classes while keeping its inner nodes, and so their weights.

A new class becomes the sibling of an existing leaf, under a new inner node. That leaf is the one
where this adds least to the weighted path length. A dropped class is removed with its parent.
"""

import heapq
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Ids


def update_huffman_tree(tree: Ids, old_classes: Ids, counts: NDArray[np.int64]) -> tuple[Ids, Ids]:
    """Return the new tree, and each inner node's old index or -1.
    `old_classes` has each class's index in `tree`, or -1 if it is new; `counts` must descend."""
    root = (len(tree) + 1) // 2
    # Entries are numbered as in `tree`, and new ones follow. Only inner nodes have children.
    pairs = (np.argsort(tree)[1:]).reshape(-1, 2).tolist()
    children = dict(enumerate(pairs, root))
    leaves = np.where(old_classes >= 0, old_classes, len(tree) + np.arange(len(counts))).tolist()
    weights = dict(zip(leaves, counts.tolist(), strict=True))
    new_leaves = [leaf for leaf in leaves if leaf >= len(tree)]
    _insert_leaves(children, root, new_leaves, weights, len(tree) + len(counts))

    # Bottom-up: an entry with one remaining child is replaced by it, and one with none is removed.
    replacements, nodes = {leaf: leaf for leaf in leaves}, []
    for entry, _ in reversed(_traverse_breadth_first(children, root)):
        remaining = [replacements[each] for each in children.get(entry, ()) if each in replacements]
        if len(remaining) == 2:
            children[entry] = remaining
            weights[entry] = weights[remaining[0]] + weights[remaining[1]]
            nodes.append(entry)
        if remaining:
            replacements[entry] = entry if len(remaining) == 2 else remaining[0]
    nodes.sort(key=lambda entry: -weights[entry])
    branches = {
        child: 2 * index + side
        for index, node in enumerate(nodes)
        for side, child in enumerate(children[node])
    }
    new_tree = np.array([branches.get(entry, -1) for entry in leaves + nodes], np.int32)
    return new_tree, np.array([node - root if node < len(tree) else -1 for node in nodes], np.int32)


def _traverse_breadth_first(children: dict[int, list[int]], root: int) -> list[tuple[int, int]]:
    """Return each entry with its depth."""
    queue = [(root, 0)]
    for entry, depth in queue:
        queue += [(child, depth + 1) for child in children.get(entry, ())]
    return queue


def _insert_leaves(
    children: dict[int, list[int]],
    root: int,
    new_leaves: list[int],
    weights: dict[int, int],
    first_node: int,
) -> None:
    """New inner nodes are numbered from `first_node`."""
    heaps: dict[int, list[tuple[int, int, int]]] = defaultdict(list)  # the leaves at each depth
    for parent, depth in _traverse_breadth_first(children, root):
        for leaf in children.get(parent, ()):
            if leaf not in children:
                heapq.heappush(heaps[depth + 1], (weights.get(leaf, 0), leaf, parent))
    for node, leaf in enumerate(new_leaves, first_node):
        costs = (
            (heap[0][0] + weights[leaf] * depth, depth) for depth, heap in heaps.items() if heap
        )
        depth = min(costs)[1]
        weight, sibling, parent = heapq.heappop(heaps[depth])
        children[parent][children[parent].index(sibling)] = node
        children[node] = [sibling, leaf]
        heapq.heappush(heaps[depth + 1], (weight, sibling, node))
        heapq.heappush(heaps[depth + 1], (weights[leaf], leaf, node))
