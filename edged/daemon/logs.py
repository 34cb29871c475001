"""Set up structlog, for a terminal, a file or the journal."""

import logging
import os
import sys
from contextlib import suppress

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from edged.config.telemetry import LogConfig

SYSLOG_PRIORITIES = {"debug": 7, "info": 6, "warning": 4}
SYSLOG_ERROR = 3


def configure_logging(config: LogConfig) -> None:
    render: Processor = (
        structlog.processors.JSONRenderer()
        if config.format == "json"
        else structlog.dev.ConsoleRenderer(
            colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
        )
    )
    processors: list[Processor] = [
        structlog.processors.add_log_level,
        # Plain tracebacks: the rich ones print local variables, and so would print passwords.
        structlog.processors.format_exc_info,
    ]
    if _writes_to_journal():  # It keeps the time itself.
        processors.append(_with_priority(render))
    else:
        processors += [structlog.processors.TimeStamper(fmt="iso"), render]
    level = logging.getLevelNamesMapping()[config.level.upper()]
    structlog.configure(
        processors,
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Writer(),
    )


def silence_logging() -> None:
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())


class _Writer:
    """A log that cannot be written, as on a full disk, must not stop the thread that speaks."""

    def msg(self, line: str) -> None:
        with suppress(OSError, ValueError):
            sys.stderr.write(f"{line}\n")
            sys.stderr.flush()

    debug = info = warning = error = critical = msg


def _writes_to_journal() -> bool:
    """The variable alone proves nothing: a terminal that systemd started hands it down too."""
    if not (stream := os.environ.get("JOURNAL_STREAM")):
        return False
    status = os.fstat(sys.stderr.fileno())
    return stream == f"{status.st_dev}:{status.st_ino}"


def _with_priority(render: Processor) -> Processor:
    """Start every line with its priority, so that `journalctl -p warning` works."""

    def render_lines(logger: WrappedLogger, method: str, event: EventDict) -> str:
        prefix = f"<{SYSLOG_PRIORITIES.get(method, SYSLOG_ERROR)}>"
        return prefix + str(render(logger, method, event)).replace("\n", f"\n{prefix}")

    return render_lines
