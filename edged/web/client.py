"""Ask the daemon on this machine over HTTP, for commands."""

from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from urllib.parse import quote, urlencode

import msgspec

from edged.config.settings import Settings
from edged.errors import EdgedError, SetupError

TIMEOUT_S = 300
OWN_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class NotListeningError(SetupError):
    """Nothing was sent."""


class _Refusal(msgspec.Struct):
    code: str
    error: str


def post(settings: Settings, name: str, body: bytes = b"", model: str | None = None) -> bytes:
    """The body of the answer from /api/<name>. A refusal is raised."""
    http = settings.http
    if not http.listen:
        raise NotListeningError("no_http", "HTTP is turned off", "Set http.listen")
    host, port = http.address
    query = urlencode({"device": settings.device} | ({"model": model} if model else {}))
    headers = {"Authorization": f"Bearer {http.token.get_secret_value()}"} if http.token else {}
    with closing(HTTPConnection(OWN_ADDRESS.get(host, host), port, TIMEOUT_S)) as connection:
        try:
            connection.connect()
        except OSError as error:
            cause = f"No daemon answers on {http.listen} ({error.strerror})"
            remedy = "Run this on the device, with the settings of its daemon"
            raise NotListeningError("no_daemon", cause, remedy) from None
        try:
            connection.request("POST", f"/api/{quote(name, safe='')}?{query}", body, headers)
            response = connection.getresponse()
            if response.status == HTTPStatus.OK:
                return response.read()
            refusal = msgspec.json.decode(response.read(), type=_Refusal)
        except (OSError, HTTPException, msgspec.DecodeError) as error:
            cause = f"{http.listen} did not answer as edged does ({error})"
            raise SetupError("no_daemon", cause, "Check http.listen, and the log") from None
    raise EdgedError(refusal.code, "The daemon refused", refusal.error.removesuffix("."))
