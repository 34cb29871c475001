"""Finds a backbone's file: with the model's state, in the cache, or by making it."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

import structlog

from edged.backbones.base import Backbone, digest, missing_extra
from edged.backbones.presets import PRESETS
from edged.config.backbone import BackboneConfig
from edged.errors import SetupError

_log = structlog.get_logger()
_one_export_at_a_time = threading.Lock()  # Each takes most of a small board's memory.


def open_backbone(config: BackboneConfig, *, keep_in: Path | None, threads: int) -> Backbone:
    """Load a backbone. A copy goes in `keep_in`, and is the one that is used from then on."""
    path = _kept_file(config, keep_in) if keep_in else backbone_file(config)
    is_tflite = path.suffix.lower() == ".tflite"
    try:
        if is_tflite:
            from edged.backbones.litert import LiteBackbone

            return LiteBackbone(path, config, threads=threads)
        from edged.backbones.runtime import OnnxBackbone

        return OnnxBackbone(path, threads=threads, cuda=config.device == "auto")
    except ImportError as error:
        raise missing_extra(error, "tflite" if is_tflite else "vision") from error


def backbone_file(config: BackboneConfig) -> Path:
    """A file that is ready to run, fetched and exported first if the cache lacks it."""
    source = config.file
    if source and not (source.is_file() and os.access(source, os.R_OK)):
        raise SetupError(
            "no_backbone_file",
            f"There is no readable backbone file at {source.absolute()}",
            "Correct the path in the model's backbone setting",
        )
    if source and source.suffix.lower() == ".tflite":
        return source
    stem = _stem(config, digest(source) if source else PRESETS.get(config.model))
    cache = cache_folder()
    with _one_export_at_a_time:
        return _find(cache, stem) or _store(cache, stem, ".onnx", lambda to: _export(config, to))


def copy_backbone(config: BackboneConfig, destination: Path) -> Path:
    """Write a file that another device can use with no network, timm or torch."""
    made = backbone_file(config)
    if destination.suffix.lower() != made.suffix.lower():
        raise SetupError(
            "backbone_name",
            f"{destination} would not be taken for a backbone",
            f"Give a name that ends in {made.suffix}",
        )
    try:
        return Path(shutil.copyfile(made, destination))
    except OSError as error:
        raise SetupError(
            "backbone_storage", f"Could not write {destination} ({error})", "Choose another path"
        ) from error


def cache_folder() -> Path:
    if chosen := os.environ.get("EDGED_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "edged"


def _stem(config: BackboneConfig, content: object = None) -> str:
    settings = (config.model, config.size, config.mean, config.std, config.output, content)
    return f"backbone-{hashlib.sha256(repr(settings).encode()).hexdigest()[:12]}"


def _kept_file(config: BackboneConfig, folder: Path) -> Path:
    kept, source = _find(folder, _stem(config)), config.file
    if kept is None:
        made = backbone_file(config)
        return _store(folder, _stem(config), made.suffix, lambda to: shutil.copyfile(made, to))
    if source and source.is_file() and source.stat().st_mtime > kept.stat().st_mtime:
        _log.warning(
            "The backbone file is newer than the copy that this model learned with, "
            "which is still used. To use the new file, start a new model",
            file=str(source),
        )
    return kept


def _find(folder: Path, stem: str) -> Path | None:
    """A file's name ends in its checksum, so a damaged one is passed over and made again."""
    return next((p for p in folder.glob(f"{stem}-*") if p.stem == f"{stem}-{digest(p)}"), None)


def _store(folder: Path, stem: str, suffix: str, write: Callable[[Path], object]) -> Path:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            staged = Path(scratch, "backbone")
            write(staged)
            with staged.open("rb") as file:
                os.fsync(file.fileno())
            return staged.replace(folder / f"{stem}-{digest(staged)}{suffix}")
    except OSError as error:
        raise SetupError(
            "backbone_storage",
            f"Could not write the backbone to {folder} ({error.strerror})",
            "Free some space or make it writable; EDGED_CACHE moves the cache",
        ) from error


def _export(config: BackboneConfig, destination: Path) -> None:
    _log.info("Preparing the backbone; this happens once", backbone=config.model)
    # -P keeps the working directory's files from being imported in place of a package.
    command = [sys.executable, "-P", "-m", "edged.backbones.export", config.model_dump_json()]
    child = subprocess.run([*command, destination], capture_output=True, text=True, check=False)
    if child.returncode == 0:
        return
    if (report := child.stdout.strip().rpartition("\n")[2]).startswith('["'):
        raise SetupError(*json.loads(report))
    last_words = child.stderr.strip().rpartition("\n")[2]
    raise SetupError(
        "backbone_export",
        f"Exporting {config.model} ended with status {child.returncode} ({last_words})",
        "If memory ran out, run `edged backbone --output FILE` on a larger machine "
        "and set backbone to a copy of that file",
    )
