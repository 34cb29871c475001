"""The lasting part of the regressor: the network, and the memory that it rehearses."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from edged.config.regression import RegressionConfig
from edged.learners.regression import ranges
from edged.learners.regression.arrays import Array, Saved, State, nest, times, within
from edged.learners.regression.columns import Columns
from edged.learners.regression.drift import Drift
from edged.learners.regression.encoding import Carry, Encoding
from edged.learners.regression.familiar import Familiar
from edged.learners.regression.memory import make_memory
from edged.learners.regression.memory.base import Scene
from edged.learners.regression.mixture import Mixture
from edged.learners.regression.network import Network
from edged.learners.regression.window import Window
from edged.samples import Row

REFIT_EVERY = 256  # Labels between looks at the ranges, once eight times as many have been seen.
EAGER_UNTIL = 512
GROWTH = 64  # The batch starts at one label, and grows by one with each this many.
ALERT_BATCH, CALMING = 16, 2  # After a change it is this, and grows by one with each few steps.
STILL_CHANGING = 64  # Training steps.
FULL_BATCH = 32  # A smaller one is made up to this with recent rows.
TARGET_LIMIT = 32.0
# Of the steps since a change, over which weights are averaged. A stream in streaks is moving on.
AVERAGE_SHARE, AVERAGE_SHARE_IN_STREAKS = 0.15, 0.04
UPHEAVAL = 8  # A target whose scale changes by this factor gets a new network.


class Model(Saved):
    saved = (
        "labels_seen",
        "network_born",
        "scale_at_birth",
        "steps",
        "settled_steps",
        "next_refit",
        "centre",
        "scale",
        "spikes",
        "unremembered",
        "replayed",
    )

    def __init__(self, config: RegressionConfig, seed: int, max_features: int) -> None:
        self._config = config
        self._random = np.random.default_rng(seed)
        self.columns = Columns(max_features)
        self.encoding = Encoding()
        self.window = Window()
        self.memory = make_memory(config)
        self.drift = Drift()
        self._network = Network(config, self._random)
        self.labels_seen = self.steps = self.next_refit = 0
        self.network_born = 0  # In labels seen.
        self.scale_at_birth = 0.0
        self.spikes = 0
        self.unremembered = 0  # Recent rows that the memory has yet to see.
        self.replayed = 0.0  # The share of the last loss that came from the memory.
        self.settled_steps = 0  # Since the mapping last changed.
        self.centre = self.scale = 0.0  # Of the target.
        self._familiar: Familiar | None = None

    def batch_size(self) -> int:
        """A young network trains after every label, and a long settled one least often."""
        young = 1 + (self.labels_seen - self.network_born) // GROWTH
        settled = ALERT_BATCH + self.settled_steps // CALMING
        return min(young, settled, self._config.batch)

    def forecast(self, table: Array, product: Callable[[Array, Array], Array] = times) -> Mixture:
        """Mixtures over the standardised target."""
        return Mixture(*self._network.serve(self.encoding(table), product))

    def doubt(self, table: Array, mixture: Mixture) -> Array | None:
        """The deviation that the mixtures lack because their rows are unfamiliar, if any."""
        if self._familiar is None:
            self._familiar = Familiar(self.window.table, self.memory.points[:, :-1], self.encoding)
        return self._familiar.doubt(table, mixture, self.forecast)

    def hindsight(self) -> tuple[Mixture, Array, Array]:
        """What it now says of the recent rows, their targets, and their steps, in that order."""
        window = self.window
        rows = window.sound_rows()
        rows = rows[window.steps[rows].argsort(kind="stable")]
        mixture = self.forecast(window.table[rows], np.matmul)
        return mixture, self.standardise(window.targets[rows]), window.steps[rows]

    def standardise(self, targets: Array) -> Array:
        return ranges.standardise(targets, self.centre, self.scale, TARGET_LIMIT)

    def train(
        self,
        rows: Sequence[Row],
        targets: Array,
        steps: Array,
        surprises: Array,
        *,
        in_streaks: bool,
    ) -> None:
        """Learn one batch. `surprises` marks the labels that the network did not expect."""
        self.labels_seen += len(rows)
        self._familiar = None
        self._admit(rows)
        table = self.columns.table(rows)
        self.window.add(table, targets, steps, self.memory.points[:, -1])
        if not (sound := self.window.is_sound(self.memory.points[:, -1])).all():
            self.memory.keep(sound)
        sound = self.window.is_sound(targets)
        self.spikes += int((~sound).sum())
        if not sound.any():
            return
        recent = np.column_stack([self.window.table, self.window.targets])[self.window.sound_rows()]
        if self.labels_seen >= self.next_refit or self._is_out_of_range(table, targets[sound]):
            self._refit(np.vstack([self.memory.points, recent]))
        scene = Scene(
            recent,
            sound.sum(),
            self.labels_seen,
            self.encoding,
            self.centre,
            self.scale,
            self._random,
        )
        self._watch_for_drift(scene, surprises[sound])
        if self._remember(scene) or not self._config.train_only_on_novelty:
            self._rehearse(scene, AVERAGE_SHARE_IN_STREAKS if in_streaks else AVERAGE_SHARE)

    def _remember(self, scene: Scene) -> bool:
        """Say whether a row was new. Small batches are gathered: each costs as much as a large."""
        self.unremembered = min(self.unremembered + int(scene.fresh), len(scene.recent))
        may_wait = self.settled_steps and not self._config.train_only_on_novelty
        if may_wait and self.unremembered < min(self._config.batch, self.labels_seen // 16):
            return False
        novel = self.memory.observe(replace(scene, fresh=self.unremembered))
        self.unremembered = 0
        # Doubt comes second, since this batch too may have begun before the change.
        if not self.settled_steps:
            self.memory.doubt()
        return novel

    def _admit(self, rows: Sequence[Row]) -> None:
        if change := self.columns.admit(rows, self.labels_seen):
            self.window.rearrange(change)
            self.memory.rearrange(change)
            self._use(*self.encoding.rearranged(change))
            self.next_refit = 0

    def _use(self, encoding: Encoding, carry: Carry) -> None:
        self.encoding = encoding
        self._network.change_inputs(carry)

    def _is_out_of_range(self, table: Array, targets: Array) -> bool:
        far = np.abs(targets - self.centre) > 8 * self.scale
        return bool(4 * far.sum() > len(far)) or self.encoding.is_surprised_by(table)

    def _refit(self, table: Array) -> None:
        """Follow the ranges of the features and the target, keeping the network's function."""
        self.next_refit = self.labels_seen + min(self.labels_seen // 8, REFIT_EVERY)
        latest, before = table[-len(self.window.table) :], self.encoding
        eager = self.labels_seen < EAGER_UNTIL
        if refit := before.refitted(table[:, :-1], latest[:, :-1], self._config.bins, eager=eager):
            self._use(*refit)
            came = (before.scale == 0) & (self.encoding.scale > 0)
            went = self.encoding.gappy & ~before.gappy
            if not eager and ((came | went) & self.encoding.numeric).any():
                # There is much to learn, as after a change, but 0 would doubt the prototypes too.
                self.settled_steps = min(self.settled_steps, 1)
            if (woken := self.encoding.woken(before.scale)).any():
                size = min(1, 16 / (self.steps + 1))
                self._network.wake_inputs(woken, size, self._random)

        # The window has already left out the target's spikes, so its extremes are trusted.
        targets = table[:, -1:]
        found = ranges.measure(targets, np.array([[targets.min()], [targets.max()]]), 2)
        centre, scale = found.centre.item(), found.scale.item()
        if (
            eager
            or abs(centre - self.centre) > scale
            or not scale / 1.5 <= self.scale <= scale * 1.5
        ):
            if not scale / UPHEAVAL <= self.scale_at_birth <= scale * UPHEAVAL:
                self._start_again()
                self.scale_at_birth = scale
            elif scale:
                shift = min(max((self.centre - centre) / scale, -8), 8)
                self._network.change_target(min(self.scale / scale, 2), shift)
            self.centre, self.scale = centre, scale

    def _start_again(self) -> None:
        """A network fitted at another order of magnitude learns slower than a new one."""
        self._network = Network(self._config, self._random)
        varying = self.encoding.woken(0)
        self._network.change_inputs(lambda bias: np.pad(bias, ((0, len(varying)), (0, 0))))
        if varying.any():
            self._network.wake_inputs(varying, 1, self._random)
        if self.labels_seen >= EAGER_UNTIL:
            self.drift.declare()
        self.network_born, self.settled_steps = self.labels_seen, 0

    def _watch_for_drift(self, scene: Scene, surprises: Array) -> None:
        # Surprise in a new place is no change. Finding places costs time, so it waits for cause.
        if self.drift.signal > 0.2 or surprises.mean() > 0.3:
            surprises = surprises & self.memory.contradicted_by(scene)
        found = self.drift.observe(surprises)
        # A change that goes on makes the prototypes born since it began stale in their turn.
        if found or (self.drift.signal == 1 and self.settled_steps >= STILL_CHANGING):
            self.settled_steps = 0

    def _rehearse(self, scene: Scene, average_share: float) -> None:
        config = self._config
        real = scene.fresh_rows
        if config.revisit:
            drawn = self._random.integers(
                len(scene.recent),
                size=max(min(config.batch, FULL_BATCH) - len(real), 0) + config.revisit,
            )
            real = np.vstack([real, scene.recent[drawn]])
        count = round(len(real) * config.replay_share / (1 - config.replay_share))
        replay = self.memory.replay(scene, count)
        batch = np.vstack([real, replay.rows])
        weights = np.full(len(batch), 1 / len(batch))
        if replay.share is not None:
            weights[: len(real)] = (1 - replay.share) / len(real)
            weights[len(real) :] = replay.share / count
        self.replayed = float(weights[len(real) :].sum())
        self.steps += 1
        self.settled_steps += 1
        horizon = min(1 + average_share * self.settled_steps, config.averaging)
        inputs, targets = self.encoding(batch[:, :-1]), self.standardise(batch[:, -1])
        self._network.train(inputs, targets, weights, 1 / horizon)

    def state(self) -> State:
        parts = self._parts() | {f"memory.{self._config.memory}": self.memory}
        return super().state() | nest({name: part.state() for name, part in parts.items()})

    def load(self, state: Mapping[str, Array]) -> None:
        super().load(state)
        self._familiar = None
        for name, part in self._parts().items():
            part.load(within(state, name))
        self.memory = make_memory(self._config)
        kept = within(state, "memory")
        if same_kind := within(kept, self._config.memory):
            self.memory.load(same_kind)
        else:
            self.memory.adopt(next(kept[key] for key in kept if key.endswith(".points")))

    def _parts(self) -> dict[str, Any]:
        return {
            "encoding": self.encoding,
            "window": self.window,
            "drift": self.drift,
            "network": self._network,
        }

    def describe(self) -> dict[str, Any]:
        """The state that is not arrays. Random state is text: JSON readers round large numbers."""
        random = dict(self._random.bit_generator.state)
        random["state"] = {name: hex(number) for name, number in random["state"].items()}
        return {"columns": self.columns.describe(), "random": random}

    def load_description(self, description: dict[str, Any]) -> None:
        self.columns.load(description["columns"])
        random = description["random"]
        numbers = {name: int(text, 16) for name, text in random["state"].items()}
        self._random.bit_generator.state = random | {"state": numbers}
