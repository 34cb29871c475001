"""Horizons, lags, rolling statistics and the time of day."""

import random

import pytest

from tests.ingest.harness import NOON, Inlet


def test_a_rows_target_is_a_feature_now_and_the_truth_for_an_earlier_row():
    inlet = Inlet(horizon="2m")
    lessons = [inlet.lessons("sample", {"a": n, "y": 10 * n}, after=60) for n in range(4)]
    assert lessons == [[], [], [({"a": 0, "y:now": 0}, 20)], [({"a": 1, "y:now": 10}, 30)]]


def test_jitter_does_not_change_which_truth_a_forecast_gets():
    inlet, jitter, lessons = Inlet(horizon="5m", fields={"y": {"topic": "y"}}), random.Random(0), []
    for minute in range(60):
        lessons += inlet.lessons(
            "y", minute, after=NOON + 60 * minute + jitter.random() - inlet.wall
        )
    assert len(lessons) >= 54
    assert {truth - inputs["y:now"] for inputs, truth in lessons} == {5}


def test_a_forecast_gets_no_truth_from_the_far_side_of_a_gap():
    inlet = Inlet(horizon="1h")
    inlet.send("sample", {"y": 1})
    assert inlet.lessons("sample", {"y": 2}, after=7200) == []


def test_forecasts_made_faster_than_they_can_be_kept_still_learn():
    inlet, lessons = Inlet(horizon=300, lags=300, limits={"pending": 50}), []
    for second in range(1500):
        lessons += inlet.lessons("sample", {"y": second}, after=1)
    assert len(lessons) > 50
    assert {truth - inputs["y:now"] for inputs, truth in lessons} == {300}
    assert lessons[-1][0]["y:now"] - lessons[-1][0]["y:lag_5m"] == pytest.approx(300, abs=25)


@pytest.mark.parametrize("from_file", [True, False])
def test_a_pause_on_a_topic_stops_only_the_forecasts_that_touch_it(from_file):
    fields = {name: {"topic": "t"} for name in ("y", "mode")}
    inlet, lessons = Inlet(horizon="1m", fields=fields, learn_when={"mode": "run"}), []
    for y, mode in enumerate(["run", "run", "service", "run", "run"]):
        lessons += inlet.lessons("sample" if from_file else "t", {"y": y, "mode": mode}, after=60)
    assert lessons == [({"y:now": 0}, 1), ({"y:now": 3}, 4)]


def test_lags_and_rolling_statistics_leave_out_the_answer():
    inlet = Inlet(lags="2m", rolling="150s")
    rows = [inlet.inputs("sample", {"a": 0, "y": y}, after=60) for y in (9, 2, 4, 100)]
    statistics = {"y:mean_150s": 3, "y:std_150s": 1, "y:min_150s": 2, "y:max_150s": 4}
    assert rows[-1] == pytest.approx({"a": 0, "y:lag_2m": 2} | statistics)
    assert set(inlet.assembler.features) == set(rows[-1])


def test_a_late_label_is_lagged_from_its_samples_time():
    inlet = Inlet(lags="1m")
    inlet.send("sample", {"id": 1, "a": 0})
    inlet.send("label", {"id": 1, "value": 7}, after=50)
    assert inlet.inputs("sample", {"a": 0}, after=10) == {"a": 0, "y:lag_1m": 7}


def test_a_series_alone_needs_no_features_whatever_else_it_carries():
    inlet = Inlet(lags="1m")
    inlet.send("sample", {"y": 7, "unit": "kW"})
    assert (inlet.inputs("sample", {"id": 2}, after=60), inlet.codes) == ({"y:lag_1m": 7}, [])


def test_the_time_of_day_is_local():
    inputs = Inlet(time_of_day=True, timezone="America/Chicago").inputs("sample", {"a": 0})
    assert inputs == pytest.approx({"a": 0, "time_of_day:sin": 1, "time_of_day:cos": 0})
