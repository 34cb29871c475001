"""`edged evaluate`"""

import argparse
import dataclasses
import sys
from pathlib import Path

import msgspec

from edged.cli.options import log_to_stderr, positive_int
from edged.config.load import load_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("train", type=Path, metavar="TRAIN", help="a table, or a folder or zip of class folders")
    add("--test", type=Path, help="held-out samples to score afterwards")
    add("--target", metavar="COLUMN", help="the column to predict (default: the last)")
    add("--task", choices=["regression", "classification"], help="default: by the target's type")
    add("--order", choices=["file", "shuffled", "classes"], default="file")
    add("--delay", type=positive_int, default=1, metavar="N", help="labels come N samples later")
    add(
        "--protocol",
        choices=["stream", "forgetting", "clear"],
        default="stream",
        help="test-then-train (default), or one of the regression paper's two",
    )
    add("--preset", choices=["default", "paper"], help="the learner's defaults, or its paper's")
    add("--seed", type=lambda text: abs(int(text)), help="for the model and the order")
    add("-c", "--config", type=Path, metavar="FILE", help="settings to use in place of defaults")
    add("-m", "--model", help="which model of the settings, if they have several")
    add("--plot", type=Path, metavar="PNG", help="draw the curves over the stream")
    add("--json", action="store_true", help="end with the results as one line of JSON")


def run(args: argparse.Namespace) -> int:
    from edged.evaluation.job import Job, evaluate

    log_to_stderr()
    if args.plot:  # A missing extra is better found before the run than after it.
        from edged.evaluation.plots import plot_curves

    job = Job(**{field.name: getattr(args, field.name) for field in dataclasses.fields(Job)})
    result = evaluate(job, load_settings(args.config))
    for note in result.notes:
        print(note, file=sys.stderr)
    for name, report in result.reports.items():
        print(name)
        for measure, value in report.figures.items():
            print(f"  {measure:<19} {'undefined' if value is None else f'{value:.6g}'}")
    print(f"{result.samples_per_s:,.0f} samples a second")
    if args.plot:
        plot_curves(next(iter(result.reports.values())).curves, args.plot)
    if args.json:
        figures = {name: report.figures for name, report in result.reports.items()}
        totals = {"samples_per_s": result.samples_per_s, "refused": result.refused}
        print(msgspec.json.encode(figures | totals).decode())
    return 0
