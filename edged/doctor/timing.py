"""Time backbones on this board, to suggest a preset and a thread count."""

import importlib.util
import os
import time
from collections.abc import Iterator, Mapping
from statistics import median

import numpy as np

from edged.backbones import open_backbone
from edged.config.backbone import BackboneConfig
from edged.config.settings import Settings
from edged.doctor.finding import Finding
from edged.errors import EdgedError

TIMING_S = 0.4
MOST_THREADS = 4
# The backbone may take this much of a frame's time. Decoding and training need the rest.
BACKBONE_SHARE = 0.5
# Another thread takes a core from other work, so it has to cut the time to this share.
WORTH_A_THREAD = 0.8
# `accurate` is a large download, so it is tried only where `default` leaves this much room.
ROOM_FOR_ACCURATE = 6

Times = Mapping[int, float]  # Seconds for a frame, by thread count.


def suggest(settings: Settings, *, frame_rate: float) -> Iterator[Finding]:
    if not importlib.util.find_spec("onnxruntime"):
        yield Finding("ok", "speed", "Not timed: the vision extra is not installed.")
        return
    allowed = BACKBONE_SHARE / frame_rate
    measured: dict[str, Times] = {}
    yield _measure("default", measured)
    fastest = min(measured["default"].values()) if measured else float("inf")
    if fastest > allowed:
        yield _measure("small", measured)
    elif fastest * ROOM_FOR_ACCURATE <= allowed:
        yield _measure("accurate", measured)
    if not measured:
        return
    preset, threads = choose(measured, allowed)
    advice = f'backbone = "{preset}" and threads = {threads}'
    if (taken := measured[preset][threads]) <= allowed:
        yield Finding("ok", "speed", f"For {frame_rate:g} frames a second, use {advice}.")
    else:
        most = f"{BACKBONE_SHARE / taken:.1f}"
        yield Finding("warn", "speed", f"Send at most {most} frames a second, and use {advice}.")


def choose(measured: Mapping[str, Times], allowed: float) -> tuple[str, int]:
    """The most accurate preset that keeps up, on the fewest threads; else what is fastest.

    >>> choose({"default": {1: 0.02, 2: 0.012}, "accurate": {1: 0.15, 2: 0.08}}, 0.1)
    ('accurate', 2)
    >>> choose({"default": {1: 0.9}, "small": {1: 0.3, 2: 0.2, 3: 0.19}}, 0.1)
    ('small', 2)
    """
    presets = [name for name in ("accurate", "default", "small") if name in measured]
    for preset in presets:
        if enough := [threads for threads, taken in measured[preset].items() if taken <= allowed]:
            return preset, min(enough)
    times, best = measured[presets[-1]], 1
    for threads, taken in times.items():
        if taken <= WORTH_A_THREAD * times[best]:
            best = threads
    return presets[-1], best


def _measure(preset: str, measured: dict[str, Times]) -> Finding:
    counts = range(1, min(os.cpu_count() or 1, MOST_THREADS) + 1)
    try:
        times = measured[preset] = {threads: _frame_seconds(preset, threads) for threads in counts}
    except EdgedError as error:
        return Finding("warn", "speed", f"{preset} was not timed. {error}")
    listed = ", ".join(f"{taken * 1000:.1f} ms on {threads}" for threads, taken in times.items())
    return Finding("ok", "speed", f"{preset} takes {listed} threads.")


def _frame_seconds(preset: str, threads: int) -> float:
    backbone = open_backbone(BackboneConfig(model=preset), keep_in=None, threads=threads)
    width, height = backbone.input_size
    frame = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    backbone.run(frame)  # The first run allocates.
    times: list[float] = []
    while len(times) < 3 or sum(times) < TIMING_S:
        started = time.perf_counter()
        backbone.run(frame)
        times.append(time.perf_counter() - started)
    return median(times)
