import pytest

from edged.config.settings import Settings
from edged.daemon.torch_probe import needs_torch
from edged.doctor import checks, examine, timing
from scripts.rig import Broker, free_port
from tests.ops.boards import PI5, lay_out
from tests.vision.tiny import tiny_onnx


def camera(backbone):
    model = {"task": "classification", "input": "image", "backbone": str(backbone)}
    return {"parts": {**model, "classification": {"adapt": False}}}


def findings(settings):
    return {finding.subject: finding for finding in examine(settings, frame_rate=None)}


def test_a_sound_board_passes_and_its_state_is_not_touched(make_daemon, tmp_path):
    backbone = tiny_onnx(tmp_path / "tiny.onnx")
    daemon = make_daemon(
        f"[models.parts]\ntask = 'classification'\ninput = 'image'\nbackbone = '{backbone}'\n",
        env={"EDGED_CACHE": str(tmp_path / "cache")},
    )
    result = daemon.command("doctor", "--no-timing")
    assert result.returncode == 0, result.stdout + result.stderr
    subjects = [line.split()[1] for line in result.stdout.splitlines()]
    assert subjects == ["settings", "broker", "folder", "board", "torch", "backbone"]
    assert "runs at 32 x 32 pixels" in result.stdout
    assert not daemon.state.exists()


def test_every_fault_is_reported_in_one_run(tmp_path):
    (tmp_path / "file").touch()
    unwell = {"class/thermal/thermal_zone0/temp": 84000, "class/hwmon/hwmon2/in0_lcrit_alarm": 1}
    found = findings(
        Settings(
            device="d",
            mqtt={"url": f"mqtt://127.0.0.1:{free_port()}"},
            storage={"dir": tmp_path / "file/state"},
            telemetry={"sysfs": lay_out(tmp_path / "sys", PI5 | unwell)},
            models=camera(tmp_path / "missing.onnx"),
        )
    )
    failed = [subject for subject, finding in found.items() if finding.verdict == "fail"]
    assert failed == ["broker", "folder", "backbone"]
    assert "84 C. It is hot" in found["board"].text
    assert "power supply is too weak" in found["board"].text


def test_an_acl_that_drops_messages_in_silence_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr(checks, "ECHO_TIMEOUT_S", 0.3)
    (tmp_path / "acl").write_text("topic read edged/#\n")
    with Broker(tmp_path, f"allow_anonymous true\nacl_file {tmp_path}/acl") as broker:
        settings = Settings(
            device="d",
            mqtt={"url": broker.url},
            storage={"dir": tmp_path},
            models=camera(tmp_path / "missing.onnx"),
        )
        assert "read and write edged/d/#" in findings(settings)["broker"].text


@pytest.mark.parametrize(
    ("default_seconds", "advice"),
    [
        (0.004, 'For 10 frames a second, use backbone = "accurate" and threads = 1.'),
        (0.04, 'For 10 frames a second, use backbone = "default" and threads = 1.'),
        (0.08, 'For 10 frames a second, use backbone = "default" and threads = 2.'),
        (0.36, 'For 10 frames a second, use backbone = "small" and threads = 3.'),
        (3, 'Send at most 1.5 frames a second, and use backbone = "small" and threads = 3.'),
    ],
)
def test_the_advice_follows_the_boards_speed(monkeypatch, default_seconds, advice):
    cost = {"small": 1 / 3, "default": 1, "accurate": 8}
    monkeypatch.setattr(timing.os, "cpu_count", lambda: 4)
    monkeypatch.setattr(
        timing, "_frame_seconds", lambda preset, n: default_seconds * cost[preset] / min(n, 3)
    )
    assert list(timing.suggest(Settings(device="d"), frame_rate=10))[-1].text == advice


@pytest.mark.parametrize(
    ("task", "learner", "needed"),
    [
        ("regression", {}, True),
        ("classification", {}, True),
        ("classification", {"adapt": False}, False),
        ("classification", {"adapt": False, "preset": "paper"}, True),
    ],
)
def test_torch_is_tried_only_for_sensor_models_that_train(task, learner, needed):
    model = {"task": task, "target": "y", **({task: learner} if learner else {})}
    assert needs_torch(Settings(device="d", models={"m": model}).models["m"]) is needed
