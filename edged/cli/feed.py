"""`edged feed`"""

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path

import msgspec

from edged.cli.options import add_config_option, positive_number, settings_from
from edged.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, metavar="SOURCE", help="a table, or a folder or zip of class folders")
    add_config_option(parser)
    add("-m", "--model", help="which model to feed, if the settings have several")
    add("--no-labels", action="store_true", help="ask for predictions, and teach nothing")
    add("--rate", type=positive_number, help="samples a second (default: as fast as answered)")
    add("--output", type=Path, metavar="FILE", help="write the predictions there, as JSON Lines")


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from edged.feeding import Feeder, Prediction
    from edged.ingest.files import Record, open_for_model

    settings = settings_from(args)
    name, config = settings.choose_model(args.model)
    labelled = not args.no_labels
    source = open_for_model(args.source, config, settings.limits, labelled=labelled)
    for note in source.notes:
        print(note, file=sys.stderr)
    if args.output and args.output.exists() and args.output.samefile(args.source):
        raise InputError("bad_output", "--output would overwrite the source", "Name another file")
    with (
        args.output.open("wb") if args.output else nullcontext() as output,
        tqdm(total=source.count, desc=name, unit=" samples", disable=None) as progress,
    ):

        def keep(record: Record, prediction: Prediction) -> None:
            progress.update()
            if output:
                output.write(msgspec.json.encode({"source": record.id} | prediction) + b"\n")

        tally = Feeder(settings, name, keep).feed(source, labelled=labelled, rate=args.rate)
    for line in tally.errors:
        print(line, file=sys.stderr)
    print(f"{tally.sent} sent, {tally.answered} answered, {tally.sent - tally.answered} refused")
    return 0 if tally.answered == tally.sent else 1
