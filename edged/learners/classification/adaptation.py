"""The slow speed: rounds of sparse replay training, each cut into short steps."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edged.backbones import Backbone
from edged.config.replay import ReplayConfig
from edged.learners.classification.discriminant import Matrix
from edged.learners.classification.frames import FrameCodec
from edged.learners.classification.head import ClassHead
from edged.learners.classification.replay.buffer import ReplayBuffer
from edged.learners.classification.replay.state import nest, part
from edged.learners.classification.round import Round, unpacked
from edged.learners.classification.second_head import SecondHead
from edged.learners.classification.tails import Tail, named_tail
from edged.learners.classification.trial import FEWEST_WITNESSES, is_held_out
from edged.learners.protocol import Snapshot

_FEWEST_NEW = 200  # A round is due after this many samples, or an eighth of the buffer if more.
_FEWEST_HELD_OUT = FEWEST_WITNESSES + 6  # Some will turn out to be near-duplicates.
_GLANCE_S = 0.0005


class _Running(NamedTuple):
    round: Round
    steps: Iterator[None]
    offered: int  # The buffer's count when it began.
    classes: int


class Adaptation:
    """Owns the replay buffer, the tail's trained weights and the second head."""

    def __init__(
        self, backbone: Backbone, frozen: ClassHead, config: ReplayConfig, *, seed: int
    ) -> None:
        self._backbone, self._frozen, self._seed = backbone, frozen, seed
        self._codec = FrameCodec(backbone)
        self._thread = ThreadPoolExecutor(1, "adaptation")
        # A step draws two batches.
        self._config = config.model_copy(update={"batch_size": max(2, config.batch_size // 2)})
        self.buffer = ReplayBuffer(
            config.buffer_size, config.buffer_samples, keeps_logits=config.needs_logits, seed=seed
        )
        self._tail: Tail | None = None
        self._rounds = self._steps = 0
        self._running: _Running | None = None
        self.discard()

    def discard(self) -> None:
        """Drop all that was trained, since it may hold what has been forgotten or corrected."""
        self._second: SecondHead | None = None
        self._steps += self._running.round.steps if self._running else 0
        self._running = None
        self._step: Future[bool] | None = None
        self._training: Snapshot | None = None  # The trainer's state, with its arrays in one blob.
        self._offered_before = 0  # The buffer's count when the last round began.

    def stop_serving(self) -> None:
        self._second = None

    def consult(self, data: bytes, frozen: Matrix, truth: int | None) -> NDArray[np.float64] | None:
        """The second head's probabilities, if one is serving. It learns the truth, if given."""
        if self._second is None or self._codec.lacks_trunk(data):
            return None
        probabilities = self._second.consult(data, frozen, truth)
        if self._second.lead <= 0:
            self.stop_serving()
        return probabilities

    def step(self, give_way: Callable[[], bool] | None) -> bool:
        """Once `give_way` is true this returns, and the step goes on beside the caller."""
        if self._running is None:
            if not self._is_due():
                return False
            self._running = self._begin()
        step = self._step = self._step or self._thread.submit(_advance, self._running.steps)
        while give_way and not wait([step], _GLANCE_S).done:
            if give_way():
                return True
        running, self._running, self._step = self._running, None, None  # A fault ends the round.
        if step.result():
            self._running = running
        else:
            self._swap_in(running)
        return True

    def stats(self) -> dict[str, float]:
        return {
            "buffer_samples": len(self.buffer),
            "buffer_bytes": self.buffer.nbytes,
            "adapted": int(self._second is not None),
            "adaptations": self._rounds,
            "training_steps": self._steps + (self._running.round.steps if self._running else 0),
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
            weights = part(unpacked(training), "weights").arrays
            self._second = SecondHead.restored(tail.runner(weights), part(snapshot, "second"))

    def _is_due(self) -> bool:
        new = self.buffer.offered - self._offered_before
        classes = len(self._frozen.counts)
        if new < max(_FEWEST_NEW, len(self.buffer) // 8) or classes < 2:
            return False
        # A head that lacks a class could not serve, and one with no witnesses could not be judged.
        held = (self.buffer.of_class(row) for row in range(classes))
        witnesses = islice(filter(is_held_out, self.buffer.entries), _FEWEST_HELD_OUT)
        return (
            all(not all(map(is_held_out, entries)) for entries in held)
            and len(list(witnesses)) == _FEWEST_HELD_OUT
        )

    def _begin(self) -> _Running:
        round = Round(self._backbone, self._config, self._tail, self._training, self._seed)
        lifetime = [discriminant.own_and_shared() for discriminant in self._frozen.discriminants]
        offered = self.buffer.offered
        steps = round.run(list(self.buffer.entries), offered - self._offered_before, lifetime)
        return _Running(round, steps, offered, len(self._frozen.counts))

    def _swap_in(self, ended: _Running) -> None:
        self._tail, self._training = ended.round.tail, ended.round.training
        self._second = ended.round.second if ended.classes == len(self._frozen.counts) else None
        self._offered_before = ended.offered
        self._rounds += 1
        self._steps += ended.round.steps


def _advance(steps: Iterator[None]) -> bool:
    """False if there was no step left."""
    return bool(list(islice(steps, 1)))
