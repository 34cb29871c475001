"""Options that several commands share."""

import argparse
from pathlib import Path

from edged.config.load import load_settings
from edged.config.settings import Settings
from edged.config.telemetry import LogConfig

USUAL_PLACES = (Path("edged.toml"), Path("/etc/edged/edged.toml"))


def add_config_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-c",
        "--config",
        type=Path,
        metavar="FILE",
        help=f"settings (default: {' or '.join(map(str, USUAL_PLACES))}, if there is one)",
    )


def settings_from(args: argparse.Namespace) -> Settings:
    return load_settings(args.config or next((p for p in USUAL_PLACES if p.exists()), None))


def log_to_stderr() -> None:
    """structlog would otherwise print among a command's results."""
    from edged.daemon.logs import configure_logging

    configure_logging(LogConfig())


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"should be a whole number from 1 up, not {text!r}")
    return int(text)


def positive_number(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError(f"should be above 0, not {text!r}")
    return float(text)
