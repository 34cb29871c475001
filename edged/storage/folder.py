"""File operations that survive a power cut, and the lock that keeps a folder to one daemon."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edged.errors import SetupError

Piece = bytes | memoryview


def sync_folder(folder: Path) -> None:
    """Without this, a file that was reported as saved can vanish at reboot."""
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def make_private_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        sync_folder(folder.parent)


def write_whole(path: Path, *pieces: Piece) -> None:
    """Leave the old content or the new, never a mixture."""
    staged = path.with_name(f"{path.name}.partial")
    try:
        with staged.open("wb") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())  # Otherwise the rename may reach flash before the bytes do.
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)  # On a full disk, half a file would keep it full.
    sync_folder(path.parent)


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Hold the folder against other daemons. The kernel lets go if this process dies."""
    try:
        make_private_folder(folder)
        handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise SetupError(
            "no_state_folder",
            f"Cannot use the state folder {folder}: {error.strerror}",
            "Set storage.dir to a folder that this user may write",
        ) from None
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SetupError(
                "folder_in_use",
                f"The state folder {folder} is in use by another edged",
                "Stop that one, or give this one its own storage.dir",
            ) from None
        yield
    finally:
        os.close(handle)
