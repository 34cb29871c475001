"""Short forms of `python -m scripts.trials`. Each trial makes its own assertions."""

import shutil
import subprocess

import pytest

from scripts.trials import bad_disk, broker_faults, kills, overload, power_cuts, soak


def test_kills(tmp_path):
    assert "identical" in kills.run(tmp_path, kills=6)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_power_cuts(tmp_path):
    assert "each opened" in power_cuts.run(tmp_path, rounds=8)


def test_bad_disk(tmp_path):
    try:
        with bad_disk.small_disk(tmp_path / "try"):
            pass
    except subprocess.CalledProcessError:
        pytest.skip("needs the right to mount a tmpfs")
    assert "learned once" in bad_disk.run(tmp_path, count=60)


def test_broker_faults(tmp_path):
    assert "learned once" in broker_faults.run(tmp_path, restarts=3)


def test_overload(tmp_path):
    assert "none labelled" in overload.run(tmp_path, 2, '[limits]\nqueue = "1MiB"\n')


def test_soak(tmp_path):
    assert "resident" in soak.run(tmp_path, messages=2000, frames=200)
