"""Whether each model is getting anywhere, judged by its own threads and not by a timer."""

import time
from collections.abc import Mapping

from edged.config.settings import Settings
from edged.daemon.worker import Worker
from edged.mqtt.connection import Connection

SLACK_S = 5
LOOKUP_S = 60  # A name server that does not answer can hold a connection attempt this long.


class Health:
    """Safe to ask from any thread."""

    def __init__(self, settings: Settings, workers: Mapping[str, Worker]) -> None:
        self._workers = workers
        # Longer than a worker's own guard takes to break into a hung step and recover.
        self._patience = 2 * settings.hang_timeout + SLACK_S
        # An attempt dials twice, and each TLS handshake may wait for the keepalive time.
        self._dial_patience = self._patience + 2 * (settings.mqtt.keepalive + LOOKUP_S)

    def is_stuck(self, connection: Connection) -> bool:
        """A broker that is away is no fault of ours, as long as the thread keeps trying."""
        patience = self._patience if connection.ready else self._dial_patience
        return time.monotonic() - connection.last_progress > patience

    def verdict(self, name: str) -> str:
        """`ok`, `loading`, `stopped`, `stuck`, `disconnected` or `cannot_store`."""
        worker = self._workers[name]
        if worker.state != "running":
            return worker.state
        idle = time.monotonic() - worker.last_progress
        if idle > self._patience or self.is_stuck(worker.connection):
            return "stuck"
        if not worker.connection.ready:
            return "disconnected"
        return "cannot_store" if worker.problem else "ok"

    def verdicts(self) -> dict[str, str]:
        return {name: self.verdict(name) for name in self._workers}
