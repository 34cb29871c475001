"""The payloads of other publishers, each read as rows in which a path finds a value."""

from typing import Any

from edged.config.limits import Limits
from edged.errors import InputError
from edged.ingest import documents
from edged.ingest.formats import influx, senml
from edged.ingest.formats.rows import PayloadRow, Rows, metric_row
from edged.ingest.times import parse_time
from edged.samples import Message


def read_rows(message: Message, format: str, limits: Limits) -> Rows:
    """Every format but Sparkplug B, which cannot be read one message at a time."""
    payload = message.payload
    quoted = payload.startswith(b'"') and payload.rstrip().endswith(b'"')
    if format == "json" or (format == "auto" and (quoted or documents.looks_like_json(payload))):
        document = documents.parse_json(payload, limits)
        if format == "json":
            return [PayloadRow(document)]
        return _json_rows(document, message.arrived, limits)
    try:
        text = payload.decode("utf-8-sig").strip(" \t\r\n\0")
    except UnicodeDecodeError:
        raise InputError(
            "bad_payload",
            "This payload is not UTF-8 text",
            'Check the topic. Images need a model with input = "image"',
        ) from None
    if format == "auto" and influx.is_line_protocol(text):
        return influx.read(text, limits)
    return [PayloadRow(text)]


def _json_rows(document: Any, arrived: float, limits: Limits) -> Rows:
    batch = document.get("metrics") if isinstance(document, dict) else None
    if isinstance(batch, list) and batch and _is_telegraf(batch[0]):
        document = batch
    if not (isinstance(document, list) and document and isinstance(document[0], dict)):
        return [_json_row(document)]
    documents.check_rows(document, limits)
    if senml.is_pack(document):
        return senml.read(document, arrived, limits)
    return [_json_row(item) for item in document]


def _is_telegraf(item: object) -> bool:
    return isinstance(item, dict) and isinstance(item.get("fields"), dict) and "name" in item


def _json_row(item: Any) -> PayloadRow:
    if not _is_telegraf(item):
        return PayloadRow(item)
    tags = item["tags"] if isinstance(item.get("tags"), dict) else {}
    stamp = item.get("timestamp")
    return metric_row(item["name"], tags, item["fields"], stamp, parse_time(stamp, None))
