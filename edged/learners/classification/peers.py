"""One device's class statistics as bytes that others can check and add to their own."""

from collections.abc import Sequence
from typing import Annotated

import msgspec
import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from edged.errors import InputError
from edged.learners.classification.moments import RADIUS, Moments

_MOST_SAMPLES = 2**40  # Keeps the sums of many shares far from overflow.
_Count = Annotated[int, msgspec.Meta(ge=0, le=_MOST_SAMPLES)]


class _Header(msgspec.Struct):
    backbone: str
    labels: list[Annotated[str, msgspec.Meta(min_length=1)]]
    version: _Count = 1


def encode_share(backbone: str, labels: Sequence[str], parts: Sequence[Moments]) -> bytes:
    """A safetensors file. `parts` are the discriminants' statistics, with a row for each label."""
    arrays = {f"{n}.{k}": v for n, part in enumerate(parts) for k, v in part.to_arrays().items()}
    header = msgspec.json.encode(_Header(backbone, list(labels)))
    return safetensors.numpy.save(arrays | {"header": np.frombuffer(header, np.uint8)})


def decode_share(
    data: bytes, backbone: str, widths: Sequence[int]
) -> tuple[list[str], list[Moments]]:
    try:
        arrays = safetensors.numpy.load(data)
        header = msgspec.json.decode(arrays["header"].tobytes(), type=_Header)
        if (header.backbone, header.version) != (backbone, 1):
            raise InputError(
                "other_backbone",
                "These statistics come from another backbone, or a later release",
                "Give every device the same backbone setting and release",
            )
        if any(array.dtype.kind not in "iu" for array in arrays.values()):
            raise ValueError("they are not whole numbers")
        parts = [
            Moments.from_arrays(
                {k.removeprefix(f"{n}."): v for k, v in arrays.items() if k.startswith(f"{n}.")}
            )
            for n in range(len(widths))
        ]
        for moments, width in zip(parts, widths, strict=True):
            _check(moments, width, len(set(header.labels)), parts[0])
    except (SafetensorError, msgspec.DecodeError, LookupError, ValueError, TypeError) as error:
        raise InputError(
            "bad_statistics",
            f"These class statistics are damaged ({error})",
            "Send them again as edged wrote them",
        ) from error
    if len(header.labels) != len(parts[0].counts):
        raise InputError("bad_statistics", "These statistics name a class twice", "Send them again")
    return header.labels, parts


def _check(moments: Moments, width: int, classes: int, first: Moments) -> None:
    """Whether points of the right length could have given these numbers."""
    shapes = (moments.counts.shape, moments.sums.shape, moments.products.shape)
    if shapes != ((classes,), (classes, width), (width * (width + 1) // 2,)):
        raise ValueError("their shapes are wrong")
    counts = moments.counts
    counted = np.all((counts > 0) & (counts <= _MOST_SAMPLES)) and (counts == first.counts).all()
    if not (counted and 0 <= moments.orphans <= _MOST_SAMPLES):
        raise ValueError("their counts are impossible")
    samples = int(counts.sum()) + moments.orphans
    # Twice the radius leaves room for rounding, and for the traces of removed classes.
    short = np.linalg.norm(moments.sums, axis=1) <= 2 * RADIUS * counts
    if not short.all() or np.linalg.norm(moments.products) > (2 * RADIUS) ** 2 * (samples + 1):
        raise ValueError("their sums are impossible")
