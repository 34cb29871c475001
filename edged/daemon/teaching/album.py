"""The samples that the page can show: labelled frames, and those that are queued for review.

The model's thread only drops a frame's file in. Thumbnails are drawn when someone looks, or by
the album's own thread once the frames pause, which then stores them.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress

import structlog
from msgspec.structs import replace

from edged.errors import InputError
from edged.pipeline import entries
from edged.storage.pictures import Picture, PictureFile
from edged.storage.store import DAY_S, DISK_ERRORS

SIDE = 224
EXAMPLES = 6  # Of each class, kept even when they have left the undo window.
MOST_RECENT = MOST_EXAMPLES = 1000
MOST_FILE_BYTES = 16_000_000  # Of frames that have no thumbnail yet.
QUIET_S, LONGEST_WAIT_S = 1.0, 30.0
COMMIT_BYTES = 20_000  # What a commit writes besides its rows.

log = structlog.get_logger()


class Album:
    """Safe to use from any thread."""

    def __init__(
        self,
        draw: Callable[[bytes, int], bytes],
        file: PictureFile | None,
        *,
        recent: int,
        daily_bytes: int,
    ) -> None:
        self._draw, self._file, self._recent = draw, file, min(recent, MOST_RECENT)
        self._stored = {picture.step: picture for picture in (file.load() if file else ())}
        self._pictures = dict(self._stored)
        self._undrawn: dict[int, bytes] = {}
        self._undrawn_bytes = 0
        self._lock, self._writing = threading.Lock(), threading.Lock()
        self._changed, self._closing = threading.Event(), threading.Event()
        self._changed_at = self._paid_at = time.monotonic()
        self._daily_bytes = daily_bytes
        self._allowance = float(daily_bytes)
        self._thread: threading.Thread | None = None

    def get(self, step: int) -> Picture | None:
        return self._pictures.get(step)

    def pictures(self) -> list[Picture]:
        """Oldest first."""
        with self._lock:
            return list(self._pictures.values())

    def put(self, picture: Picture, frame_file: bytes | None = None) -> None:
        """A picture that replaces another of the same step keeps its thumbnail."""
        with self._lock:
            if former := self._pictures.pop(picture.step, None):
                picture = replace(picture, jpeg=picture.jpeg or former.jpeg)
            elif frame_file:
                self._undrawn[picture.step] = frame_file
                self._undrawn_bytes += len(frame_file)
            self._pictures[picture.step] = picture
            is_crowded = len(self._pictures) > 2 * (MOST_RECENT + MOST_EXAMPLES)
            if is_crowded or self._undrawn_bytes > MOST_FILE_BYTES:
                self._thin()
        self._note_change()

    def remove(self, steps: Iterable[int]) -> None:
        with self._lock:
            for step in steps:
                self._remove(step)
        self._note_change()

    def correct(self, correction: entries.Correction) -> None:
        with self._lock:
            for step, picture in list(self._pictures.items()):
                label = picture.label and entries.label_after(correction, step, picture.label)
                if label == picture.label:
                    continue
                if label is None:
                    self._remove(step)
                else:
                    self._pictures[step] = replace(picture, label=label)
        self._note_change()

    def jpeg(self, step: int) -> bytes | None:
        with self._lock:
            picture, frame_file = self._pictures.get(step), self._undrawn.get(step)
        if picture is None or frame_file is None:
            return picture.jpeg if picture else None
        jpeg = None
        with suppress(InputError):
            jpeg = self._draw(frame_file, SIDE)
        with self._lock:
            if self._undrawn.pop(step, None):
                self._undrawn_bytes -= len(frame_file)
                self._pictures[step] = replace(self._pictures[step], jpeg=jpeg)
        return jpeg

    def drawn(self) -> list[Picture]:
        """All the pictures, each with its thumbnail."""
        with self._lock:
            self._thin()
            undrawn = list(self._undrawn)
        for step in undrawn:
            self.jpeg(step)
        return self.pictures()

    def flush(self) -> None:
        """Bring the file up to date, as far as the day's allowance of writes goes."""
        with self._writing:
            now = time.monotonic()
            earned = (now - self._paid_at) / DAY_S * self._daily_bytes
            self._allowance, self._paid_at = min(self._allowance + earned, self._daily_bytes), now
            pictures = [each for each in self.pictures() if each.jpeg]
            removed = self._stored.keys() - {each.step for each in pictures}
            changed = [each for each in reversed(pictures) if self._must_write(each)]
            if self._file and (changed or removed):
                self._allowance -= COMMIT_BYTES
                self._write(self._file, changed, removed)

    def close(self) -> None:
        self._closing.set()
        self._changed.set()
        if self._thread:
            self._thread.join(timeout=10)

    def _must_write(self, picture: Picture) -> bool:
        stored = self._stored.get(picture.step)
        # The queue turns over all day, and must leave enough for what people teach.
        reserve = self._daily_bytes / 2 if picture.label is None else 0
        if stored is picture or (stored is None and self._allowance <= reserve):
            return False
        size = len(picture.jpeg or b"") + (len(picture.sample.inputs) if picture.sample else 0)
        self._allowance -= 2 * size  # SQLite writes to its log first.
        return True

    def _write(self, file: PictureFile, changed: list[Picture], removed: set[int]) -> None:
        try:
            file.update(changed, removed)
        except DISK_ERRORS as error:
            log.warning("cannot store thumbnails; they stay in memory", reason=str(error))
            file.erase()  # What was forgotten must not stay on flash.
            self._stored, self._allowance = {}, 0
            return
        self._stored.update((each.step, each) for each in changed)
        for step in removed:
            del self._stored[step]

    def _remove(self, step: int) -> None:
        self._pictures.pop(step, None)
        self._undrawn_bytes -= len(self._undrawn.pop(step, b""))

    def _thin(self) -> None:
        """Keep the queue, each class's newest examples, and then the newest of the rest."""
        queued: list[int] = []
        examples: list[int] = []
        others: list[int] = []
        counts: Counter[str] = Counter()
        for age, picture in enumerate(reversed(self._pictures.values())):
            if picture.label is None:
                queued.append(picture.step)
            elif counts[picture.label] < EXAMPLES and len(examples) < MOST_EXAMPLES:
                counts[picture.label] += 1
                examples.append(picture.step)
            elif age - len(queued) < self._recent:
                others.append(picture.step)
        worth = [*queued, *examples, *others]
        for step in self._pictures.keys() - set(worth):
            self._remove(step)
        if self._undrawn_bytes > MOST_FILE_BYTES:
            while self._undrawn_bytes > MOST_FILE_BYTES // 2 and len(worth) > len(queued):
                if (step := worth.pop()) in self._undrawn:
                    self._remove(step)

    def _note_change(self) -> None:
        self._changed_at = time.monotonic()
        if not self._changed.is_set() and (self._undrawn or self._file):
            self._changed.set()
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="album", daemon=True)
                self._thread.start()

    def _run(self) -> None:
        is_last = False
        while not is_last:
            self._changed.wait()
            latest = time.monotonic() + LONGEST_WAIT_S
            while (rest := min(self._changed_at + QUIET_S, latest) - time.monotonic()) > 0:
                if self._closing.wait(rest):
                    break
            self._changed.clear()
            is_last = self._closing.is_set()
            self.drawn()
            self.flush()
