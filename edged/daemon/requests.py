"""Answer requests, whichever way they came."""

from collections.abc import Callable
from typing import Any

import msgspec
import structlog

from edged.daemon.reports import Reports
from edged.errors import EdgedError, InputError

MAX_REQUEST_BYTES = 65536

log = structlog.get_logger()


class Requests:
    def __init__(self, reports: Reports) -> None:
        self._verbs: dict[str, Callable[[dict[str, Any]], Any]] = {
            "stats": lambda _: reports.collect()
        }

    def answer(self, verb: str, payload: bytes) -> dict[str, Any]:
        """Always a reply, in the one shape: `status`, `data` or `error`, and `transaction`."""
        body: dict[str, Any] = {}
        try:
            body = _parse(payload)
            if verb not in self._verbs:
                known = ", ".join(self._verbs)
                raise InputError(
                    "unknown_verb", f"There is no verb {verb!r}", f"Use one of {known}"
                )
            reply = {"status": "ok", "data": self._verbs[verb](body)}
        except EdgedError as error:
            reply = {"status": "error", "code": error.code, "error": str(error)}
        except Exception as error:
            log.error("request failed", verb=verb, exc_info=True)
            reply = {"status": "error", "code": "internal", "error": f"{error!r}. See the log."}
        return {**reply, "transaction": body.get("transaction")}


def _parse(payload: bytes) -> dict[str, Any]:
    remedy = f"Send a JSON object of at most {MAX_REQUEST_BYTES} bytes, or nothing"
    if len(payload) > MAX_REQUEST_BYTES:
        raise InputError("too_large", f"The request has {len(payload)} bytes", remedy)
    try:
        return msgspec.json.decode(payload.decode("utf-8-sig").strip() or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError("bad_json", f"The request cannot be read ({error})", remedy) from None
