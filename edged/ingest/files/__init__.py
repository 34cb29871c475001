"""Tables, image folders and zips of them, read as a stream of records."""

from pathlib import Path
from typing import cast

from edged.config.inputs import InputConfig
from edged.config.limits import Limits
from edged.errors import InputError
from edged.ingest.files.folders import open_images, split_zip_path
from edged.ingest.files.source import Record, Source, Spellings, Task, to_message, to_reading
from edged.ingest.files.tables import open_table

__all__ = ["Record", "Source", "open_source", "to_message", "to_reading"]


def open_source(
    path: Path,
    *,
    target: str | None,
    task: str | None,
    limits: Limits,
    config: InputConfig | None = None,
    like: Source | None = None,
) -> Source:
    """`target` and `task` default to those of `config`, and without it to what the file shows.

    Open test data `like` its training data, to get the same columns and the same spellings.
    """
    if config:
        target, task = target or config.target, task or config.task
    if path.is_dir() or split_zip_path(path):
        if task == "regression":
            raise InputError(
                "wrong_task",
                f"{path} is a folder or zip, which is read as images sorted into classes",
                "Use classification, or give a table",
            )
        return open_images(
            path, target or "label", limits, like.spellings if like else Spellings(limits)
        )
    config = config or InputConfig(task="regression")
    return open_table(path, target, cast(Task | None, task), limits, config, like)
