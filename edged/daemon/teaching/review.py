"""What a classifier has just seen, and the doubtful samples that are worth a person's label."""

import threading
import time
from collections import OrderedDict, deque
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from edged.config.model import ModelConfig
from edged.config.storage import StorageConfig
from edged.daemon.teaching.album import Album
from edged.errors import InputError
from edged.learners.classification.corrections import Correctable
from edged.learners.protocol import Learner
from edged.pipeline.entries import Correction, label_after
from edged.pipeline.pipeline import Outcome
from edged.samples import Answer, Sample
from edged.storage.pictures import Picture, PictureFile

LIVE_SIDE = 640
# In cosine distance. A camera's noise is under the first; a nudge or a change of light, the second.
ALWAYS_SAME, NEVER_SAME = 0.01, 0.05
ROW_EVERY_S = 0.5  # Rows come by the thousand, so only some are considered for the queue.
TURNOVER_S = 30  # A full queue takes a new sample no more often, to spare the flash.


@dataclass(slots=True)
class Seen:
    sample: Sample
    frame_file: bytes | None
    label: str | None = None


class _Ring(OrderedDict[int, Seen]):
    """The latest samples by step, within a count and a size. The newest always stays."""

    MOST, MOST_BYTES = 200, 6_000_000
    _bytes = 0

    def add(self, seen: Seen) -> None:
        if seen.sample.step not in self:
            self[seen.sample.step] = seen
            self._bytes += len(seen.frame_file or b"")
        while len(self) > self.MOST or (self._bytes > self.MOST_BYTES and len(self) > 1):
            self._bytes -= len(self.popitem(last=False)[1].frame_file or b"")


