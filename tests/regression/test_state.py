"""The state is bounded, and depends only on the order of the labels."""

import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest

from tests.regression.plant import Pupil, having, lacking, plant, taught


def eventful(count):
    """Streaks, gaps, a late category, a spike and a change: every part of the learner acts."""
    rows, targets = plant(count)
    targets += np.sin(np.arange(count) / 15) + 6 * (np.arange(count) > 0.75 * count)
    rows[200::7] = lacking(rows[200::7], "air")
    rows[400::3] = having(rows[400::3], "fuel", "oil")
    targets[500] = 65535
    return rows, targets


@pytest.mark.parametrize("settings", [{}, {"preset": "paper", "width": 16}], ids=["own", "paper"])
def test_batching_and_restarts_change_no_bit(settings):
    rows, targets = eventful(1400)
    whole, cut = Pupil(**settings), Pupil(**settings)
    expected, answers = whole.teach(rows, targets), []
    edges = np.unique([0, *np.random.default_rng(0).integers(1400, size=200), 1400])
    for turn, (start, end) in enumerate(pairwise(edges)):
        if turn % 20 == 0:
            snapshot, cut = cut.regressor.snapshot(), Pupil(**settings)
            cut.regressor.restore(snapshot)
            cut.step = int(start)
        answers += cut.teach(rows[start:end], targets[start:end])
    assert answers == expected
    assert cut.state() == whole.state()


def test_the_state_stops_growing():
    pupil, sizes = Pupil(capacity=50), []
    for seed in range(2):
        pupil.teach(*plant(2500, seed))
        sizes.append(sum(map(len, pupil.state()[0].values())))
    assert 40 <= pupil.stat("prototypes") <= 50
    assert sizes[1] == pytest.approx(sizes[0], rel=0.01)


@pytest.mark.parametrize(
    "change",
    [
        {"memory": "xuilvq"},
        {"memory": "reservoir"},
        {"memory": "none"},
        {"capacity": 16},
        {"optimiser": "adam", "bins": 4},
        {"batch": 2, "quantiles": [0.5], "correction": False},
    ],
    ids=str,
)
def test_settings_outside_the_fingerprint_can_change_on_a_restart(change):
    before, after = taught(*plant(600)), Pupil(**change)
    assert after.regressor.fingerprint() == before.regressor.fingerprint()
    after.regressor.restore(before.regressor.snapshot())
    after.step = before.step
    after.teach(*plant(200, seed=1))
    assert after.error(*plant(200, seed=2)) < 0.3
    assert after.stat("prototypes") <= change.get("capacity", 300)


def test_learning_imports_nothing_heavy():
    script = """
import sys
from edged.config.regression import RegressionConfig
from edged.learners.regression.regressor import Regressor
from edged.samples import Sample
samples = [Sample(n, "", 0, {"x": n % 7}) for n in range(50)]
Regressor(RegressionConfig(), seed=0).learn(samples, list(range(50)))
print([name for name in ("sklearn", "scipy", "river", "torch._dynamo") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
