"""All that people and other devices can ask of the daemon, as one part to start and close."""

import threading
from collections.abc import Callable, Mapping

from edged.config.settings import Settings
from edged.daemon.api import Api
from edged.daemon.model import Model
from edged.daemon.reports import Reports
from edged.daemon.requests import Requests
from edged.daemon.sharing import links_for
from edged.daemon.worker import Worker
from edged.web.server import Page, Server, start_server

TIDY_EVERY_S = 3600


class Desk:
    def __init__(self, settings: Settings, workers: Mapping[str, Worker], reports: Reports) -> None:
        self._settings, self._workers = settings, workers
        self.requests = Requests(settings, workers, reports)
        self._links = links_for(settings, workers)
        self._server: Server | None = None
        self._closing = threading.Event()

    def start(self, public_routes: Mapping[str, Callable[[], Page]]) -> None:
        """Raises SetupError, with all else started, if the HTTP address cannot be used."""
        for link in self._links:
            link.start()
        threading.Thread(target=self._tidy, name="tidy", daemon=True).start()
        if (http := self._settings.http).listen:
            api = Api(self._settings, self.requests)
            self._server = start_server(http, api.answer, public_routes, api.largest_body)

    def close(self) -> None:
        self._closing.set()
        if self._server:
            self._server.close()
        for link in self._links:
            link.close()

    def _tidy(self) -> None:
        while not self._closing.wait(min(TIDY_EVERY_S, self._settings.storage.max_age / 2)):
            for worker in self._workers.values():
                if worker.state == "running":
                    worker.submit(Model.tidy)
