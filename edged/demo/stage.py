"""Start a broker and a daemon in a temporary folder, and take them down again."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from edged.config.load import ENV_PREFIX, load_settings
from edged.config.settings import Settings
from edged.errors import SetupError
from edged.mqtt.guest import Guest
from edged.mqtt.topics import Topics

START_TIMEOUT_S = 900  # The first start fetches and exports a backbone.


@dataclass
class Stage:
    settings: Settings
    settings_file: Path
    daemon: subprocess.Popen[bytes]


@contextmanager
def staged(models: dict[str, dict[str, str]]) -> Iterator[Stage]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="edged-demo-")))
        file, log = folder / "edged.toml", folder / "edged.log"
        broker_port, http_port = _free_ports()
        file.write_text(_settings_text(folder, broker_port, http_port, models), encoding="utf-8")
        settings = load_settings(file, environ={})

        broker = stack.enter_context(_child(["edged.demo.broker", str(broker_port)], log))
        _wait_for(lambda: _accepts(broker_port), broker, log)
        daemon = stack.enter_context(_child(["edged", "run", "-c", str(file)], log))
        with Guest(settings.mqtt, [Topics(settings.device).status]) as guest:
            _wait_for(lambda: (m := guest.receive(0.5)) and m.payload == b"online", daemon, log)
        yield Stage(settings, file, daemon)


def _free_ports() -> tuple[int, int]:
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return a.getsockname()[1], b.getsockname()[1]


def _settings_text(folder: Path, broker: int, http: int, models: dict[str, dict[str, str]]) -> str:
    settings = {
        "device": "demo",
        "mqtt.url": f"mqtt://127.0.0.1:{broker}",
        "mqtt.protocol": "3.1.1",
        "http.listen": f"127.0.0.1:{http}",
        "storage.dir": str(folder / "state"),
    } | {f"models.{name}.{key}": v for name, model in models.items() for key, v in model.items()}
    # A JSON string is also a TOML string.
    return "".join(f"{key} = {json.dumps(v, ensure_ascii=False)}\n" for key, v in settings.items())


@contextmanager
def _child(arguments: list[str], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    # The user's own settings must not point the demo at their real broker or state.
    environ = {k: v for k, v in os.environ.items() if not k.startswith(ENV_PREFIX)}
    if cache := os.environ.get("EDGED_CACHE"):
        environ["EDGED_CACHE"] = cache
    with log.open("ab") as output:
        child = subprocess.Popen(
            [sys.executable, "-m", *arguments],
            stdout=output,
            stderr=output,
            env=environ,
            start_new_session=True,  # Ctrl-C is for the demo, which then stops these in order.
        )
    try:
        yield child
    finally:
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(30)
        child.kill()


def _accepts(port: int) -> bool:
    time.sleep(0.05)
    with socket.socket() as attempt:
        return attempt.connect_ex(("127.0.0.1", port)) == 0


def _wait_for(is_up: Callable[[], object], child: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + START_TIMEOUT_S
    while not is_up():
        if child.poll() is not None or time.monotonic() > deadline:
            output = log.read_text(errors="replace")[-2000:]
            raise SetupError("demo_failed", "The demo did not start", f"Its log ends:\n{output}")
