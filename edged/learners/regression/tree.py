"""A small regression tree, whose leaves are the prototypes' virtual labels."""

import numpy as np

from edged.learners.regression.arrays import Array, Saved
from edged.learners.regression.columns import Rearrangement

# Table II of the paper.
DEPTH = 4
MIN_SPLIT, MIN_LEAF = 30, 10
MIN_GAIN = 0.005  # In variances of the target.
LEAVES = 2**DEPTH
CANDIDATES = 12  # Of a wider table, only the columns that say most about the target are tried.


class Tree(Saved):
    """Node n has children 2n and 2n + 1. A node that does not split sends every row left."""

    saved = ("columns", "cuts")

    def __init__(self) -> None:
        self.columns = np.zeros(LEAVES, np.int64)
        self.cuts = np.full(LEAVES, np.inf)

    def labels(self, table: Array) -> Array:
        nodes = np.ones(len(table), np.int64)
        for _ in range(DEPTH):
            nodes = self._descend(table, nodes)
        return np.asarray(nodes - LEAVES)

    def _descend(self, table: Array, nodes: Array) -> Array:
        if not table.size:
            return 2 * nodes
        values = table[np.arange(len(table)), self.columns[nodes]]
        children: Array = 2 * nodes + (values > self.cuts[nodes])  # A missing value goes left.
        return children

    def fit(self, table: Array, positions: Array, targets: Array) -> None:
        """`positions` is the table standardised, and the targets are standardised too."""
        self.cuts[:] = np.inf
        if not table.size or not targets.std():
            return
        targets = (targets - targets.mean()) / targets.std()
        tried = _telling_columns(positions, targets)
        values = np.fmax(table[:, tried].T, -np.inf)
        order = values.argsort(axis=1, kind="stable")
        nodes = np.ones(len(table), np.int64)
        for depth in range(DEPTH):
            ranked_nodes = nodes[order]
            for node in range(2**depth, 2 ** (depth + 1)):
                members = order[ranked_nodes == node].reshape(len(tried), -1)
                if members.shape[1] >= MIN_SPLIT:
                    ranked = np.take_along_axis(values, members, axis=1)
                    gain, column, cut = _best_split(ranked, targets[members])
                    if gain >= MIN_GAIN * len(table):
                        self.columns[node], self.cuts[node] = tried[column], cut
            nodes = self._descend(table, nodes)

    def rearrange(self, change: Rearrangement) -> None:
        matches = self.columns[:, None] == np.append(change.origin, -1)
        self.columns = matches.argmax(axis=1)
        self.cuts[~matches.any(axis=1)] = np.inf


def _telling_columns(positions: Array, targets: Array) -> Array:
    centred = targets.astype(np.float32)
    strength = np.abs(centred @ positions) + np.abs(centred @ np.abs(positions))
    return np.argsort(-strength, kind="stable")[:CANDIDATES]


def _best_split(values: Array, targets: Array) -> tuple[float, int, float]:
    """The fall in squared error, the column and the cut. Each row is one column, in order."""
    count = values.shape[1]
    left = np.arange(MIN_LEAF, count - MIN_LEAF + 1)
    sums = (targets - targets[0].mean()).cumsum(axis=1)[:, left - 1]
    gains = sums**2 * (count / (left * (count - left))) * (values[:, left] > values[:, left - 1])
    column, place = divmod(int(gains.argmax()), len(left))
    return gains[column, place], column, values[column, left[place] - 1]
