"""From an image file's bytes to the pixels that a backbone takes."""

import io
import math
import struct

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from edged.config.classification import Crop
from edged.errors import InputError

# Pillow opens many more, some by running other programs.
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM")

# For each EXIF orientation: the turn that makes it upright, then whether that turn mirrors the
# upright x axis, mirrors its y axis, and swaps the two.
_TURNS = {
    2: (Image.Transpose.FLIP_LEFT_RIGHT, True, False, False),
    3: (Image.Transpose.ROTATE_180, True, True, False),
    4: (Image.Transpose.FLIP_TOP_BOTTOM, False, True, False),
    5: (Image.Transpose.TRANSPOSE, False, False, True),
    6: (Image.Transpose.ROTATE_270, True, False, True),
    7: (Image.Transpose.TRANSVERSE, True, True, True),
    8: (Image.Transpose.ROTATE_90, False, True, True),
}
# A JPEG is decoded to at least this share of each side, so 640 x 480 gives 160 x 120 for 160 x 160.
_LEAST_DETAIL = 0.75
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, TypeError, IndexError, struct.error)


def decode_image(
    data: bytes, size: tuple[int, int], *, crop: Crop | None, max_pixels: int
) -> NDArray[np.uint8]:
    """The upright picture, cropped and scaled to (width, height), as height x width x RGB."""
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            if image.width * image.height > max_pixels:
                raise _too_large(f"{image.width} x {image.height} pixels", max_pixels)
            return np.asarray(_scaled_upright(image, size, crop or (0, 0, 1, 1)))
    except Image.DecompressionBombError as error:
        raise _too_large("too many pixels", min(max_pixels, 2 * _pillow_limit())) from error
    except UnidentifiedImageError as error:
        raise InputError(
            "bad_image",
            f"These {len(data)} bytes are not an image",
            f"Send the bytes of a {', '.join(FORMATS[:-1])} or {FORMATS[-1]} file",
        ) from error
    except _DAMAGE as error:
        raise InputError(
            "bad_image", f"The image is damaged or cut short ({error})", "Send the whole file"
        ) from error


def _pillow_limit() -> int:
    return int(Image.MAX_IMAGE_PIXELS or 0)


def _too_large(amount: str, limit: int) -> InputError:
    return InputError(
        "image_too_large",
        f"The image has {amount}, over the limit of {limit:,}",
        "Send a smaller image, or raise limits.pixels",
    )


def _scaled_upright(image: Image.Image, size: tuple[int, int], crop: Crop) -> Image.Image:
    """Crop and scale the picture as it is stored, so that only the small result is turned."""
    turn, mirror_x, mirror_y, swap = _TURNS.get(
        image.getexif().get(ExifTags.Base.Orientation, 1), (None, False, False, False)
    )
    if image.format == "TIFF":  # Pillow turns these itself as it loads them.
        image.load()
        turn, mirror_x, mirror_y, swap = None, False, False, False
    left, top, right, bottom = crop
    if mirror_x:
        left, right = 1 - right, 1 - left
    if mirror_y:
        top, bottom = 1 - bottom, 1 - top
    if swap:
        left, top, right, bottom, size = top, left, bottom, right, (size[1], size[0])

    # A JPEG can be decoded at a half, a quarter or an eighth of its size, for less work.
    least_width, least_height = (_LEAST_DETAIL * side for side in size)
    needed = (math.ceil(least_width / (right - left)), math.ceil(least_height / (bottom - top)))
    drafted = image.draft("RGB", needed)
    width, height = drafted[1][2:] if drafted else image.size
    box = (left * width, top * height, right * width, bottom * height)
    scaled = _as_rgb(_scalable(image).resize(size, Image.Resampling.BICUBIC, box, reducing_gap=2))
    return scaled if turn is None else scaled.transpose(turn)


def _scalable(image: Image.Image) -> Image.Image:
    """In a mode that can be scaled. The rest of the conversion is cheaper on the small result."""
    if image.mode == "F":
        return image.point(lambda level: level * 255)
    if image.mode.startswith("I"):  # Pillow's own conversion clips, which leaves 16 bits white.
        return image.convert("F").point(lambda level: level / 257)
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F":
        levels = np.nan_to_num(np.asarray(image)).clip(0, 255)
        image = Image.fromarray(np.rint(levels).astype(np.uint8))
    if image.mode == "RGBA":
        # What lies under a transparent pixel is arbitrary, so show white, as a viewer would.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    return image if image.mode == "RGB" else image.convert("RGB")
