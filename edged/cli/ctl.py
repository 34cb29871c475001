"""`edged ctl`"""

import argparse
import json

from edged.cli.options import add_config_option, settings_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_option(parser)
    parser.add_argument("verb", help="what to ask, such as stats")


def run(args: argparse.Namespace) -> int:
    from edged.mqtt.guest import request

    settings = settings_from(args)
    data = request(settings.mqtt, settings.device, args.verb, {})
    print(json.dumps(data, indent=2, ensure_ascii=False))
    return 0
