"""Snapshots, and all that swaps a model's learner for another. Each runs on the model's thread."""

from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from edged.daemon.model import Model
from edged.daemon.teaching import verbs
from edged.daemon.teaching.review import Review
from edged.daemon.teaching.undo import Change
from edged.errors import EdgedError, InputError
from edged.learners.protocol import Learner, Snapshot
from edged.pipeline.corrections import apply_correction, set_share
from edged.pipeline.entries import Correction
from edged.pipeline.knowledge import adopt, knowledge_of
from edged.samples import Event
from edged.storage.pictures import Picture
from edged.telemetry.quality import Quality

PICTURES = "pictures"


def snapshot(model: Model, request: verbs.Snapshot) -> dict[str, Any]:
    name = model.snapshots.save(capture(model), request.name)
    return {"summary": f"Saved the snapshot {name}", "snapshot": name}


def delete_snapshot(model: Model, request: verbs.DeleteSnapshot) -> dict[str, Any]:
    model.snapshots.delete(request.name)
    model.tidy()
    return {"summary": f"Deleted the snapshot {request.name}"}


def rollback(model: Model, request: verbs.Rollback) -> dict[str, Any]:
    knowledge = model.snapshots.load(request.name)
    return _replace(model, knowledge, request.verb(), f"Rolled back to {request.name}")


def reset(model: Model, request: verbs.Reset) -> dict[str, Any]:
    return _replace(model, None, request.verb(), "Reset the model")


def import_model(model: Model, knowledge: Snapshot) -> dict[str, Any]:
    if model.is_replica:
        raise not_on_a_replica(model)
    knowledge.meta.pop(PICTURES, None)
    return _replace(model, knowledge, "import", "Imported a model")


def follow(model: Model, empty: Learner, knowledge: Snapshot) -> None:
    """Take a trainer's snapshot. The broker has it, so only the first is stored at once."""
    is_first = model.pipeline.learned == 0
    adopt(model.pipeline, empty, knowledge)
    model.refinements += 1
    model.store.changed = True
    if is_first:
        model.save()


def capture(model: Model) -> Snapshot:
    """Unlike an exported model, a snapshot has the thumbnails, so that they come back with it."""
    knowledge = knowledge_of(model.pipeline)
    pictures = model.review.album.drawn() if model.review else []
    if model.config.review.store_pictures:
        knowledge.meta[PICTURES] = [each for each in pictures if each.label is not None]
    return knowledge


def keep_before(model: Model, before: Snapshot, verb: str) -> str:
    """Store the snapshot from before a change that is not yet stored, or else drop the change."""
    try:
        return model.snapshots.save_before(before, verb)
    except EdgedError:
        model.reload()
        raise


def redo_without(model: Model, change: Change) -> None:
    """Go back to the change's snapshot, and do again all else that has happened since."""
    assert change.snapshot is not None
    knowledge, pipeline = model.snapshots.load(change.snapshot), model.pipeline
    adopt(pipeline, model.new_learner(), knowledge)
    frozen, pipeline.frozen = pipeline.frozen, False
    since = list(model.undo.since(change))
    for happened in since:
        if isinstance(happened, list):
            pipeline.run(happened)
        else:
            with suppress(InputError):  # It may have been about what is now undone.
                apply_correction(pipeline, happened)
    pipeline.frozen = frozen
    _store(model)
    model.quality = Quality()
    if model.review:
        _redo_pictures(model.review, _pictures_in(knowledge), since)


def _redo_pictures(
    review: Review, before: list[Picture], since: list[list[Event] | Correction]
) -> None:
    album = review.album
    drawn = {picture.step: picture for picture in album.drawn() if picture.label is not None}
    review.start_over(before, keep_queue=True)
    for happened in since:
        if not isinstance(happened, list):
            album.correct(happened)
            continue
        for event in happened:
            if picture := drawn.get(event.sample.step):
                album.put(replace(picture, label=str(event.target)))
    album.flush()


def _replace(model: Model, knowledge: Snapshot | None, verb: str, summary: str) -> dict[str, Any]:
    before, pipeline = capture(model), model.pipeline
    adopt(pipeline, model.new_learner(), knowledge)
    # A peer's file holds this device's share.
    set_share(pipeline, f"{model.settings.device}/{model.name}", None)
    pipeline.repeats.clear()
    name = keep_before(model, before, verb)
    _store(model)
    model.quality = Quality()
    model.latest.clear()
    if model.review:
        # An imported model's samples have steps of their own, which queued ones could share.
        model.review.start_over(_pictures_in(knowledge), keep_queue=verb != "import")
        model.review.album.flush()
    change = Change(verb, summary, snapshot=name, snapshot_at=model.undo.position)
    model.undo.push(change)
    model.tidy()
    return change.reply() | {"learned": pipeline.learned}


def _store(model: Model) -> None:
    if not model.save_twice():
        problem = model.store.journal_problem or model.store.checkpoint_problem
        model.reload()  # Or later journal entries would be replayed on the wrong checkpoint.
        raise EdgedError("storage", f"Nothing was changed. {problem}", "Free or repair the disk")
    model.revision += 1
    model.generation += 1


def _pictures_in(knowledge: Snapshot | None) -> list[Picture]:
    return msgspec.convert(knowledge.meta.get(PICTURES, []), list[Picture]) if knowledge else []


def not_on_a_replica(model: Model) -> InputError:
    return InputError(
        "replica",
        f"'{model.name}' is a replica here, and takes all it knows from its trainer",
        f"Ask the device '{model.config.sharing.follow}'",
    )
