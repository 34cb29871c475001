"""The default image classifier, which learns at two speeds."""

import importlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edged.backbones import Backbone
from edged.config.classification import ClassificationConfig
from edged.config.replay import ReplayConfig
from edged.learners.classification.adaptation import Adaptation
from edged.learners.classification.answers import answer, no_answer
from edged.learners.classification.calibration import Temperature
from edged.learners.classification.corrections import (
    ClassSummary,
    RecentLabel,
    RecentSample,
    class_exists,
    no_such_class,
    no_such_sample,
)
from edged.learners.classification.discriminant import Matrix, is_milestone
from edged.learners.classification.frames import FrameCodec
from edged.learners.classification.head import Points
from edged.learners.classification.lifetime import LifetimeStatistics
from edged.learners.classification.novelty import Novelty, blank_frames
from edged.learners.classification.replay.state import nest, part
from edged.learners.protocol import Snapshot
from edged.samples import Answer, Sample, Target

_CALIBRATION_SAMPLES = 256
_SCORED_TOGETHER = 256


class _Lesson(NamedTuple):
    """A labelled sample within the undo window."""

    step: int
    id: str
    time: float
    label: str
    data: bytes


class ImageClassifier:
    """Lifetime class statistics on a frozen backbone, which learn at once and cannot forget, and
    a second head on an adapted tail, which joins in only while it is measurably better.
    """

    def __init__(
        self,
        backbone: Backbone,
        config: ClassificationConfig,
        replay: ReplayConfig,
        *,
        seed: int,
        max_classes: int,
    ) -> None:
        self._backbone, self._config = backbone, config
        self._codec = FrameCodec(backbone)
        self._lifetime = LifetimeStatistics(backbone.widths, backbone.identity, max_classes)
        self._head = self._lifetime.head
        self._temperature = Temperature(self._head.likely_sharpness)
        blanks = map(self._points, self.encode(blank_frames(self.input_size)))
        self._novelty = Novelty(config.unknown_rate, [self._head.direction(b) for b in blanks])
        self._recent: deque[_Lesson] = deque(maxlen=config.undo)
        self._adaptation = Adaptation(backbone, self._head, replay, seed=seed)
        if config.adapt and backbone.trunk_shape:
            importlib.import_module("onnx")  # Now, since it stops every thread for half a second.

    @property
    def input_size(self) -> tuple[int, int]:
        return self._backbone.input_size

    def encode(self, frames: Sequence[NDArray[np.uint8]]) -> list[bytes]:
        return self._codec.encode(frames, with_trunk=self._config.adapt)

    def predict(self, samples: Sequence[Sample]) -> list[Answer]:
        return [self._answer(data, self._points(data)) for data in map(_frame, samples)]

    def learn(self, samples: Sequence[Sample], targets: Sequence[Target]) -> list[Answer]:
        return [self._learn(s, str(target)) for s, target in zip(samples, targets, strict=True)]

    def _learn(self, sample: Sample, label: str) -> Answer:
        data, known_row = _frame(sample), self._lifetime.rows.get(label)
        points = self._points(data)
        said = self._answer(data, points, known_row)
        if known_row is None:
            self._adaptation.stop_serving()  # It has not been tried on this class.
        row = self._lifetime.learn(points, label)
        if self._config.adapt and not self._codec.lacks_trunk(data):  # `adapt` may have been off.
            self._adaptation.buffer.add(data, row, sample.id)
        self._recent.append(_Lesson(sample.step, sample.id, sample.time, label, data))
        if is_milestone(self._lifetime.own_counts.total(), phase=-1):
            self._calibrate()
        return sample.answer or said

    def _answer(self, data: bytes, points: Points, truth: int | None = None) -> Answer:
        """Given the true class, it also notes how this answer went."""
        if not self._lifetime.labels:
            return no_answer()
        scores = self._head.scores(points)
        probabilities = self._adaptation.consult(data, scores, truth)
        if probabilities is None:
            probabilities = self._temperature.probabilities(scores)
        likeness, familiarity = self._head.familiarity(points, int(probabilities.argmax()))
        unknown = self._novelty.is_unknown(self._head.direction(points), likeness, familiarity)
        if truth is not None:
            self._novelty.observe(familiarity)
        return answer(self._lifetime.labels, probabilities, unknown=unknown)

    def _calibrate(self) -> None:
        """On recent samples, each held out. Answers given before learning would not do: while
        a class is new they are mostly wrong, and would leave every confidence too low.
        """
        self._temperature = Temperature(self._head.likely_sharpness)
        if len(self._lifetime.labels) > 1:
            stride = 1 + len(self._recent) // _CALIBRATION_SAMPLES
            for _, row, scores in self._held_out(stride):
                if self._head.counts[row] > 1:
                    self._temperature.observe(scores, row)

    def _held_out(self, stride: int) -> Iterator[tuple[_Lesson, int, Matrix]]:
        """Recent samples, newest first, with their classes and their scores when held out."""
        aged = list(enumerate(reversed(self._recent)))[::stride]
        for start in range(0, len(aged), _SCORED_TOGETHER):
            ages, lessons = zip(*aged[start : start + _SCORED_TOGETHER], strict=True)
            rows = [self._lifetime.rows[lesson.label] for lesson in lessons]
            points = [self._points(lesson.data) for lesson in lessons]
            scores = self._head.held_out_scores(points, rows, ages)
            yield from zip(lessons, rows, scores, strict=True)

    def adapt(self, give_way: Callable[[], bool] | None = None) -> bool:
        return self._config.adapt and self._adaptation.step(give_way)

    def stats(self) -> dict[str, float]:
        return {"classes": len(self._lifetime.labels), **self._adaptation.stats()}

    def fingerprint(self) -> dict[str, str]:
        return {
            "classification.preset": "default",
            "classification.crop": str(list(self._config.crop or (0.0, 0.0, 1.0, 1.0))),
            "backbone": self._backbone.identity,
        }

    def snapshot(self) -> Snapshot:
        return self._snapshot(self._recent, self._adaptation.snapshot())

    def serving_snapshot(self) -> Snapshot:
        return self._snapshot((), self._adaptation.serving_snapshot())

    def _snapshot(self, recent: Sequence[_Lesson], adaptation: Snapshot) -> Snapshot:
        lessons = [list(lesson[:-1]) for lesson in recent]
        temperature, novelty = self._temperature.state(), self._novelty.state()
        return nest(
            lifetime=self._lifetime.snapshot(),
            calibration=Snapshot({"temperature": temperature, "novelty": novelty}),
            recent=Snapshot(meta={"lessons": lessons}, blobs=[x.data for x in recent]),
            adaptation=adaptation,
        )

    def restore(self, snapshot: Snapshot) -> None:
        self._lifetime.restore(part(snapshot, "lifetime"))
        calibration, recent = part(snapshot, "calibration").arrays, part(snapshot, "recent")
        self._temperature.load(calibration["temperature"])
        self._novelty.load(calibration["novelty"])
        self._recent.clear()
        for fields, data in zip(recent.meta["lessons"], recent.blobs, strict=True):
            if data is not None:
                self._recent.append(_Lesson._make([*fields, data]))
        if self._config.adapt:
            before = LifetimeStatistics.labels_in(part(snapshot, "lifetime"))
            self._adaptation.restore(part(snapshot, "adaptation"))
            self._follow_rows(before, {})

    def classes(self) -> list[ClassSummary]:
        own, pooled = self._lifetime.own_counts, self._head.counts.tolist()
        return [
            ClassSummary(label, own[label], count - own[label])
            for label, count in zip(self._lifetime.labels, pooled, strict=True)
        ]

    def recent_samples(self) -> list[RecentSample]:
        listed = []
        for lesson, row, scores in self._held_out(1):
            chances = self._temperature.probabilities(scores)
            best = int(chances.argmax())
            likelier = None if best == row else self._lifetime.labels[best]
            listed.append(RecentSample(*lesson[:-1], round(1 - float(chances[row]), 4), likelier))
        return listed[::-1]

    def recent_labels(self) -> Sequence[RecentLabel]:
        return [RecentLabel(*lesson[:-1]) for lesson in self._recent]

    def forget_sample(self, step: int) -> None:
        self._amend(self._lesson(step), None)

    def relabel_sample(self, step: int, label: str) -> None:
        if (lesson := self._lesson(step)).label != label:
            self._amend(lesson, label)

    def rename_class(self, label: str, to: str) -> None:
        if to in self._lifetime.own_counts and label in self._lifetime.own_counts:
            raise class_exists(to)
        self._move_class(label, to)

    def merge_classes(self, label: str, into: str) -> None:
        if into not in self._lifetime.rows:
            raise no_such_class(into)
        self._move_class(label, into)

    def forget_class(self, label: str) -> None:
        self._move_class(label, None)

    def embedding(self, sample: Sample) -> NDArray[np.float32]:
        return self._head.direction(self._points(_frame(sample)))

    def own_statistics(self) -> bytes:
        return self._lifetime.own_share()

    def peers(self) -> list[str]:
        return self._lifetime.peers()

    def set_peer_statistics(self, peer: str, statistics: bytes | None) -> None:
        before = list(self._lifetime.labels)
        self._lifetime.set_share(peer, statistics)
        self._follow_rows(before, {})

    def _points(self, data: bytes) -> Points:
        return self._head.points(self._codec.vectors(data))

    def _lesson(self, step: int) -> _Lesson:
        for lesson in reversed(self._recent):
            if lesson.step == step:
                return lesson
        raise no_such_sample(step)

    def _amend(self, lesson: _Lesson, label: str | None) -> None:
        """Give a sample another label, or none."""
        points, before = self._points(lesson.data), list(self._lifetime.labels)
        self._lifetime.correct(
            remove=[(points, lesson.label)], add=[] if label is None else [(points, label)]
        )
        buffer = self._adaptation.buffer
        held = buffer.of_class(before.index(lesson.label))
        entry = next((e for e in held if (e.id, e.data) == (lesson.id, lesson.data)), None)
        if entry:
            buffer.remove(entry)
        self._follow_rows(before, {})
        self._adaptation.discard()
        if label is None:
            self._recent.remove(lesson)
            return
        self._recent[self._recent.index(lesson)] = lesson._replace(label=label)
        if entry:
            buffer.add(entry.data, self._lifetime.rows[label], entry.id)

    def _move_class(self, label: str, to: str | None) -> None:
        """Give all of a class's samples another label, or forget them."""
        if label not in self._lifetime.own_counts:
            raise no_such_class(label)
        before = list(self._lifetime.labels)
        gone = [lesson for lesson in self._recent if lesson.label == label and to is None]
        self._lifetime.correct(
            remove=[(self._points(lesson.data), label) for lesson in gone], moves={label: to}
        )
        self._follow_rows(before, {label: to})
        lessons = list(self._recent)
        self._recent.clear()
        for lesson in lessons:
            if (name := to if lesson.label == label else lesson.label) is not None:
                self._recent.append(lesson._replace(label=name))

    def _follow_rows(self, before: Sequence[str], moves: Mapping[str, str | None]) -> None:
        """Renumber the buffer's classes, now that the head's may have changed from `before`."""
        names = [moves.get(label, label) for label in before]
        rows = [None if name is None else self._lifetime.rows.get(name) for name in names]
        if rows != list(range(len(self._lifetime.labels))):
            self._adaptation.buffer.remap(dict(enumerate(rows)))
            self._adaptation.discard()


def _frame(sample: Sample) -> bytes:
    assert isinstance(sample.inputs, bytes), "An image model's samples are encoded frames."
    return sample.inputs
