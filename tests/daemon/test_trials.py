"""Short forms of `python -m scripts.trials`. Each trial makes its own assertions."""

import shutil
import subprocess

import pytest

from scripts.trials import bad_disk, broker_faults, kills, power_cuts


def test_kills(tmp_path):
    assert "identical" in kills.run(tmp_path, kills=6)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_power_cuts(tmp_path):
    assert "each opened" in power_cuts.run(tmp_path, rounds=4)


def test_bad_disk(tmp_path):
    try:
        with bad_disk.small_disk(tmp_path / "try"):
            pass
    except subprocess.CalledProcessError:
        pytest.skip("needs the right to mount a tmpfs")
    assert "learned once" in bad_disk.run(tmp_path, count=60)


def test_broker_faults(tmp_path):
    assert "learned once" in broker_faults.run(tmp_path, restarts=3)
