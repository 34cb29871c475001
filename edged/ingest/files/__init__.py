"""Tables, image folders and zips of them, read as a stream of records."""

from pathlib import Path
from typing import cast

from edged.config.inputs import InputConfig
from edged.config.limits import Limits
from edged.errors import InputError
from edged.ingest.files.folders import open_images, split_zip_path
from edged.ingest.files.source import Record, Source, Spellings, Task, to_message, to_reading
from edged.ingest.files.tables import open_table

__all__ = ["Record", "Source", "open_for_model", "open_source", "to_message", "to_reading"]


def open_source(
    path: Path,
    *,
    target: str | None,
    task: str | None,
    limits: Limits,
    config: InputConfig | None = None,
    like: Source | None = None,
    labelled: bool = True,
) -> Source:
    """`target` and `task` default to those of `config`, and without it to what the file shows.

    Open test data `like` its training data, to get the same columns and the same spellings.
    Unless `labelled`, the file need have no target, and its records have none.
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
        spellings = like.spellings if like else Spellings(limits)
        return open_images(path, target or "label", limits, spellings, labelled=labelled)
    config = config or InputConfig(task="regression")
    task = cast(Task | None, task)
    return open_table(path, target, task, limits, config, like, labelled=labelled)


def open_for_model(
    path: Path, config: InputConfig, limits: Limits, *, labelled: bool = True
) -> Source:
    """A file to teach a model that lasts. A fault in any row is raised before it learns one."""
    source = open_source(
        path, target=None, task=None, limits=limits, config=config, labelled=labelled
    )
    if source.input != config.input:
        raise InputError(
            "wrong_input",
            f'The model has input = "{config.input}", but {path} holds {source.input} data',
            "Choose another model or another file",
        )
    source.check()
    return source
