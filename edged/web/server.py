"""The listener: public routes, the page's files, and an API behind the access checks."""

import socket
import socketserver
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import parse_qsl

import msgspec
import structlog

from edged.config.http import HttpConfig
from edged.errors import SetupError
from edged.web.access import Access, Refusal

Page: TypeAlias = tuple[int, str, bytes]  # Status, content type and body.

API = "/api/"
JSON = "application/json"
MAX_CONNECTIONS = 48
SILENCE_S, LINGER_S = 10, 2
STATIC = Path(__file__).with_name("static")
FILE_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

log = structlog.get_logger()


@dataclass(frozen=True)
class Call:
    """A request for /api/<name> that has passed the access checks."""

    name: str
    query: dict[str, str]
    body: bytes | None  # None for GET, which must change nothing.


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = MAX_CONNECTIONS

    def __init__(
        self,
        config: HttpConfig,
        api: Callable[[Call], Page],
        public_routes: Mapping[str, Callable[[], Page]],
        largest_body: Callable[[str], int],
    ) -> None:
        self.address_family = socket.AF_INET6 if ":" in config.address[0] else socket.AF_INET
        super().__init__(config.address, _Handler)
        self.access = Access(config, self.socket.getsockname()[0])
        self.api, self.public_routes, self.largest_body = api, public_routes, largest_body
        self.files = {f"/{file.name}": file for file in STATIC.iterdir()}
        self.files["/"] = STATIC / "index.html"
        self._seats = threading.BoundedSemaphore(MAX_CONNECTIONS)
        self._closing = False

    def listen(self) -> None:
        """Unlike serve_forever, this never wakes to poll."""
        while not self._closing:
            with suppress(OSError, ValueError):  # The socket was closed under it.
                self.handle_request()

    def close(self) -> None:
        self._closing = True
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.server_close()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._seats.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            super().finish_request(request, client_address)
        finally:
            self._seats.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # Phones drop connections all the time.
            log.error("HTTP request failed", exc_info=True)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    timeout = SILENCE_S
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self._unread = self.headers.get("Content-Length", "0") != "0"
        self._unread |= "Transfer-Encoding" in self.headers
        try:
            page = self._route()
        except Refusal as refusal:
            reply = {"status": "error", "code": refusal.code, "error": str(refusal)}
            page = refusal.status, JSON, msgspec.json.encode(reply)
        self._send(*page)
        if self._unread:
            self._discard_body()

    do_HEAD = do_POST = do_GET

    def _route(self) -> Page:
        server, (path, _, query) = self.server, self.path.partition("?")
        if path.startswith(API):
            server.access.check_private(self.headers)
            name = path.removeprefix(API)
            body = self._read_body(server.largest_body(name)) if self.command == "POST" else None
            return server.api(Call(name, dict(parse_qsl(query, keep_blank_values=True)), body))
        if self.command != "POST" and (route := server.public_routes.get(path)):
            server.access.check_public(self.headers)
            return route()
        if self.command != "POST" and (file := server.files.get(path)):
            server.access.check_host(self.headers)
            return HTTPStatus.OK, FILE_TYPES[file.suffix], file.read_bytes()
        raise Refusal(
            HTTPStatus.NOT_FOUND,
            "not_found",
            "There is no such page",
            f"Get /, {', '.join(server.public_routes)}, or post to {API}<verb>",
        )

    def _read_body(self, most: int) -> bytes:
        length = self.headers.get("Content-Length", "0")
        if "Transfer-Encoding" in self.headers or not (length.isdecimal() and len(length) < 20):
            cause = "The length of the body is not given"
            raise Refusal(HTTPStatus.LENGTH_REQUIRED, "no_length", cause, "Send Content-Length")
        if int(length) > most:
            raise Refusal(
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
                "too_large",
                f"This body has {length} bytes, and the limit is {most}",
                "Send less at once, or raise limits.payload",
            )
        body = self.rfile.read(int(length))
        if len(body) < int(length):
            raise ConnectionError("the body was cut short")
        self._unread = False
        return body

    def _send(self, status: int, content_type: str, body: bytes) -> None:
        self.send_response_only(status)
        headers = {**HEADERS, "Content-Type": content_type, "Content-Length": str(len(body))}
        if self._unread:  # What is left of it would be taken for the next request.
            headers["Connection"] = "close"
        if status == HTTPStatus.UNAUTHORIZED:
            headers["WWW-Authenticate"] = "Bearer"
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def _discard_body(self) -> None:
        """Closing with bytes unread resets the connection, and the client loses the refusal."""
        self.connection.shutdown(socket.SHUT_WR)
        self.connection.settimeout(LINGER_S)
        deadline = time.monotonic() + LINGER_S
        while time.monotonic() < deadline and self.connection.recv(1 << 16):
            pass

    def version_string(self) -> str:
        return "edged"

    def log_message(self, format: str, *args: Any) -> None:
        """A line for each scrape would wear the flash."""


def start_server(
    config: HttpConfig,
    api: Callable[[Call], Page],
    public_routes: Mapping[str, Callable[[], Page]],
    largest_body: Callable[[str], int],
) -> Server:
    """Listen on a thread of its own. `api` and the routes are called from many threads."""
    try:
        server = Server(config, api, public_routes, largest_body)
    except OSError as error:
        raise SetupError(
            "cannot_listen",
            f"Cannot listen for HTTP on {config.listen}: {error.strerror}",
            'Set http.listen to a free port on an address of this machine, or to "" for no HTTP',
        ) from None
    threading.Thread(target=server.listen, name="http", daemon=True).start()
    return server
