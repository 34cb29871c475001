"""Whole commands, start-up included: `python -m scripts.bench.commands DATA`."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from scripts.bench.mqtt_sensors import spread
from scripts.rig import Broker, Daemon

EDGED = [sys.executable, "-m", "edged"]
# A table with its target and length, small and large.
TABLES = [("wine_quality", "quality", 4898), ("diamonds", "log_price", 53940)]


def seconds(command, env=None, runs=1):
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        subprocess.run(command, env=env, check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return times


def main(data):
    settings = "".join(
        f'[models.{name}]\ntask = "regression"\ntarget = "{target}"\n' for name, target, _ in TABLES
    )
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(folder) as broker,
        Daemon(folder, broker, settings) as daemon,
    ):
        config = ["-c", daemon.config]
        for words, rest in ((["--help"], []), (["check"], config), (["ctl", "stats"], config)):
            times = seconds([*EDGED, *words, *rest], daemon.env, runs=9)
            print(f"edged {' '.join(words)}: {spread(times)} s", flush=True)
        for name, _, count in TABLES:
            table = data / f"tables/{name}.csv.gz"
            for words in (["evaluate", table], ["feed", table, "--model", name, *config]):
                (taken,) = seconds([*EDGED, *words], daemon.env)
                print(f"edged {words[0]} {name}: {count:,} rows in {taken:.1f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tables/")
    main(parser.parse_args().data)
