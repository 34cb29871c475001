"""Answers to the requests that teach or correct a model. Each runs on the model's thread.

A change is on flash before it is answered. One that cannot be turned round by another correction
is preceded by a snapshot.
"""

import time
from collections.abc import Collection
from typing import Any

from edged.daemon.model import Model
from edged.daemon.teaching import restoring, verbs
from edged.daemon.teaching.undo import Change
from edged.daemon.teaching.views import class_name, review_of
from edged.errors import EdgedError, InputError
from edged.ingest.values import to_text
from edged.learners.classification.corrections import RecentLabel
from edged.mqtt.topics import Topics
from edged.pipeline import entries
from edged.pipeline.corrections import apply_correction, classifier_of, peers_of
from edged.samples import Message, Sample

Reply = dict[str, Any]


def teach(model: Model, request: verbs.Teach) -> Reply:
    _require_learning(model)
    label = class_name(model, request.label)
    sample = review_of(model).unlabelled(request.step, _id_in(model, request))
    model.record(model.pipeline.teach(sample, label, time.time()))
    return _taught(model, sample.step, label, requeue=sample)


def upload(model: Model, payload: bytes, label: str | None) -> Reply:
    """Take what could be published on the model's `sample` topic. The answers go to the asker."""
    topics, levels = Topics(model.settings.device_of(model.name)), ["sample"]
    if label is not None:
        _require_learning(model)
        levels.append(class_name(model, label))
    message = Message(topics.model(model.name, *levels), payload, time.time(), time.monotonic())
    outcome = model.pipeline.handle([message])
    model.record(outcome)
    if outcome.errors and not outcome.events:
        raise outcome.errors[0][1]
    asked = [(e.sample, e.sample.answer) for e in outcome.events if e.asks and e.sample.answer]
    reply = {
        "predictions": [
            {"id": s.id, "step": s.step, "value": a.value, **a.details} for s, a in asked
        ],
        "errors": [{"code": e.code, "error": str(e), "id": e.id} for _, e in outcome.errors],
    }
    taught = [event for event in outcome.events if event.target is not None]
    if len(taught) == 1 and model.review and model.pipeline.learns:
        return reply | _taught(model, taught[0].sample.step, str(taught[0].target))
    if outcome.has_labels:
        _commit(model)
    return reply


def _taught(model: Model, step: int, label: str, requeue: Sample | None = None) -> Reply:
    review_of(model).album.jpeg(step)  # Drawn now, it is stored with the label.
    change = Change("teach", f"Taught “{label}”", entries.ForgetSample(step), requeue=requeue)
    return _finish(model, change) | {"step": step}


def skip(model: Model, request: verbs.Skip) -> Reply:
    review = review_of(model)
    review.skip(review.unlabelled(request.step, _id_in(model, request)).step)
    return {"summary": "Skipped"}


def relabel_sample(model: Model, request: verbs.RelabelSample) -> Reply:
    sample, to = _labelled(model, request), class_name(model, request.to)
    _apply(model, entries.RelabelSample(sample.step, to))
    summary = f"Moved a sample from “{sample.label}” to “{to}”"
    return _finish(
        model, Change(request.verb(), summary, entries.RelabelSample(sample.step, sample.label))
    )


def rename_class(model: Model, request: verbs.RenameClass) -> Reply:
    label, to = class_name(model, request.label), class_name(model, request.to)
    _apply(model, entries.RenameClass(label, to))
    summary = f"Renamed “{label}” to “{to}”"
    return _finish(model, Change(request.verb(), summary, entries.RenameClass(to, label)))


def freeze(model: Model, request: verbs.Freeze | verbs.Resume) -> Reply:
    """It is no change to undo, since an automation may ask for it at any time."""
    frozen = isinstance(request, verbs.Freeze)
    if frozen != model.pipeline.frozen:
        _apply(model, entries.Freeze(frozen))
        _commit(model)
    return {"summary": "Learning is frozen" if frozen else "Learning goes on"}


def forget_sample(model: Model, request: verbs.ForgetSample) -> Reply:
    sample = _labelled(model, request)
    summary = f"Forgot a sample of “{sample.label}”"
    return _destroy(model, request, entries.ForgetSample(sample.step), summary)


def forget_class(model: Model, request: verbs.ForgetClass) -> Reply:
    label = class_name(model, request.label)
    return _destroy(model, request, entries.ForgetClass(label), f"Forgot “{label}”")


def merge_classes(model: Model, request: verbs.MergeClasses) -> Reply:
    label, to = class_name(model, request.label), class_name(model, request.to)
    if label == to:
        raise InputError("bad_request", f"Both classes are {label!r}", "Name two classes")
    # A replay of the journal may lack the peers' statistics, and so a class that only they have.
    is_theirs = any(c.label == to and not c.count for c in classifier_of(model.pipeline).classes())
    merge = entries.RenameClass(label, to) if is_theirs else entries.MergeClasses(label, to)
    return _destroy(model, request, merge, f"Merged “{label}” into “{to}”")