class Review:
    """Used by the model's thread, but for `jpeg`. Frames outside the album stay in memory."""

    def __init__(self, config: ModelConfig, storage: StorageConfig, folder: Path) -> None:
        self._config, self._takes_images = config, config.input == "image"
        file = PictureFile(folder / "pictures.db")
        if not config.review.store_pictures:
            file.erase()
        self.album = Album(
            self._draw,
            file if self._takes_images and config.review.store_pictures else None,
            recent=config.classification.undo,
            daily_bytes=storage.daily_writes // 2,
        )
        self._latest: Seen | None = None
        self._recent = _Ring()
        self._shown = _Ring()  # So that what is on a screen outlives a fast stream.
        self._queue = {p.step: p.sample for p in self.album.pictures() if p.sample}
        self._answers: tuple[int, dict[int, Answer]] = -1, {}
        self._embeddings: dict[int, NDArray[np.float32]] = {}
        self._settled: deque[NDArray[np.float32]] = deque(maxlen=100)  # Skipped, or labelled.
        self._considered_at = self._queued_at = float("-inf")
        self._drawing = threading.Lock()  # A large frame takes much memory to decode.

    def observe(self, outcome: Outcome, classifier: Correctable, *, learns: bool) -> None:
        fresh = [Seen(sample, frame_file) for sample, frame_file in outcome.frames]
        if not self._takes_images and outcome.events and outcome.events[-1].asks:
            fresh = [Seen(outcome.events[-1].sample, None)]
        for seen in fresh:
            self._recent.add(seen)
            self._latest = seen
        if not learns:
            return
        recent, shown, queue = self._recent, self._shown, self._queue
        for event in outcome.events:
            step = event.sample.step
            if event.target is not None and (step in recent or step in shown or step in queue):
                self._note_label(event.sample, str(event.target))
        for seen in fresh:
            if seen.label is None and self._is_doubtful(seen.sample.answer):
                self._consider(seen, classifier)

    def show(self, held: int | None) -> Seen | None:
        """The sample of that step if it is still here, or else the latest."""
        seen = (None if held is None else self._seen(held)) or self._latest
        if seen:
            self._shown.add(seen)
        return seen

    def queued(self) -> list[Sample]:
        """Oldest first."""
        return list(self._queue.values())

    def reconsidered(self, learner: Learner, version: int) -> list[tuple[Sample, Answer]]:
        """The queue as this version of the model answers it. What it is now sure of goes last."""
        known = self._answers[1] if self._answers[0] == version else {}
        if fresh := [sample for sample in self.queued() if sample.step not in known]:
            known |= zip((sample.step for sample in fresh), learner.predict(fresh), strict=True)
        self._answers = version, {step: known[step] for step in self._queue}
        answered = [(sample, known[sample.step]) for sample in self.queued()]
        return sorted(answered, key=lambda pair: not self._is_doubtful(pair[1]))

    def _is_doubtful(self, answer: Answer | None) -> bool:
        return _certainty(answer) < self._config.review.below

    def unlabelled(self, step: int | None, id: str | None) -> Sample:
        """The newest sample with that step and id, of those that are still held."""
        held = [*self._recent.values(), *self._shown.values()]
        samples = [seen.sample for seen in held if seen.label is None] + self.queued()
        if matches := [s for s in samples if step in (None, s.step) and id in (None, s.id)]:
            return max(matches, key=lambda sample: sample.step)
        raise InputError(
            "no_such_sample",
            "That sample has been labelled already, or is no longer held",
            "Choose one from the review queue, or use relabel_sample",
        )

    def skip(self, step: int) -> None:
        self._leave_queue(step)
        if (picture := self.album.get(step)) and picture.label is None:
            self.album.remove([step])

    def correct(self, correction: Correction) -> None:
        self.album.correct(correction)
        for step, seen in {**self._recent, **self._shown}.items():
            seen.label = seen.label and label_after(correction, step, seen.label)

    def enqueue(self, sample: Sample, frame_file: bytes | None, jpeg: bytes | None = None) -> None:
        self._queue[sample.step] = sample
        self.album.put(Picture(sample.step, sample.id, sample.time, None, sample, jpeg), frame_file)

    def expire(self, before: float) -> None:
        for sample in self.queued():
            if sample.time < before:
                self.skip(sample.step)

    def start_over(self, labelled: list[Picture], *, keep_queue: bool) -> None:
        """The learner was swapped for one that has learned these pictures."""
        taken = {picture.step for picture in labelled}
        queue = [s for s in self.queued() if keep_queue and s.step not in taken]
        self._queue = {sample.step: _without_memo(sample) for sample in queue}
        self.album.remove([p.step for p in self.album.pictures() if p.step not in self._queue])
        for picture in labelled:
            self.album.put(picture)
        self._latest, self._recent, self._shown = None, _Ring(), _Ring()
        self._embeddings.clear()
        self._settled.clear()

    def jpeg(self, step: int, *, large: bool) -> bytes | None:
        """Safe to call from any thread."""
        if not large and (small := self.album.jpeg(step)):
            return small
        seen = self._seen(step)
        if seen is None or seen.frame_file is None:
            return self.album.jpeg(step)
        return self._draw(seen.frame_file, LIVE_SIDE)

    def _draw(self, frame_file: bytes, side: int) -> bytes:
        from edged.daemon.teaching.thumbnails import thumbnail  # Needs the vision extra.

        with self._drawing:
            return thumbnail(frame_file, side, self._config.classification.crop)

    def _seen(self, step: int) -> Seen | None:
        return self._recent.get(step) or self._shown.get(step)

    def _note_label(self, sample: Sample, label: str) -> None:
        seen = self._seen(sample.step)
        if seen:
            seen.label = label
        if self._takes_images:
            picture = Picture(sample.step, sample.id, sample.time, label)
            self.album.put(picture, seen.frame_file if seen else None)
            self._leave_queue(sample.step)
        elif sample.step in self._queue:
            self.skip(sample.step)

    def _leave_queue(self, step: int) -> None:
        self._queue.pop(step, None)
        if (embedding := self._embeddings.pop(step, None)) is not None:
            self._settled.append(embedding)

    def _consider(self, seen: Seen, classifier: Correctable) -> None:
        now, room = time.monotonic(), self._config.review.queue
        is_full = len(self._queue) >= room
        if not room or (is_full and now - self._queued_at < TURNOVER_S):
            return
        if not self._takes_images and now - self._considered_at < ROW_EVERY_S:
            return
        self._considered_at = now
        for step in self._queue.keys() - self._embeddings.keys():
            self._embeddings[step] = classifier.embedding(self._queue[step])
        embedding = classifier.embedding(seen.sample)
        if _is_near_duplicate(embedding, [*self._embeddings.values(), *self._settled]):
            return
        if is_full:
            answers = {s.step: s.answer for s in self.queued()} | self._answers[1]
            surest = max(self._queue, key=lambda step: _certainty(answers[step]))
            del self._embeddings[surest]  # Nobody has judged it, so its like may come again.
            self.skip(surest)
        self._embeddings[seen.sample.step], self._queued_at = embedding, now
        self.enqueue(seen.sample, seen.frame_file)


def _is_near_duplicate(embedding: NDArray[np.float32], known: list[NDArray[np.float32]]) -> bool:
    """Judged against how much the stream varies: before a fixed background, even frames of
    different things are as close as two of one thing are elsewhere.
    """
    if not known:
        return False
    distances = sorted((1 - np.stack(known) @ embedding).tolist())
    typical = distances[len(distances) // 2]
    return bool(distances[0] < min(max(typical / 10, ALWAYS_SAME), NEVER_SAME))


def _certainty(answer: Answer | None) -> float:
    """A model that knows only one class is sure of it, which says nothing."""
    if answer is None or answer.value is None or len(answer.details["top"]) < 2:
        return 0.0
    return float(answer.details["confidence"])


def _without_memo(sample: Sample) -> Sample:
    """A memo means nothing to another learner."""
    return replace(sample, answer=replace(sample.answer, memo=())) if sample.answer else sample
