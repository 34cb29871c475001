"""The slow speed: rounds of sparse replay training, each cut into short steps."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from edged.backbones import Backbone
from edged.config.replay import ReplayConfig
from edged.learners.classification.discriminant import Matrix
from edged.learners.classification.frames import FrameCodec
from edged.learners.classification.head import ClassHead, Points
from edged.learners.classification.moments import EXACT_BATCH, Moments
from edged.learners.classification.replay.buffer import Entry, ReplayBuffer
from edged.learners.classification.replay.state import nest, part
from edged.learners.classification.second_head import SecondHead
from edged.learners.classification.tails import Tail, named_tail, trainable_tail
from edged.learners.classification.trial import (
    FEWEST_WITNESSES,
    NEAR_DUPLICATE,
    earned_lead,
    is_held_out,
)
from edged.learners.protocol import Snapshot

T = TypeVar("T")
Steps = Generator[None, None, T]  # Work that pauses between its steps, and ends with a result.

_FEWEST_NEW = 200  # A round is due after this many samples, or an eighth of the buffer if more.
_PASSES = 3  # A round trains on this many samples for each new one,
_MOST_TRAINED = 8000  # up to this many.
_MOST_WITNESSES = 2000
_FRAMES_A_STEP = 24


class Adaptation:
    """Owns the replay buffer, the tail's trained weights and the second head."""

    def __init__(
        self, backbone: Backbone, frozen: ClassHead, config: ReplayConfig, *, seed: int
    ) -> None:
        self._backbone, self._frozen, self._seed = backbone, frozen, seed
        self._codec = FrameCodec(backbone)
        # A step draws two batches. Halving them halves the longest that a frame can wait.
        self._config = config.model_copy(update={"batch_size": max(2, config.batch_size // 2)})
        self.buffer = ReplayBuffer(config.buffer_size, config.buffer_samples, seed=seed)
        self._tail: Tail | None = None
        self._rounds = self._steps = 0
        self.discard()

    def discard(self) -> None:
        """Drop all that was trained, since it may hold what has been forgotten or corrected."""
        self._second: SecondHead | None = None
        self._round: Iterator[None] | None = None
        self._training: Snapshot | None = None  # The trainer's state, with its arrays in one blob.
        self._offered_before = 0  # The buffer's count when the last round began.

    def stop_serving(self) -> None:
        self._second = None

    def consult(self, data: bytes, frozen: Matrix, truth: int | None) -> NDArray[np.float64] | None:
        """The second head's probabilities, if one is serving. It learns the truth, if given."""
        if self._second is None:
            return None
        probabilities = self._second.consult(data, frozen, truth)
        if self._second.lead <= 0:
            self.stop_serving()
        return probabilities

    def step(self) -> bool:
        if self._round is None and not self._is_due():
            return False
        running, self._round = self._round or self._run_round(), None  # A fault ends the round.
        for _ in running:
            self._round = running
            break
        return True

    def stats(self) -> dict[str, float]:
        return {
            "buffer_samples": len(self.buffer),
            "buffer_bytes": self.buffer.nbytes,
            "adapted": int(self._second is not None),
            "adaptations": self._rounds,
            "training_steps": self._steps,
        }

    def snapshot(self) -> Snapshot:
        """A round in progress is not stored. It starts again after a restart."""
        return self._snapshot(self.buffer, self._offered_before, self._training)

    def serving_snapshot(self) -> Snapshot:
        return self._snapshot(ReplayBuffer(0), 0, self._training if self._second else None)

    def _snapshot(self, buffer: ReplayBuffer, offered: int, training: Snapshot | None) -> Snapshot:
        parts = {
            "buffer": buffer.snapshot(),
            "progress": Snapshot(
                meta={"rounds": self._rounds, "steps": self._steps, "offered": offered}
            ),
        }
        if training:
            parts["training"] = training
        if self._second:
            parts["second"] = self._second.snapshot()
        return nest(**parts)

    def restore(self, snapshot: Snapshot) -> None:
        self.discard()
        self.buffer.restore(part(snapshot, "buffer"))
        progress = part(snapshot, "progress").meta
        self._rounds, self._offered_before = progress["rounds"], progress["offered"]
        self._steps = progress["steps"]
        if "training" not in snapshot.meta:
            return
        training = part(snapshot, "training")
        if None in training.blobs:
            self.discard()
            return
        self._training = training
        if "second" in snapshot.meta:
            tail = named_tail(training.meta["tail"], self._backbone)
            weights = part(_unpacked(training), "weights").arrays
            self._second = SecondHead.restored(tail.runner(weights), part(snapshot, "second"))

    def _is_due(self) -> bool:
        new = self.buffer.offered - self._offered_before
        classes = len(self._frozen.counts)
        if new < max(_FEWEST_NEW, len(self.buffer) // 8) or classes < 2:
            return False
        # A head that lacks a class could not serve, and one with no witnesses could not be judged.
        held = (self.buffer.of_class(row) for row in range(classes))
        return (
            all(not all(map(is_held_out, entries)) for entries in held)
            and sum(map(is_held_out, self.buffer.entries)) >= FEWEST_WITNESSES
        )

    def _run_round(self) -> Steps[None]:
        offered, classes = self.buffer.offered, len(self._frozen.counts)
        held_out = [entry for entry in self.buffer.entries if is_held_out(entry)]
        pool = [entry for entry in self.buffer.entries if not is_held_out(entry)]
        lifetime = [discriminant.own_and_shared() for discriminant in self._frozen.discriminants]
        yield
        witnesses = yield from self._without_near_duplicates(held_out, pool)
        training, second = self._training, None
        if len(witnesses) >= FEWEST_WITNESSES:
            amount = _PASSES * min(offered - self._offered_before, len(pool))
            training, second = yield from self._train(pool, min(amount, _MOST_TRAINED))
            moments = [Moments.empty(width) for width in second.head.widths]
            yield from _count(moments, second.points, pool, 1)
            yield from _fit(second.head, moments)

            unaware = ClassHead(self._backbone.widths)
            yield from _count(lifetime, self._frozen_points, held_out, -1)
            yield from _fit(unaware, lifetime)
            yield from self._judge(second, unaware, witnesses)
            if second.lead:
                yield from _count(moments, second.points, held_out, 1)
                yield from _fit(second.head, moments)
        earned = second and second.lead and classes == len(self._frozen.counts)
        self._training, self._second = training, second if earned else None
        self._offered_before = offered
        self._rounds += 1

    def _frozen_points(self, data: bytes) -> Points:
        return self._frozen.points(self._codec.vectors(data))

    def _without_near_duplicates(
        self, held_out: Sequence[Entry], pool: Sequence[Entry]
    ) -> Steps[list[Entry]]:
        """A frame whose twin was trained on would flatter a tail that has learned it by heart."""
        held_out = held_out[:: 1 + len(held_out) // _MOST_WITNESSES]
        theirs = []
        for batch in _batches(held_out, EXACT_BATCH):
            theirs.append(self._directions(batch))
            yield
        stacked, nearest = np.concatenate(theirs), np.zeros(len(held_out), np.float32)
        for batch in _batches(pool, EXACT_BATCH):
            nearest = np.maximum(nearest, (stacked @ self._directions(batch).T).max(1))
            yield
        return [e for e, cosine in zip(held_out, nearest, strict=True) if cosine < NEAR_DUPLICATE]

    def _directions(self, entries: Sequence[Entry]) -> Matrix:
        rows = self._codec.embeddings([entry.data for entry in entries])
        rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12
        return rows

    def _train(self, pool: Sequence[Entry], amount: int) -> Steps[tuple[Snapshot, SecondHead]]:
        if self._tail is None:
            examples = [entry.data for entry in pool[:2]]
            self._tail = yield from _in_background(lambda: trainable_tail(self._backbone, examples))
        from edged.learners.classification.replay.network import Network
        from edged.learners.classification.replay.trainer import Trainer

        tail = self._tail
        trainer = Trainer(Network(tail.graph), self._config, tail.inputs, seed=self._seed)
        if self._training and self._training.meta["tail"] == tail.kind:
            trainer.restore(_unpacked(self._training))
        for _ in range(amount // (2 * self._config.batch_size)):
            yield
            trainer.rehearse(pool)
            self._steps += 1
        yield
        state, runner = trainer.snapshot(), tail.runner(trainer.weights())
        yield
        meta = {"tail": tail.kind, "trainer": state.meta}
        training = Snapshot(meta=meta, blobs=[safetensors.numpy.save(state.arrays)])
        return training, SecondHead(runner, len(runner(pool[0].data)))

    def _judge(
        self, second: SecondHead, unaware: ClassHead, witnesses: Sequence[Entry]
    ) -> Steps[None]:
        verdicts = []
        for batch in _batches(witnesses, _FRAMES_A_STEP):
            for entry in batch:
                frozen = unaware.scores(self._frozen_points(entry.data))
                adapted = second.scores(second.points(entry.data), frozen)
                second.temperature.observe(adapted, entry.label)
                verdicts.append([scores.argmax() == entry.label for scores in (frozen, adapted)])
            yield
        second.lead = earned_lead([entry.label for entry in witnesses], *np.array(verdicts).T)


def _unpacked(training: Snapshot) -> Snapshot:
    (blob,) = training.blobs
    assert blob is not None
    return Snapshot(safetensors.numpy.load(blob), training.meta["trainer"])


def _batches(entries: Sequence[Entry], size: int) -> Iterator[Sequence[Entry]]:
    return (entries[start : start + size] for start in range(0, len(entries), size))


def _count(
    moments: Sequence[Moments],
    points: Callable[[bytes], Points],
    entries: Sequence[Entry],
    sign: int,
) -> Steps[None]:
    for batch in _batches(entries, EXACT_BATCH):
        samples: list[Points] = []
        for few in _batches(batch, _FRAMES_A_STEP):
            samples += [points(entry.data) for entry in few]
            yield
        for part_, column in zip(moments, zip(*samples, strict=True), strict=True):
            part_.add(column, [entry.label for entry in batch], sign)
            yield


def _fit(head: ClassHead, moments: Sequence[Moments]) -> Steps[None]:
    for discriminant, own in zip(head.discriminants, moments, strict=True):
        discriminant.replace(own)
        yield


def _in_background(work: Callable[[], Any]) -> Steps[Any]:
    """Importing torch takes seconds, for which the model must go on answering."""
    executor = ThreadPoolExecutor(1)
    future = executor.submit(work)
    executor.shutdown(wait=False)
    while not wait([future], timeout=0.01).done:
        yield
    return future.result()
