"""One run of one learner on one data set."""

import csv
import gzip
from dataclasses import asdict
from functools import cache
from itertools import islice

import numpy as np

from edged.config.regression import RegressionConfig
from edged.evaluation import clear, forgetting
from edged.evaluation.lessons import Lessons
from edged.learners.regression.regressor import Regressor
from edged.samples import Sample
from scripts.bench.regression_peers import PEERS

SETTINGS = {
    "default": {},
    "no-replay": {"memory": "none"},
    "paper": {"preset": "paper"},
    "reservoir": {  # Table III of the paper.
        "preset": "paper",
        "memory": "reservoir",
        "capacity": 1000,
        "learning_rate": 1e-3,
    },
}
LONGEST_TABLE = 55_000  # Longer tables are sampled down to SAMPLED_ROWS.
SAMPLED_ROWS = 40_000
STREAM_ROWS, SCORED_FROM = 8000, 500
DELAYS = (1, 100)


def make(name, seed):
    if name in PEERS:
        return PEERS[name](seed)
    return Regressor(RegressionConfig(**SETTINGS[name]), seed=seed)


@cache
def load(path, limit=None):
    """Rows and targets of a gzipped table whose last column is the target."""
    with gzip.open(path, "rt") as file:
        reader = csv.reader(file)
        names = next(reader)[:-1]
        table = [[float(cell) for cell in line] for line in islice(reader, limit)]
    return [dict(zip(names, line, strict=False)) for line in table], [line[-1] for line in table]


def run_table(path, name, seed):
    """The forgetting protocol. The split is the same for every learner and seed."""
    rows, targets = load(path)
    if len(rows) > LONGEST_TABLE:
        kept = np.random.default_rng(0).permutation(len(rows))[:SAMPLED_ROWS]
        rows, targets = [rows[i] for i in kept], [targets[i] for i in kept]
    if name != "offline-forest":
        return forgetting.run(lambda: make(name, seed), rows, targets, seed=0).figures
    train, test = forgetting.split(len(rows), 0)
    lessons = Lessons(make(name, seed), rows, targets)
    lessons.teach(train)
    return asdict(lessons.examine(test))


def run_farm(path, name, seed):
    return clear.run(lambda: make(name, seed), *load(path), seed=seed).figures


def run_stream(path, name, seed):
    rows, targets = load(path, STREAM_ROWS)
    return score_stream(name, seed, rows, targets)


def score_stream(name, seed, rows, targets):
    """Test-then-train at each delay: label i arrives just before sample i + delay is asked."""
    if name in PEERS:
        answers = ask_peer(make(name, seed), rows, targets)
    else:
        answers = {delay: ask_late(make(name, seed), rows, targets, delay) for delay in DELAYS}
    figures, truth = {}, np.array(targets[SCORED_FROM:])
    for delay, given in answers.items():
        table = [(a.value, a.details["lower"], a.details["upper"]) for a in given[SCORED_FROM:]]
        value, lower, upper = np.array(table, dtype=float).T
        figures[f"mae_{delay}"] = np.abs(value - truth).mean()
        figures[f"coverage_{delay}"] = np.mean((lower <= truth) & (truth <= upper))
        figures[f"width_{delay}"] = np.mean(upper - lower)
    return figures


def as_samples(rows):
    return [Sample(step, str(step), 0.0, row) for step, row in enumerate(rows)]


def ask_late(learner, rows, targets, delay):
    samples = as_samples(rows)
    if delay == 1:
        return learner.learn(samples, targets)
    for step, sample in enumerate(samples):
        if step >= delay:
            learner.learn([samples[step - delay]], [targets[step - delay]])
        sample.answer = learner.predict([sample])[0]
    return [sample.answer for sample in samples]


def ask_peer(learner, rows, targets):
    """A peer learns nothing from its own answers, so one pass serves every delay."""
    samples = as_samples(rows)
    answers = {delay: learner.predict(samples[:delay]) for delay in DELAYS}
    for step, sample in enumerate(samples):
        learner.learn([sample], [targets[step]])
        for delay in DELAYS:
            answers[delay] += learner.predict(samples[step + delay : step + delay + 1])
    return answers
