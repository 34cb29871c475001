"""Fields from several topics, and truth that comes by time."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ingest.harness import NOON, Inlet
from tests.ingest.shapes import PICTURE


def joined(every=None, options=None, **tables):
    fields = {
        n: {"topic": n} | (every or {}) | tables.get(n, {})
        for n in {"a": 0, "b": 0, "y": 0} | tables
    }
    return Inlet(fields=fields, **options or {})


def dated(seconds, value):
    return {"t": NOON + seconds, "value": value}


def test_only_the_trigger_asks_and_old_values_drop_out():
    inlet = joined(b={"max_age": "1m"}, options={"trigger": "a"})
    assert inlet.send("b", 2) == []
    assert inlet.inputs("a", 1, after=59) == {"a": 1, "b": 2}
    assert inlet.inputs("a", 1, after=2) == {"a": 1}


def test_absent_null_and_zero_differ():
    inlet = joined(every={"topic": "t"})
    assert inlet.inputs("t", {"a": 1, "b": 0}) == {"a": 1, "b": 0}
    assert inlet.inputs("t", {"a": 2}) == {"a": 2, "b": 0}
    assert inlet.inputs("t", {"a": 3, "b": None}) == {"a": 3}
    assert inlet.send("t", {"a": None, "y": None}) == []


def test_truth_takes_the_last_values_before_it():
    inlet = joined(options={"trigger": "a"})
    [asked] = inlet.send("a", 1)
    assert inlet.send("y", 5)[0].sample is asked.sample
    inlet.send("a", 2)
    inlet.send("b", 3)
    assert inlet.lessons("y", 6) == [({"a": 2, "b": 3}, 6)]


def test_truth_with_only_stale_features_teaches_nothing():
    inlet = joined(every={"max_age": 10})
    inlet.send("a", 1)
    assert inlet.send("y", 5, after=11) == []
    assert inlet.assembler.stats()["unmatched_labels"] == 1


def test_retained_values_seed_but_neither_ask_nor_teach():
    inlet = joined(c={"max_age": "1h"})
    assert [inlet.send(topic, 7, retained=True) for topic in "bcy"] == [[], [], []]
    assert inlet.inputs("a", 1) == {"a": 1, "b": 7}


def test_dated_truth_hours_late_is_matched_once_across_a_restart():
    inlet = joined(every={"time": "t"})
    for hour in range(30):
        inlet.send("a", dated(3600 * hour, hour), after=3600)
    inlet.restart()
    assert inlet.lessons("y", dated(7300, 9)) == [({"a": 2}, 9)]
    inlet.restart()
    assert inlet.lessons("y", dated(7300, 9), after=10) == []


def test_dated_truth_that_comes_first_waits_for_its_features():
    inlet, lessons = joined(every={"time": "t"}), []
    for row in range(4):
        for topic in "yab":
            lessons += inlet.lessons(topic, dated(row, row))
    assert lessons == [({"a": row, "b": row}, row) for row in range(4)]


def test_dated_truth_does_not_wait_for_a_slower_sensor():
    inlet = joined(every={"time": "t"})
    inlet.send("a", dated(0, 1))
    assert [inlet.lessons("y", dated(at, 5)) for at in (3, 6)] == [[({"a": 1}, 5)]] * 2


def test_truth_by_id_on_a_topic():
    inlet = joined(every={"id": "part"}, options={"trigger": "a"})
    for part in range(3):
        inlet.send("a", {"part": part, "a": part})
    assert inlet.lessons("y", {"part": "1", "y": 8}) == [({"a": 1}, 8)]


def test_an_analysers_delay():
    inlet = joined(y={"delay": "95s"})
    for value in range(30):
        inlet.send("a", value, after=10)
    assert inlet.lessons("y", 1) == [({"a": 19}, 1)]


def test_a_counter_becomes_a_rate_and_a_reset_gives_none():
    inlet = joined(b={"rate": True, "scale": 60}, options={"trigger": "a"})
    rates = []
    for count in (1000, 1050, 1050, 3, 13):
        inlet.send("b", count, after=10)
        rates.append(inlet.inputs("a", 0).get("b"))
    assert rates == [None, pytest.approx(300), 0, None, pytest.approx(60)]


def test_a_topic_pauses_learning_as_of_the_truths_time():
    inlet = joined(every={"time": "t"}, mode={}, options={"learn_when": {"mode": "run"}})
    for at, mode in ((0, "run"), (10, "service"), (20, "run")):
        inlet.send("mode", dated(at, mode))
        inlet.send("a", dated(at, at))
        inlet.send("b", dated(at + 9, None))
    lessons = [inlet.lessons("y", dated(at, 1)) for at in (5, 15, 25)]
    assert lessons == [[({"a": 0}, 1)], [], [({"a": 20}, 1)]]


def test_samples_take_in_fields_and_truth_from_topics():
    inlet = Inlet(fields={"b": {"topic": "b"}, "y": {"topic": "y"}}, trigger=[])
    assert inlet.send("b", 2) == []
    inlet.send("sample", {"a": 1})
    assert [inlet.lessons("y", 5), inlet.lessons("y", 6)] == [[({"a": 1, "b": 2}, 5)], []]


def test_a_class_on_its_own_topic_labels_the_last_fresh_frame():
    fields = {"image": {"topic": "cam", "max_age": 5}, "y": {"topic": "y"}}
    inlet = Inlet(task="classification", input="image", fields=fields)
    inlet.send("cam", PICTURE)
    assert inlet.lessons("y", "open", after=4) == [(PICTURE, "open")]
    inlet.send("cam", PICTURE)
    assert inlet.lessons("y", "shut", after=6) == []


@pytest.mark.parametrize("error", [-NOON + 60, -3600, 3600, 3e8])
def test_a_clock_that_is_wrong_until_it_is_set_changes_no_join(error):
    inlet = joined(b={"max_age": "1m"}, y={"delay": 15}, options={"trigger": "a"})
    inlet.wall += error
    inlet.send("b", 2)
    inlet.send("a", 1, after=10)
    inlet.wall -= error
    assert inlet.inputs("a", 3, after=10) == {"a": 3, "b": 2}
    assert inlet.lessons("y", 5, after=10) == [({"a": 1, "b": 2}, 5)]
    assert inlet.inputs("a", 4, after=31) == {"a": 4}


@pytest.mark.parametrize("boot_clock", [40.0, NOON - 1800, NOON + 20, NOON + 7200, NOON + 1e6])
def test_a_board_that_boots_with_any_clock_still_matches_truth_from_before(boot_clock):
    inlet = joined(b={"max_age": "1h"}, y={"time": "t"}, options={"trigger": "a"})
    inlet.send("b", 2)
    inlet.send("a", 1, after=10)
    inlet.restart()
    inlet.wall, inlet.uptime = boot_clock, 40.0
    assert inlet.inputs("a", 7)["a"] == 7
    inlet.wall, inlet.uptime = NOON + 7230, 70.0
    [event] = inlet.send("a", 8)
    assert (event.sample.inputs, event.sample.time) == ({"a": 8}, pytest.approx(NOON + 7230, abs=1))
    assert inlet.lessons("y", dated(11, 5)) == [({"a": 1, "b": 2}, 5)]
    assert inlet.lessons("y", dated(7215, 6)) == [({"a": 7}, 6)]


@pytest.mark.parametrize("wild", ["1970-01-01T00:00:09", "2000-01-01T00:00:09", "2036-02-07"])
def test_one_wild_date_spoils_no_other_row(wild):
    inlet = joined(every={"time": "t"})
    for second in range(20):
        inlet.send("a", dated(second - 100, second))
        if second == 15:
            inlet.send("a", {"t": wild, "value": -1})
    assert [inlet.lessons("y", dated(at - 100, 1))[0][0]["a"] for at in (0, 19)] == [0, 19]


def test_truth_older_than_what_is_remembered_is_not_matched_to_half_a_row():
    inlet = joined(every={"time": "t"}, options={"limits": {"pending": 20}})
    inlet.send("b", dated(0, 2))
    for second in range(100):
        inlet.send("a", dated(second, second))
    assert inlet.lessons("y", dated(5, 1)) == []


ARRIVALS = st.lists(st.tuples(st.sampled_from("aby"), st.integers(0, 60)), max_size=60)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(ARRIVALS, st.sampled_from([0, 4]), st.booleans(), st.integers(0, 60))
def test_no_future_value_enters_a_feature(arrivals, horizon, by_arrival, restart_at):
    """Each value is its own time, so a feature above the sample's time would be from the future."""
    options = {"horizon": horizon, "lags": [1, 5], "rolling": 8, "lagged": ["a", "y"]}
    steady, restarted = (joined({} if by_arrival else {"time": "t"}, options) for _ in range(2))
    taught = []
    for index, (topic, seconds) in enumerate(arrivals):
        if index == restart_at:
            restarted.restart()
        pause = 1 + seconds % 3
        payload = steady.wall + pause - NOON if by_arrival else dated(seconds, seconds)
        events = steady.send(topic, payload, after=pause)
        assert restarted.send(topic, payload, after=pause) == events
        for event in events:
            now, inputs = event.sample.time - NOON, event.sample.inputs
            values = {name: it for name, it in inputs.items() if ":std" not in name}
            assert all(value <= now for value in values.values())
            assert all(values.get(f"{name}:lag_5s", -9) <= now - 5 for name in "ay")
            if event.target is not None:
                taught.append(event.target)
                assert all(it < event.target for n, it in values.items() if n.startswith("y"))
                assert all(it <= event.target - 0.75 * horizon for it in values.values())
    assert len(taught) == len(set(taught))
    assert steady.codes == []
