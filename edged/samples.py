"""What flows from a message to a learner. These shapes are also stored in the journal."""

from typing import Any, Literal, TypeAlias

from msgspec import Struct

# Numbers are finite, booleans are 0 or 1, and text is a category. A missing feature is left out.
Row: TypeAlias = dict[str, float | str]
Target: TypeAlias = float | str


class Message(Struct):
    """One MQTT message as it arrived."""

    topic: str
    payload: bytes
    arrived: float  # Unix seconds by the wall clock, which may jump.
    uptime: float  # Seconds by a clock that never jumps, but restarts with the board.
    retained: bool = False
    redelivered: bool = False  # The broker has sent it before, and heard no acknowledgement.


class Reading(Struct, tag="reading", omit_defaults=True):
    """One decoded row, frame, label or set of field values, before any joining."""

    kind: Literal["sample", "label", "fields"]
    arrived: float
    uptime: float
    values: dict[str, float | str | None] = {}  # None says "no longer known"; absent says nothing.
    target: Target | None = None
    id: str | None = None
    time: float | None = None  # The payload's own time, if it had a believable one.
    image: bytes | None = None  # The file's bytes, until the pipeline swaps in their encoding.
    retained: bool = False
    delay: float = 0.0  # Seconds by which the values were true before their time.


class Answer(Struct, array_like=True):
    """A prediction. `details` is published beside `value`."""

    value: Target | None
    details: dict[str, Any]
    memo: tuple[float, ...] = ()  # Whatever the learner wants back if the label comes later.


class Sample(Struct, array_like=True):
    """One input to a learner: a row of features, or an encoded frame."""

    step: int  # Rises with every sample of a model, labelled or not.
    id: str
    time: float
    inputs: Row | bytes
    answer: Answer | None = None  # What was published for it, once it has been answered.


class Event(Struct, tag="event"):
    """A sample to answer, to learn, or both, in that order."""

    sample: Sample
    target: Target | None = None
    asks: bool = True  # False when a label arrives for a sample that has had its answer.
