"""Images sorted into one folder for each class, on disk or in a zip."""

import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, TypeAlias

from edged.config.limits import Limits
from edged.errors import InputError
from edged.ingest.files.packing import check_ratio
from edged.ingest.files.source import Record, Source, Spellings
from edged.ingest.values import quote

Parts: TypeAlias = tuple[str, ...]
_Opener: TypeAlias = Callable[[], IO[bytes]]
_Files: TypeAlias = dict[Parts, _Opener]

_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".webp", ".gif", ".tif", ".tiff", ".ppm"}
_CLUTTER = {"__macosx", "@eadir", "$recycle.bin", "thumbs.db", "desktop.ini"}
_TRAIN, _TEST = ("train", "training"), ("test", "testing", "val", "valid", "validation")
_MOST_FILES = 1_000_000
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError)


def split_zip_path(path: Path) -> tuple[Path, Parts] | None:
    """The zip that a path names or leads into, and the folder inside it."""
    for archive in (path, *path.parents):
        if archive.suffix.lower() == ".zip" and archive.is_file():
            return archive, path.relative_to(archive).parts
    return None


def open_images(
    path: Path, target: str, limits: Limits, spellings: Spellings, *, labelled: bool
) -> Source:
    files: _Files = {}
    strays: list[str] = []
    for parts, opener in _list_folder(path) if path.is_dir() else _list_zip(path):
        if any(map(_is_clutter, parts)):
            continue
        if PurePosixPath(parts[-1]).suffix.lower() in _SUFFIXES:
            files[parts] = opener
        else:
            strays.append("/".join(parts))
        if len(files) + len(strays) > _MOST_FILES:
            raise InputError("too_many_files", f"{path} has over {_MOST_FILES} files", "Split it")
    read = partial(_source, path, target, limits, spellings, labelled=labelled)
    source = _split_source(_unwrap(files), read) if labelled else read(files)
    if strays:
        source.notes.append(f"Left out {len(strays)} files that are not images: {strays[0]}, ...")
    return source


def _split_source(files: _Files, read: Callable[[_Files], Source]) -> Source:
    train, test = _subfolder(files, _TRAIN), _subfolder(files, _TEST)
    # A class may be called train, but then it holds its images directly.
    if not any(len(parts) > 1 for parts in train):
        return read(files)
    source = read(train)
    if any(len(parts) > 1 for parts in test):
        source.test = read(test)
    return source


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _CLUTTER


def _list_folder(root: Path) -> Iterator[tuple[Parts, _Opener]]:
    def refuse(error: OSError) -> None:
        raise _unreadable(error.filename, error)

    for name, folders, files in os.walk(root, onerror=refuse, followlinks=True):
        folder = Path(name)
        above = {it.resolve() for it in (folder, *folder.parents)}  # A link may lead in a circle.
        folders[:] = [
            it for it in folders if not _is_clutter(it) and (folder / it).resolve() not in above
        ]
        inside = folder.relative_to(root).parts
        for file in files:
            yield (*inside, file), partial(_open_file, folder / file)


def _open_file(path: Path) -> IO[bytes]:
    return path.open("rb")


def _list_zip(path: Path) -> Iterator[tuple[Parts, _Opener]]:
    location, inside = split_zip_path(path) or (path, ())
    try:
        archive = zipfile.ZipFile(location, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        cause = f"{location} has names that are not UTF-8"
        raise InputError("bad_file", cause, "Unpack it, and give the folder") from None
    except (OSError, ValueError, *_ZIP_FAULTS) as error:
        raise _unreadable(location, error) from None
    # No entry is read past its stated size, so these can be trusted.
    check_ratio(location, location.stat().st_size, sum(it.file_size for it in archive.infolist()))
    wanted = [name.casefold() for name in inside]
    entries = {
        PurePosixPath(entry.filename.replace("\\", "/").lstrip("/")).parts: entry
        for entry in archive.infolist()
        if not entry.filename.endswith(("/", "\\"))
    }
    for parts, entry in entries.items():
        folders = [name.casefold() for name in parts[:-1]]
        for start in (0, 1):  # Zipping a folder puts its own name in front.
            if parts and folders[start : start + len(wanted)] == wanted:
                yield parts[start + len(wanted) :], partial(_open_entry, archive, entry)
                break


def _open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    # zipfile unpacks the other methods with no bound on memory.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise NotImplementedError("only zips packed in the usual way, by deflate, are read")
    return archive.open(entry)


def _unwrap(files: _Files) -> _Files:
    """Step into a lone folder that holds the class folders."""
    while len({parts[0] for parts in files if len(parts) > 1}) == 1:
        inner = {parts[1:]: opener for parts, opener in files.items() if len(parts) > 1}
        if 2 * sum(len(parts) > 1 for parts in inner) <= len(inner):
            break
        files = inner
    return files


def _subfolder(files: _Files, names: tuple[str, ...]) -> _Files:
    for name in names:
        if found := {parts[1:]: it for parts, it in files.items() if parts[0].lower() == name}:
            return found
    return {}


def _natural(parts: Parts) -> list[list[int | str]]:
    """Puts 2.jpg before 10.jpg, whatever their letter case."""
    pieces = (re.split(r"([0-9]{1,18})", name.casefold()) for name in parts)
    return [[int(it) if odd % 2 else it for odd, it in enumerate(name)] for name in pieces]


def _source(
    path: Path, target: str, limits: Limits, spellings: Spellings, files: _Files, *, labelled: bool
) -> Source:
    wanted = (parts for parts in sorted(files) if len(parts) > 1 or not labelled)
    sorted_files = sorted(wanted, key=_natural)
    if not sorted_files:
        raise InputError(
            "no_images",
            f"{path} has no {'folders of images' if files else 'images'}",
            "Put each class's images in a folder named after it, such as scratch/1.jpg",
        )
    folders = dict.fromkeys(parts[0] for parts in sorted_files if labelled)
    classes = {folder: spellings.name(target, _checked(folder)) for folder in folders}

    def records() -> Iterator[Record]:
        for parts in sorted_files:
            name = "/".join(parts).encode(errors="replace").decode()
            load = partial(_read, files[parts], name, int(limits.payload))
            yield Record({}, classes.get(parts[0]), name, load_image=load)

    source = Source("image", "classification", target, len(sorted_files), records, spellings)
    if loose := len(files) - len(sorted_files):
        source.notes.append(f"Left out {loose} images that are in no class folder.")
    return source


def _checked(folder: str) -> str:
    if re.search("[\ud800-\udfff]", folder):
        raise InputError("bad_file", f"Folder name {quote(folder)} is not UTF-8", "Rename it")
    return folder


def _read(opener: _Opener, name: str, largest: int) -> bytes:
    try:
        with opener() as file:
            content = file.read(largest + 1)
    except (OSError, ValueError, *_ZIP_FAULTS) as error:
        raise _unreadable(name, error) from None
    if len(content) > largest:
        raise InputError(
            "too_large",
            f"{name} is larger than limits.payload, {largest} bytes",
            "Shrink it, or raise that limit",
        )
    return content


def _unreadable(name: object, error: Exception) -> InputError:
    return InputError(
        "bad_file", f"Cannot read {name} ({error})", "Check that it is whole and not protected"
    )
