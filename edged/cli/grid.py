"""`edged grid`"""

import argparse
import dataclasses
import importlib
import sys
from pathlib import Path
from typing import get_args

from edged.cli.options import log_to_stderr, positive_int
from edged.config.load import load_settings
from edged.config.replay import MOST_SPARSITY, MethodName
from edged.errors import SetupError


def _count(text: str) -> int:
    return 0 if text == "0" else positive_int(text)


def _percentage(text: str) -> int:
    if not text.isdecimal() or int(text) / 100 > MOST_SPARSITY:
        most = f"{100 * MOST_SPARSITY:.0f}"
        raise argparse.ArgumentTypeError(f"should be a percentage from 0 to {most}, not {text!r}")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, methods = parser.add_argument, get_args(MethodName)
    add("train", type=Path, metavar="TRAIN", help="a folder or zip of class folders, or a table")
    add("--test", type=Path, help="default: TRAIN's test folder, or else a fifth of TRAIN")
    add("--target", metavar="COLUMN", help="a table's column of classes (default: the last)")
    add("--methods", nargs="+", choices=methods, default=methods, help="default: all")
    add(
        "--sparsities",
        nargs="+",
        type=_percentage,
        default=[0, 25, 50, 75, 90],
        metavar="PERCENT",
        help="default: 0 25 50 75 90",
    )
    add("--buffers", nargs="+", type=_count, default=[300], metavar="SAMPLES", help="default: 300")
    add("--seeds", type=positive_int, default=1, metavar="N", help="runs of each cell")
    add("--per-class", type=positive_int, metavar="N", help="use only the first N of each class")
    network = parser.add_mutually_exclusive_group().add_argument
    network("--backbone", metavar="NAME", help="a preset, timm name or file whose tail trains")
    network("--from-scratch", action="store_true", help="train a small network from random weights")
    add("--preset", choices=["paper", "default"], default="paper", help="default: paper")
    add("-c", "--config", type=Path, metavar="FILE", help="settings to use in place of defaults")
    add("-m", "--model", help="which model of the settings, if they have several")
    add("--out", type=Path, metavar="FOLDER", help="write grid.csv and grid.png there")


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from edged.evaluation import grid_report
    from edged.evaluation.grid import Grid, Plan

    log_to_stderr()
    if args.out:  # A fault is better found before hours of runs than after them.
        importlib.import_module("matplotlib")
        try:
            args.out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            cause = f"Cannot make the folder {args.out}: {error.strerror}"
            raise SetupError("no_output_folder", cause, "Give --out another") from error

    plan = Plan(**{field.name: getattr(args, field.name) for field in dataclasses.fields(Plan)})
    grid = Grid(plan, load_settings(args.config))
    for note in grid.notes:
        print(note, file=sys.stderr)
    runs, total = [], len(plan.cells()) * plan.seeds
    for finished in tqdm(grid.runs(), "runs", total, leave=False, disable=None):
        runs.append(finished)
        if args.out:  # After every run, so that an interruption loses only one.
            grid_report.write_csv(runs, args.out / "grid.csv")
    print(grid_report.table(runs))
    if args.out:
        grid_report.plot(runs, args.out / "grid.png")
    return 0
