"""The manual stays true: its settings are valid, its links lead somewhere, its steps work."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from edged.config.settings import Settings
from edged.demo.simulated import draw_part
from scripts import settings_reference
from scripts.rig import free_port

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]
# The reader takes a moment between steps, in which the daemon gets on.
PATIENT_READER = """
set -e
trap 'kill $(jobs -p); wait' EXIT
edged() {
    case $1 in
        run) exec edged run ;;
        ctl) sleep 1 ;;
    esac
    command edged "$@"
}
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_the_settings_reference_is_current():
    assert settings_reference.PAGE.read_text() == settings_reference.render()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_examples(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
    for text in blocks(page, "toml"):
        tree = tomllib.loads(text)
        models = tree.get("models", {})
        if models and all("task" in model for model in models.values()):  # Not just an excerpt.
            Settings.model_validate({"models": models})


@pytest.mark.parametrize("name", ["soft-sensor.md", "camera.md"])
def test_a_walk_throughs_settings_add_up(name):
    """A later block must not redefine a model that has been taught."""
    Settings.model_validate(tomllib.loads("".join(blocks(ROOT / "docs" / name, "toml"))))


@pytest.fixture
def follow(tmp_path, broker):
    """Run a page's shell blocks in order, with its first settings, and give what they print."""
    if not shutil.which("mosquitto_rr"):
        pytest.skip("needs mosquitto's clients")

    def follow(name):
        page = ROOT / "docs" / name
        (tmp_path / "edged.toml").write_text(blocks(page, "toml")[0])
        for client in ("mosquitto_pub", "mosquitto_sub", "mosquitto_rr"):
            (tmp_path / client).write_text(f"-h 127.0.0.1\n-p {broker.port}\n")
        environ = {
            **os.environ,
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "XDG_CONFIG_HOME": str(tmp_path),
            "EDGED_MQTT__URL": broker.url,
            "EDGED_HTTP__LISTEN": f"127.0.0.1:{free_port()}",
        }
        script = PATIENT_READER + "".join(blocks(page, "sh"))
        output = subprocess.check_output(
            ["bash", "-c", script], cwd=tmp_path, env=environ, text=True
        )
        prediction = json.loads(re.search(r'^\{"id".*', output, re.MULTILINE)[0])
        return prediction, json.loads(output[output.index("\n{\n") :])["models"]

    return follow


def test_the_soft_sensor_walk_through(follow):
    prediction, models = follow("soft-sensor.md")
    assert prediction["value"] == pytest.approx(42.5, abs=1)
    assert models["nox"]["learned"] == 2001


def test_the_camera_walk_through(follow, tmp_path):
    for folder, part in (("photos/washer", "washer"), ("photos/nut", "nut"), ("bolts", "bolt")):
        (tmp_path / folder).mkdir(parents=True)
        for index in range(6):
            (tmp_path / folder / f"{index}.jpg").write_bytes(draw_part(part, str(index)))
    (tmp_path / "new-nut.jpg").write_bytes(draw_part("nut", "new"))
    prediction, models = follow("camera.md")
    assert prediction["value"] == "nut"
    assert (models["parts"]["learned"], models["parts"]["classes"]) == (18, 3)
