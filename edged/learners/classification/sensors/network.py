"""The small network whose features give the sensor classifier its second set of class means."""

from collections.abc import Callable, Sequence

import numpy as np

from edged.config.replay import ReplayConfig
from edged.learners.classification.replay.entry import Entry
from edged.learners.classification.replay.graph import mlp
from edged.learners.classification.replay.network import Network
from edged.learners.classification.replay.state import part
from edged.learners.classification.replay.trainer import Trainer
from edged.learners.protocol import Snapshot
from edged.learners.regression.arrays import Array
from edged.learners.regression.columns import Rearrangement

_HIDDEN = (96, 64, 32)
_BATCH_FACTOR = 4  # A step on so small a network costs hardly more for a larger batch.


class RowNetwork:
    def __init__(
        self, width: int, replay: ReplayConfig, decode: Callable[[list[bytes]], Array], seed: int
    ) -> None:
        self._replay = replay.model_copy(update={"batch_size": replay.batch_size * _BATCH_FACTOR})
        self._decode, self._seed = decode, seed
        self._start(width)

    def _start(self, width: int) -> None:
        self._graph = mlp((width, *_HIDDEN), self._seed)
        self.trainer = Trainer(Network(self._graph), self._replay, self._decode, seed=self._seed)

    def train(self, fresh: Sequence[Entry], pool: Sequence[Entry], steps: int) -> None:
        """Go through the new rows, as far as the steps allow, and spend the rest on the pool."""
        size = self._replay.batch_size
        order = self.trainer.rng.permutation(len(fresh)).tolist()
        for start in range(0, steps * size, size):
            if batch := [fresh[index] for index in order[start : start + size]]:
                self.trainer.learn(batch, pool)
            else:
                self.trainer.rehearse(pool)

    def weights(self) -> dict[str, Array]:
        return self._graph.weights | self.trainer.weights()

    def rearrange(self, change: Rearrangement) -> None:
        """Keep the weights of the columns that stay. New ones start small."""
        state = self.trainer.snapshot()
        self._start(len(change.origin))
        if (old := part(state, "weights").arrays.get("weight0")) is not None:
            fresh = np.float32(0.3) * self._graph.weights["weight0"]
            arrays = state.arrays | {"weights.weight0": change.apply(old, fresh)}
            self.trainer.restore(Snapshot(arrays, state.meta))
            self.trainer.forget_classes()
