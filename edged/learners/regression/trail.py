"""The network's latest errors, and what they suggest about the next sample."""

import numpy as np

from edged.learners.regression.arrays import Array, Saved, clip, times
from edged.learners.regression.mixture import Mixture

LENGTH = 128
CLUES = 8
HEAD_RIDGE = 1.0
HEAD_SPAN = 100

_AGES = np.arange(LENGTH)[::-1]
_SMOOTHERS = np.column_stack(
    [_AGES == 0, _AGES == 1, *(np.exp(-_AGES / span) for span in (4, 16, 96))]
)
_SMOOTHERS = _SMOOTHERS / _SMOOTHERS.sum(axis=0)
_WINDOW = np.arange(LENGTH)


class Trail(Saved):
    """Errors and targets are standardised. It is `active` only while errors run in streaks."""

    saved = ("errors", "target", "step", "head", "active")

    def __init__(self, width: int) -> None:
        self.errors = np.zeros(LENGTH)
        self.target, self.step = 0.0, -1  # Of the newest labelled sample.
        self.head = np.zeros((width, 1), np.float32)  # Fits recent errors from the hidden units.
        self.active = False

    def rebuild(self, mixture: Mixture, targets: Array, steps: Array) -> None:
        """Start again from the errors that the network makes now, on rows in order of step."""
        errors = targets - mixture.mean
        self.active = self._has_streaks(errors)
        self.errors = np.concatenate([np.zeros(LENGTH), errors])[-LENGTH:]
        self.target, self.step = float(targets[-1]), int(steps[-1])
        if self.active:
            recency = np.exp(-np.arange(len(errors), dtype=np.float32)[::-1] / HEAD_SPAN)
            weighted = mixture.hidden.T * recency
            gram = (weighted @ mixture.hidden).astype(np.float64)
            gram[np.diag_indices(len(gram))] += HEAD_RIDGE * gram.trace() / HEAD_SPAN + 1e-9
            self.head = np.linalg.solve(gram, weighted @ errors)[:, None].astype(np.float32)

    def _has_streaks(self, errors: Array) -> bool:
        """Whether each error resembles the one before more than it would in shuffled rows."""
        limit = 2 * float(np.abs(errors).mean())
        errors = clip(errors, -limit, limit)
        correlation = errors[1:] @ errors[:-1] / (errors @ errors + 1e-12)
        return bool(correlation > (1.5 if self.active else 3.5) / np.sqrt(len(errors)))

    def summary(self) -> Array:
        """One row: the errors smoothed in several ways, the last target, and its step."""
        return np.append(times(self.errors[None], _SMOOTHERS), (self.target, self.step))[None]

    def extend(self, means: Array, targets: Array, steps: Array, sound: Array) -> Array:
        """Add labels, and return the summary as it stood before each.

        A label that is older than the newest waits for `rebuild` to put it in its place.
        """
        newest = np.maximum.accumulate(np.append(self.step, np.where(sound, steps, -1)))
        added = newest[1:] > newest[:-1]
        before = added.cumsum() - added
        errors = np.concatenate([self.errors, (targets - means)[added]])
        targets = np.append(self.target, targets[added])
        smoothed = times(errors[before[:, None] + _WINDOW], _SMOOTHERS)
        self.errors, self.target, self.step = errors[-LENGTH:], float(targets[-1]), int(newest[-1])
        return np.column_stack([smoothed, targets[before], newest[:-1]])

    def clues(self, summaries: Array, mixture: Mixture, steps: Array) -> tuple[Array, Array]:
        """Guesses at each row's error, and how many samples old the newest known error is."""
        clues = np.empty((len(steps), CLUES))
        clues[:, :6] = summaries[:, :6]
        clues[:, 5] -= mixture.mean
        clues[:, 6] = mixture.shape[1][:, 1]
        clues[:, 7:] = times(mixture.hidden, self.head)
        return clues, np.maximum(np.abs(steps - summaries[:, 6]), 1)
