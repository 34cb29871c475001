"""The daemon's resident memory, time to be ready from stored state, and CPU use when idle.

    python -m scripts.bench.footprint [CASE...] [--frames N]

The targets are for the CPU build of torch. Each case takes under a minute.
"""

import argparse
import re
import tempfile
import time
from importlib import metadata
from pathlib import Path
from statistics import median

import psutil

from scripts.ops import exercise
from scripts.rig import Broker, Daemon, Probe

# Settings, and the target for resident memory in MiB.
CASES = {
    "regressor": (exercise.REGRESSOR, 350),
    "both": (exercise.REGRESSOR + exercise.IMAGES, 550),
    "frozen-images": (exercise.IMAGES + "classification.adapt = false\n", 150),
}
READY_TARGET_S, IDLE_TARGET_PERCENT = 5, 0.5
STARTS = 3
SETTLE_S, IDLE_S = 20, 15


def peak_mib(daemon):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


def cpu_percent(daemon, seconds):
    return psutil.Process(daemon.process.pid).cpu_percent(seconds)


def idle_percent(daemon):
    for _ in range(SETTLE_S):  # Storing the last samples is not idle work.
        if cpu_percent(daemon, 1) < 2:
            break
    return cpu_percent(daemon, IDLE_S)


def ready_seconds(daemon):
    started = time.monotonic()
    daemon.start()
    taken = time.monotonic() - started
    daemon.stop()
    return taken


def measure(case, folder, frames):
    settings, most_mib = CASES[case]
    with Broker(folder / "broker") as broker, Probe(broker) as probe:
        with Daemon(folder / "daemon", broker, settings) as daemon:
            if exercise.REGRESSOR in settings:
                exercise.teach_regressor(probe, rows=5000)
            if exercise.IMAGES in settings:
                exercise.teach_images(probe, frames)
            if case == "both":
                exercise.wait_for_tail_training(probe)
            idle = idle_percent(daemon)
            peak, settled = peak_mib(daemon), psutil.Process(daemon.process.pid).memory_info().rss
            daemon.stop()
            peak_text = f"peak {peak:.0f} MiB (target {most_mib}), then {settled / 2**20:.0f} MiB"
        starts = sorted(ready_seconds(daemon) for _ in range(STARTS))
    print(
        f"{case}: {peak_text}; "
        f"ready in {median(starts):.2f} s ({starts[0]:.2f} to {starts[-1]:.2f}, "
        f"target {READY_TARGET_S}); idle {idle:.2f}% of a core (target {IDLE_TARGET_PERCENT})"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=CASES, help=", ".join(CASES))
    parser.add_argument("--frames", type=int, default=600, help="frames to teach (default: 600)")
    args = parser.parse_args()
    print("torch", metadata.version("torch"))
    for case in args.cases:
        with tempfile.TemporaryDirectory() as folder:
            measure(case, Path(folder), args.frames)


if __name__ == "__main__":
    main()
