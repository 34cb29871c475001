"""Carry out a correction, when it is asked for and again when the journal is replayed."""

from typing import TYPE_CHECKING, cast

from edged.errors import InputError
from edged.learners.classification.corrections import Correctable, SharesStatistics
from edged.pipeline import entries

if TYPE_CHECKING:
    from edged.pipeline.pipeline import Pipeline


def classifier_of(pipeline: "Pipeline") -> Correctable:
    if pipeline.config.task != "classification":
        raise InputError(
            "not_a_classifier",
            "A regression model has no classes, and cannot unlearn one sample",
            "Roll back to a snapshot to take back what it has learned",
        )
    return cast(Correctable, pipeline.learner)


def peers_of(pipeline: "Pipeline") -> list[str]:
    """The devices whose class statistics the model holds."""
    if not pipeline.config.has_class_statistics:
        return []
    return cast(SharesStatistics, pipeline.learner).peers()


def set_share(pipeline: "Pipeline", peer: str, statistics: bytes | None) -> None:
    """Take a peer's latest statistics, or drop them with None."""
    if peer in pipeline.refused_peers:
        statistics = None
    if statistics or peer in peers_of(pipeline):
        cast(SharesStatistics, pipeline.learner).set_peer_statistics(peer, statistics)


def apply_correction(pipeline: "Pipeline", correction: entries.Correction) -> None:
    """Raises InputError, having changed nothing, if it cannot be done."""
    match correction:
        case entries.Freeze(frozen):
            pipeline.frozen = frozen
        case entries.ForgetSample(step):
            classifier_of(pipeline).forget_sample(step)
        case entries.RelabelSample(step, to):
            classifier_of(pipeline).relabel_sample(step, to)
        case entries.RenameClass(label, to):
            classifier_of(pipeline).rename_class(label, to)
        case entries.MergeClasses(label, to):
            classifier_of(pipeline).merge_classes(label, to)
        case entries.ForgetClass(label):
            classifier_of(pipeline).forget_class(label)
            pipeline.repeats.clear()
        case entries.ForgetPeer(peer):
            pipeline.refused_peers.add(peer)  # The broker will offer its statistics again.
            set_share(pipeline, peer, None)
        case entries.AcceptPeer(peer):
            pipeline.refused_peers.discard(peer)
