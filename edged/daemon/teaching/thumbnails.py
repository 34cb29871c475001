"""A small JPEG of the part of a frame that the model looks at."""

import io

from PIL import ExifTags, Image

from edged.config.classification import Crop
from edged.ingest.images import FORMATS, decode_image

QUALITY = 72
SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations that swap width and height.


def thumbnail(file: bytes, longest_side: int, crop: Crop | None) -> bytes:
    """For a file that the model has accepted. Being drawn afresh, it keeps no EXIF position."""
    with Image.open(io.BytesIO(file), formats=FORMATS) as image:
        is_sideways = image.getexif().get(ExifTags.Base.Orientation) in SIDEWAYS
        # Pillow already gives a TIFF's upright size.
        whole = image.size[::-1] if is_sideways and image.format != "TIFF" else image.size
    left, top, right, bottom = crop or (0, 0, 1, 1)
    width, height = whole[0] * (right - left), whole[1] * (bottom - top)
    scale = min(1, longest_side / max(width, height))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    pixels = decode_image(file, size, crop=crop, max_pixels=whole[0] * whole[1])
    small = io.BytesIO()
    Image.fromarray(pixels).save(small, "JPEG", quality=QUALITY, optimize=True)
    return small.getvalue()
