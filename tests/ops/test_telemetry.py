import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from edged.samples import Message
from edged.telemetry import prometheus
from edged.telemetry.board import Board
from edged.telemetry.memory import Memory
from edged.telemetry.recent import Recent, model_rates
from edged.telemetry.resources import Resources
from edged.telemetry.timings import Timings
from tests.ops.boards import NANO, PI5, lay_out


def test_a_pi_has_no_gpu_reading_and_neither_its_fan_nor_its_past_is_throttling(tmp_path):
    assert Board(lay_out(tmp_path, PI5)).read() == {
        "temperature_celsius": 51.25,
        "throttled": 0,
        "undervoltage": 0,
        "cpu_hertz": 2.4e9,
    }


def test_a_pi_that_throttles_now(tmp_path):
    flags = next(name for name in PI5 if name.endswith("get_throttled"))
    assert Board(lay_out(tmp_path, PI5 | {flags: "e000c"})).read()["throttled"] == 1


def test_a_nano_is_not_as_hot_as_its_power_chip_claims(tmp_path):
    assert Board(lay_out(tmp_path, NANO)).read() == {
        "temperature_celsius": 43.5,
        "throttled": 1,
        "gpu_percent": 37.5,
        "power_watts": 4.21,
    }


def test_a_sensor_that_fails_is_absent(tmp_path):
    board = Board(lay_out(tmp_path, NANO | {"devices/gpu.0/load": ""}))
    (tmp_path / "class/thermal/thermal_zone2/temp").unlink()
    assert board.read() == {"temperature_celsius": 41, "throttled": 1, "power_watts": 4.21}


def test_a_missing_disk_and_board_leave_the_other_readings(tmp_path):
    readings = Resources(tmp_path / "gone", tmp_path / "gone").read()
    assert readings["rss_bytes"] > 0
    assert not {"disk_free_bytes", "temperature_celsius", "throttled"} & set(readings)


def test_a_containers_limit_counts_but_its_file_cache_does_not(tmp_path):
    group = {
        "fs/cgroup/memory.max": "1000",
        "fs/cgroup/memory.current": "900",
        "fs/cgroup/memory.stat": "anon 600\ninactive_file 200\nactive_file 100",
    }
    assert Memory(lay_out(tmp_path, group)).available() == 400
    assert Memory(lay_out(tmp_path, {"fs/cgroup/memory.max": "max"})).available() > 10**6


def timed(latencies, timings=None):
    timings = timings or Timings()
    timings.answered([Message("t", b"", 0, -latency) for latency in latencies], now=0)
    return timings


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.floats(0, 100) | st.sampled_from([0.001, 0.25, 10])))
def test_each_bucket_counts_the_latencies_up_to_its_bound(latencies):
    histogram = timed(latencies).report()["latency_seconds"]
    assert histogram["sum"] == pytest.approx(sum(latencies))
    for bound, count in histogram["buckets"].items():
        assert count == sum(latency <= float(bound) for latency in latencies)


@pytest.mark.parametrize("asked_every", [0.1, 1, 10])
def test_rates_cover_the_last_minute_however_often_they_are_read(asked_every):
    recent, timings = Recent(), timed([5] * 1000)
    for tick in range(int(300 / asked_every)):
        now = tick * asked_every
        reading = {"received": 3 * max(now - 100, 0), **timed([0.002], timings).report()}
        rates = model_rates(*recent.since(now, reading), reading)
    assert rates["received_per_second"] == pytest.approx(3)
    assert 0.001 < rates["latency_p50_seconds"] < rates["latency_p99_seconds"] <= 0.0025


def exported(**model):
    report = {
        "device": "d",
        "version": "1",
        "resources": {},
        "models": {"m": {"task": "classification", **model}},
    }
    families = text_string_to_metric_families(prometheus.render(report).decode())
    return [s for family in families for s in family.samples if not s.name.endswith("_info")]


def test_only_numbers_are_exported():
    samples = exported(
        errors=2, novel=1.5, mae=float("nan"), drift=None, features=["a"], problem="/secret/path"
    )
    assert {s.name: s.value for s in samples} == {
        "edged_model_errors_total": 2,
        "edged_model_novel": 1.5,
    }


def test_class_names_stay_text_and_their_number_is_bounded():
    odd = 'a"} 1\nup{x="\\ü'
    samples = exported(class_accuracy={odd: 0.5} | {str(i): 1.0 for i in range(500)})
    assert (samples[0].labels["class"], samples[0].value) == (odd, 0.5)
    assert len(samples) == prometheus.MAX_LABEL_VALUES
