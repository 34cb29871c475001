"""The daemon as systemd sees it. scripts/ops/systemd.sh runs it under the real one."""

import json
import os
import signal
import socket
import sys
import threading
import time
from http.client import HTTPConnection
from pathlib import Path

import psutil
import pytest

from edged.daemon import health, service
from edged.daemon.model import Model
from edged.daemon.worker import Worker
from edged.mqtt.connection import Connection
from scripts.ops.exercise import IMAGES
from scripts.rig import Broker, wait_until
from tests.ops.boards import PI5, lay_out

NOX = '[models.nox]\ntask = "regression"\ntarget = "y"\n'


class Systemd:
    """Collects what a service sends to NOTIFY_SOCKET."""

    def __init__(self, folder):
        self.socket, self.heard = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM), []
        self.socket.bind(str(folder / "notify"))
        self.socket.setblocking(False)
        self.env = {"NOTIFY_SOCKET": str(folder / "notify"), "WATCHDOG_USEC": "200000"}

    def lines(self):
        try:
            while True:
                self.heard += self.socket.recv(4096).decode().splitlines()
        except BlockingIOError:
            return self.heard

    def wait(self, line, count=1):
        wait_until(lambda: self.lines().count(line) >= count, 120, line)


@pytest.fixture
def systemd(tmp_path_factory):
    listener = Systemd(tmp_path_factory.mktemp("s"))
    with listener.socket:
        yield listener


def get(daemon, path):
    connection = HTTPConnection("127.0.0.1", daemon.http_port, timeout=30)
    connection.request("GET", path)
    reply = connection.getresponse()
    return reply.status, reply.read().decode()


def hang_when_told(owner, method):
    """Once the file `hang` is beside the state, that method never returns."""
    health.SLACK_S, service.TICK_S, service.STUCK_GRACE_S = 0, 0.05, 0.2
    sound, signal_file = getattr(owner, method), Path(os.environ["EDGED_STORAGE__DIR"], "hang")

    def hanging(*arguments):
        if signal_file.exists():
            threading.Event().wait()
        return sound(*arguments)

    setattr(owner, method, hanging)


def hang_worker():
    hang_when_told(Worker, "_run_jobs")


def hang_network():
    hang_when_told(Connection, "_pump")


@pytest.mark.parametrize("hang", [hang_worker, hang_network])
def test_the_watchdog_starves_when_one_thread_hangs(make_daemon, systemd, hang):
    daemon = make_daemon(f"hang_timeout = 1.5\n{NOX}", forked=True, prepare=hang, env=systemd.env)
    daemon.start()
    systemd.wait("READY=1")
    systemd.wait("WATCHDOG=1", 3)
    assert get(daemon, "/healthz") == (200, '{"status":"ok","models":{"nox":"ok"}}')

    (daemon.state / "hang").touch()
    systemd.wait("STATUS=nox: stuck")
    fed = systemd.lines().count("WATCHDOG=1")
    status, body = get(daemon, "/healthz")
    assert (status, json.loads(body)["models"]) == (503, {"nox": "stuck"})
    assert 'edged_model_healthy{device="rig",model="nox"} 0.0' in get(daemon, "/metrics")[1]
    time.sleep(0.5)
    assert systemd.lines().count("WATCHDOG=1") == fed


def test_with_no_watchdog_a_hung_daemon_exits_and_shows_where(make_daemon):
    daemon = make_daemon(f"hang_timeout = 1.5\n{NOX}", forked=True, prepare=hang_worker).start()
    (daemon.state / "hang").touch()
    assert daemon.process.wait(60) == 1
    assert "no progress in model 'nox'" in daemon.log
    assert "in hanging" in daemon.log


def test_a_broker_that_is_away_fails_neither_the_start_nor_the_watchdog(
    make_daemon, broker, systemd
):
    broker.stop()
    daemon = make_daemon(NOX, forked=True, env=systemd.env).launch()
    systemd.wait("READY=1")
    systemd.wait("WATCHDOG=1", systemd.lines().count("WATCHDOG=1") + 2)
    assert any("Cannot use the broker" in line for line in systemd.lines())
    assert get(daemon, "/healthz") == (
        503,
        '{"status":"unhealthy","models":{"nox":"disconnected"}}',
    )
    broker.start()
    systemd.wait("STATUS=nox: ok")
    assert daemon.stop() == 0
    assert systemd.lines().count("STOPPING=1") == 1


def test_reload_takes_good_settings_and_keeps_running_on_bad_ones(make_daemon, probe, systemd):
    daemon = make_daemon(NOX, env=systemd.env).start()
    probe.send("nox/sample", {"x": 1, "y": 2})
    probe.wait_learned("nox", 1)
    instance = probe.request("stats")["data"]["instance"]

    for text, said in [(NOX, "nothing to reload"), (NOX + "tsak = 1", "did you mean task")]:
        daemon.config.write_text(text)
        daemon.process.send_signal(signal.SIGHUP)
        wait_until(lambda said=said: said in daemon.log)
    assert probe.request("stats")["data"]["instance"] == instance

    daemon.config.write_text(NOX + NOX.replace("nox", "co"))
    daemon.process.send_signal(signal.SIGHUP)
    systemd.wait("RELOADING=1")
    probe.send("nox/sample", {"x": 2, "y": 4})
    systemd.wait("READY=1", 2)
    assert probe.wait_learned("nox", 2)["learned"] == 2
    assert probe.stats("co")["state"] == "running"
    assert daemon.stop() == 0


