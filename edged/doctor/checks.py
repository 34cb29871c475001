"""Each check tries the real thing, and changes nothing that a running daemon uses."""

import os
import platform
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from statistics import median

import numpy as np
import psutil

from edged.backbones import Backbone, open_backbone
from edged.config.backbone import BackboneConfig
from edged.config.settings import Settings
from edged.daemon.torch_probe import needs_torch, try_torch
from edged.doctor.finding import Finding
from edged.errors import EdgedError, SetupError
from edged.mqtt.guest import Guest
from edged.mqtt.topics import Topics
from edged.telemetry.board import Board
from edged.telemetry.memory import Memory

MIB = 2**20
TRIES = 5
ECHO_TIMEOUT_S = 3
DELAYED_ACK_S = 0.035  # TCP holds a small packet back for about 40 ms.
SLOW_COMMIT_S = 0.1
LITTLE_DISK = 500 * MIB
LITTLE_MEMORY = 600 * MIB


def models(settings: Settings) -> Iterator[Finding]:
    if settings.models:
        yield Finding("ok", "settings", f"Models: {', '.join(settings.models)}.")
    else:
        yield Finding("warn", "settings", "No model is set. Name the settings file with -c.")


def broker(settings: Settings) -> Iterator[Finding]:
    # Under `response`, the daemon's own login may publish, and the daemon does not listen.
    topic = Topics(settings.device).response(f"doctor-{uuid.uuid4().hex[:8]}")
    trips = []
    with Guest(settings.mqtt, [topic]) as guest:
        for _ in range(TRIES):
            started = time.perf_counter()
            guest.publish(topic, "echo")
            if guest.receive(ECHO_TIMEOUT_S) is None:
                raise SetupError(
                    "no_echo",
                    f"The broker accepted the login, but did not deliver a message on {topic}",
                    f"Let this login read and write edged/{settings.device}/# in its ACL",
                )
            trips.append(time.perf_counter() - started)
    trip = median(trips)
    text = f"{settings.mqtt.address} delivers a message in {trip * 1000:.1f} ms."
    if trip > DELAYED_ACK_S:
        yield Finding("warn", "broker", f"{text} For mosquitto, add `set_tcp_nodelay true`.")
    else:
        yield Finding("ok", "broker", text)


def folder(settings: Settings) -> Iterator[Finding]:
    wanted = settings.storage.dir.absolute()
    try:
        existing = next(path for path in (wanted, *wanted.parents) if path.exists())
        commit = _commit_seconds(existing)
    except OSError as error:
        raise SetupError(
            "no_state_folder",
            f"Cannot write the state folder {wanted}: {error.strerror}",
            "Set storage.dir to a folder that this user may write; "
            "for the service, run `sudo -u edged edged doctor`",
        ) from None
    free = psutil.disk_usage(str(existing)).free
    text = f"{wanted} has {free / MIB:,.0f} MiB free, and commits in {commit * 1000:.1f} ms."
    worries: dict[str, object] = {
        "It is in RAM, so a reboot loses all that was learned.": _is_in_ram(existing),
        "Free some space: labels wait while the disk is full.": free < LITTLE_DISK,
        "That is slow; a better card would take labels faster.": commit > SLOW_COMMIT_S,
    }
    if existing == wanted:
        status = wanted.stat()
        worries["Other users can open it: run chmod 700 on it."] = status.st_mode & 0o077
        worries["Another user owns it: run this as that user."] = status.st_uid != os.geteuid()
    yield _weigh("folder", text, worries)


def _commit_seconds(place: Path) -> float:
    with tempfile.TemporaryFile(dir=place, buffering=0) as file:
        times = []
        for _ in range(TRIES):
            started = time.perf_counter()
            file.write(bytes(4096))
            os.fsync(file.fileno())
            times.append(time.perf_counter() - started)
    return median(times)


def _is_in_ram(place: Path) -> bool:
    kinds = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    real = place.resolve()
    return next((kinds[p] for p in (real, *real.parents) if p in kinds), "") in ("tmpfs", "ramfs")


def board(settings: Settings) -> Iterator[Finding]:
    sensors = Board(settings.telemetry.sysfs).read()
    memory, heat = Memory(settings.telemetry.sysfs).available(), sensors.get("temperature_celsius")
    text = (
        f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, "
        f"{memory / MIB:,.0f} MiB available, "
        + ("no temperature sensor." if heat is None else f"{heat:.0f} C.")
    )
    worries = {
        "Training on images needs more memory than that.": memory < LITTLE_MEMORY,
        "It is hot enough to hold training back; cool it.": heat is not None
        and heat >= settings.governor.slow_celsius,
        "Its clock is being throttled.": sensors.get("throttled"),
        "Its power supply is too weak.": sensors.get("undervoltage"),
    }
    yield _weigh("board", text, worries)


def _weigh(subject: str, text: str, worries: Mapping[str, object]) -> Finding:
    found = [worry for worry, applies in worries.items() if applies]
    return Finding("warn" if found else "ok", subject, " ".join([text, *found]))


def torch(settings: Settings) -> Iterator[Finding]:
    if settings.models and not any(map(needs_torch, settings.models.values())):
        yield Finding("ok", "torch", "These models do not need it.")
        return
    build = try_torch()
    worry = "It is a CUDA build with no GPU to use; the CPU build takes half the memory."
    text = f"{build.version} trains on {'the GPU' if build.has_gpu else 'this CPU'}."
    yield _weigh("torch", text, {worry: build.for_cuda and not build.has_gpu})


def backbones(settings: Settings) -> Iterator[Finding]:
    for name, model in settings.models.items():
        if model.input != "image" or model.replay.from_scratch:
            continue
        try:
            backbone = _open_as_the_daemon_would(model.backbone, settings.storage.dir / name)
        except EdgedError as error:
            yield Finding("fail", "backbone", f"{name}: {error}")
            continue
        width, height = backbone.input_size
        backbone.run(np.zeros((height, width, 3), np.uint8))
        runtime = "ai-edge-litert" if model.backbone.model.endswith(".tflite") else "onnxruntime"
        text = f"{name}: {model.backbone.model} runs at {width} x {height} pixels"
        yield Finding("ok", "backbone", f"{text}, on {runtime} {metadata.version(runtime)}.")


def _open_as_the_daemon_would(config: BackboneConfig, model_folder: Path) -> Backbone:
    """It prefers the copy that it keeps. Links stand in for its folder, which stays untouched."""
    with tempfile.TemporaryDirectory() as stand_in:
        with suppress(OSError):
            for kept in model_folder.absolute().glob("backbone-*"):
                Path(stand_in, kept.name).symlink_to(kept)
        return open_backbone(config, keep_in=Path(stand_in), threads=1)
