"""What a released edged stored opens, whole. scripts/stored_state.py made these folders."""

import json
import shutil
from pathlib import Path

import pytest

from edged.storage.checkpoint import FORMAT_VERSION


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_stored_state_opens_whole(version, make_daemon, probe):
    stored = Path(__file__).with_name(f"format{version}")
    daemon = make_daemon("", forked=True)
    shutil.copytree(stored, daemon.folder, dirs_exist_ok=True)
    daemon.start()

    for model, expected in json.loads((stored / "expected.json").read_text()).items():
        stats = probe.stats(model)
        assert (stats["learned"], stats["damaged_files"]) == (expected["learned"], 0)
        for question in expected["asked"]:
            probe.send(f"{model}/sample", {**question, "id": "again"})
        answers = [each["value"] for each in probe.wait(f"{model}/prediction", 3)]
        assert answers == pytest.approx(expected["answers"], abs=0.02)

    probe.send("nox/label", {"id": "row-900", "value": 0.5})
    probe.wait_learned("nox", 306)
    assert "kept" in json.dumps(probe.request("snapshots", model="parts")["data"])

    daemon.stop()
    assert daemon.command("import", stored / "nox.edged", "-m", "nox").returncode == 0
    daemon.start()
    assert probe.stats("nox")["learned"] == 300
