"""Test-then-train over a stream of records, with labels that may arrive late."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from msgspec.structs import replace

from edged.errors import InputError
from edged.evaluation.report import Report
from edged.evaluation.scores import Scores, scores_for
from edged.ingest.files import Record, to_reading
from edged.pipeline.pipeline import Pipeline
from edged.samples import Answer, Reading, Target

BATCH = {"sensors": 250, "image": 10}
LULL = 2000
CURVE_EVERY = 250
ROW_INTERVAL_S = 0.001


class Lulls:
    """When to stop a stream and adapt. The daemon waits to be idle, but a count is repeatable.

    A new class puts an adapted head out of service, so none is trained while they keep coming.

    >>> lulls, truths = Lulls(3), "aabaaabbbc"
    >>> [position for position, truth in enumerate(truths) if lulls.ends_with(truth)]
    [5, 8]
    """

    def __init__(self, length: int = LULL) -> None:
        self._length, self._count = length, 0
        self._classes: set[str] = set()

    def ends_with(self, truth: Target) -> bool:
        if isinstance(truth, str) and truth not in self._classes:
            self._classes.add(truth)
            self._count = 0
            return False
        self._count += 1
        return self._count % self._length == 0


class StreamRun:
    """One pipeline, taught by `train` and then examined by `test`."""

    def __init__(self, pipeline: Pipeline, delay: int) -> None:
        """Each label arrives just before the sample `delay` places after its own."""
        self._pipeline, self._delay = pipeline, delay
        self._started = time.time()
        self._latest_time = 0.0
        self.rows = 0
        self.refused = 0
        self.first_refusal: str | None = None

    def train(self, records: Iterable[Record]) -> Report:
        task = self._pipeline.config.task
        scores, report = scores_for(task), Report({})
        recent, recent_count, lulls = scores_for(task), 0, Lulls()
        for answer, truth in self._outcomes(records):
            scores.add(answer, truth)
            recent.add(answer, truth)
            if (recent_count := recent_count + 1) % CURVE_EVERY == 0:
                self._plot(report, recent_count, recent)
                recent = scores_for(task)
            if lulls.ends_with(truth):
                self._adapt()
        if not self._pipeline.learned:
            raise self._no_truths("nothing_learned", "Nothing could be learned")
        self._adapt()
        report.figures = scores.figures()
        return report

    def test(self, records: Iterable[Record]) -> Report:
        """Answer without learning. Truths are converted and matched just as in training."""
        remaining = iter(records)
        first = next(remaining)
        if (first.time or 0) <= self._latest_time:
            self._pipeline.assembler.forget_stream()
        self._pipeline.frozen = True
        scores = scores_for(self._pipeline.config.task)
        for answer, truth in self._outcomes(chain([first], remaining)):
            scores.add(answer, truth)
        report = Report(scores.figures())
        if not report.figures["samples"]:
            raise self._no_truths("nothing_tested", "No test sample could be scored")
        return report

    def _outcomes(self, records: Iterable[Record]) -> Iterator[tuple[Answer, Target]]:
        """The answer and the truth of each of these samples that has both."""
        pipeline = self._pipeline
        first_step = pipeline.assembler.next_step
        readings = _delayed(self._readings(records), self._delay)
        while batch := list(islice(readings, BATCH[pipeline.config.input])):
            outcome = pipeline.process(batch)
            for _, error in outcome.errors:
                if error.code != "unknown_id":  # The label of a sample that was refused.
                    self._refuse(error.id, error)
            for event in outcome.events:
                sample = event.sample
                if sample.answer and event.target is not None and sample.step >= first_step:
                    yield sample.answer, event.target

    def _readings(self, records: Iterable[Record]) -> Iterator[Reading]:
        for record in records:
            self.rows += 1
            self._latest_time = record.time or self._latest_time
            try:
                reading = to_reading(record, self._started + self.rows * ROW_INTERVAL_S)
            except InputError as error:
                self._refuse(record.id, error)
                continue
            reading.id = record.id or f"sample {self.rows}"
            yield reading

    def _refuse(self, id: str | None, error: InputError) -> None:
        self.refused += 1
        self.first_refusal = self.first_refusal or f"{id}: {error}"

    def _adapt(self) -> None:
        while self._pipeline.learner.adapt():
            pass

    def _plot(self, report: Report, position: int, recent: Scores) -> None:
        known = recent.figures() | self._pipeline.learner.stats()
        for name in ("r2", "accuracy", "prototypes", "classes"):
            if (value := known.get(name)) is not None:
                report.curves.setdefault(name, []).append((position, value))

    def _no_truths(self, code: str, result: str) -> InputError:
        config = self._pipeline.config
        cause = f"no row has a value for {config.target!r}"
        cause += " one horizon after another row" if config.horizon else ""
        cause += " while learn_when holds" if config.learn_when else ""
        cause = (self.first_refusal or cause).removesuffix(".")
        return InputError(code, f"{result} ({cause})", "Check the file and the target")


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
        yield Reading("label", now.arrived, now.uptime, {}, sample.target, sample.id, sample.time)
