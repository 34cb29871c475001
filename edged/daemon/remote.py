"""What `edged ctl`, `export` and `import` do. Heavy parts load only if no daemon is running."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from edged.config.settings import Settings
from edged.daemon.teaching.verbs import VERBS
from edged.errors import EdgedError, SetupError
from edged.mqtt.guest import request
from edged.storage.folder import claim, write_whole
from edged.web.client import NotListeningError, post

if TYPE_CHECKING:
    from edged.daemon.model import Model


def ask(
    settings: Settings, verb: str, body: dict[str, Any], *, device: str | None, http: bool
) -> Any:
    """Over MQTT, unless told otherwise. On the device, what is refused there goes by HTTP."""
    if not http:
        # Writing a snapshot to an SD card can take a while; a missing daemon should show soon.
        timeout = 60 if verb in VERBS and VERBS[verb].effect != "reads" else 10
        try:
            return request(settings.mqtt, device or settings.device, verb, body, timeout=timeout)
        except EdgedError as refusal:
            if refusal.code != "not_over_mqtt" or device not in (None, settings.device):
                raise
            with suppress(NotListeningError):
                return _data(post(settings, verb, msgspec.json.encode(body)))
            raise
    return _data(post(settings, verb, msgspec.json.encode(body)))


def export_model(settings: Settings, name: str | None, file: Path) -> str:
    from edged.storage.model_file import decode_model, encode_model

    name, _ = settings.choose_model(name)
    try:
        content = post(settings, "export", model=name)
    except NotListeningError:
        from edged.pipeline.knowledge import knowledge_of

        if not any((settings.storage.dir / name).glob("checkpoint-*")):
            cause = f"No daemon is running, and {settings.storage.dir} holds no model '{name}'"
            raise SetupError("no_model", cause, "Check storage.dir and http.listen") from None
        with _stored_model(settings, name) as model:
            content = encode_model(knowledge_of(model.pipeline))
    learned = decode_model(content, "The export").meta["learned"]
    os.umask(0o077)  # It holds samples.
    try:
        write_whole(file, content)
    except OSError as error:
        cause = f"Cannot write {file}: {error.strerror}"
        raise SetupError("cannot_write", cause, "Name a file in a folder with room") from None
    return f"Wrote '{name}', which has learned {learned} samples, to {file} ({len(content)} bytes)."


def import_model(settings: Settings, name: str | None, file: Path) -> str:
    name, _ = settings.choose_model(name)
    content = file.read_bytes()
    try:
        done, place = _data(post(settings, "import", content, name)), "the running daemon"
    except NotListeningError:
        from edged.daemon.teaching import restoring
        from edged.storage.model_file import decode_model

        knowledge = decode_model(content, str(file))
        with _stored_model(settings, name) as model:
            done, place = restoring.import_model(model, knowledge), str(settings.storage.dir)
    return (
        f"'{name}' in {place} is now the imported model, which has learned {done['learned']} "
        f"samples. The former one is the snapshot {done['snapshot']}."
    )


@contextmanager
def _stored_model(settings: Settings, name: str) -> Iterator["Model"]:
    from edged.daemon.logs import configure_logging
    from edged.daemon.model import Model

    folder = settings.storage.dir
    if folder.exists() and folder.stat().st_uid != os.geteuid():
        cause = f"{folder} belongs to another user, who could not read what this would write"
        raise SetupError("other_owner", cause, "Start the daemon first, or run this as that user")
    configure_logging(settings.log.model_copy(update={"level": "warning"}))
    os.umask(0o077)
    with ExitStack() as stack:
        try:
            stack.enter_context(claim(folder))
        except SetupError as error:
            if error.code != "folder_in_use":
                raise
            cause = "The daemon is running, but cannot be reached over HTTP"
            raise SetupError(error.code, cause, "Set http.listen, or stop it first") from None
        model = stack.enter_context(closing(Model(name, settings)))
        model.open()
        yield model


def _data(reply: bytes) -> Any:
    return msgspec.json.decode(reply)["data"]
