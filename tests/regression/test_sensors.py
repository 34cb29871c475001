"""What real sensors send."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edged.learners.regression.columns import CATEGORIES_PER_FEATURE
from tests.regression.plant import Pupil, coverage, having, lacking, mae, plant, taught

EXAM = plant(300, seed=99)
GOOD = 0.2  # The noise alone gives 0.08, and the mean target 2.1.


def test_answers_are_useful_after_three_dozen_rows():
    assert taught(*plant(36)).error(*EXAM) < 0.8


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e12, 0), (1e-2, 1e9), (-1e200, 1e200)])
def test_any_scale_and_offset(scale, offset):
    def convert(rows, targets):
        rows = [{name: scale * value + offset for name, value in row.items()} for row in rows]
        return rows, scale * targets + offset

    assert taught(*convert(*plant(800))).error(*convert(*EXAM)) < GOOD * abs(scale)


def test_features_go_by_name_and_not_by_order():
    pupil = taught(*plant(100))
    assert pupil.ask([{"air": 1.0, "load": -1.0}]) == pupil.ask([{"load": -1.0, "air": 1.0}])


def test_a_feature_that_is_sometimes_missing_widens_the_interval():
    rows, targets = plant(2000)
    rows[::4] = lacking(rows[::4], "air")
    pupil, gappy = taught(rows, targets), lacking(EXAM[0], "air")
    assert pupil.error(*EXAM) < GOOD
    assert pupil.error(gappy, EXAM[1]) < 0.75
    full, partial = (np.mean([it.details["std"] for it in pupil.ask(x)]) for x in (EXAM[0], gappy))
    assert partial > 2 * full


@pytest.mark.parametrize("name", ["air", "load"])
def test_the_first_gap_in_a_feature_widens_the_interval(name):
    answers = taught(*plant(2000)).ask(lacking(EXAM[0], name))
    assert coverage(answers, EXAM[1]) > 0.8
    width = np.mean([it.details["upper"] - it.details["lower"] for it in answers])
    assert width < 6 * mae(answers, EXAM[1])


def test_a_feature_far_out_of_range_widens_the_interval():
    loads = np.random.default_rng(0).uniform(30, 100, 1500)
    pupil = taught([{"load": load} for load in loads], loads + np.sin(1e3 * loads))
    usual, *far = pupil.ask([{"load": load} for load in (60.0, -20.0, 125.0, 150.0, 220.0)])
    assert usual.details["upper"] - usual.details["lower"] < 4
    assert coverage(far, np.array([-20, 125, 150, 220])) == 1


@pytest.mark.parametrize("before", [None, 5.0], ids=["appears", "was constant"])
def test_a_feature_that_starts_to_matter_is_learned(before):
    def with_valve(rows, targets):
        valve = np.random.default_rng(len(rows)).uniform(-1, 1, len(rows))
        return having(rows, "valve", 5 + valve), targets + 3 * valve

    rows, targets = plant(1000)
    pupil = taught(having(rows, "valve", before) if before else rows, targets)
    assert pupil.error(*with_valve(*EXAM)) < 1.7
    pupil.teach(*with_valve(*plant(1500, seed=1)))
    assert pupil.error(*with_valve(*EXAM)) < 1.5 * GOOD


def test_a_feature_that_vanishes_is_done_without():
    def with_twin(rows):
        return having(rows, "twin", [row["load"] for row in rows])

    rows, targets = plant(1000)
    pupil = taught(with_twin(rows), targets)
    pupil.teach(*plant(1200, seed=1))
    assert pupil.error(*EXAM) < GOOD


def test_categories_and_booleans():
    def with_fuel(rows, targets):
        chance = np.random.default_rng(len(rows))
        fuel, fan = chance.integers(3, size=len(rows)), chance.integers(2, size=len(rows))
        rows = having(having(rows, "fuel", np.array(["gas", "oil", "coal"])[fuel]), "fan", fan)
        return rows, targets + np.array([0, 4, -2])[fuel] + 2 * fan

    pupil = taught(*with_fuel(*plant(1500)))
    assert pupil.error(*with_fuel(*EXAM)) < 1.5 * GOOD
    unheard_of = having(having(EXAM[0], "fuel", "peat"), "fan", 0)
    assert pupil.error(unheard_of, EXAM[1]) < 2


def test_serial_numbers_and_endless_categories_take_bounded_room():
    rows, targets = plant(600)
    serials = [f"s{index}" for index in range(600)]
    assert taught(having(rows, "serial", serials), targets).stat("columns") == 2
    lots = [f"lot{index // 3}" for index in range(600)]
    assert taught(having(rows, "lot", lots), targets).stat("columns") == 2 + CATEGORIES_PER_FEATURE


@pytest.mark.parametrize("where", ["feature", "target"])
@pytest.mark.parametrize(
    "when",
    [[0], [5], [700], slice(700, 706), slice(700, 740), slice(3, None, 50)],
    ids=["first", "early", "once", "burst", "stuck", "often"],
)
def test_a_spike_does_no_lasting_harm(where, when):
    # Forty stuck rows are trained on for as long as they are recent, and take longer to wear off.
    rows, targets = plant(2400 if when == slice(700, 740) else 1200)
    for index in np.arange(len(rows))[when]:
        if where == "target":
            targets[index] = 65535
        else:
            rows[index]["load"] = 65535.0
    pupil = taught(rows, targets)
    assert pupil.error(*EXAM) < GOOD
    assert np.mean([it.details["upper"] - it.details["lower"] for it in pupil.ask(EXAM[0])]) < 1.5


def test_the_answer_after_a_target_spike_is_unharmed():
    rows, targets = plant(700)
    targets += np.random.default_rng(1).normal(0, 0.2, 700).cumsum()
    seen = np.where(np.arange(700) == 600, 65535, targets)
    pupil = Pupil()
    answers, clean = pupil.teach(rows, seen), Pupil().teach(rows, targets)
    assert (pupil.stat("correcting"), pupil.stat("target_spikes")) == (1, 1)
    assert mae(answers[601:611], targets[601:611]) < 1.2 * mae(clean[601:611], targets[601:611])


def test_a_lasting_jump_is_no_spike():
    pupil = taught(*plant(600))
    rows, targets = plant(1500, seed=1)
    pupil.teach(rows, targets + 1000)
    assert pupil.stat("drift_events") >= 1
    assert pupil.error(EXAM[0], EXAM[1] + 1000) < 1


def test_a_machine_that_rests_at_zero_is_no_spike():
    def switched(count, seed, off):
        rows, targets = plant(count, seed)
        running = np.ones(count)
        running[off] = 0
        return having(rows, "running", running), running * (100 + targets)

    pupil = taught(*switched(1500, 0, slice(300, 400)))
    assert pupil.error(*switched(100, 1, slice(None))) < 10
    assert pupil.error(*switched(100, 1, [])) < 1


def test_a_constant_target_is_answered_exactly_until_it_moves():
    rows, targets = plant(900)
    pupil = taught(rows[:200], [7.5] * 200)
    assert pupil.error(EXAM[0], 7.5) == 0
    pupil.teach(rows[200:], targets[200:])
    assert pupil.error(*EXAM) < 2 * GOOD


def test_a_label_for_one_sample_in_thousands():
    rows, targets = plant(120)
    targets += np.linspace(0, 6, 120)
    pupil, answers = Pupil(), []
    for row, target in zip(rows, targets, strict=True):
        answers += pupil.teach([row], [target])
        pupil.step += 10_000
    alone = Pupil(correction=False).teach(rows, targets)
    assert mae(answers[60:], targets[60:]) < 0.5 * mae(alone[60:], targets[60:])


NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([0.0, 1.0, 65535.0])
ROWS = st.dictionaries(st.sampled_from("abc"), NUMBERS | st.sampled_from(["on", "off"]))


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, max_examples=25, deadline=None)
@given(
    st.lists(st.tuples(ROWS, NUMBERS), min_size=2, max_size=20),
    st.sampled_from(["default", "paper"]),
)
def test_any_finite_rows_give_finite_ordered_answers(lessons, preset):
    rows, targets = zip(*lessons * 3, strict=True)
    for answer in Pupil(preset=preset, width=8).teach(rows, targets)[1:]:
        assert all(map(math.isfinite, (answer.value, *answer.details.values())))
        assert answer.details["lower"] <= answer.value <= answer.details["upper"]
