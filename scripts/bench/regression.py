"""Accuracy of the regressor and its peers: the tables of docs/regression.md.

    python -m scripts.bench.regression DATA RESULTS.jsonl [--learners default] [--again]

DATA has `tables/` and `streams/` of gzipped CSV files, with the target last. Each run is appended
to RESULTS as it ends, and is not run again, so peers are paid for once.
"""

import argparse
import json
import sys
from pathlib import Path

import torch

from scripts.bench import regression_runs as runs
from scripts.bench.regression_tables import Results, print_tables

STREAMS = ["gas_turbine_nox", "air_quality_co", "appliances_energy_subset", "europe_wind_farm_*"]
# The run, its files and its learners.
SUITES = {
    "tables": (
        runs.run_table,
        ["tables/*"],
        ["default", "no-replay", "paper", "reservoir", "arf", "linear", "offline-forest"],
    ),
    "farms": (runs.run_farm, ["streams/europe_wind_farm_*"], ["default", "no-replay", "paper"]),
    "streams": (
        runs.run_stream,
        [f"streams/{name}" for name in STREAMS],
        ["default", "last-value", "arf", "linear"],
    ),
}


def planned(args):
    for suite in args.suites:
        run, patterns, learners = SUITES[suite]
        paths = [path for each in patterns for path in sorted(args.data.glob(f"{each}.csv.gz"))]
        if not paths:
            sys.exit(f"{args.data} has no file for the {suite} suite")
        for path in paths:
            for name in learners:
                if not args.learners or name in args.learners:
                    for seed in range(args.seeds if name == "default" else args.peer_seeds):
                        yield suite, run, path, name, seed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--learners", nargs="+", help="run only these")
    parser.add_argument("--seeds", type=int, default=5, help="for the defaults")
    parser.add_argument("--peer-seeds", type=int, default=1, help="for all the others")
    parser.add_argument("--again", action="store_true", help="replace results already there")
    args = parser.parse_args()
    torch.set_num_threads(1)

    results = Results()
    with args.results.open("a+", buffering=1) as file:
        file.seek(0)
        for line in file:
            results.add(**json.loads(line))
        for suite, run, path, name, seed in planned(args):
            key = {"suite": suite, "data": path.name.split(".")[0], "learner": name, "seed": seed}
            if args.again or not results.has(**key):
                record = key | {"figures": run(path, name, seed)}
                print(json.dumps(record), file=file)
                results.add(**record)
    print_tables(results)


if __name__ == "__main__":
    main()
