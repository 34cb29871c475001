"""What people and other devices can do to a classifier, beside teaching it."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from edged.errors import InputError
from edged.learners.protocol import Snapshot
from edged.samples import Sample


class ClassSummary(Struct):
    label: str
    count: int  # Samples learned on this device.
    peer_count: int = 0  # Samples learned by the devices that share their statistics with it.


class RecentLabel(Struct):
    """A labelled sample that can still be forgotten or relabelled."""

    step: int
    id: str
    time: float
    label: str


class RecentSample(RecentLabel):
    suspicion: float  # From 0 to 1: how sure the model is, without this sample, of another label.
    likelier: str | None  # That label, if it is likelier than the given one.


@runtime_checkable
class Correctable(Protocol):
    """A change that is refused raises InputError, and changes nothing."""

    def classes(self) -> list[ClassSummary]: ...

    def recent_samples(self) -> list[RecentSample]:
        """The samples within the undo window, oldest first. Judging them may take a while."""

    def recent_labels(self) -> Sequence[RecentLabel]:
        """The same samples, unjudged."""

    def forget_sample(self, step: int) -> None: ...

    def relabel_sample(self, step: int, label: str) -> None:
        """The label may be a new one. A class that is left with no samples goes."""

    def rename_class(self, label: str, to: str) -> None:
        """`to` must not be a class already."""

    def merge_classes(self, label: str, into: str) -> None: ...

    def forget_class(self, label: str) -> None: ...

    def embedding(self, sample: Sample) -> NDArray[np.float32]:
        """A unit vector. Two samples are near-duplicates if theirs have a product near 1."""


@runtime_checkable
class SharesStatistics(Protocol):
    """A classifier that can pool its class statistics, which hold no frames, with its peers'."""

    def own_statistics(self) -> bytes:
        """What this device has learned itself, without its peers' shares."""

    def set_peer_statistics(self, peer: str, statistics: bytes | None) -> None:
        """Replace that peer's share, or drop it with None. Order and repeats do not matter."""

    def peers(self) -> list[str]:
        """The devices whose shares it holds."""

    def serving_snapshot(self) -> Snapshot:
        """Enough to give the same answers. It holds no samples, so it is small."""


def no_such_class(label: str) -> InputError:
    return InputError(
        "no_such_class",
        f"This device has learned no class {label!r}",
        "List the classes to see their names",
    )


def no_such_sample(step: int) -> InputError:
    return InputError(
        "no_such_sample",
        f"Sample {step} is not among the recent labelled samples",
        "List the samples to see which can be corrected, or forget the whole class",
    )


def class_exists(label: str) -> InputError:
    return InputError(
        "class_exists",
        f"There is already a class {label!r}",
        "Merge the classes, or pick a new name",
    )


def too_many_classes(limit: int) -> InputError:
    return InputError(
        "too_many_classes",
        f"The model would have more than {limit} classes",
        "Forget a class, or raise limits.classes",
    )
