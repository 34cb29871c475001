"""Wire the daemon together, and run it until it is told to stop."""

import os
import queue
import signal
import time

import structlog

from edged import __version__
from edged.config.settings import Settings
from edged.daemon.control import Control
from edged.daemon.reports import Reports
from edged.daemon.requests import Requests
from edged.daemon.worker import Worker
from edged.errors import SetupError
from edged.storage.folder import claim

TICK_S = 1.0
STOP_TIMEOUT_S = 30.0

log = structlog.get_logger()


class Daemon:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._wakeups: queue.SimpleQueue[None] = queue.SimpleQueue()  # Safe in a signal handler.
        self._stopping = False
        self.workers = {name: Worker(name, settings, self._wake) for name in settings.models}
        self._reports = Reports(settings, self.workers)
        self._control = Control(settings, self._reports, Requests(self._reports), self._wake)

    @property
    def is_online(self) -> bool:
        """Every model that has not been stopped is subscribed and able to answer."""
        active = [worker for worker in self.workers.values() if worker.state != "stopped"]
        return bool(active) and all(worker.is_ready for worker in active)

    def stop(self) -> None:
        self._stopping = True
        self._wake()

    def _wake(self) -> None:
        self._wakeups.put(None)

    def run(self) -> None:
        settings = self._settings
        log.info(
            "starting", version=__version__, device=settings.device, broker=settings.mqtt.address
        )
        self._control.connection.start()
        for worker in self.workers.values():
            worker.start()
        try:
            while not self._stopping:
                self._supervise()
                self._control.serve(online=self.is_online)
                self._sleep(min(TICK_S, self._control.seconds_to_telemetry()))
        finally:
            self._shut_down()

    def _sleep(self, seconds: float) -> None:
        try:
            self._wakeups.get(timeout=seconds)
            while True:
                self._wakeups.get_nowait()
        except queue.Empty:
            pass

    def _supervise(self) -> None:
        if all(worker.state == "stopped" for worker in self.workers.values()):
            problems = "; ".join(f"{name}: {w.problem}" for name, w in self.workers.items())
            raise SetupError("no_model_runs", "No model can run", problems.removesuffix("."))
        for name, worker in self.workers.items():
            if not worker.guard.check():
                raise SetupError(
                    "hung",
                    f"Model '{name}' is stuck where it cannot be interrupted",
                    "Start edged again, as its systemd unit does; nothing acknowledged is lost",
                )

    def _shut_down(self) -> None:
        self._control.close()
        for worker in self.workers.values():
            worker.stop()
        deadline = time.monotonic() + STOP_TIMEOUT_S
        for worker in self.workers.values():
            # A model that is still loading has taken no message, and a hung one never ends.
            if worker.state != "loading" and worker.guard.check():
                worker.join(deadline - time.monotonic())
        log.info("stopped")


def serve(settings: Settings) -> None:
    """Run until SIGTERM or SIGINT. Call on the main thread."""
    settings.require_models()
    os.umask(0o077)
    with claim(settings.storage.dir):
        daemon = Daemon(settings)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: daemon.stop())
        daemon.run()
