"""A first regressor: ridge regression on running moments."""

from collections.abc import Sequence

import numpy as np

from edged.config.regression import RegressionConfig
from edged.learners.protocol import Snapshot
from edged.samples import Answer, Sample, Target


class Regressor:
    def __init__(self, config: RegressionConfig, *, seed: int, max_features: int = 2000) -> None:
        self._limit = min(max_features, 64)
        self._origins: dict[str, float] = {}
        self._moments = np.zeros((66, 66))
        self._weights = np.zeros(65)
        self._error = 0.0
        self._count = 0

    def _encode(self, sample: Sample) -> np.ndarray:
        assert isinstance(sample.inputs, dict)
        row = np.zeros(65)
        row[64] = 1
        for column, (name, origin) in enumerate(self._origins.items()):
            value = sample.inputs.get(name, origin)
            row[column] = 0 if isinstance(value, str) else value - origin
        return row.clip(-1e30, 1e30)

    def predict(self, samples: Sequence[Sample]) -> list[Answer]:
        if not self._count:
            return [Answer(None, dict.fromkeys(("lower", "upper", "std"))) for _ in samples]
        values = [float((self._encode(sample) * self._weights).sum()) for sample in samples]
        half = 2 * float(self._error)
        return [
            Answer(v, {"lower": v - half, "upper": v + half, "std": half / 1.645}) for v in values
        ]

    def learn(self, samples: Sequence[Sample], targets: Sequence[Target]) -> list[Answer]:
        answers = []
        for sample, target in zip(samples, targets, strict=True):
            assert isinstance(sample.inputs, dict)
            answers.append(sample.answer or self.predict([sample])[0])
            for name, value in sample.inputs.items():
                if not isinstance(value, str) and len(self._origins) < self._limit:
                    self._origins.setdefault(name, value)
            row = np.append(self._encode(sample), np.clip(float(target), -1e30, 1e30))
            self._moments += np.outer(row, row)
            self._count += 1
            self._error += (abs(row[-1] - float(answers[-1].value or 0)) - self._error) / min(
                self._count, 100
            )
            if self._count < 32 or self._count % 32 == 0:
                gram = self._moments[:-1, :-1]
                ridge = np.diag(gram.diagonal() * 1e-6 + 1e-9)
                self._weights = np.linalg.solve(gram + ridge, self._moments[:-1, -1])
        return answers

    def adapt(self) -> bool:
        return False

    def stats(self) -> dict[str, float]:
        return {"prototypes": 0, "drift": 0, "drift_events": 0}

    def fingerprint(self) -> dict[str, str]:
        return {"learner": "regression"}

    def snapshot(self) -> Snapshot:
        arrays = {"moments": self._moments.copy(), "weights": self._weights.copy()}
        meta = {
            "origins": [list(item) for item in self._origins.items()],
            "error": float(self._error),
            "count": self._count,
        }
        return Snapshot(arrays, meta)

    def restore(self, snapshot: Snapshot) -> None:
        self._moments = snapshot.arrays["moments"].copy()
        self._weights = snapshot.arrays["weights"].copy()
        self._origins = dict(snapshot.meta["origins"])
        self._error, self._count = snapshot.meta["error"], snapshot.meta["count"]
