"""Test-then-train over a stream of records, with labels that may arrive late."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from edged.errors import InputError
from edged.evaluation.report import Report
from edged.evaluation.scores import Scores, scores_for
from edged.ingest.files import Record, to_reading
from edged.pipeline.pipeline import Pipeline
from edged.samples import Event, Reading

BATCH = {"sensors": 250, "image": 10}
ADAPT_EVERY = 2000  # The daemon adapts when idle; a count makes the result repeatable.
CURVE_EVERY = 250
ROW_INTERVAL_S = 0.001


class StreamRun:
    """One pipeline, taught by `train` and then examined by `test`."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._rows = 0
        self._started = time.time()
        self.refused = 0
        self.first_refusal: str | None = None

    def train(self, records: Iterable[Record], delay: int) -> Report:
        """Each label arrives just before the sample `delay` places after its own."""
        task = self._pipeline.config.task
        scores, report = scores_for(task), Report({})
        recent, recent_count, adapted_at = scores_for(task), 0, 0
        for event in self._events(_delayed(self._readings(records), delay)):
            if event.target is None or event.sample.answer is None:
                continue
            scores.add(event.sample.answer, event.target)
            recent.add(event.sample.answer, event.target)
            if (recent_count := recent_count + 1) % CURVE_EVERY == 0:
                self._plot(report, recent_count, recent)
                recent = scores_for(task)
            if self._pipeline.learned - adapted_at >= ADAPT_EVERY:
                adapted_at = self._pipeline.learned
                self._adapt()
        self._require_learned()
        self._adapt()
        report.figures = _known(scores)
        return report

    def test(self, records: Iterable[Record]) -> Report:
        """Answer without learning."""
        scores = scores_for(self._pipeline.config.task)
        truths = {}

        def unlabelled() -> Iterator[Reading]:
            for reading in self._readings(records):
                truths[reading.id] = reading.target
                yield replace(reading, target=None)

        for event in self._events(unlabelled()):
            truth = truths.pop(event.sample.id, None)
            if truth is not None and event.sample.answer is not None:
                scores.add(event.sample.answer, truth)
        return Report(_known(scores))

    @property
    def rows(self) -> int:
        return self._rows

    def _readings(self, records: Iterable[Record]) -> Iterator[Reading]:
        for record in records:
            self._rows += 1
            reading = to_reading(record, self._started + self._rows * ROW_INTERVAL_S)
            reading.id = str(self._rows)  # A file's own ids need not be unique.
            yield reading

    def _events(self, readings: Iterator[Reading]) -> Iterator[Event]:
        while batch := list(islice(readings, BATCH[self._pipeline.config.input])):
            outcome = self._pipeline.process(batch)
            self.refused += len(outcome.errors)
            for _, error in outcome.errors[:1]:
                self.first_refusal = self.first_refusal or f"sample {error.id}: {error}"
            yield from outcome.events

    def _adapt(self) -> None:
        while self._pipeline.learner.adapt():
            pass

    def _plot(self, report: Report, position: int, recent: Scores) -> None:
        known = _known(recent) | self._pipeline.learner.stats()
        for name in ("r2", "accuracy", "prototypes", "classes"):
            if name in known:
                report.curves.setdefault(name, []).append((position, known[name]))

    def _require_learned(self) -> None:
        if not self._pipeline.learned:
            cause = (self.first_refusal or "no row has a target").removesuffix(".")
            raise InputError(
                "nothing_learned",
                f"Nothing could be learned ({cause})",
                "Check the file and --target",
            )


def _known(scores: Scores) -> dict[str, float]:
    return {name: value for name, value in scores.figures().items() if value is not None}


def _delayed(readings: Iterator[Reading], delay: int) -> Iterator[Reading]:
    if delay == 1:
        yield from readings
        return
    waiting: deque[Reading] = deque()
    for reading in readings:
        yield replace(reading, target=None)
        waiting.append(reading)
        if len(waiting) == delay:
            yield from _label(waiting.popleft(), reading)
    for late in waiting:
        yield from _label(late, waiting[-1])


def _label(sample: Reading, now: Reading) -> Iterator[Reading]:
    if sample.target is not None:
        yield Reading("label", now.arrived, now.uptime, target=sample.target, id=sample.id)
