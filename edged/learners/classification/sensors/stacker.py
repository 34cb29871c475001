"""Learns how far to trust each voter, from the votes that it cast before the truth was known."""

from itertools import groupby
from typing import Any

import numpy as np

from edged.learners.protocol import Snapshot
from edged.learners.regression.arrays import Array

# The last two voters know what has happened lately, which is worth less the longer ago that was.
VOTERS = ("means", "nearest", "network", "frequency", "recent", "last")
MEANS, NEAREST, NETWORK, FREQUENCY, RECENT, LAST = range(len(VOTERS))
_FIRST_WEIGHTS = np.array([0.5, 1.0, 0.2, 0.2, 0.0, 0.0])
_MOST = np.array([8.0, 8.0, 8.0, 1.0, 8.0, 8.0])

_BANDS = 16  # Of the newest label's age: none, then 1, 2-3, 4-7 and so on.
_CANDIDATES = 8  # Classes whose votes are kept until the label comes.
_MEMORY = 1000  # About how many labels count.
_DAMPING, _LONGEST_STEP = 4.0, 0.5


def age_band(age: int) -> int:
    """
    >>> [age_band(age) for age in (-5, 0, 1, 2, 3, 4, 100)]
    [0, 0, 1, 2, 2, 3, 7]
    """
    return min(max(age, 0).bit_length(), _BANDS - 1)


def softmax(logits: Array) -> Array:
    odds: Array = np.exp(logits - logits.max(-1, keepdims=True))
    odds /= odds.sum(-1, keepdims=True)
    return odds


class Stacker:
    """A multinomial regression on the votes, fitted by online Newton steps.

    Row 0 of the weights ignores time. Each other row is an offset from it for one band of the
    newest label's age, so an age that no label has been seen at gets the timeless answer.
    """

    def __init__(self, only: int | None = None) -> None:
        self._heard = np.ones(len(VOTERS)) if only is None else np.eye(len(VOTERS))[only]
        self._timeless = self._heard * (np.arange(len(VOTERS)) < RECENT)
        self._weights = np.zeros((_BANDS, len(VOTERS)))
        self._weights[0] = _FIRST_WEIGHTS
        self._curvature = np.zeros((_BANDS, len(VOTERS), len(VOTERS)))
        self._revision = 0
        self._evidence: list[tuple[float, ...]] = []  # Each is a true label, then a memo.
        self._combine()

    def weights(self) -> dict[str, float]:
        return dict(zip(VOTERS[:RECENT], self._by_band[0].tolist(), strict=False))

    def weigh(self, votes: Array, bands: list[int]) -> tuple[Array, list[tuple[float, ...]]]:
        """From votes as [row, class, voter]: probabilities, and a memo to give to `observe`."""
        logits = (votes @ self._by_band[bands][:, :, None])[:, :, 0]
        count, classes = logits.shape
        if classes > _CANDIDATES:
            best = np.argsort(-logits, kind="stable")[:, :_CANDIDATES]
            votes, candidates = np.take_along_axis(votes, best[:, :, None], 1), best.tolist()
        else:
            candidates = [range(classes)] * count
        cast = zip(bands, candidates, votes.reshape(count, -1).tolist(), strict=True)
        return softmax(logits), [(self._revision, band, *some, *each) for band, some, each in cast]

    def observe(self, memo: tuple[float, ...], label: int) -> None:
        if memo and memo[0] == self._revision:
            self._evidence.append((label, *memo[1:]))

    def forget_memos(self) -> None:
        """Call when labels have changed their meaning."""
        self._revision += 1
        self._evidence = []

    def update(self) -> None:
        for _, same_length in groupby(self._evidence, len):
            table = np.array(list(same_length))
            classes = (table.shape[1] - 2) // (len(VOTERS) + 1)
            truth = table[:, 2 : 2 + classes] == table[:, :1]
            votes = table[:, 2 + classes :].reshape(len(table), classes, len(VOTERS))
            bands = np.where(truth.any(1), table[:, 1], -1).astype(np.intp)
            self._newton(0, votes[bands >= 0] * self._timeless, truth[bands >= 0])
            for band in sorted({*bands.tolist()} - {-1, 0}):
                self._newton(band, votes[bands == band] * self._heard, truth[bands == band])
        self._evidence = []
        self._combine()

    def _newton(self, band: int, votes: Array, truth: Array) -> None:
        base = self._weights[0] * self._timeless if band else 0
        weights = base + self._weights[band]
        chances = softmax(votes @ weights)
        spread = (votes - chances[:, None] @ votes).reshape(-1, len(VOTERS))
        curvature = self._curvature[band]
        curvature *= (1 - 1 / _MEMORY) ** len(votes)
        curvature += (spread * chances.reshape(-1, 1)).T @ spread
        step = np.linalg.solve(curvature + _DAMPING * np.eye(len(VOTERS)), truth.ravel() @ spread)
        step /= max(1.0, np.abs(step).max() / _LONGEST_STEP)
        self._weights[band] = np.minimum(np.maximum(weights + step, 0), _MOST) - base

    def _combine(self) -> None:
        self._by_band = self._weights * self._heard
        self._by_band[0] *= self._timeless
        self._by_band[1:] += self._by_band[0]

    def snapshot(self) -> Snapshot:
        meta: dict[str, Any] = {
            "revision": self._revision,
            "evidence": [[float(value) for value in each] for each in self._evidence],
        }
        return Snapshot(
            {"weights": self._weights.copy(), "curvature": self._curvature.copy()}, meta
        )

    def restore(self, snapshot: Snapshot) -> None:
        self._weights = snapshot.arrays["weights"].copy()
        self._curvature = snapshot.arrays["curvature"].copy()
        self._revision = snapshot.meta["revision"]
        self._evidence = [tuple(each) for each in snapshot.meta["evidence"]]
        self._combine()
