"""Swap the image files in readings for the learner's encoding of them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edged.config.limits import Limits
from edged.config.model import ModelConfig
from edged.errors import InputError
from edged.ingest.images import decode_image
from edged.learners.protocol import FrameEncoder
from edged.samples import Reading


def encode_frames(
    readings: Sequence[Reading], encoder: FrameEncoder, config: ModelConfig, limits: Limits
) -> dict[int, bytes | InputError]:
    """By position in `readings`: each image's encoding, or why it was refused."""
    frames: dict[int, NDArray[np.uint8]] = {}
    results: dict[int, bytes | InputError] = {}
    for index, reading in enumerate(readings):
        if reading.image is None:
            continue
        try:
            frames[index] = decode_image(
                reading.image,
                encoder.input_size,
                crop=config.classification.crop,
                max_pixels=limits.pixels,
            )
        except InputError as error:
            results[index] = error.detached()
    if frames:
        results.update(zip(frames, encoder.encode(list(frames.values())), strict=True))
    return results
