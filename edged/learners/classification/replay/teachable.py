"""What the classifiers that live on a replay buffer share: their classes, and corrections."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from edged.config.classification import ClassificationConfig
from edged.config.replay import ReplayConfig
from edged.learners.classification import corrections
from edged.learners.classification.corrections import ClassSummary, RecentLabel, RecentSample
from edged.learners.classification.replay.buffer import ReplayBuffer
from edged.learners.classification.replay.entry import Entry, pack_entries, unpack_entries
from edged.learners.classification.replay.state import nest, part
from edged.learners.protocol import Snapshot
from edged.samples import Answer, Sample

PAPER_BUFFER = 300


@dataclass(slots=True)
class Lesson:
    """A recent labelled sample, whether or not the buffer kept it."""

    entry: Entry
    step: int
    time: float
    rival: str | None  # The best other class in the answer that it got before it was learned.
    suspicion: float  # That class's confidence.
    rival_won: bool


class Teachable(ABC):
    """Class names and counts, the buffer and the latest samples, kept in step by corrections."""

    def __init__(
        self,
        config: ClassificationConfig,
        replay: ReplayConfig,
        *,
        seed: int,
        max_classes: int,
        usual_samples: int,
        lessons_needed: int,
    ) -> None:
        paper = config.preset == "paper"
        if paper and replay.method is None:
            replay = replay.model_copy(update={"method": "der++"})
        samples = PAPER_BUFFER if paper else usual_samples
        self._config, self._replay, self._seed = config, replay, seed
        self._buffer = ReplayBuffer(
            replay.buffer_size,
            samples if replay.buffer_samples is None else replay.buffer_samples,
            balanced=not paper,
            keeps_logits=replay.needs_logits,
            seed=seed,
        )
        self._max_classes, self._lessons_needed = max_classes, lessons_needed
        self._name_classes([], [])
        self._set_lessons([])

    @abstractmethod
    def _corrected(self, moved: Mapping[int, int | None]) -> None:
        """Samples or classes have changed. `moved` gives every former label's new number."""

    def classes(self) -> list[ClassSummary]:
        return [ClassSummary(*each) for each in zip(self._names, self._counts, strict=True)]

    def recent_samples(self) -> list[RecentSample]:
        return [
            RecentSample(
                lesson.step,
                lesson.entry.id,
                lesson.time,
                self._names[lesson.entry.label],
                lesson.suspicion,
                lesson.rival if lesson.rival_won else None,
            )
            for lesson in self._latest(self._config.undo)
        ]

    def recent_labels(self) -> Sequence[RecentLabel]:
        return self.recent_samples()  # They were judged as they came.

    def forget_sample(self, step: int) -> None:
        lesson = self._lesson_at(step)
        self._set_lessons([other for other in self._lessons if other is not lesson])
        self._buffer.remove(lesson.entry)
        self._counts[lesson.entry.label] -= 1
        self._close_up({})

    def relabel_sample(self, step: int, label: str) -> None:
        lesson = self._lesson_at(step)
        new = self._label_of(label)
        self._counts[lesson.entry.label] -= 1
        self._counts[new] += 1
        self._buffer.relabel(lesson.entry, new)
        lesson.rival, lesson.suspicion, lesson.rival_won = None, 0.0, False
        self._close_up({})

    def rename_class(self, label: str, to: str) -> None:
        self._existing(label)
        if to in self._labels:
            raise corrections.class_exists(to)
        self._name_classes([to if name == label else name for name in self._names], self._counts)
        for lesson in self._lessons:
            lesson.rival = to if lesson.rival == label else lesson.rival

    def merge_classes(self, label: str, into: str) -> None:
        source, target = self._existing(label), self._existing(into)
        if source != target:
            self._counts[target] += self._counts[source]
            self._counts[source] = 0
            self._close_up({source: target})

    def forget_class(self, label: str) -> None:
        self._counts[self._existing(label)] = 0
        self._close_up({})

    def _record(self, sample: Sample, name: str, data: bytes, given: Answer) -> Entry:
        """Count a labelled sample, and offer it to the buffer."""
        label = self._label_of(name)
        self._counts[label] += 1
        entry = self._buffer.add(data, label, sample.id)
        lesson = Lesson(entry, sample.step, sample.time, None, 0.0, False)
        for rank, other in enumerate(given.details.get("top", ())):
            if other["label"] != name and other["label"] in self._labels:
                lesson.rival, lesson.suspicion = other["label"], other["confidence"]
                lesson.rival_won = rank == 0
                break
        self._lessons.append(lesson)
        self._lesson_bytes += entry.nbytes
        while len(self._lessons) > self._lessons_needed and (
            len(self._lessons) > self._config.undo or self._lesson_bytes > self._replay.buffer_size
        ):
            self._lesson_bytes -= self._lessons.popleft().entry.nbytes
        return entry

    def _latest(self, count: int) -> list[Lesson]:
        return list(islice(reversed(self._lessons), count))[::-1]

    def _buffer_stats(self) -> dict[str, float]:
        return {
            "classes": len(self._names),
            "buffer_samples": len(self._buffer),
            "buffer_bytes": self._buffer.nbytes,
        }

    def _save_samples(self) -> Snapshot:
        recent = pack_entries([lesson.entry for lesson in self._lessons])
        recent.meta["lessons"] = {
            str(lesson.entry.serial): [
                lesson.step,
                lesson.time,
                lesson.rival,
                lesson.suspicion,
                lesson.rival_won,
            ]
            for lesson in self._lessons
        }
        classes = Snapshot(meta={"names": self._names.copy(), "counts": self._counts.copy()})
        return nest(classes=classes, buffer=self._buffer.snapshot(), recent=recent)

    def _load_samples(self, snapshot: Snapshot) -> None:
        classes, recent = part(snapshot, "classes").meta, part(snapshot, "recent")
        self._name_classes(classes["names"], classes["counts"])
        self._buffer.restore(part(snapshot, "buffer"))
        held = {entry.serial: entry for entry in self._buffer.entries}
        self._set_lessons(
            [
                Lesson(held.get(entry.serial, entry), *recent.meta["lessons"][str(entry.serial)])
                for entry in unpack_entries(recent)
            ]
        )

    def _name_classes(self, names: list[str], counts: list[int]) -> None:
        self._names, self._counts = names.copy(), counts.copy()
        self._labels = {name: label for label, name in enumerate(names)}

    def _set_lessons(self, lessons: list[Lesson]) -> None:
        self._lessons = deque(lessons)
        self._lesson_bytes = sum(lesson.entry.nbytes for lesson in lessons)

    def _label_of(self, name: str) -> int:
        """The class's number, which a new class gets now."""
        if name not in self._labels:
            if len(self._names) >= self._max_classes:
                raise corrections.too_many_classes(self._max_classes)
            self._labels[name] = len(self._names)
            self._names.append(name)
            self._counts.append(0)
        return self._labels[name]

    def _existing(self, name: str) -> int:
        if name not in self._labels:
            raise corrections.no_such_class(name)
        return self._labels[name]

    def _lesson_at(self, step: int) -> Lesson:
        for lesson in self._latest(self._config.undo):
            if lesson.step == step:
                return lesson
        raise corrections.no_such_sample(step)

    def _close_up(self, merged: Mapping[int, int]) -> None:
        """Drop the classes that have no samples left, and number the rest without gaps."""
        kept = [label for label, count in enumerate(self._counts) if count]
        places = {label: place for place, label in enumerate(kept)}
        moved = {old: places.get(merged.get(old, old)) for old in range(len(self._names))}
        lessons = [(lesson, moved[lesson.entry.label]) for lesson in self._lessons]
        self._buffer.remap(moved)
        self._name_classes([self._names[k] for k in kept], [self._counts[k] for k in kept])
        for lesson, label in lessons:
            if label is not None:
                lesson.entry.label = label
            if lesson.rival not in self._labels or self._labels[lesson.rival] == label:
                lesson.rival, lesson.suspicion, lesson.rival_won = None, 0.0, False
        self._set_lessons([lesson for lesson, label in lessons if label is not None])
        self._corrected(moved)
