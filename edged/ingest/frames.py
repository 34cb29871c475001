"""Image files as they are wrapped for sending. What is inside is judged by its bytes, later."""

import base64
import re
from contextlib import suppress

from edged.errors import InputError
from edged.ingest.documents import is_buffer
from edged.ingest.values import quote

_AS_TEXT = re.compile(rb'\s*"?(?:data:|[\w+/\\\r\n-]{32})')
_DATA_URI = re.compile(r"\s*data:[^,]{0,200},")
_NOISE = str.maketrans("-_", "+/", " \t\r\n=")


def unwrap_payload(payload: bytes) -> bytes:
    """The file in a payload that is its bytes, base64 or a data URI."""
    if _AS_TEXT.match(payload):
        return unwrap_field(payload.decode("latin-1").strip().strip('"').replace("\\/", "/"))
    return payload


def unwrap_field(raw: object) -> bytes:
    """The file in a value that is base64, a data URI or a Node.js Buffer.

    >>> unwrap_field("data:image/png;base64,aGk="), unwrap_field({"type": "Buffer", "data": [104]})
    (b'hi', b'h')
    """
    content = b""
    with suppress(ValueError, TypeError):
        if isinstance(raw, bytes):
            content = raw
        elif isinstance(raw, str):
            prefix = _DATA_URI.match(raw)
            text = raw[prefix.end() if prefix else 0 :].translate(_NOISE)
            content = base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
        elif isinstance(raw, dict) and is_buffer(raw) and isinstance(raw["data"], list):
            content = bytes(raw["data"])
    if not content:
        raise InputError(
            "bad_image",
            f"The image is {quote(raw)}, which is not base64, a data URI or a Buffer",
            "Send the file's bytes, or JSON with them in base64",
        )
    return content
