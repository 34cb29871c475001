"""What a model has learned, apart from the stream that it is reading.

This is what a named snapshot, an exported file and a replica's update hold. Samples that await a
label, the latest values of joined fields and recent ids stay with the running pipeline.
"""

from typing import cast

import msgspec

from edged.errors import InputError
from edged.learners.classification.corrections import SharesStatistics
from edged.learners.protocol import Learner, Snapshot
from edged.pipeline.pipeline import Pipeline


class _Facts(msgspec.Struct):
    fingerprint: dict[str, str]
    learned: int
    next_step: int
    features: bytes
    refused_peers: list[str]
    learner: dict[str, object]


def knowledge_of(pipeline: Pipeline, *, to_serve: bool = False) -> Snapshot:
    """With `to_serve`, an image model leaves out the stored samples, which only learning needs."""
    if to_serve and pipeline.config.has_class_statistics:
        learned = cast(SharesStatistics, pipeline.learner).serving_snapshot()
    else:
        learned = pipeline.learner.snapshot()
    assembler = pipeline.assembler
    facts = _Facts(
        pipeline.fingerprint(),
        pipeline.learned,
        assembler.next_step,
        assembler.inferred(),
        sorted(pipeline.refused_peers),
        learned.meta,
    )
    return Snapshot(learned.arrays, msgspec.structs.asdict(facts), learned.blobs)


def adopt(pipeline: Pipeline, empty: Learner, knowledge: Snapshot | None) -> None:
    """Carry on with `empty`, filled with `knowledge` if there is any.

    Raises InputError, having changed nothing, if the knowledge does not fit this model.
    """
    assembler = pipeline.assembler
    if knowledge is None:
        assembler.adopt(None)
        pipeline.learner, pipeline.learned, pipeline.refused_peers = empty, 0, set()
        return
    former_features = assembler.inferred()
    try:
        facts = msgspec.convert(knowledge.meta, _Facts)
        assembler.adopt(facts.features)  # First, since each feature's scale is in the fingerprint.
        if differences := pipeline.differences(facts.fingerprint):
            raise InputError(
                "other_settings",
                f"That model was learned under other settings: {differences}",
                "Use the same task, target and backbone file on both",
            )
        empty.restore(Snapshot(knowledge.arrays, facts.learner, knowledge.blobs))
    except Exception as error:  # A checksum shows that a file is whole, but not who wrote it.
        assembler.adopt(former_features)
        if isinstance(error, InputError):
            raise
        cause = f"That model cannot be loaded ({error!r})"
        raise InputError("bad_model", cause, "Export it again") from error
    # Corrections name samples by step, so no step may ever come twice.
    assembler.next_step = max(assembler.next_step, facts.next_step)
    pipeline.learner, pipeline.learned = empty, facts.learned
    pipeline.refused_peers = set(facts.refused_peers)