def forget_peer(model: Model, request: verbs.ForgetPeer) -> Reply:
    _require_peer(request.peer, peers_of(model.pipeline), "peers")
    summary = f"Dropped the statistics of {request.peer}"
    return _destroy(model, request, entries.ForgetPeer(request.peer), summary)


def accept_peer(model: Model, request: verbs.AcceptPeer) -> Reply:
    _require_peer(request.peer, model.pipeline.refused_peers, "refused_peers")
    _apply(model, entries.AcceptPeer(request.peer))
    model.generation += 1  # The link then asks the broker for all statistics afresh.
    summary = f"Accepted the statistics of {request.peer}"
    return _finish(model, Change(request.verb(), summary, entries.ForgetPeer(request.peer)))


def _require_peer(peer: str, peers: Collection[str], key: str) -> None:
    if peer not in peers:
        cause = f"{peer[:200]!r} is not among the model's `{key}`"
        raise InputError("no_such_peer", cause, "The verb `classes` lists them")


def undo(model: Model, request: verbs.Undo) -> Reply:
    change = model.undo.last
    if change is None:
        cause = "No change that can be undone has been made since edged started"
        raise InputError("nothing_to_undo", cause, "Correct the sample, or roll back to a snapshot")
    if request.change not in (None, change.number):
        cause = f"The latest change is now another one: {change.summary}"
        raise InputError("stale_undo", cause, "Ask again if that is the one to take back")
    if change.inverse is None:
        restoring.redo_without(model, change)
        model.undo.pop()
    else:
        model.undo.pop()  # If it is out of reach by now, it must not block those before it.
        _turn_round(model, change, change.inverse)
    return {"summary": f"Undone: {change.summary}"}


def _turn_round(model: Model, change: Change, inverse: entries.Correction) -> None:
    review, sample = review_of(model), change.requeue
    jpeg = review.album.jpeg(sample.step) if sample else None
    _apply(model, inverse)
    if sample:
        review.enqueue(sample, None, jpeg)
    _commit(model)


def _apply(model: Model, correction: entries.Correction) -> None:
    apply_correction(model.pipeline, correction)
    _record(model, correction)


def _record(model: Model, correction: entries.Correction) -> None:
    model.record_correction(correction)
    if not isinstance(correction, entries.Freeze):
        model.undo.note(correction)


def _destroy(
    model: Model, request: verbs.Verb, correction: entries.Correction, summary: str
) -> Reply:
    verb, last = request.verb(), model.undo.last
    if last and last.verb == verb == "forget_sample" and last.own_entry == model.undo.position - 1:
        # Clearing out samples one after another would otherwise write a snapshot for each.
        apply_correction(model.pipeline, correction)
        snapshot, snapshot_at = last.snapshot, last.snapshot_at
    else:
        before = restoring.capture(model)
        apply_correction(model.pipeline, correction)  # A refusal costs no write.
        snapshot, snapshot_at = restoring.keep_before(model, before, verb), model.undo.position
    own_entry = model.undo.position
    change = Change(verb, summary, snapshot=snapshot, snapshot_at=snapshot_at, own_entry=own_entry)
    model.undo.push(change)
    _record(model, correction)
    _commit(model)
    model.tidy()
    return change.reply()


def _finish(model: Model, change: Change) -> Reply:
    model.undo.push(change)
    _commit(model)
    return change.reply()


def _commit(model: Model) -> None:
    if not model.store.commit():
        cause = f"The change is made, but a restart would lose it. {model.store.journal_problem}"
        raise EdgedError("storage", cause, "Free or repair the disk, and it will be stored")
    if model.review:
        model.review.album.flush()


def _require_learning(model: Model) -> None:
    if model.is_replica:
        raise restoring.not_on_a_replica(model)
    if model.pipeline.frozen:
        raise InputError("frozen", "The model is frozen", "Resume learning first")


def _id_in(model: Model, request: verbs.OfSample) -> str | None:
    return None if request.id is None else to_text("id", request.id, model.settings.limits.text)


def _labelled(model: Model, request: verbs.OfSample) -> RecentLabel:
    step, id = request.step, _id_in(model, request)
    for sample in reversed(classifier_of(model.pipeline).recent_labels()):
        if step in (None, sample.step) and id in (None, sample.id):
            return sample
    raise InputError(
        "no_such_sample",
        f"That sample is not among the latest {model.config.classification.undo} labelled ones",
        "The verb `samples` lists those that can be corrected. Else forget its class, or roll back",
    )
