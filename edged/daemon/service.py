"""Wire the daemon together, and run it until it is told to stop."""

import faulthandler
import queue
import time
from collections.abc import Callable

import structlog

from edged import __version__
from edged.config.settings import Settings
from edged.daemon.control import Control
from edged.daemon.desk import Desk
from edged.daemon.governor import Governor
from edged.daemon.health import Health
from edged.daemon.heap import Heap
from edged.daemon.reports import Reports
from edged.daemon.systemd import Notifier
from edged.daemon.torch_probe import needs_torch
from edged.daemon.worker import Worker
from edged.errors import SetupError

TICK_S = 1.0
STOP_TIMEOUT_S = 30.0
# After a long load or a frozen container, a sound thread needs a moment to show progress.
STUCK_GRACE_S = 3.0
RESTART = "Start edged again, as its systemd unit does; nothing acknowledged is lost"

log = structlog.get_logger()


class Daemon:
    def __init__(self, settings: Settings, notifier: Notifier) -> None:
        self._settings, self._notifier = settings, notifier
        self._wakeups: queue.SimpleQueue[None] = queue.SimpleQueue()  # Safe in a signal handler.
        self._stuck_since: float | None = None
        self._heap = Heap()
        if all(it.input == "image" and not needs_torch(it) for it in settings.models.values()):
            self._heap.keep_no_large_blocks()
        self.workers = {name: Worker(name, settings, self.wake) for name in settings.models}
        self._health = Health(settings, self.workers)
        self._governor = Governor(settings, self.workers)
        self._reports = Reports(settings, self.workers, self._health, self._governor)
        self._desk = Desk(settings, self.workers, self._reports)
        self._control = Control(settings, self._reports, self._desk.requests, self.wake)

    @property
    def is_online(self) -> bool:
        """Every model that has not been stopped is subscribed and able to answer."""
        active = [worker for worker in self.workers.values() if worker.state != "stopped"]
        return bool(active) and all(worker.is_ready for worker in active)

    def wake(self) -> None:
        self._wakeups.put(None)

    def run(self, should_end: Callable[[], bool]) -> None:
        """`should_end` is asked at every tick, and after `wake`."""
        settings = self._settings
        log.info(
            "starting", version=__version__, device=settings.device, broker=settings.mqtt.address
        )
        self._start_desk()
        self._control.connection.start()
        for worker in self.workers.values():
            worker.start()
        try:
            while not should_end():
                self._supervise()
                self._governor.tick(time.monotonic())
                self._heap.tick(time.monotonic())
                self._control.serve(online=self.is_online)
                self._tell_systemd()
                self._sleep(min(TICK_S, self._control.seconds_to_telemetry()))
        finally:
            self._shut_down()

    def _start_desk(self) -> None:
        reports = self._reports
        try:
            self._desk.start({"/metrics": reports.metrics_page, "/healthz": reports.health_page})
        except SetupError as error:  # A port that is taken is no reason to stop learning.
            log.error(f"Running without HTTP. {error}")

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
                cause = f"Model '{name}' is stuck where it cannot be interrupted"
                raise SetupError("hung", cause, RESTART)
        self._watch_progress()

    def _watch_progress(self) -> None:
        """Feed the watchdog only while every thread gets on. Without one, end the process here."""
        stuck = [f"model '{name}'" for name in self._stuck_models()]
        if self._health.is_stuck(self._control.connection):
            stuck.append("the daemon's own broker connection")
        if not stuck:
            self._stuck_since = None
            self._notifier.feed()
            return
        cause = f"There is no progress in {' or '.join(stuck)}"
        if self._stuck_since is None:
            self._stuck_since = time.monotonic()
            log.error(cause)
        if not self._notifier.has_watchdog and time.monotonic() - self._stuck_since > STUCK_GRACE_S:
            faulthandler.dump_traceback()
            raise SetupError("hung", cause, RESTART)

    def _stuck_models(self) -> list[str]:
        return [name for name, verdict in self._health.verdicts().items() if verdict == "stuck"]

    def _tell_systemd(self) -> None:
        verdicts = self._health.verdicts()
        problems = {name: worker.problem for name, worker in self.workers.items()}
        self._notifier.status("; ".join(f"{n}: {problems[n] or v}" for n, v in verdicts.items()))
        # A broker that is away must not fail the unit: the daemon waits for it.
        is_waiting = any(problems[name] for name, v in verdicts.items() if v == "disconnected")
        if "loading" not in verdicts.values() and (self.is_online or is_waiting):
            self._notifier.ready()

    def _shut_down(self) -> None:
        self._desk.close()
        self._control.close()
        for worker in self.workers.values():
            worker.stop()
        deadline, stuck = time.monotonic() + STOP_TIMEOUT_S, self._stuck_models()
        for name, worker in self.workers.items():
            # A model that is still loading has taken no message, and a hung one never ends.
            if worker.state != "loading" and name not in stuck and worker.guard.check():
                worker.join(deadline - time.monotonic())
        log.info("stopped")
