"""Power cuts, simulated at every sync of a store's journal, buffer and checkpoints.

A disk keeps what was synced. Of the rest it may keep any part: each unsynced sector, change of
length, creation, rename and deletion is kept or dropped by chance, and the result is opened.
"""

import ctypes
import os
import random
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import structlog

from scripts.trials.ledger import Ledger

SECTOR = 512


class Disk:
    """Follows one folder, knowing what of it has been synced."""

    def __init__(self, folder, chance):
        self._folder, self._chance = folder, chance
        self._handles = {}  # By inode. Held open, so that deleted files stay readable.
        self._synced_names, self._synced_content = {}, {}

    def _names(self):
        names = {path.name: path.stat().st_ino for path in self._folder.iterdir()}
        for name, inode in names.items():
            if inode not in self._handles:
                self._handles[inode] = os.open(self._folder / name, os.O_RDONLY)
        return names

    def _content(self, inode):
        return os.pread(self._handles[inode], 1 << 26, 0)

    def sync(self, handle):
        status, names = os.fstat(handle), self._names()
        if not stat.S_ISDIR(status.st_mode):
            self._synced_content[status.st_ino] = self._content(status.st_ino)
        elif status.st_ino == self._folder.stat().st_ino:
            self._synced_names = names

    def after_cut(self, keep):
        """The files that a cut leaves, if each unsynced change survives with chance `keep`."""

        def pick(synced, unsynced):
            return unsynced if self._chance.random() < keep else synced

        names, files = self._names(), {}
        for name in sorted(names.keys() | self._synced_names.keys()):
            if inode := pick(self._synced_names.get(name), names.get(name)):
                old, new = self._synced_content.get(inode, b""), self._content(inode)
                length = pick(len(old), len(new))
                sectors = (slice(at, at + SECTOR) for at in range(0, length, SECTOR))
                old, new = old.ljust(length, b"\0"), (new + old[len(new) :]).ljust(length, b"\0")
                files[name] = b"".join(pick(old[s], new[s]) for s in sectors)[:length]
        return files


def simulate(folder, rounds, seed):
    chance, live = random.Random(seed), folder / "live"
    live.mkdir()
    disk, acknowledged, cuts = Disk(live, chance), [], []

    def cut():
        cuts.extend((len(acknowledged), disk.after_cut(keep)) for keep in (0, 0.5, 0.9))

    @ctypes.CFUNCTYPE(None, ctypes.c_int)
    def on_sync(handle):
        cut()
        disk.sync(handle)

    hook = ctypes.c_void_p.in_dll(ctypes.CDLL(None), "on_sync")
    hook.value = ctypes.cast(on_sync, ctypes.c_void_p).value
    ledger = Ledger(live)
    for _ in range(rounds):
        for _ in range(chance.randint(1, 4)):
            acknowledged += ledger.write(1)
            cut()
        ledger.save()
        if chance.random() < 0.3:
            ledger.store.close()
            ledger = Ledger(live)
    hook.value = None

    for count, files in cuts:
        image = folder / "image"
        shutil.rmtree(image, ignore_errors=True)
        image.mkdir()
        for name, content in files.items():
            (image / name).write_bytes(content)
        opened = Ledger(image)
        assert opened.entries in (list(range(count)), list(range(count + 1))), (count, [*files])
        assert None not in opened.blobs
        assert opened.store.damaged_files == 0, "an ordinary power cut was reported as damage"
        opened.write(1)
        opened.save()
        assert opened.store.checkpoint_problem is None, opened.store.checkpoint_problem
        opened.store.close()
    return f"{len(cuts)} simulated cuts: each opened with all that was acknowledged"


def run(folder, rounds=60, seed=0):
    library = folder / "sync_hook.so"
    source = Path(__file__).with_name("sync_hook.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    command = [sys.executable, "-m", __spec__.name, folder, str(rounds), str(seed)]
    environ = {**os.environ, "LD_PRELOAD": str(library)}
    return subprocess.check_output(command, env=environ, text=True).strip()


if __name__ == "__main__":
    structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))
    print(simulate(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])))
