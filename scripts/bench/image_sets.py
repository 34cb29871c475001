"""The image data sets as a backbone encodes them. Encoding is the slow part, so it is cached."""

import zipfile
from typing import NamedTuple

import msgspec

from edged.backbones.store import cache_folder
from edged.config.limits import Limits
from edged.ingest.images import decode_image
from edged.learners.classification.frames import FrameCodec


class Frame(NamedTuple):
    label: str
    data: bytes


def files(data, name, split):
    return zipped_split(data / "images" / f"{name}.zip", split)


def zipped_split(archive, split):
    """Each image's label and bytes, in the order of their names."""
    with zipfile.ZipFile(archive) as zipped:
        for path in sorted(zipped.namelist()):
            *folders, file = path.split("/")
            if file and folders[-2] == split:
                yield Frame(folders[-1], zipped.read(path))


def encode(backbone, image):
    pixels = decode_image(image, backbone.input_size, crop=None, max_pixels=Limits().pixels)
    return FrameCodec(backbone).encode([pixels])[0]


def encoded(backbone, data, name, split):
    path = cache_folder() / f"bench-{name}-{split}-{backbone.identity}.msgpack"
    if not path.exists():
        frames = [(label, encode(backbone, image)) for label, image in files(data, name, split)]
        path.write_bytes(msgspec.msgpack.encode(frames))
    return msgspec.msgpack.decode(path.read_bytes(), type=list[Frame])