def test_a_hot_board_with_its_port_taken_pauses_training_but_still_learns(
    make_daemon, probe, tmp_path
):
    sysfs = lay_out(tmp_path / "sys", PI5 | {"class/thermal/thermal_zone0/temp": "85000"})
    daemon = make_daemon(f"telemetry.sysfs = '{sysfs}'\n{NOX}", forked=True)
    with socket.create_server(("127.0.0.1", daemon.http_port)):
        daemon.start()
    probe.send("nox/sample", {"x": 1, "y": 2})
    stats = probe.wait_learned("nox", 1)
    assert (stats["training_share"], stats["governor"]["heat"]) == (0, 2)
    assert "Running without HTTP" in daemon.log
    assert "background training paused" in daemon.log


def test_a_torch_that_this_cpu_cannot_run_is_a_clear_error(make_daemon, tmp_path):
    crash = "import os, signal\nos.kill(os.getpid(), signal.SIGILL)"
    site = lay_out(tmp_path / "site", {"torch/__init__.py": crash})
    env = {"PYTHONPATH": str(site), "EDGED_CACHE": str(tmp_path / "cache")}
    result = make_daemon(NOX, env=env).command("run")
    assert result.returncode == 1
    assert "torch cannot run on this" in result.stderr
    assert "Illegal instruction" in result.stderr


def never_ending(folder, package):
    """Settings under which importing `package` marks its start with a file, and never ends."""
    code = f"import time\nopen({str(folder / 'importing')!r}, 'w')\ntime.sleep(600)"
    site = lay_out(folder / "site", {f"{package}/__init__.py": code})
    return {"PYTHONPATH": str(site), "EDGED_CACHE": str(folder / "cache")}


@pytest.mark.parametrize(
    ("settings", "package"),
    [(NOX, "torch"), (f"{IMAGES}classification.adapt = false", "timm")],
    ids=["trying torch", "exporting a backbone"],
)
def test_a_stop_ends_the_child_process_and_leaves_no_file(make_daemon, tmp_path, settings, package):
    daemon = make_daemon(settings, env=never_ending(tmp_path, package)).launch()
    wait_until((tmp_path / "importing").exists)
    (child,) = psutil.Process(daemon.process.pid).children()
    assert daemon.stop() == 0
    assert not child.is_running()
    assert list(tmp_path.glob("cache/*")) == []
    assert "error" not in daemon.log.lower()


def load_for_ever():
    Model.open = lambda _: threading.Event().wait()


def test_a_stop_while_a_model_loads_loses_no_label(make_daemon, probe):
    daemon = make_daemon(NOX, forked=True, prepare=load_for_ever).launch()
    wait_until(lambda: daemon.log.count("connected") == 2)
    probe.send("nox/sample", {"x": 1, "y": 2}).wait_for_publish()
    assert daemon.stop() == 0
    make_daemon(NOX, forked=True).start()
    assert probe.wait_learned("nox", 1)["learned"] == 1


def log_to_a_full_disk():
    os.dup2(os.open("/dev/full", os.O_WRONLY), sys.stderr.fileno())


def test_a_log_on_a_full_disk_stops_neither_learning_nor_a_clean_exit(make_daemon, probe):
    daemon = make_daemon(NOX, forked=True, prepare=log_to_a_full_disk).launch()
    wait_until(lambda: probe.status == "online")
    probe.send("nox/sample", {"x": 1, "y": 2})
    probe.wait_learned("nox", 1)
    assert daemon.stop() == 0


def test_no_secret_reaches_the_log_or_systemd(make_daemon, systemd, tmp_path):
    login = 'log.level = "debug"\nmqtt.password = "hush-file"\nhttp.token = "hush-token"\n'
    with Broker(tmp_path / "strict", "allow_anonymous false") as strict:
        env = systemd.env | {"EDGED_MQTT__URL": strict.url.replace("//", "//edged:hush-url@")}
        daemon = make_daemon(login + NOX, broker=strict, forked=True, env=env).launch()
        systemd.wait("READY=1")
        get(daemon, "/api/stats?token=hush-token")
        mistakes = ['mqtt.pasword = "hush-1"', "mqtt.password = hush-2", 'http.token = "hush"']
        for count, mistake in enumerate(mistakes, 1):
            daemon.config.write_text(f"{mistake}\n{NOX}")
            daemon.process.send_signal(signal.SIGHUP)
            wait_until(lambda count=count: daemon.log.count("Not reloaded") == count)
        assert daemon.stop() == 0
    assert "refused the login" in daemon.log
    assert "hush" not in daemon.log + "".join(systemd.lines())


def test_torch_is_tried_once_for_each_build(tmp_path, monkeypatch):
    from edged.daemon import torch_probe

    trials = tmp_path / "trials"
    counting = f"open({str(trials)!r}, 'a').write('x'); print('2.5.1 False False')"
    monkeypatch.setattr(torch_probe, "TRIAL", counting)
    monkeypatch.delitem(sys.modules, "torch", raising=False)
    monkeypatch.setenv("EDGED_CACHE", str(tmp_path / "cache"))
    monkeypatch.syspath_prepend(lay_out(tmp_path / "site", {"torch/__init__.py": ""}))
    for build, expected in [("1", "x"), ("1", "x"), ("2", "xx")]:
        lay_out(tmp_path / "site", {"torch/version.py": build})
        torch_probe.require_working_torch()
        assert trials.read_text() == expected
