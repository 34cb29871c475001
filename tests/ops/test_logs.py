import io
import os
import sys
from pathlib import Path

import pytest
import structlog

from edged.config.telemetry import LogConfig
from edged.daemon.logs import configure_logging


@pytest.fixture(autouse=True)
def restore_logging():
    yield
    structlog.reset_defaults()


@pytest.mark.parametrize("is_journal", [True, False])
def test_only_the_journal_gets_priorities_and_on_every_line(tmp_path, monkeypatch, is_journal):
    with (tmp_path / "log").open("w") as stream:
        status = os.fstat(stream.fileno())
        monkeypatch.setattr(sys, "stderr", stream)
        monkeypatch.setenv("JOURNAL_STREAM", f"{status.st_dev}:{status.st_ino * is_journal}")
        configure_logging(LogConfig())
        structlog.get_logger().warning("warm")
        structlog.get_logger().error("failed", exc_info=ValueError("why"))
    starts = [line[:3] for line in (tmp_path / "log").read_text().splitlines()]
    assert (starts == ["<4>", "<3>", "<3>"]) == is_journal


def test_logging_goes_on_after_a_full_disk(monkeypatch, capsys):
    configure_logging(LogConfig())
    with monkeypatch.context() as patch, Path("/dev/full").open("wb", buffering=0) as full:
        patch.setattr(sys, "stderr", io.TextIOWrapper(full, write_through=True))
        structlog.get_logger().error("lost")
    structlog.get_logger().error("kept")
    assert "kept" in capsys.readouterr().err
