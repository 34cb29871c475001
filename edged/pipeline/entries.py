"""What the journal holds. Replaying these in order rebuilds a model exactly."""

from typing import Any, TypeAlias

import msgspec

from edged.samples import Reading, Sample, Target


class Lesson(msgspec.Struct, tag="lesson"):
    """A labelled frame, encoded. Unlabelled frames never reach the journal."""

    sample: Sample
    target: Target
    arrived: float
    repeat_key: int | None


class DecoderState(msgspec.Struct, tag="decoder"):
    """What later payloads cannot be read without, such as Sparkplug aliases."""

    state: Any


Entry: TypeAlias = Reading | Lesson | DecoderState

encode_entries = msgspec.msgpack.Encoder().encode
decode_group = msgspec.msgpack.Decoder(list[list[Entry]]).decode
