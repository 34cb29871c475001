"""`edged run`"""

import argparse

from edged.cli.options import add_config_option, settings_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_option(parser)


def run(args: argparse.Namespace) -> int:
    settings = settings_from(args)

    from edged.daemon.logs import configure_logging
    from edged.daemon.service import serve

    configure_logging(settings.log)
    serve(settings)
    return 0
