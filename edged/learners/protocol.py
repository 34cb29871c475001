"""What every learner promises. tests/learners/test_contract.py holds each of them to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from edged.samples import Answer, Sample, Target


@dataclass
class Snapshot:
    """A copy of all that later answers depend on, random state and partial batches included."""

    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    meta: dict[str, Any] = field(default_factory=dict)  # Plain JSON values.
    # Large items that never change, such as buffer entries. Storage writes each only once,
    # and gives back None for one that it finds damaged.
    blobs: Sequence[bytes | None] = ()


class Learner(Protocol):
    """A model that improves with every labelled sample, in bounded memory."""

    def predict(self, samples: Sequence[Sample]) -> list[Answer]:
        """Answer without changing any state. Values are None until something is learned."""

    def learn(self, samples: Sequence[Sample], targets: Sequence[Target]) -> list[Answer]:
        """Learn in order, and return what `predict` would have said just before each sample.

        A sample that already has an `answer` gets that one back. The state reached must not
        depend on how the sequence is cut into calls. Raises FloatingPointError if training
        leaves the weights not finite.
        """

    def adapt(self, give_way: Callable[[], bool] | None = None) -> bool:
        """Do one short step of background training, or return False if none is wanted.

        A step that has a thread of its own is left to finish there once `give_way` is true.
        """

    def stats(self) -> dict[str, float]:
        """Gauges for telemetry, such as `prototypes` or `buffer_samples`."""

    def fingerprint(self) -> dict[str, str]:
        """Settings that give the state its meaning; it cannot be restored under others."""

    def snapshot(self) -> Snapshot: ...

    def restore(self, snapshot: Snapshot) -> None: ...


@runtime_checkable
class FrameEncoder(Protocol):
    """The part of an image learner that never changes, so its output can be stored."""

    @property
    def input_size(self) -> tuple[int, int]:
        """Width and height of the frames that `encode` takes."""

    def encode(self, frames: Sequence[NDArray[np.uint8]]) -> list[bytes]:
        """Turn height x width x RGB frames into `Sample.inputs`."""
