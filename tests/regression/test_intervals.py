"""Intervals, quantiles and components."""

import numpy as np
import pytest

from tests.regression.plant import Pupil, coverage, plant, taught

NOISES = {
    "heavy tails": lambda chance, load: chance.standard_t(2, len(load)),
    "skewed": lambda chance, load: chance.exponential(1, len(load)),
    "growing": lambda chance, load: chance.normal(0, np.linspace(0.1, 3, len(load))),
}


def noisy(noise, count, seed=0):
    rows, targets = plant(count, seed)
    loads = np.array([row["load"] for row in rows])
    return rows, targets + noise(np.random.default_rng(seed + 1), loads)


@pytest.mark.parametrize("noise", NOISES)
def test_nine_truths_in_ten_are_covered(noise):
    rows, targets = noisy(NOISES[noise], 3000)
    assert 0.88 <= coverage(Pupil().teach(rows, targets)[500:], targets[500:]) <= 0.92


def test_coverage_holds_with_late_labels_and_drift():
    rows, targets = plant(3000)
    targets += np.sin(np.arange(3000) / 60)
    assert 0.87 <= coverage(Pupil().teach_late(rows, targets, 20)[500:], targets[500:]) <= 0.93


def test_the_interval_is_wide_only_where_the_noise_is():
    pupil = taught(*noisy(lambda chance, load: chance.normal(0, 1.0 * (load > 0)), 3000))
    quiet, loud = pupil.ask([{"load": load, "air": 0.0} for load in (-1.0, 1.0)])
    assert quiet.details["std"] < loud.details["std"] / 3
    assert loud.details["std"] == pytest.approx(1, abs=0.25)


def test_each_quantile_has_its_share_of_truths_below_it():
    levels = [0.1, 0.25, 0.5, 0.75, 0.99]
    rows, targets = noisy(NOISES["skewed"], 3000)
    answers = Pupil(quantiles=levels).teach(rows, targets)[500:]
    assert list(answers[0].details["quantiles"]) == list(map(str, levels))
    quantiles = np.array([list(it.details["quantiles"].values()) for it in answers])
    assert (np.diff(quantiles) >= 0).all()
    assert (targets[500:, None] < quantiles).mean(axis=0) == pytest.approx(levels, abs=0.03)


def test_components_show_two_modes_and_add_up_to_the_answer():
    two_modes = noisy(lambda chance, load: chance.choice([-3, 3], len(load)), 4000)
    (answer,) = taught(*two_modes, components=True).ask([{"load": 0.0, "air": 0.0}])
    parts = answer.details["components"]
    weight, mean, std = np.array([[it["weight"], it["mean"], it["std"]] for it in parts]).T
    assert list(weight) == sorted(weight, reverse=True)
    assert weight.sum() == pytest.approx(1)
    assert weight @ mean == pytest.approx(answer.value)
    variance = weight @ (std**2 + (mean - answer.value) ** 2)
    assert variance**0.5 == pytest.approx(answer.details["std"])
    for mode in (-3, 3):
        assert weight[np.abs(mean - mode) < 0.8].sum() == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("asked", [{}, {"quantiles": [0.5], "components": True}])
def test_answers_have_the_same_keys_before_and_after_learning(asked):
    pupil = Pupil(**asked)
    first, second = pupil.teach(*plant(2))
    assert set(first.details) == set(second.details) == {"lower", "upper", "std", *asked}
    assert set(first.details.values()) == {None}
