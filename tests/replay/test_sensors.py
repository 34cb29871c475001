import subprocess
import sys

import numpy as np
import pytest

from edged.config.limits import Limits
from edged.errors import InputError
from edged.telemetry.quality import best_class
from tests.replay.streams import (
    LONG_AFTER,
    accuracy,
    as_rows,
    blobs,
    chequers,
    classifier,
    numbered,
    rings,
)

MIXED = [0, 1, 2, 3] * 100


def taught(rows, labels, **settings):
    learner = classifier(**settings)
    learner.learn(numbered(rows), labels)
    return learner


def without_some(rows, share, seed=0):
    rng = np.random.default_rng(seed)
    return [{name: value for name, value in row.items() if rng.random() > share} for row in rows]


@pytest.mark.parametrize("stream", [rings, chequers])
@pytest.mark.parametrize("adapt", [True, False])
def test_classes_that_are_not_one_blob(stream, adapt):
    learner = taught(*stream(800), classification={"adapt": adapt})
    assert accuracy(learner, *stream(400, seed=1)) > 0.96


def test_the_paper_preset_bends_its_features_around_such_classes():
    learner = taught(*rings(3000), classification={"preset": "paper"})
    assert learner.stats()["buffer_samples"] == 300
    assert accuracy(learner, *rings(400, seed=1)) > 0.8


def test_a_class_is_kept_long_after_its_last_row():
    learner = taught(*blobs([0] * 40 + [1] * 40 + [2, 3] * 1000), replay={"buffer_samples": 100})
    assert accuracy(learner, *blobs(MIXED, seed=1)) > 0.99


def test_a_new_class_is_answered_from_its_first_row():
    learner = taught(*blobs([0, 1, 2] * 150 + [3]))
    assert accuracy(learner, *blobs([3] * 50, seed=1)) > 0.9


@pytest.mark.parametrize("missing_in_training", [0, 0.2])
def test_rows_with_missing_features(missing_in_training):
    (rows, labels), (unseen, truths) = blobs(MIXED), blobs(MIXED, seed=1)
    learner = taught(without_some(rows, missing_in_training), labels)
    # One row in 25 has lost both features of its class.
    assert accuracy(learner, without_some(unseen, 0.2, seed=1), truths) > 0.93
    assert accuracy(learner, unseen, truths) > 0.99


def test_a_row_that_lacks_a_feature_is_not_strange_for_that():
    rng = np.random.default_rng(0)
    levels = rng.integers(2, size=600)
    rows, labels = as_rows(rng.normal(levels[:, None], 0.05, (600, 4))), [*map(str, levels)]
    learner = taught(rows[:400], labels[:400])
    short = [{name: value for name, value in row.items() if name != "x0"} for row in rows[400:]]
    answers = learner.predict(numbered(short, LONG_AFTER))
    assert np.mean([a.value == y for a, y in zip(answers, labels[400:], strict=True)]) > 0.97


def test_answers_with_gaps_do_not_depend_on_batches_or_restarts():
    rows, labels = blobs(MIXED[:200])
    samples = numbered(without_some(rows, 0.3))
    whole, single = classifier(), classifier()
    expected = whole.learn(samples, labels)
    for sample, label, answer in zip(samples, labels, expected, strict=True):
        if sample.step % 70 == 69:
            snapshot, single = single.snapshot(), classifier(seed=5)
            single.restore(snapshot)
        assert single.learn([sample], [label]) == [answer]


def test_a_feature_that_starts_late_and_one_that_is_text():
    rng = np.random.default_rng(0)
    labels = rng.choice(["run", "stop"], 900).tolist()
    rows = as_rows(rng.normal(size=(900, 2)))
    for row, label in zip(rows[200:], labels[200:], strict=True):
        row["valve"] = {"run": "open", "stop": "shut"}[label]
    assert accuracy(taught(rows[:800], labels[:800]), rows[800:], labels[800:]) > 0.98


def test_units_key_order_and_spikes_do_not_matter():
    def as_sent(rows):
        return [
            {name: 1e6 + 1e3 * v if name == "x0" else 1e-6 * v for name, v in reversed(row.items())}
            for row in rows
        ]

    (rows, labels), (unseen, truths) = rings(800), rings(400, seed=1)
    rows = as_sent(rows)
    for row in rows[::97]:
        row["x1"] = 1e300
    assert accuracy(taught(rows, labels), as_sent(unseen), truths) > 0.95


def test_a_row_far_from_every_class_is_unknown():
    learner = taught(*blobs(MIXED))
    usual = learner.predict(numbered(blobs(MIXED, seed=1)[0], LONG_AFTER))
    strange = learner.predict(numbered(as_rows(np.full((1, 8), 3.0)), LONG_AFTER))[0]
    assert np.mean([answer.details["unknown"] for answer in usual]) < 0.03
    assert (strange.value, strange.details["unknown"]) == (None, True)


def test_the_last_label_counts_while_it_is_recent():
    labels = [f"state{index // 100 % 2}" for index in range(1250)]
    rows = as_rows(np.random.default_rng(0).normal(size=(1250, 3)))
    learner = classifier()
    answers = learner.learn(numbered(rows), labels)
    assert np.mean([best_class(a) == y for a, y in zip(answers, labels, strict=True)][500:]) > 0.97
    soon, late = (learner.predict(numbered(rows[:1], step))[0] for step in (1250, LONG_AFTER))
    assert soon.details["confidence"] > 0.9 > late.details["confidence"]


def test_a_class_too_many_is_refused():
    learner = classifier(Limits(classes=2))
    rows, labels = blobs([0, 1, 2])
    with pytest.raises(InputError, match="more than 2 classes"):
        learner.learn(numbered(rows), labels)
    assert accuracy(learner, *blobs([0, 1] * 20, seed=1)) == 1


def test_without_adaptation_torch_is_not_loaded():
    script = """
import sys
from tests.replay.streams import blobs, classifier, numbered
rows, labels = blobs([0, 1] * 50)
classifier(classification={"adapt": False}).learn(numbered(rows), labels)
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
