"""A simulated process, and a regressor that is taught and examined on it."""

import numpy as np

from edged.config.regression import RegressionConfig
from edged.learners.regression.regressor import Regressor
from edged.samples import Sample

NOISE = 0.1


def plant(count, seed=0, *, load=(-2, 2)):
    """Rows, and noisy targets with a standard deviation near 2.4."""
    chance = np.random.default_rng(seed)
    loads, airs = chance.uniform(*load, count), chance.uniform(-2, 2, count)
    targets = 2 * loads + np.sin(2 * airs) + chance.normal(0, NOISE, count)
    rows = [{"load": a, "air": b} for a, b in zip(loads.tolist(), airs.tolist(), strict=True)]
    return rows, targets


class Pupil:
    def __init__(self, **settings):
        self.regressor = Regressor(RegressionConfig(**settings), seed=0)
        self.step = 0

    def samples(self, rows):
        return [Sample(step, "", 0, row) for step, row in enumerate(rows, self.step)]

    def teach(self, rows, targets):
        """The answers given before each label."""
        answers = self.regressor.learn(self.samples(rows), list(map(float, targets)))
        self.step += len(rows)
        return answers

    def teach_late(self, rows, targets, delay):
        samples = self.samples(rows)
        for index, sample in enumerate(samples):
            if index >= delay:
                self.regressor.learn([samples[index - delay]], [float(targets[index - delay])])
            sample.answer = self.regressor.predict([sample])[0]
        self.step += len(rows)
        return [sample.answer for sample in samples]

    def ask(self, rows):
        return self.regressor.predict(self.samples(rows))

    def error(self, rows, targets):
        return mae(self.ask(rows), targets)

    def stat(self, name):
        return self.regressor.stats()[name]

    def state(self):
        snapshot = self.regressor.snapshot()
        return {name: array.tobytes() for name, array in snapshot.arrays.items()}, snapshot.meta


def taught(rows, targets, **settings):
    pupil = Pupil(**settings)
    pupil.teach(rows, targets)
    return pupil


def mae(answers, targets):
    return np.abs(np.array([answer.value for answer in answers]) - targets).mean()


def coverage(answers, targets):
    lower, upper = np.array([(it.details["lower"], it.details["upper"]) for it in answers]).T
    return np.mean((lower <= targets) & (targets <= upper))


def having(rows, name, values):
    values = np.broadcast_to(values, len(rows)).tolist()
    return [row | {name: value} for row, value in zip(rows, values, strict=True)]


def lacking(rows, name):
    return [{key: value for key, value in row.items() if key != name} for row in rows]
