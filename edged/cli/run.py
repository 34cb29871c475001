"""`edged run`"""

import argparse

from edged.cli.options import add_config_option, settings_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_option(parser)


def run(args: argparse.Namespace) -> int:
    from edged.daemon.process import serve

    serve(lambda: settings_from(args))
    return 0
