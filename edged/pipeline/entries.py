"""What the journal holds. Replaying these in order rebuilds a model exactly."""

from typing import Any, TypeAlias

import msgspec

from edged.samples import Reading, Sample, Target


class Lesson(msgspec.Struct, tag="lesson"):
    """A labelled frame, encoded, or a row that was labelled on the page.

    Unlabelled frames never reach the journal.
    """

    sample: Sample
    target: Target
    arrived: float
    repeat_key: int | None


class DecoderState(msgspec.Struct, tag="decoder"):
    """What later payloads cannot be read without, such as Sparkplug aliases."""

    state: Any


class ForgetSample(msgspec.Struct, tag="forget_sample"):
    step: int


class RelabelSample(msgspec.Struct, tag="relabel_sample"):
    step: int
    to: str


class RenameClass(msgspec.Struct, tag="rename_class"):
    label: str
    to: str


class MergeClasses(msgspec.Struct, tag="merge_classes"):
    label: str
    to: str


class ForgetClass(msgspec.Struct, tag="forget_class"):
    label: str


class ForgetPeer(msgspec.Struct, tag="forget_peer"):
    peer: str


class AcceptPeer(msgspec.Struct, tag="accept_peer"):
    peer: str


class Freeze(msgspec.Struct, tag="freeze"):
    frozen: bool


Correction: TypeAlias = (
    ForgetSample
    | RelabelSample
    | RenameClass
    | MergeClasses
    | ForgetClass
    | ForgetPeer
    | AcceptPeer
    | Freeze
)
Entry: TypeAlias = Reading | Lesson | DecoderState | Correction


def label_after(correction: Correction, step: int, label: str) -> str | None:
    """What a correction makes of a sample's label: None if the sample is forgotten."""
    match correction:
        case ForgetSample() if correction.step == step:
            return None
        case ForgetClass() if correction.label == label:
            return None
        case RelabelSample() if correction.step == step:
            return correction.to
        case RenameClass() | MergeClasses() if correction.label == label:
            return correction.to
    return label


encode_entries = msgspec.msgpack.Encoder().encode
decode_group = msgspec.msgpack.Decoder(list[list[Entry]]).decode
