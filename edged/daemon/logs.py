"""Set up structlog."""

import logging
import sys

import structlog

from edged.config.telemetry import LogConfig


def configure_logging(config: LogConfig) -> None:
    processors: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        # Plain tracebacks: the rich ones print local variables, and so would print passwords.
        structlog.processors.format_exc_info,
        structlog.processors.JSONRenderer()
        if config.format == "json"
        else structlog.dev.ConsoleRenderer(
            colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
        ),
    ]
    level = logging.getLevelNamesMapping()[config.level.upper()]
    structlog.configure(
        processors,
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
