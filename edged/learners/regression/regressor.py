"""The regressor: answers samples, and gathers labelled ones into training batches."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np

from edged.config.regression import RegressionConfig
from edged.learners.protocol import Snapshot
from edged.learners.regression.answers import Answers
from edged.learners.regression.arrays import LARGEST, Array, nest, within
from edged.learners.regression.mixture import Mixture
from edged.learners.regression.model import Model
from edged.learners.regression.trail import Trail
from edged.samples import Answer, Row, Sample, Target

CHUNK = 256  # Rows answered at once, which keeps the temporary arrays small.
LOOK_EVERY = 256  # Labels between looks for streaks of errors, and a quarter of it during one.


class Labelled(NamedTuple):
    row: Row
    target: float
    step: int
    memo: Sequence[float]


class Regressor:
    """A mixture density network that keeps learning, and rehearses prototypes of its past.

    >>> regressor = Regressor(RegressionConfig(), seed=0)
    >>> loads = [float(7 * step % 10) for step in range(100)]
    >>> samples = [Sample(step, "", 0, {"load": load}) for step, load in enumerate(loads)]
    >>> _ = regressor.learn(samples, [20 + 3 * load for load in loads])
    >>> (answer,) = regressor.predict([Sample(100, "", 0, {"load": 4.0})])
    >>> abs(answer.value - 32) < 2
    True
    """

    def __init__(self, config: RegressionConfig, *, seed: int, max_features: int = 2000) -> None:
        self._config = config
        self._model = Model(config, seed, max_features)
        self._answers = Answers(config)
        self._trail = Trail(config.width)
        self._pending: list[Labelled] = []

    def predict(self, samples: Sequence[Sample]) -> list[Answer]:
        if not self._model.labels_seen:
            return [self._answers.nothing() for _ in samples]
        answers = []
        for start in range(0, len(samples), CHUNK):
            chunk = samples[start : start + CHUNK]
            summary = self._trail.summary() if self._trail.active else None
            answers += self._answer(chunk, *self._forecast(chunk), summary)
        return answers

    def learn(self, samples: Sequence[Sample], targets: Sequence[Target]) -> list[Answer]:
        answers: list[Answer] = []
        while (start := len(answers)) < len(samples):
            batch = self._model.batch_size()
            end = start + max(1, batch - len(self._pending))
            answers += self._hold(samples[start:end], targets[start:end])
            if len(self._pending) >= batch:
                self._train()
        return answers

    def _forecast(self, samples: Sequence[Sample]) -> tuple[Array, Mixture]:
        table = self._model.columns.table(cast("list[Row]", [sample.inputs for sample in samples]))
        return table, self._model.forecast(table)

    def _answer(
        self, samples: Sequence[Sample], table: Array, mixture: Mixture, summaries: Array | None
    ) -> list[Answer]:
        clues = ages = None
        if summaries is not None:
            clues, ages = self._trail.clues(summaries, mixture, _steps(samples))
        model = self._model
        doubt = model.doubt(table, mixture)
        return self._answers.make(mixture, model.centre, model.scale, clues, ages, doubt)

    def _hold(self, samples: Sequence[Sample], targets: Sequence[Target]) -> list[Answer]:
        """Answer labelled samples that fall between two training steps, and keep them."""
        values = [min(max(float(target), -LARGEST), LARGEST) for target in targets]
        answers = [sample.answer for sample in samples if sample.answer is not None]
        unanswered = len(answers) < len(samples)
        if self._trail.active:
            (table, mixture), raw = self._forecast(samples), np.array(values)
            sound = self._model.window.is_sound(raw)
            summaries = self._trail.extend(
                mixture.mean, self._model.standardise(raw), _steps(samples), sound
            )
            if unanswered:
                answers = self._answer(samples, table, mixture, summaries)
        elif unanswered:
            answers = self.predict(samples)
        answers = [sample.answer or made for sample, made in zip(samples, answers, strict=True)]
        self._pending += [
            Labelled(cast(Row, sample.inputs), value, sample.step, answer.memo)
            for sample, value, answer in zip(samples, values, answers, strict=True)
        ]
        return answers

    def _train(self) -> None:
        rows, values, steps, memos = zip(*self._pending, strict=True)
        self._pending = []
        model, targets = self._model, np.array(values)
        sound = model.window.is_sound(targets)
        surprises = self._answers.review(memos, targets, sound, model.window.spacing())
        model.train(rows, targets, np.array(steps), surprises, in_streaks=self._trail.active)
        if model.network_born == model.labels_seen:  # Its forerunner's errors say nothing of it.
            self._answers = Answers(self._config)
        # A young network changes fast, so its errors are looked at more often.
        age = model.labels_seen - model.network_born
        every = min(2 ** (age // 16).bit_length(), LOOK_EVERY) // (4 if self._trail.active else 1)
        if self._config.correction and age % max(every, 1) < len(rows):
            self._trail.rebuild(*model.hindsight())

    def adapt(self, give_way: Callable[[], bool] | None = None) -> bool:
        return False

    def stats(self) -> dict[str, float]:
        model = self._model
        return {
            "prototypes": len(model.memory),
            "drift": model.drift.signal,
            "drift_events": model.drift.events,
            "columns": len(model.columns),
            "training_steps": model.steps,
            "replay_share": model.replayed,
            "target_spikes": model.spikes,
            "correcting": int(self._trail.active),
        }

    def fingerprint(self) -> dict[str, str]:
        fixed = ("width", "mixture", "towers")
        return {f"regression.{name}": str(getattr(self._config, name)) for name in fixed}

    def snapshot(self) -> Snapshot:
        parts = {"model": self._model, "answers": self._answers, "trail": self._trail}
        # Pairs keep the order of a row's fields, which decides the order of new columns.
        pending = [
            {
                "row": [list(field) for field in each.row.items()],
                "target": each.target,
                "step": each.step,
                "memo": list(each.memo),
            }
            for each in self._pending
        ]
        return Snapshot(
            nest({name: part.state() for name, part in parts.items()}),  # type: ignore[attr-defined]
            {"model": self._model.describe(), "pending": pending},
        )

    def restore(self, snapshot: Snapshot) -> None:
        self._model.load(within(snapshot.arrays, "model"))
        self._model.load_description(snapshot.meta["model"])
        self._answers.load(within(snapshot.arrays, "answers"))
        self._trail.load(within(snapshot.arrays, "trail"))
        self._trail.active &= self._config.correction
        self._pending = [
            Labelled(dict(each["row"]), each["target"], each["step"], each["memo"])
            for each in snapshot.meta["pending"]
        ]


def _steps(samples: Sequence[Sample]) -> Array:
    return np.array([sample.step for sample in samples], dtype=np.int64)
