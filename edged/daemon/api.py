"""The HTTP API: every verb, and what is too large for a request: pictures, samples and models."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any

import msgspec

from edged.config.settings import Settings
from edged.daemon.requests import Requests, Way, reply_of
from edged.daemon.teaching import corrections, restoring
from edged.daemon.teaching.views import review_of
from edged.errors import InputError
from edged.pipeline.knowledge import knowledge_of
from edged.storage.model_file import decode_model, encode_model
from edged.web.server import JSON, Call, Page

LARGEST_MODEL = 2**30
STATUS_OF = {
    "unknown_verb": HTTPStatus.NOT_FOUND,
    "no_picture": HTTPStatus.NOT_FOUND,
    "use_post": HTTPStatus.METHOD_NOT_ALLOWED,
    "wrong_device": HTTPStatus.MISDIRECTED_REQUEST,
    "unavailable": HTTPStatus.SERVICE_UNAVAILABLE,
    "storage": HTTPStatus.INSUFFICIENT_STORAGE,
    "internal": HTTPStatus.INTERNAL_SERVER_ERROR,
}


class Api:
    def __init__(self, settings: Settings, requests: Requests) -> None:
        self._settings, self._requests = settings, requests
        self._transfers: dict[str, Callable[[Call], Any]] = {
            "picture": self._picture,
            "export": self._export,
            "sample": self._sample,
            "import": self._import,
        }

    def largest_body(self, name: str) -> int:
        return LARGEST_MODEL if name == "import" else self._settings.limits.payload

    def answer(self, call: Call) -> Page:
        # A command names the device that it means, in case another daemon has this port.
        if call.query.pop("device", self._settings.device) != self._settings.device:
            reply = reply_of(self._refuse_stranger)
        elif transfer := self._transfers.get(call.name):
            reply = reply_of(lambda: transfer(call))
        else:
            way: Way = "get" if call.body is None else "post"
            reply = self._requests.answer(call.name, call.body or b"", way, call.query)
        if isinstance(reply.get("data"), tuple):
            content_type, content = reply["data"]
            return HTTPStatus.OK, content_type, content
        failure = STATUS_OF.get(reply.get("code", ""), HTTPStatus.BAD_REQUEST)
        return failure if "code" in reply else HTTPStatus.OK, JSON, msgspec.json.encode(reply)

    def _refuse_stranger(self) -> None:
        cause = f"The daemon at {self._settings.http.listen} is '{self._settings.device}'"
        raise InputError("wrong_device", cause, "Name the settings of the right one with -c")

    def _picture(self, call: Call) -> tuple[str, bytes]:
        review = self._requests.on_model(call.query.get("model"), review_of)
        step = call.query.get("step", "")
        is_number = step.isdecimal() and len(step) < 20
        if is_number and (jpeg := review.jpeg(int(step), large="large" in call.query)):
            return "image/jpeg", jpeg
        raise InputError("no_picture", "No picture of that step is kept", "List the samples again")

    def _export(self, call: Call) -> tuple[str, bytes]:
        name = call.query.get("model")
        knowledge = self._requests.on_model(name, lambda model: knowledge_of(model.pipeline))
        return "application/octet-stream", encode_model(knowledge)

    def _sample(self, call: Call) -> dict[str, Any]:
        body, name, label = _body_of(call), call.query.get("model"), call.query.get("label")
        return self._requests.on_model(name, lambda model: corrections.upload(model, body, label))

    def _import(self, call: Call) -> dict[str, Any]:
        knowledge, name = decode_model(_body_of(call), "The file"), call.query.get("model")
        self._requests.prepare_snapshot(name)
        return self._requests.on_model(name, lambda model: restoring.import_model(model, knowledge))


def _body_of(call: Call) -> bytes:
    if call.body is None:
        raise InputError("use_post", f"{call.name} takes a body", "Send it with POST")
    return call.body
