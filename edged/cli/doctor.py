"""`edged doctor`"""

import argparse

from edged.cli.options import add_config_option, positive_number, settings_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_option(parser)
    timing = parser.add_mutually_exclusive_group()
    timing.add_argument(
        "--fps",
        type=positive_number,
        default=10,
        help="frames a second to suggest a backbone for (default: 10)",
    )
    timing.add_argument(
        "--no-timing",
        dest="fps",
        action="store_const",
        const=None,
        help="do not fetch and time backbone presets",
    )


def run(args: argparse.Namespace) -> int:
    from edged.daemon.logs import configure_logging
    from edged.doctor import examine

    settings = settings_from(args)
    configure_logging(settings.log)  # To standard error, apart from the findings.
    failed = False
    for finding in examine(settings, frame_rate=args.fps):
        print(finding, flush=True)
        failed |= finding.verdict == "fail"
    return int(failed)
