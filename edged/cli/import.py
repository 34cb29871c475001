"""`edged import`"""

import argparse
from pathlib import Path

from edged.cli.options import add_config_option, settings_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_option(parser)
    parser.add_argument("file", type=Path, help="a file from `edged export`")
    parser.add_argument("-m", "--model", help="needed if the settings have several")


def run(args: argparse.Namespace) -> int:
    from edged.daemon.remote import import_model

    print(import_model(settings_from(args), args.model, args.file))
    return 0
