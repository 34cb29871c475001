"""All that people and other devices can ask of the daemon, as one part to start and close."""

from collections.abc import Callable, Mapping

import msgspec

from edged.config.settings import Settings
from edged.daemon.reports import Reports
from edged.daemon.requests import Requests
from edged.daemon.worker import Worker
from edged.web.server import JSON, Call, Page, Server, start_server


class Desk:
    def __init__(self, settings: Settings, workers: Mapping[str, Worker], reports: Reports) -> None:
        self._settings = settings
        self.requests = Requests(reports)
        self._server: Server | None = None

    def start(self, public_routes: Mapping[str, Callable[[], Page]]) -> None:
        """Raises SetupError if the HTTP address cannot be used."""
        http, most = self._settings.http, self._settings.limits.payload
        if http.listen:
            self._server = start_server(http, self._api, public_routes, max_body=most)

    def _api(self, call: Call) -> Page:
        return 200, JSON, msgspec.json.encode(self.requests.answer(call.name, call.body or b""))

    def close(self) -> None:
        if self._server:
            self._server.close()
