"""A classifier of sensor rows: several voters over one replay buffer, weighed by their record."""

import importlib
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, cast

import msgspec
import numpy as np
from numpy.typing import NDArray

from edged.config.classification import ClassificationConfig
from edged.config.replay import ReplayConfig
from edged.learners.classification.answers import answer, no_answer
from edged.learners.classification.replay.entry import Entry
from edged.learners.classification.replay.state import nest, part
from edged.learners.classification.replay.teachable import Teachable
from edged.learners.classification.sensors import panel, stacker
from edged.learners.classification.sensors.panel import Panel
from edged.learners.protocol import Snapshot
from edged.learners.regression.arrays import Array
from edged.learners.regression.columns import Columns
from edged.samples import Answer, Row, Sample, Target

if TYPE_CHECKING:
    from edged.learners.classification.sensors.network import RowNetwork

BUFFER_SAMPLES = 2000
BLOCK = 64  # Labels between updates of the voters' weights.
REFIT = 384  # Most labels between fits of the voters.
CARRIED = 128  # Recent rows that keep their vote through a fit.
YOUNG = (1, 2, 4, 8, 16)  # A class that reaches one of these counts is fitted at once.
MISTAKES_PER_STEP = 3
RETRAINING_STEPS = 100


class SensorClassifier(Teachable):
    """Class means, nearest stored rows, a replay-trained network and the latest labels all vote.

    The voters are fitted at fixed counts of labels. Between fits, only the latest labels change.
    """

    def __init__(
        self,
        config: ClassificationConfig,
        replay: ReplayConfig,
        *,
        seed: int,
        max_classes: int,
        max_features: int,
    ) -> None:
        super().__init__(
            config,
            replay,
            seed=seed,
            max_classes=max_classes,
            usual_samples=BUFFER_SAMPLES,
            lessons_needed=CARRIED + REFIT,
        )
        self._paper = config.preset == "paper"
        self._trains = config.adapt or self._paper
        if self._trains:  # Now, so that no message waits for torch.
            importlib.import_module("edged.learners.classification.sensors.network")
        self._columns = Columns(max_features)
        self._stacker = stacker.Stacker(stacker.NETWORK if self._paper else None)
        self._panel: Panel | None = None
        self._network: RowNetwork | None = None
        self._cells: dict[bytes, bytes] = {}  # Stored rows under the present columns; only a cache.
        self._scales: dict[str, Array] = {}
        self._since_block = self._since_fit = self._mistakes = 0

    def predict(self, samples: Sequence[Sample]) -> list[Answer]:
        if self._panel is None:
            return [no_answer() for _ in samples]
        answers = []
        for start in range(0, len(samples), BLOCK):
            block = samples[start : start + BLOCK]
            rows, queries = self._panel.place(self._table(block))
            before = [self._newest()] * len(block)
            answers += self._answer(block, rows, queries, self._panel.recent.count, before)
        return answers

    def learn(self, samples: Sequence[Sample], targets: Sequence[Target]) -> list[Answer]:
        names = [str(target) for target in targets]
        answers: list[Answer] = []
        while (start := len(answers)) < len(samples):
            end = start + self._run_length(names[start : start + self._block() - self._since_block])
            answers += self._learn_run(samples[start:end], names[start:end])
            self._catch_up(self._counts[self._labels[names[end - 1]]] in YOUNG)
        return answers

    def adapt(self, give_way: Callable[[], bool] | None = None) -> bool:
        return False

    def embedding(self, sample: Sample) -> NDArray[np.float32]:
        """Random Fourier features, so a product of two falls as their rows move apart."""
        row = np.zeros(0)
        if self._panel is not None:
            row = self._panel.place(self._table([sample]))[1][0, :-2]
        angles = row @ np.random.default_rng(0).standard_normal((len(row), 32))
        return np.asarray(np.concatenate([np.cos(angles), np.sin(angles)]) / 32**0.5, np.float32)

    def stats(self) -> dict[str, float]:
        trust = {f"{name}_vote_weight": value for name, value in self._stacker.weights().items()}
        steps = self._network.trainer.steps if self._network else 0
        return self._buffer_stats() | trust | {"training_steps": steps}

    def fingerprint(self) -> dict[str, str]:
        return {"classification.preset": self._config.preset}

    def snapshot(self) -> Snapshot:
        progress = {
            "columns": self._columns.describe(),
            "since_block": self._since_block,
            "since_fit": self._since_fit,
            "mistakes": self._mistakes,
            "seed": self._seed,
            "recent_rows": self._panel.recent.count if self._panel else 0,
        }
        fitted = {k: v.copy() for k, v in self._panel.fitted.items()} if self._panel else {}
        return nest(
            voters=Snapshot(fitted, progress),
            samples=self._save_samples(),
            stacker=self._stacker.snapshot(),
            network=self._network.trainer.snapshot() if self._network else Snapshot(),
        )

    def restore(self, snapshot: Snapshot) -> None:
        voters, trained = part(snapshot, "voters"), part(snapshot, "network")
        self._load_samples(part(snapshot, "samples"))
        self._stacker.restore(part(snapshot, "stacker"))
        self._columns.load(voters.meta["columns"])
        self._since_block, self._since_fit = voters.meta["since_block"], voters.meta["since_fit"]
        self._mistakes, self._seed = voters.meta["mistakes"], voters.meta["seed"]
        self._cells, self._network, self._panel = {}, None, None
        if trained.meta and self._trains:
            self._network = self._new_network()
            self._network.trainer.restore(trained)
        if voters.arrays and self._lessons:
            self._seat({k: v.copy() for k, v in voters.arrays.items()}, voters.meta["recent_rows"])

    def _corrected(self, moved: Mapping[int, int | None]) -> None:
        """Everything that the old samples shaped is made again from those that remain."""
        self._stacker.forget_memos()
        self._network = None
        self._fit(RETRAINING_STEPS)

    def _table(self, samples: Sequence[Sample]) -> Array:
        return self._columns.table([cast(Row, sample.inputs) for sample in samples])

    def _newest(self) -> tuple[int, int]:
        """The step and label of the last sample learned. With none, the age will not count."""
        return (self._lessons[-1].step, self._lessons[-1].entry.label) if self._lessons else (0, 0)

    def _answer(
        self,
        samples: Sequence[Sample],
        rows: Array,
        queries: Array,
        known: int,
        before: list[tuple[int, int]],
    ) -> list[Answer]:
        assert self._panel is not None
        votes, strange = self._panel.vote(rows, queries, known, [label for _, label in before])
        pairs = zip(samples, before, strict=True)
        bands = [stacker.age_band(sample.step - step) for sample, (step, _) in pairs]
        probabilities, memos = self._stacker.weigh(votes, bands)
        answers = []
        for chances, unknown, memo in zip(probabilities, strange.tolist(), memos, strict=True):
            answers.append(answer(self._names, chances, unknown=unknown))
            answers[-1].memo = memo
        return answers

    def _block(self) -> int:
        """Shorter while little is known."""
        return max(1, min(BLOCK, (self._buffer.offered - self._since_block) // 8))

    def _run_length(self, names: list[str]) -> int:
        """How many samples can be learned together: a young class's sample may call for a fit."""
        if self._panel is None:
            return 1
        for index, name in enumerate(names):
            if name not in self._labels or self._counts[self._labels[name]] < YOUNG[-1]:
                return index + 1
        return len(names)

    def _learn_run(self, samples: Sequence[Sample], names: list[str]) -> list[Answer]:
        encoded = [msgspec.msgpack.encode(sample.inputs) for sample in samples]
        if self._panel is None:
            answers = [no_answer() for _ in samples]
        else:
            table = self._table(samples)
            self._cells.update(zip(encoded, map(np.ndarray.tobytes, table), strict=True))
            answers = self._answer_in_turn(self._panel, samples, table, names)
        answers = [sample.answer or given for sample, given in zip(samples, answers, strict=True)]
        for sample, name, data, given in zip(samples, names, encoded, answers, strict=True):
            self._stacker.observe(given.memo, self._record(sample, name, data, given).label)
            self._mistakes += self._lessons[-1].rival_won
        self._since_block += len(samples)
        self._since_fit += len(samples)
        return answers

    def _answer_in_turn(
        self, voters: Panel, samples: Sequence[Sample], table: Array, names: list[str]
    ) -> list[Answer]:
        """Answer each sample knowing the labels before it, which join the recent rows."""
        rows, queries = voters.place(table)
        labels = [self._labels[name] for name in names if name in self._labels]
        known = voters.recent.count
        # A new class is last, and is fitted next.
        voters.recent.add(queries[: len(labels)], labels)
        if all(sample.answer for sample in samples):
            return [cast(Answer, sample.answer) for sample in samples]
        steps = [sample.step for sample in samples[:-1]]
        before = [self._newest(), *zip(steps, labels, strict=False)]
        return self._answer(samples, rows, queries, known, before)

    def _catch_up(self, young: bool) -> None:
        if self._since_block >= self._block():
            self._stacker.update()
            self._since_block = 0
            young |= self._since_fit >= min(REFIT - BLOCK, self._buffer.offered // 8)
        if young or self._panel is None:
            # Training follows need, so an easy stream costs next to nothing.
            self._fit(1 + self._mistakes // MISTAKES_PER_STEP)

    def _fit(self, steps: int) -> None:
        latest = [lesson.entry for lesson in self._latest(max(CARRIED, self._since_fit))]
        fresh = latest[len(latest) - min(len(latest), self._since_fit) :]
        self._since_fit = self._mistakes = 0
        self._admit(fresh)
        entries = list(dict.fromkeys(self._buffer.entries + latest[-CARRIED:]))
        self._cells = {entry.data: self._cells_of(entry.data) for entry in entries + fresh}
        if not (entries and len(self._columns)):
            self._panel = None
            return
        labels = np.array([entry.label for entry in entries])
        order = np.argsort(labels, kind="stable")
        table = self._stored([entry.data for entry in entries])
        lately = self._stored([entry.data for entry in latest[-CARRIED:] or entries])
        self._scales = panel.fit_scales(table, lately, self._columns.numeric)
        if self._trains:
            self._network = self._network or self._new_network()
            self._network.train(fresh, self._buffer.entries, steps)
        rows = panel.standardise(self._scales, table).astype(np.float32)[order]
        weights = self._network.weights() if self._network else {}
        fitted = panel.fit(rows, labels[order], self._counts, weights, self._config.unknown_rate)
        self._seat(fitted | self._scales, CARRIED)

    def _admit(self, fresh: list[Entry]) -> None:
        rows = [msgspec.msgpack.decode(entry.data) for entry in fresh]
        if change := self._columns.admit(rows, self._buffer.offered):
            self._cells = {}
            if self._network:
                self._network.rearrange(change)

    def _seat(self, fitted: dict[str, Array], recent_rows: int) -> None:
        weights = self._network.weights() if self._network and "feature_means" in fitted else {}
        self._panel = Panel(fitted, weights, CARRIED + REFIT)
        if recent := [lesson.entry for lesson in self._latest(recent_rows)]:
            _, queries = self._panel.place(self._stored([entry.data for entry in recent]))
            self._panel.recent.add(queries, [entry.label for entry in recent])

    def _cells_of(self, data: bytes) -> bytes:
        return (
            self._cells.get(data) or self._columns.table([msgspec.msgpack.decode(data)]).tobytes()
        )

    def _stored(self, encoded: list[bytes]) -> Array:
        cells = b"".join(map(self._cells_of, encoded))
        return np.frombuffer(cells).reshape(len(encoded), len(self._columns))

    def _new_network(self) -> "RowNetwork":
        from edged.learners.classification.sensors.network import RowNetwork

        owner = weakref.proxy(self)  # A cycle would keep a replaced model in memory.

        def decode(encoded: list[bytes]) -> Array:
            return panel.standardise(owner._scales, owner._stored(encoded)).astype(np.float32)

        return RowNetwork(len(self._columns), self._replay, decode, self._seed)
