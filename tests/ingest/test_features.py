"""Telling measurements from clocks and counters."""

import pytest

from tests.ingest.harness import NOON, Inlet


def features_after(rows, **settings):
    inlet = Inlet(**settings)
    for row in rows:
        inlet.send("sample", row | {"y": 1}, after=1)
    assert inlet.codes == []
    inlet.restart()
    return inlet.assembler.features


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("timestamp", lambda row: 48_000 + 1000 * row),
        ("uptime_s", lambda row: row),
        ("sent", lambda row: (NOON + row) * 1000),
        ("logged", lambda row: 1.5e9 + row // 3),
        ("deviceId", lambda row: 143),
        ("seq", lambda row: row % 256),
        ("n", lambda row: row + (row > 30)),
        ("msg_count", lambda row: row % 200),
        ("energy_total", lambda row: 812.4 + row // 4 * 0.01),
    ],
)
def test_clocks_ids_and_counters_are_left_out(name, value):
    assert features_after({"a": row % 7, name: value(row)} for row in range(300)) == ["a"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("x", lambda row: row),
        ("T", lambda row: 20 + row / 100),
        ("total_rooms", lambda row: 100 + row),
        ("count", lambda row: row // 10),
        ("cycle_time", lambda row: 4 + row / 10),
        ("uv_index", lambda row: row % 3),
        ("memory_bytes", lambda row: 2e9 + row % 5),
    ],
)
def test_sorted_and_rising_measurements_are_kept(name, value):
    assert features_after({"a": row % 7, name: value(row)} for row in range(300)) == ["a", name]


def test_a_counter_is_used_if_there_is_nothing_else():
    assert features_after({"n": row} for row in range(5)) == ["n"]


def test_settings_overrule_inference():
    rows = [{"a": 1, "b": 2, "uptime": 3}]
    assert features_after(rows, features=["uptime", "a"]) == ["uptime", "a"]
    assert features_after(rows, ignore="a") == ["b"]


def test_state_is_carried_over_to_changed_settings():
    old, new = Inlet(), Inlet(ignore="a", lags="1h", limits={"pending": 1})
    old.send("sample", [{"id": id, "a": 1, "b": 2} for id in "pq"])
    new.assembler.restore(old.assembler.snapshot())
    assert new.assembler.features == ["b", "y:lag_1h"]
    assert new.lessons("label", {"id": "q", "value": 5}) == [({"a": 1, "b": 2}, 5)]


def test_the_fingerprint_shows_a_scale_that_was_added_later():
    plain, scaled = Inlet(), Inlet(fields={"a": {"scale": 10}}, label_window="1h")
    plain.send("sample", {"a": 1})
    before, after = plain.assembler.fingerprint(), scaled.assembler.fingerprint()
    assert [key for key in before if before[key] != after[key]] == ["fields.a.scale"]
