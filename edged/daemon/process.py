"""The daemon as a process: its signals, and reloading its settings."""

import faulthandler
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import psutil
import structlog

from edged.config.settings import Settings
from edged.daemon.logs import configure_logging, silence_logging
from edged.daemon.service import Daemon
from edged.daemon.systemd import Notifier
from edged.daemon.torch_probe import needs_torch, require_working_torch
from edged.errors import EdgedError
from edged.storage.folder import claim

SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}
TIDY_UP_S = 1.0

log = structlog.get_logger()


def serve(read_settings: Callable[[], Settings]) -> NoReturn:
    """Run until SIGTERM or SIGINT, and reload on SIGHUP. Call on the main thread."""
    _Process(read_settings).run()


class _Process:
    def __init__(self, read_settings: Callable[[], Settings]) -> None:
        self._read_settings = read_settings
        self._notifier = Notifier()
        self._daemon: Daemon | None = None
        self._stop_asked = self._reload_asked = False

    def run(self) -> NoReturn:
        for number in SIGNALS:
            signal.signal(number, self._note)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
        faulthandler.enable()  # The watchdog's SIGABRT then logs where each thread was.
        os.umask(0o077)
        settings = self._read_settings()
        configure_logging(settings.log)
        _check(settings)
        with claim(settings.storage.dir):
            daemon = self._daemon = Daemon(settings, self._notifier)
            try:
                daemon.run(lambda: self._should_end(settings, daemon))
            finally:
                _abandon_loading(daemon)
        # Signals that are held back reach the new program, once it has its handlers.
        signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
        if self._stop_asked:
            # All is stored. Python's own exit can crash in a thread that is still inside torch,
            # and reports a failure if the log's disk is full.
            os._exit(0)
        # A new program under the same process id leaves no thread or memory behind.
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])

    def _note(self, number: int, _frame: object) -> None:
        if number == signal.SIGHUP:
            self._reload_asked = True
        elif self._daemon is None:
            raise SystemExit(0)  # Nothing is open yet, and this ends a trial of torch too.
        else:
            self._stop_asked = True
        if self._daemon:
            self._daemon.wake()

    def _should_end(self, settings: Settings, daemon: Daemon) -> bool:
        if self._stop_asked:
            self._notifier.stopping()
            return True
        if self._reload_asked:
            self._reload_asked = False
            if self._is_worth_reloading(settings, daemon):
                log.info("reloading")
                self._notifier.reloading()
                return True
        return False

    def _is_worth_reloading(self, old: Settings, daemon: Daemon) -> bool:
        try:
            new = self._read_settings()
            _check(new)
            if new.storage.dir.resolve() != old.storage.dir.resolve():
                with claim(new.storage.dir):
                    pass
        except EdgedError as error:
            log.error(f"Not reloaded; the old settings stay in use. {error}")
            return False
        if new == old and all(worker.state != "stopped" for worker in daemon.workers.values()):
            log.info("nothing to reload: the settings have not changed")
            return False
        return True


def _abandon_loading(daemon: Daemon) -> None:
    """End any export of a backbone, and give its model a moment to remove the unfinished file."""
    silence_logging()  # The model would report that as a fault.
    deadline = time.monotonic() + TIDY_UP_S
    while time.monotonic() < deadline:
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
        if all(worker.join(0.02) for worker in daemon.workers.values()):
            return


def _check(settings: Settings) -> None:
    settings.require_models()
    if any(map(needs_torch, settings.models.values())):
        require_working_torch()
