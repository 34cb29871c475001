"""`edged ctl`"""

import argparse
import json

from edged.cli.options import add_config_option, settings_from
from edged.daemon.teaching.verbs import VERBS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_option(parser)
    parser.add_argument("verb", type=_verb, help="what to ask; see below")
    parser.add_argument("values", nargs="*", type=_pair, metavar="KEY=VALUE", help="its arguments")
    parser.add_argument("-m", "--model", help="needed if the daemon has several")
    way = parser.add_mutually_exclusive_group()
    way.add_argument("--device", help="ask another device on the same broker")
    way.add_argument("--http", action="store_true", help="ask over HTTP, with no broker")
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "verbs:\n" + "\n".join(
        f"  {v.usage()}\n      {v.__doc__}" for v in VERBS.values()
    )


def run(args: argparse.Namespace) -> int:
    from edged.daemon.remote import ask

    body = dict(args.values) | ({"model": args.model} if args.model else {})
    data = ask(settings_from(args), args.verb, body, device=args.device, http=args.http)
    print(json.dumps(data, indent=2, ensure_ascii=False))
    return 0


def _verb(text: str) -> str:
    verb = text.replace("-", "_")
    if verb not in VERBS:
        raise argparse.ArgumentTypeError(
            f"there is no verb {text!r}; use one of {', '.join(VERBS)}"
        )
    return verb


def _pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"should be KEY=VALUE, such as label=nut, not {text!r}")
    return key, value
