"""The one shape of a classifier's answer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edged.samples import Answer

_TOP = 3


def no_answer() -> Answer:
    """For a model that has learned nothing."""
    return Answer(None, {"confidence": 0.0, "unknown": True, "top": []})


def answer(
    labels: Sequence[str], probabilities: NDArray[np.floating[Any]], *, unknown: bool
) -> Answer:
    """
    >>> answer(["bolt", "nut"], np.array([0.25, 0.75]), unknown=False).value
    'nut'
    """
    best = np.argsort(-probabilities, kind="stable")[:_TOP].tolist()
    top = [{"label": labels[i], "confidence": round(float(probabilities[i]), 4)} for i in best]
    details = {"confidence": top[0]["confidence"], "unknown": unknown, "top": top}
    return Answer(None if unknown else labels[best[0]], details)
