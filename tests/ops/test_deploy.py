"""What can be checked without root. scripts/ops/ runs the installer and the image for real."""

import os
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml

from edged.config.load import load_settings
from edged.config.settings import Settings

ROOT = Path(__file__).parents[2]
UNIT = ROOT / "systemd/edged.service"


@pytest.mark.parametrize("board", ["pi5", "odroid-m1", "jetson-nano", "generic"])
def test_the_first_settings_of_each_board_are_valid(board):
    script = 'source deploy/common.sh; load_profile "$0"; cat deploy/edged.toml; echo "$settings"'
    text = subprocess.check_output(["bash", "-euc", script, board], cwd=ROOT, text=True)
    settings = Settings.model_validate({"device": "d", **tomllib.loads(text)})
    assert list(settings.models) == ["example"]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (["install.sh", "--bord"], "There is no option --bord"),
        (["install.sh", "--config"], "--config needs a value"),
        (["bundle.sh", "pi6"], "There is no board 'pi6'"),
    ],
)
def test_a_mistyped_option_is_explained(command, said):
    result = subprocess.run([ROOT / "deploy" / command[0], *command[1:]], capture_output=True)
    assert result.returncode == 1
    assert said in result.stderr.decode()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_the_units_exposure_is_at_most_two():
    command = ["systemd-analyze", "security", "--offline=true", "--threshold=20", UNIT]
    subprocess.run(command, check=True)


def test_the_units_credentials_set_nothing_until_they_are_filled(tmp_path):
    for line in UNIT.read_text().splitlines():
        if line.startswith("LoadCredential="):
            (tmp_path / line.split("=")[1].split(":")[0]).touch()
    environ = {"CREDENTIALS_DIRECTORY": str(tmp_path), "EDGED_DEVICE": "d"}
    settings = load_settings(ROOT / "deploy/edged.toml", environ)
    assert (settings.mqtt.password, settings.mqtt.key_file, settings.http.token) == (None,) * 3
    (tmp_path / "http.token").write_text("0123456789\n")
    assert load_settings(None, environ).http.token.get_secret_value() == "0123456789"


def test_compose_opens_only_loopback_and_has_no_password_of_its_own():
    services = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())["services"].values()
    ports = [port for service in services for port in service["ports"]]
    secrets = [
        value
        for service in services
        for name, value in service.get("environment", {}).items()
        if name.endswith(("PASSWORD", "TOKEN"))
    ]
    assert (len(ports), len(secrets)) == (4, 4)
    assert all(port.startswith("127.0.0.1:") for port in ports)
    assert all(secret.startswith("${") and ":?" in secret for secret in secrets)


def test_up_makes_private_passwords_once(tmp_path):
    shutil.copy(ROOT / "docker/up.sh", tmp_path)
    (tmp_path / "docker").write_text("#!/bin/sh\n")
    (tmp_path / "docker").chmod(0o755)
    secrets, texts = tmp_path / ".env", []
    for _ in range(2):
        env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        subprocess.run([tmp_path / "up.sh"], env=env, check=True)
        texts.append(secrets.read_text())
    assert texts[0] == texts[1]
    assert secrets.stat().st_mode & 0o077 == 0
    values = {line.split("=")[1] for line in texts[0].split()}
    assert [len(value) for value in values] == [32] * 3
