"""The broker session that brings one model its messages."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from edged.config.settings import Settings
from edged.daemon.inbox import Inbox
from edged.ingest.decoder import Decoder
from edged.mqtt.connection import Connection
from edged.mqtt.dial import Identity
from edged.mqtt.topics import Topics
from edged.samples import Message
from edged.storage.folder import make_private_folder, write_whole


def open_session(
    name: str, settings: Settings, inbox: Inbox, on_change: Callable[[], None]
) -> Connection:
    config, device = settings.models[name], settings.device_of(name)
    filters = Decoder(config, settings.limits, Topics(device).model(name)).subscriptions
    trainer = config.sharing.follow
    if trainer:
        filters = [f"$share/edged-{device}-{name}/{topic}" for topic in filters]
    return Connection(
        settings.mqtt,
        # The broker would go on giving a dead replica its share if it kept the session.
        Identity(f"edged:{settings.device}:{name}", durable=not trainer),
        filters,
        inbox.put,
        on_change=on_change,
        has_room=inbox.has_room,
        obsolete=_obsolete_filters(settings.storage.dir / name / "subscriptions.json", filters),
        held=trainer
        and f"This replica waits for a first snapshot from '{trainer}', whose model "
        f"'{name}' needs sharing.publish",
    )


def _obsolete_filters(record: Path, wanted: list[str]) -> list[str]:
    """The broker keeps a session's filters, and one left by old settings could deliver twice."""
    ever_used: list[str] = []
    with suppress(OSError, msgspec.DecodeError):
        ever_used = msgspec.json.decode(record.read_bytes(), type=list[str])
    if not set(wanted) <= set(ever_used):
        with suppress(OSError):
            make_private_folder(record.parent)
            write_whole(record, msgspec.json.encode(sorted({*ever_used, *wanted})))
    return [topic for topic in ever_used if topic not in wanted]


def unlabelled_frame_test(name: str, settings: Settings) -> Callable[[Message], bool]:
    """Tell, without decoding it, whether a message is a frame that teaches nothing."""
    config = settings.models[name]
    if config.input != "image":
        return lambda _: False
    topics = Topics(settings.device_of(name))
    teaching, target = topics.model(name, "sample", ""), f'"{config.target}"'.encode()

    def is_unlabelled_frame(message: Message) -> bool:
        payload = message.payload
        is_json = payload[:16].lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"["))
        return (
            len(payload) > 1024  # Anything smaller may be a bare label, and frees little.
            and not message.topic.startswith(teaching)
            and message.topic != topics.model(name, "label")
            and not (is_json and target in payload)
        )

    return is_unlabelled_frame
