"""One round of adaptation: train the tail, fit a head on it, and put that head on trial."""

from collections.abc import Callable, Generator, Iterator, Sequence
from typing import TypeVar

import numpy as np
import safetensors.numpy

from edged.backbones import Backbone
from edged.config.replay import ReplayConfig
from edged.learners.classification.discriminant import Matrix
from edged.learners.classification.frames import FrameCodec
from edged.learners.classification.head import ClassHead, Points
from edged.learners.classification.loading import load_torch_libraries
from edged.learners.classification.moments import EXACT_BATCH, Moments
from edged.learners.classification.replay.entry import Entry
from edged.learners.classification.second_head import SecondHead
from edged.learners.classification.tails import Tail, trainable_tail
from edged.learners.classification.trial import (
    FEWEST_WITNESSES,
    NEAR_DUPLICATE,
    earned_lead,
    is_held_out,
)
from edged.learners.protocol import Snapshot

T = TypeVar("T")
Steps = Generator[None, None, T]  # Work that pauses between its steps, and ends with a result.

_PASSES = 3  # A round trains on this many samples for each new one,
_MOST_TRAINED = 8000  # up to this many.
_MOST_WITNESSES = 2000
_FRAMES_A_STEP = 24


class Round:
    """Reads nothing that learning changes, so its steps can run on another thread."""

    def __init__(
        self,
        backbone: Backbone,
        config: ReplayConfig,
        tail: Tail | None,
        training: Snapshot | None,
        seed: int,
    ) -> None:
        self._backbone, self._config, self._seed = backbone, config, seed
        self._codec = FrameCodec(backbone)
        self._unaware = ClassHead(backbone.widths)  # The frozen head, less the held-out samples.
        self.tail, self.training = tail, training
        self.second: SecondHead | None = None  # Set only if it has earned its place.
        self.steps = 0

    def run(self, entries: Sequence[Entry], new: int, lifetime: Sequence[Moments]) -> Steps[None]:
        """`entries` and `lifetime` are copies of the buffer and the frozen head's statistics."""
        held_out = [entry for entry in entries if is_held_out(entry)]
        pool = [entry for entry in entries if not is_held_out(entry)]
        witnesses = yield from self._without_near_duplicates(held_out, pool)
        if len(witnesses) < FEWEST_WITNESSES:
            return
        untrained = min(new, len(pool)) if self.training else len(pool)
        amount = min(_PASSES * untrained, _MOST_TRAINED)
        self.training, second = yield from self._train(pool, amount)
        moments = [Moments.empty(width) for width in second.head.widths]
        yield from _count(moments, second.points, pool, 1)
        yield from _fit(second.head, moments)

        yield from _count(lifetime, self._frozen_points, held_out, -1)
        yield from _fit(self._unaware, lifetime)
        yield from self._judge(second, witnesses)
        if second.lead:
            yield from _count(moments, second.points, held_out, 1)
            yield from _fit(second.head, moments)
            self.second = second

    def _frozen_points(self, data: bytes) -> Points:
        return self._unaware.points(self._codec.vectors(data))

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
        load_torch_libraries()
        from edged.learners.classification.replay.network import Network
        from edged.learners.classification.replay.trainer import Trainer

        tail = self.tail or trainable_tail(self._backbone, [entry.data for entry in pool[:2]])
        self.tail = tail
        yield
        trainer = Trainer(Network(tail.graph), self._config, tail.inputs, seed=self._seed)
        if self.training and self.training.meta["tail"] == tail.kind:
            trainer.restore(unpacked(self.training))
        for _ in range(amount // (2 * self._config.batch_size)):
            yield
            trainer.rehearse(pool)
            self.steps += 1
        yield
        state, runner = trainer.snapshot(), tail.runner(trainer.weights())
        yield
        meta = {"tail": tail.kind, "trainer": state.meta}
        training = Snapshot(meta=meta, blobs=[safetensors.numpy.save(state.arrays)])
        return training, SecondHead(runner, len(runner(pool[0].data)))

    def _judge(self, second: SecondHead, witnesses: Sequence[Entry]) -> Steps[None]:
        verdicts = []
        for batch in _batches(witnesses, _FRAMES_A_STEP):
            for entry in batch:
                frozen = self._unaware.scores(self._frozen_points(entry.data))
                adapted = second.scores(second.points(entry.data), frozen)
                second.temperature.observe(adapted, entry.label)
                verdicts.append([scores.argmax() == entry.label for scores in (frozen, adapted)])
            yield
        second.lead = earned_lead([entry.label for entry in witnesses], *np.array(verdicts).T)


def unpacked(training: Snapshot) -> Snapshot:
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
