"""Algorithm 1 of the sparse replay paper, on a stream that has no task boundaries."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from edged.backbones import Backbone
from edged.config.classification import ClassificationConfig
from edged.config.replay import ReplayConfig
from edged.learners.classification.answers import answer, no_answer
from edged.learners.classification.calibration import Temperature
from edged.learners.classification.frames import FrameCodec
from edged.learners.classification.rehearsal import scratch
from edged.learners.classification.rehearsal.means import MovingMeans, Vectors
from edged.learners.classification.replay.entry import Entry
from edged.learners.classification.replay.network import Network
from edged.learners.classification.replay.state import nest, part
from edged.learners.classification.replay.teachable import PAPER_BUFFER, Teachable
from edged.learners.classification.replay.trainer import Trainer
from edged.learners.classification.tails import Tail, named_tail, trainable_tail
from edged.learners.protocol import Snapshot
from edged.samples import Answer, Sample, Target

_FEWEST_STEPS = 16  # Between refreshes of the weights that answer.
_AVERAGING = 0.98  # What the answering weights keep of their past, for each training step.
_DISTANCES_KEPT, _DISTANCES_NEEDED = 500, 50


class RehearsalClassifier(Teachable):
    """Each batch of new samples trains the masked weights, beside samples from a reservoir.

    The answer is the class whose mean is nearest in the features of a running average of those
    weights. The average and the means are refreshed together, so they always match.
    """

    def __init__(
        self,
        backbone: Backbone | None,
        config: ClassificationConfig,
        replay: ReplayConfig,
        *,
        seed: int,
        max_classes: int,
    ) -> None:
        super().__init__(
            config.model_copy(update={"preset": "paper"}),
            replay,
            seed=seed,
            max_classes=max_classes,
            usual_samples=PAPER_BUFFER,
            lessons_needed=replay.batch_size,
        )
        self._backbone = backbone
        self._encode = FrameCodec(backbone).encode if backbone else scratch.encode
        self._start(None)
        self._serve({})
        self._means = MovingMeans.empty()
        self._temperature = Temperature(guess=10)
        self._distances: deque[float] = deque(maxlen=_DISTANCES_KEPT)
        self._radius = np.inf
        self._waiting = self._refreshed_at = 0

    @property
    def input_size(self) -> tuple[int, int]:
        return self._backbone.input_size if self._backbone else (scratch.SIDE, scratch.SIDE)

    def encode(self, frames: Sequence[NDArray[np.uint8]]) -> list[bytes]:
        return self._encode(frames)

    def embedding(self, sample: Sample) -> Vectors:
        return self._features(cast(bytes, sample.inputs))

    def predict(self, samples: Sequence[Sample]) -> list[Answer]:
        if not self._names:
            return [no_answer() for _ in samples]
        return [self._answer(self._means.distances(self.embedding(each))) for each in samples]

    def learn(self, samples: Sequence[Sample], targets: Sequence[Target]) -> list[Answer]:
        pairs = zip(samples, targets, strict=True)
        return [self._learn_one(sample, str(target)) for sample, target in pairs]

    def adapt(self, give_way: Callable[[], bool] | None = None) -> bool:
        return False

    def stats(self) -> dict[str, float]:
        return self._buffer_stats() | {"training_steps": self._trainer.steps}

    def fingerprint(self) -> dict[str, str]:
        return {
            "classification.preset": "paper",
            "classification.crop": str(list(self._config.crop or (0.0, 0.0, 1.0, 1.0))),
            "backbone": self._backbone.identity if self._backbone else "none (from scratch)",
        }

    def snapshot(self) -> Snapshot:
        arrays: dict[str, NDArray[Any]] = {
            "means": self._means.means.copy(),
            "counts": self._means.counts.copy(),
            "temperature": self._temperature.state(),
            "distances": np.array(self._distances),
        }
        meta = {
            "seed": self._seed,
            "tail": self._tail.kind,
            "waiting": self._waiting,
            "refreshed_at": self._refreshed_at,
        }
        return nest(
            head=Snapshot(arrays, meta),
            served=Snapshot({name: array.copy() for name, array in self._served.items()}),
            samples=self._save_samples(),
            trainer=self._trainer.snapshot(),
        )

    def restore(self, snapshot: Snapshot) -> None:
        head = part(snapshot, "head")
        self._seed = head.meta["seed"]  # It gives the weights that training has not touched.
        self._start(head.meta["tail"])
        self._trainer.restore(part(snapshot, "trainer"))
        self._serve({name: array.copy() for name, array in part(snapshot, "served").arrays.items()})
        self._load_samples(part(snapshot, "samples"))
        self._means = MovingMeans(head.arrays["means"].copy(), head.arrays["counts"].copy())
        self._temperature.load(head.arrays["temperature"])
        self._distances = deque(head.arrays["distances"].tolist(), _DISTANCES_KEPT)
        self._waiting, self._refreshed_at = head.meta["waiting"], head.meta["refreshed_at"]
        self._set_radius()

    def _corrected(self, moved: Mapping[int, int | None]) -> None:
        """Make the means again from the samples that are held. The network keeps its weights."""
        self._means = self._means.renumbered(moved, len(self._names))
        for entry in dict.fromkeys(self._buffer.entries + [each.entry for each in self._lessons]):
            self._means.add(self._stored(entry), entry.label)
        self._trainer.forget_classes()

    def _start(self, kind: str | None) -> None:
        self._tail = self._choose_tail(kind)
        self._trainer = Trainer(
            Network(self._tail.graph),
            self._replay,
            self._tail.inputs,
            seed=self._seed,
            augment=None if self._backbone else scratch.shift_and_flip,
        )

    def _choose_tail(self, kind: str | None) -> Tail:
        if self._backbone is None:
            return scratch.ScratchNetwork(self._seed)
        if kind:
            return named_tail(kind, self._backbone)
        shape = (2, *self.input_size[::-1], 3)
        noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
        return trainable_tail(self._backbone, self.encode(list(noise)))

    def _serve(self, weights: dict[str, Vectors]) -> None:
        self._served, self._runner = weights, self._tail.runner(weights)
        self._stored_features: dict[int, Vectors] = {}  # By serial; only a cache.

    def _features(self, data: bytes) -> Vectors:
        """Of unit length. One frame at a time, so that rounding does not depend on batching."""
        features = self._runner(data)
        length = np.linalg.norm(features)
        return features / length if 0 < length < np.inf else np.zeros_like(features)

    def _stored(self, entry: Entry) -> Vectors:
        cached = self._stored_features.get(entry.serial)
        return self._features(entry.data) if cached is None else cached

    def _answer(self, distances: Vectors) -> Answer:
        chances = self._temperature.probabilities(-distances)
        return answer(self._names, chances, unknown=bool(distances.min() > self._radius))

    def _learn_one(self, sample: Sample, name: str) -> Answer:
        data = cast(bytes, sample.inputs)
        features, given = self._features(data), no_answer()
        if self._names:
            distances = self._means.distances(features)
            given = self._answer(distances)
            if name in self._labels:
                self._temperature.observe(-distances, self._labels[name])
                self._distances.append(float(distances.min()))
                self._set_radius()
        given = sample.answer or given
        entry = self._record(sample, name, data, given)
        self._means.add(features, entry.label)
        if entry in self._buffer:
            self._stored_features[entry.serial] = features
        self._waiting += 1
        if self._waiting >= self._replay.batch_size:
            self._train()
        return given

    def _set_radius(self) -> None:
        """The distance from every mean past which `unknown_rate` of taught frames have lain."""
        count = len(self._distances)
        beyond = int(self._config.unknown_rate * count)
        known = beyond and count >= _DISTANCES_NEEDED
        self._radius = sorted(self._distances)[-beyond] if known else np.inf

    def _train(self) -> None:
        fresh = [lesson.entry for lesson in self._latest(self._waiting)]
        self._waiting = 0
        self._trainer.learn(fresh, self._buffer.entries)
        # A refresh runs the whole buffer through the network, so a larger one waits longer.
        steps = self._trainer.steps - self._refreshed_at
        if steps >= max(_FEWEST_STEPS, len(self._buffer) // self._replay.batch_size):
            self._refresh(_AVERAGING**steps)
            self._refreshed_at = self._trainer.steps

    def _refresh(self, past: float) -> None:
        latest = [lesson.entry for lesson in self._latest(self._replay.batch_size)]
        entries = self._buffer.entries or latest
        before = [self._stored(entry) for entry in entries]
        self._serve(
            {
                name: past * self._served.get(name, weights) + (1 - past) * weights
                for name, weights in self._trainer.weights().items()
            }
        )
        self._stored_features = {entry.serial: self._features(entry.data) for entry in entries}
        after = np.stack(list(self._stored_features.values()))
        self._means.follow(np.stack(before), after, np.array([entry.label for entry in entries]))
