"""Answers to the requests that only read. Each runs on the model's thread."""

from collections import Counter, defaultdict
from datetime import UTC, datetime
from typing import Any

from edged.daemon.model import Model
from edged.daemon.teaching import verbs
from edged.daemon.teaching.album import EXAMPLES
from edged.daemon.teaching.review import Review
from edged.errors import InputError
from edged.ingest.values import to_name
from edged.learners.classification.corrections import RecentSample
from edged.pipeline.corrections import classifier_of, peers_of
from edged.samples import Answer, Sample

SUSPECTED = 0.5
PLOTTED, PLOTTED_UNLABELLED = 120, 40
SHOWN_FIELDS = 24
QUALITY = ("accuracy", "baseline_accuracy", "mae", "baseline_mae", "coverage")


def review_of(model: Model) -> Review:
    classifier_of(model.pipeline)  # Refuses a regression model.
    assert model.review is not None
    return model.review


def class_name(model: Model, text: verbs.Text) -> str:
    name = to_name("label", text, model.settings.limits.text)
    if name is None:
        raise InputError("bad_request", "The class's name is blank", "Give it a name")
    return name


def live(model: Model, request: verbs.Live) -> dict[str, Any]:
    summary, change = model.quality.summary(), model.undo.last
    view = {
        "version": model.version,
        "learned": model.pipeline.learned,
        "frozen": model.pipeline.frozen,
        "undo": change and {"change": change.number, "summary": change.summary},
        **{key: summary[key] for key in QUALITY if key in summary},
    }
    return view | (_latest_and_queue(model, request.hold) if model.review else _plot(model))


def _latest_and_queue(model: Model, held: int | None) -> dict[str, Any]:
    review = review_of(model)
    latest, queue = review.show(held), review.reconsidered(model.pipeline.learner, model.version)
    return {
        "labels": sorted(each.label for each in classifier_of(model.pipeline).classes()),
        "latest": latest and {**_describe(latest.sample), "label": latest.label},
        "queue": [_describe(sample, answer) for sample, answer in queue],
    }


def _describe(sample: Sample, answer: Answer | None = None) -> dict[str, Any]:
    view = {"step": sample.step, "id": sample.id, "time": _moment(sample.time)}
    if isinstance(sample.inputs, dict):
        view["fields"] = dict(list(sample.inputs.items())[:SHOWN_FIELDS])
    answer = answer or sample.answer
    return view | ({"value": answer.value, **answer.details} if answer else {})


def _plot(model: Model) -> dict[str, Any]:
    points = {
        each.step: _point(each.time, each.answer, truth=each.target, baseline=each.baseline)
        for each in list(model.quality.recent)[-PLOTTED:]
    }
    newest = max(points, default=-1)
    waiting = [event.sample for event in model.latest if event.sample.step > newest]
    for sample in waiting[-max(PLOTTED_UNLABELLED, PLOTTED - len(points)) :]:
        if sample.answer and sample.answer.value is not None:
            points[sample.step] = _point(sample.time, sample.answer, truth=None, baseline=None)
    return {"points": [points[step] for step in sorted(points)]}


def _point(time: float, answer: Answer, **known: object) -> dict[str, Any]:
    return {"time": _moment(time), "value": answer.value, **answer.details, **known}


def classes(model: Model, _: verbs.Classes) -> dict[str, Any]:
    recent = model.recent_samples()
    tried = Counter(each.label for each in recent)
    right = Counter(each.label for each in recent if each.likelier is None)
    examples: dict[str | None, list[dict[str, Any]]] = defaultdict(list)
    for picture in reversed(review_of(model).album.pictures()):
        examples[picture.label].append({"step": picture.step, "id": picture.id})
    return {
        "classes": [
            {
                "label": each.label,
                "count": each.count,
                "peer_count": each.peer_count,
                "correctable": tried[each.label],
                # With a single sample held out, nothing of the class is left to recognise it by.
                "accuracy": right[each.label] / tried[each.label]
                if tried[each.label] and each.count + each.peer_count > 1
                else None,
                "examples": examples[each.label][:EXAMPLES],
            }
            for each in sorted(classifier_of(model.pipeline).classes(), key=lambda c: c.label)
        ],
        "peers": peers_of(model.pipeline),
        "refused_peers": sorted(model.pipeline.refused_peers),
    }


def samples(model: Model, request: verbs.Samples) -> dict[str, Any]:
    chosen, album = model.recent_samples()[::-1], review_of(model).album
    if request.label is not None:
        label = class_name(model, request.label)
        chosen = [each for each in chosen if each.label == label]
    if request.suspected:
        sizes = {c.label: c.count + c.peer_count for c in classifier_of(model.pipeline).classes()}
        chosen = [each for each in chosen if _is_suspect(each) and sizes[each.label] > 1]
        chosen.sort(key=lambda each: -each.suspicion)
    return {
        "total": len(chosen),
        "samples": [
            {
                "step": each.step,
                "id": each.id,
                "time": _moment(each.time),
                "label": each.label,
                "suspicion": each.suspicion,
                "likelier": each.likelier,
                "picture": album.get(each.step) is not None,
            }
            for each in chosen[: request.limit]
        ],
    }


def _is_suspect(sample: RecentSample) -> bool:
    return sample.likelier is not None and sample.suspicion >= SUSPECTED


def snapshots(model: Model, _: verbs.Snapshots) -> dict[str, Any]:
    return {"snapshots": model.snapshots.describe()}


def _moment(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)
