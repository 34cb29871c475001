"""A model's snapshots: model files that it can be rolled back to."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

from edged.config.names import NAME, NAME_RULE
from edged.errors import EdgedError, InputError
from edged.learners.protocol import Snapshot
from edged.storage.folder import make_private_folder, sync_folder, write_whole
from edged.storage.model_file import decode_model, model_pieces

SUFFIX = ".edged"
MOST_NAMED, MOST_AUTOMATIC = 10, 5
AUTOMATIC = re.compile(r"auto-(\d+)-")


class Snapshots:
    """Named ones stay until they are deleted. Automatic ones make way for newer, and expire."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def names(self) -> list[str]:
        return [path.stem for path in self._folder.glob(f"*{SUFFIX}")]

    def describe(self) -> list[dict[str, Any]]:
        """Newest first."""
        files = {name: self._path(name).stat() for name in self.names()}
        return [
            {
                "name": name,
                "time": datetime.fromtimestamp(file.st_mtime, UTC),
                "bytes": file.st_size,
                "automatic": bool(AUTOMATIC.match(name)),
            }
            for name, file in sorted(files.items(), key=lambda each: -each[1].st_mtime)
        ]

    def save(self, snapshot: Snapshot, name: str | None) -> str:
        names = self.names()
        if name is None:
            now = time.strftime("%Y%m%d-%H%M%S")
            choices = (f"{now}-{number}" if number > 1 else now for number in count(1))
            name = next(choice for choice in choices if choice not in names)
        if not NAME.fullmatch(name) or AUTOMATIC.match(name):
            remedy = f"Choose another: {NAME_RULE}, and `auto-1-` and the like are taken"
            raise InputError("bad_name", f"A snapshot cannot be called {name[:80]!r}", remedy)
        if name in names:
            cause = f"There is already a snapshot {name!r}"
            raise InputError("snapshot_exists", cause, "Delete it, or choose another name")
        if len(names) - len(self._automatic()) >= MOST_NAMED:
            cause = f"The model has {MOST_NAMED} named snapshots, which is the most"
            raise InputError("too_many_snapshots", cause, "Delete one first")
        return self._write(snapshot, name)

    def save_before(self, snapshot: Snapshot, verb: str) -> str:
        # Numbered, since a board's clock may run backwards.
        number = max(self._automatic(), default=0) + 1
        return self._write(snapshot, f"auto-{number}-before-{verb}")

    def load(self, name: str) -> Snapshot:
        with _disk_errors("read"):
            return decode_model(self._existing(name).read_bytes(), f"The snapshot {name!r}")

    def delete(self, name: str) -> None:
        with _disk_errors("delete"):
            self._existing(name).unlink()
            sync_folder(self._folder)

    def prune(self, max_age: float) -> None:
        """Automatic snapshots hold what was meant to be forgotten, so they must not linger."""
        with suppress(OSError):
            for rank, (_, path) in enumerate(sorted(self._automatic().items(), reverse=True)):
                if rank >= MOST_AUTOMATIC or time.time() - path.stat().st_mtime > max_age:
                    path.unlink()
            for abandoned in self._folder.glob("*.partial"):
                abandoned.unlink()

    def _automatic(self) -> dict[int, Path]:
        matches = filter(None, map(AUTOMATIC.match, self.names()))
        return {int(match[1]): self._path(match.string) for match in matches}

    def _write(self, snapshot: Snapshot, name: str) -> str:
        with _disk_errors("write"):
            make_private_folder(self._folder)
            write_whole(self._path(name), *model_pieces(snapshot))
        return name

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}{SUFFIX}"

    def _existing(self, name: str) -> Path:
        if name not in self.names():
            cause = f"There is no snapshot {name[:80]!r}"
            raise InputError("no_such_snapshot", cause, "The verb `snapshots` lists them")
        return self._path(name)


@contextmanager
def _disk_errors(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"Cannot {action} the snapshot ({error.strerror}), so nothing was changed"
        raise EdgedError("storage", cause, "Free or repair the disk") from None
