"""`edged run`"""

import argparse
import signal
from typing import NoReturn

from edged.cli.options import add_config_option, settings_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_option(parser)


def run(args: argparse.Namespace) -> NoReturn:
    # Held until the daemon has its handlers. A container's first process would never get them.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM, signal.SIGINT, signal.SIGHUP})
    from edged.daemon.process import serve

    serve(lambda: settings_from(args))
