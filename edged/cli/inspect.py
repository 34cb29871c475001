"""Listen to topics, show the fields on them, and print settings that read them."""

import argparse
import sys
import time
from contextlib import suppress

from edged.cli.options import add_config_option, positive_number, settings_from
from edged.config.fields import check_filter
from edged.errors import InputError


def topic_filter(text: str) -> str:
    try:
        return check_filter(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "topics", nargs="+", type=topic_filter, metavar="TOPIC", help="may have + and # in it"
    )
    parser.add_argument(
        "--seconds",
        type=positive_number,
        default=20,
        help="how long to listen; Ctrl-C ends it early (default: %(default)s)",
    )
    parser.add_argument("--target", metavar="FIELD", help="the field to predict, by name or path")
    parser.add_argument("-m", "--model", default="my_model", help="the name to give the model")
    add_config_option(parser)


def run(args: argparse.Namespace) -> int:
    from edged.ingest.proposal import describe, propose
    from edged.ingest.survey import Survey, subscriptions
    from edged.mqtt.guest import Guest

    settings = settings_from(args)
    survey = Survey(settings.limits)
    with Guest(settings.mqtt, subscriptions(args.topics)) as guest, suppress(KeyboardInterrupt):
        print(f"Listening for {args.seconds:g} s. Ctrl-C ends it early.", file=sys.stderr)
        deadline = time.monotonic() + args.seconds
        while (left := deadline - time.monotonic()) > 0:
            if message := guest.receive(min(left, 1)):
                survey.observe(message)
    print(*describe(survey), sep="\n")
    if not survey.findings:
        raise InputError(
            "nothing_heard",
            f"No values came on {' or '.join(args.topics)}",
            "Check the topic and its letter case, try '#', or listen for more --seconds",
        )
    print("", *propose(survey, args.model, args.target), sep="\n")
    return 0
