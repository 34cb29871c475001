"""A real mosquitto, a real daemon and a plain paho client on loopback, for tests and benchmarks."""

import getpass
import json
import multiprocessing
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import uuid
from collections import defaultdict
from pathlib import Path

import paho.mqtt.client as paho

DEVICE = "rig"
BASE = f"edged/{DEVICE}"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, timeout=60, what="the condition"):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.01)
    return result


def find_mosquitto():
    """MOSQUITTO names another build to test against."""
    path = f"{os.environ['PATH']}:/usr/sbin:/usr/local/sbin:/opt/homebrew/sbin"
    found = os.environ.get("MOSQUITTO") or shutil.which("mosquitto", path=path)
    if not found:
        raise FileNotFoundError("mosquitto is needed: apt install mosquitto")
    return found


class Broker:
    """mosquitto with its default limits. `extra` lines apply to the listener."""

    def __init__(self, folder, extra="allow_anonymous true", *, per_listener=False):
        self.folder, self.port, self.process = Path(folder), free_port(), None
        self.folder.mkdir(parents=True, exist_ok=True)
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.config = self.folder / "mosquitto.conf"
        self.config.write_text(
            f"per_listener_settings {str(per_listener).lower()}\n"
            f"user {getpass.getuser()}\nset_tcp_nodelay true\n"
            f"listener {self.port} 127.0.0.1\n{extra}\n"
        )

    def start(self):
        with (self.folder / "mosquitto.log").open("ab") as log:
            self.process = subprocess.Popen(
                [find_mosquitto(), "-c", self.config], stdout=log, stderr=log
            )
        wait_until(self._listens, 10, "mosquitto")
        return self

    def _listens(self):
        with socket.socket() as attempt:
            return attempt.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self, *_):
        self.process.terminate()
        self.process.wait()

    __enter__, __exit__ = start, stop


class Probe:
    """Publishes, and keeps every payload that it hears, by topic."""

    def __init__(self, broker, topics=None, prepare=lambda client: None):
        self.heard = defaultdict(list)
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        self.client.max_inflight_messages_set(0)
        subscribed = threading.Event()
        outputs = ["status", "telemetry", "response/#", "+/prediction", "+/error"]
        filters = [(topic, 1) for topic in topics or [f"{BASE}/{name}" for name in outputs]]
        self.client.on_socket_open = lambda _c, _d, opened: opened.setsockopt(
            socket.IPPROTO_TCP, socket.TCP_NODELAY, 1
        )
        self.client.on_connect = lambda client, *_: client.subscribe(filters)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = lambda _c, _d, m: self.heard[m.topic].append(m.payload)
        self.client.reconnect_delay_set(0.05, 0.2)
        prepare(self.client)
        self.client.connect("127.0.0.1", broker.port)
        self.client.loop_start()
        wait_until(subscribed.is_set, 10, "the probe's subscription")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def publish(self, topic, payload, qos=1, retain=False):
        """To any topic. What is not text or bytes is sent as JSON."""
        if not isinstance(payload, str | bytes):
            payload = json.dumps(payload)
        return self.client.publish(topic, payload, qos, retain)

    def send(self, topic, payload, qos=1, retain=False):
        """To a topic of the device, such as "nox/sample"."""
        return self.publish(f"{BASE}/{topic}", payload, qos, retain)

    def count(self, topic):
        return len(self.heard[f"{BASE}/{topic}"])

    def wait(self, topic, count=1, timeout=60):
        """All that was heard on a topic of the device, as JSON, once there are `count` or more."""
        wait_until(lambda: self.count(topic) >= count, timeout, f"{count} messages on {topic}")
        return [json.loads(payload) for payload in self.heard[f"{BASE}/{topic}"]]

    @property
    def status(self):
        heard = self.heard[f"{BASE}/status"]
        return heard[-1].decode() if heard else None

    def request(self, verb, timeout=60, **body):
        transaction, heard = uuid.uuid4().hex, self.heard[f"{BASE}/response/{verb}"]
        start = len(heard)
        self.send(f"request/{verb}", {**body, "transaction": transaction})
        ours = transaction.encode()
        reply = wait_until(lambda: [r for r in heard[start:] if ours in r], timeout, verb)
        return json.loads(reply[0])

    def stats(self, model):
        return self.request("stats")["data"]["models"][model]

    def wait_learned(self, model, count, timeout=60):
        def reached():
            time.sleep(0.05)
            stats = self.stats(model)
            return stats if stats.get("learned", 0) >= count else None

        return wait_until(reached, timeout, f"{model} to learn {count} samples")


class Daemon:
    """`edged run` with default settings, but for the TOML in `settings`."""

    def __init__(self, folder, broker, settings, *, env=None, device=DEVICE, launcher=None):
        self.folder, self.process = Path(folder), None
        self.folder.mkdir(parents=True, exist_ok=True)
        self.config, self.state = self.folder / "edged.toml", self.folder / "state"
        self.config.write_text(settings)
        self.http_port = free_port()
        self.launcher = launcher or [sys.executable, "-m", "edged"]
        self.env = {
            **os.environ,
            "EDGED_DEVICE": device,
            "EDGED_MQTT__URL": broker.url,
            "EDGED_STORAGE__DIR": str(self.state),
            "EDGED_HTTP__LISTEN": f"127.0.0.1:{self.http_port}",
            **(env or {}),
        }
        self._log_start = 0

    def launch(self):
        """Start without waiting."""
        with (self.folder / "edged.log").open("ab") as log:
            self._log_start = log.tell()
            command = [*self.launcher, "run", "-c", self.config]
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)
        return self

    def start(self, timeout=240):
        """Start, and wait until it is online."""

        def is_online():
            if self.process.poll() is not None:
                raise RuntimeError(f"edged exited:\n{self.log}")
            return "online" in self.log

        self.launch()
        wait_until(is_online, timeout, "edged to come online")
        return self

    def command(self, *arguments, timeout=240):
        """Run another edged command with this daemon's settings."""
        command = [sys.executable, "-m", "edged", *map(str, arguments), "-c", self.config]
        return subprocess.run(
            command, env=self.env, capture_output=True, text=True, timeout=timeout
        )

    @property
    def log(self):
        """What the latest run has written."""
        return (self.folder / "edged.log").read_bytes()[self._log_start :].decode(errors="replace")

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)

    def kill(self, *_):
        if self.process:
            self.stop(signal.SIGKILL)

    __enter__, __exit__ = start, kill


class ForkedDaemon(Daemon):
    """The same daemon in a process of its own, forked from one that has already imported torch.

    It starts in a fraction of the time. `prepare`, a module-level function, runs in it first.
    """

    def __init__(self, *arguments, prepare=None, **options):
        super().__init__(*arguments, **options)
        self._prepare = prepare

    def launch(self):
        log = self.folder / "edged.log"
        log.touch()
        self._log_start = log.stat().st_size
        for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
            os.environ.setdefault(variable, "1")
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(
            ["torch", "edged.daemon.process", "edged.learners.regression.regressor"]
        )
        child = context.Process(
            target=_run_forked, args=(self.config, self.env, log, self._prepare)
        )
        child.start()
        self.process = _AsPopen(child)
        return self


def _run_forked(config, env, log, prepare):
    from edged.cli import main

    os.environ.update(env)
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), sys.stderr.fileno())
    if prepare:
        prepare()
    sys.exit(main(["run", "-c", str(config)]))


class _AsPopen:
    def __init__(self, child):
        self._child, self.pid = child, child.pid

    def poll(self):
        return self._child.exitcode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def wait(self, timeout=None):
        self._child.join(timeout)
        return self.poll()
