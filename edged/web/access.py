"""Who may ask what. Each check raises Refusal, or returns."""

import hmac
import ipaddress
import socket
from email.message import Message as Headers
from http import HTTPStatus
from urllib.parse import urlsplit

from edged.config.http import HttpConfig
from edged.errors import InputError

PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")
# Endings that only a local network resolves. An outsider could register any other.
LOCAL_DOMAINS = ("", ".local", ".lan", ".home", ".home.arpa", ".internal", ".localdomain")


class Refusal(InputError):
    def __init__(self, status: HTTPStatus, code: str, cause: str, remedy: str) -> None:
        super().__init__(code, cause, remedy)
        self.status = status


class Access:
    def __init__(self, config: HttpConfig, bound_to: str) -> None:
        self._token = config.token.get_secret_value() if config.token else None
        self._on_loopback = _is_loopback(bound_to)
        machine = socket.gethostname().lower()
        self._names = {machine, *(machine.split(".")[0] + ending for ending in LOCAL_DOMAINS)}
        self._names |= {_name_in(host) for host in [*config.hosts, config.listen]} - {""}

    def check_public(self, headers: Headers) -> None:
        """Off loopback, Prometheus may know this machine by any name."""
        if self._on_loopback:
            self.check_host(headers)

    def check_host(self, headers: Headers) -> None:
        """A hostile site can point its own name at this address, but cannot change the name."""
        name = _name_in(headers.get("Host", "localhost"))
        if not (name == "localhost" or name in self._names or _address(name)):
            raise Refusal(
                HTTPStatus.FORBIDDEN,
                "bad_host",
                f"edged does not answer to the name {name!r}",
                "Use its address, or add the name to http.hosts",
            )

    def check_private(self, headers: Headers) -> None:
        self.check_host(headers)
        origin, host = headers.get("Origin"), headers.get("Host", "")
        is_foreign = origin is not None and origin.partition("://")[2].lower() != host.lower()
        if is_foreign or headers.get("Sec-Fetch-Site") in ("cross-site", "same-site"):
            raise Refusal(
                HTTPStatus.FORBIDDEN,
                "bad_origin",
                "This request comes from another site's page",
                "Open edged's own page, and have any proxy pass the Host header on",
            )
        if self._token:
            self._check_token(headers, self._token)
        elif not self._is_local(headers):
            raise Refusal(
                HTTPStatus.FORBIDDEN,
                "no_token_set",
                "Beyond loopback, only /metrics and /healthz are open",
                "Set http.token to use the page and its requests from there",
            )

    def _is_local(self, headers: Headers) -> bool:
        return (
            self._on_loopback
            and _is_loopback(_name_in(headers.get("Host", "localhost")))
            and not any(name in headers for name in PROXY_HEADERS)
        )

    @staticmethod
    def _check_token(headers: Headers, token: str) -> None:
        scheme, _, given = headers.get("Authorization", "").partition(" ")
        matches = hmac.compare_digest(given.strip().encode(), token.encode())
        if not (matches and scheme.lower() == "bearer"):
            raise Refusal(
                HTTPStatus.UNAUTHORIZED,
                "bad_token",
                "The token is missing or wrong",
                "Send http.token in the header `Authorization: Bearer TOKEN`",
            )


def _name_in(host: str) -> str:
    """
    >>> _name_in("Pi.local:9464"), _name_in("[::1]:9464"), _name_in("evil@127.0.0.1")
    ('pi.local', '::1', '')
    """
    try:
        parts = urlsplit(f"//{host}")
    except ValueError:
        return ""
    is_plain = parts.netloc == host and "@" not in host
    return (parts.hostname or "").removesuffix(".") if is_plain else ""


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name == "localhost"
