"""`edged demo`"""

import argparse
import signal
from contextlib import suppress
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--keep-running", action="store_true", help="go on until Ctrl-C")
    add("--data", type=Path, metavar="PATH", help="feed this table or folder of class folders")
    add("--target", metavar="COLUMN", help="with --data: the column to predict (default: the last)")
    add("--task", choices=["regression", "classification"], help="default: by the target's type")


def run(args: argparse.Namespace) -> int:
    from edged.demo.show import show_own, show_simulated

    for number in (signal.SIGTERM, signal.SIGHUP):  # Or the broker and daemon would be left behind.
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        if args.data:
            show_own(args.data, args.target, args.task, keep_running=args.keep_running)
        else:
            show_simulated(keep_running=args.keep_running)
    return 0
