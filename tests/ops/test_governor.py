from types import SimpleNamespace

import pytest

from edged.config.settings import Settings
from edged.daemon.governor import Governor
from edged.samples import Message
from edged.telemetry.timings import Timings
from tests.ops.boards import PI5, lay_out

MIB = 2**20


class Bench:
    """A governor over two models, on a made-up board and clock."""

    def __init__(self, sysfs, **config):
        self.sysfs, self.now = sysfs, 0
        lay_out(sysfs, PI5 | {"fs/cgroup/memory.max": "max", "fs/cgroup/memory.current": "0"})
        lay_out(sysfs, {"fs/cgroup/memory.stat": "inactive_file 0\nactive_file 0"})
        self.busy, self.other = (
            SimpleNamespace(timings=Timings(), training_share=1.0) for _ in range(2)
        )
        settings = Settings(device="d", telemetry={"sysfs": sysfs}, governor=config)
        self.governor = Governor(settings, {"busy": self.busy, "other": self.other})

    def run(self, seconds=3, *, celsius=50, free_mib=1000, latency=None, training=False):
        """The other model's share of idle time after each decision."""
        lay_out(self.sysfs, {"class/thermal/thermal_zone0/temp": int(celsius * 1000)})
        lay_out(self.sysfs, {"fs/cgroup/memory.max": free_mib * MIB})
        shares = []
        for _ in range(seconds // 3):
            self.now += 3
            if latency:
                self.busy.timings.answered([Message("t", b"", 0, -latency)] * 5, now=0)
            self.busy.timings.trained(3 * training * self.busy.training_share)
            self.governor.tick(self.now)
            shares.append(self.other.training_share)
        return shares


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.mark.parametrize(
    ("cause", "mild", "severe"),
    [
        ("heat", {"celsius": 76}, {"celsius": 81}),
        ("memory", {"free_mib": 150}, {"free_mib": 50}),
        ("latency", {"latency": 0.08}, {"latency": 0.2}),
    ],
)
def test_training_slows_then_pauses_then_resumes_by_steps(bench, cause, mild, severe):
    assert bench.run(latency=0.01) == [1]
    assert bench.run(**mild, training=True) == [0.25]
    assert bench.run(**severe, training=True) == [0]
    assert bench.governor.causes() == {"heat": 0, "memory": 0, "latency": 0, cause: 2}
    assert bench.run(30, latency=0.01) == [0] * 4 + [0.25] * 5 + [1]


def test_a_temperature_that_hovers_at_the_limit_does_not_flap(bench):
    shares = [*bench.run(celsius=75.1), *bench.run(60, celsius=74), *bench.run(celsius=75.1)]
    assert set(shares) == {0.25}


def test_a_board_that_is_always_slow_still_trains(bench):
    assert set(bench.run(60, latency=0.9, training=True)) == {1}


def test_latency_that_training_did_not_cause_does_not_pause_it_for_ever(bench):
    bench.run(latency=0.01)
    shares = bench.run(90, latency=0.5, training=True)
    assert (shares[0], shares[-1]) == (0, 1)


def test_latency_that_training_causes_is_never_taken_for_usual(bench):
    bench.run(latency=0.01)
    assert set(bench.run(600, latency=0.08, training=True)) == {0.25}


def test_it_can_be_turned_off(tmp_path):
    assert Bench(tmp_path, enabled=False).run(celsius=99) == [1]
