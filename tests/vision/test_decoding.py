"""An image file, however it was saved, gives the picture that a viewer shows."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps
from pydantic import ValidationError

from edged.config.classification import ClassificationConfig
from edged.errors import InputError
from edged.ingest.images import FORMATS, decode_image

SIZE = (24, 16)
ROWS, COLUMNS = np.indices((96, 128))
RAMPS = np.dstack([COLUMNS * 2, ROWS * 2, 255 - COLUMNS - ROWS]).astype(np.uint8)
PICTURE = Image.fromarray(RAMPS)


def saved(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def decoded(data, crop=None, size=SIZE, max_pixels=10**7):
    return decode_image(data, size, crop=crop, max_pixels=max_pixels)


def assert_shows(pixels, image, within=3):
    expected = np.asarray(image.convert("RGB").resize(pixels.shape[1::-1]), int)
    assert pixels.dtype == np.uint8
    assert np.abs(pixels - expected).mean() < within


@pytest.mark.parametrize("format", FORMATS)
def test_every_format(format):
    pixels = decoded(saved(PICTURE, format))
    assert pixels.shape == (16, 24, 3)
    assert_shows(pixels, PICTURE)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_crop_is_of_the_upright_picture(format, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    data = saved(PICTURE, format, exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    width, height = upright.size
    assert_shows(decoded(data), upright)
    box = (width // 8, height // 2, width // 2, height * 3 // 4)
    assert_shows(decoded(data, (0.125, 0.5, 0.5, 0.75)), upright.crop(box))


@pytest.mark.parametrize(
    ("mode", "format"), [("L", "JPEG"), ("L", "PNG"), ("LA", "PNG"), ("P", "PNG"), ("CMYK", "JPEG")]
)
def test_other_colour_modes(mode, format):
    image = PICTURE.convert(mode)
    assert_shows(decoded(saved(image, format)), image)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "PPM"])
def test_sixteen_bits_are_scaled_and_not_clipped(format):
    grey = RAMPS[..., 0]
    deep = Image.fromarray(grey.astype(np.uint16) * 257)
    assert_shows(decoded(saved(deep, format)), Image.fromarray(grey), within=1)


@pytest.mark.parametrize(("dtype", "white"), [(">u2", 65535), ("f4", 1)])
def test_big_endian_and_float_tiffs(dtype, white):
    grey = RAMPS[..., 0]
    deep = Image.fromarray((grey / 255 * white).astype(dtype))
    assert_shows(decoded(saved(deep, "TIFF")), Image.fromarray(grey), within=1)


def test_what_is_transparent_shows_white():
    alpha = np.where(COLUMNS < 64, 0, 255).astype(np.uint8)
    seen = Image.fromarray(np.where(alpha[..., None], RAMPS, 255).astype(np.uint8))
    hidden = Image.fromarray(np.dstack([RAMPS, alpha]))
    assert_shows(decoded(saved(hidden)), seen, within=1)
    assert_shows(decoded(saved(hidden, "GIF")), seen)


def test_a_small_crop_of_a_large_jpeg_keeps_its_detail():
    stripes = np.tile(np.repeat(np.uint8([0, 255]), 2), (1024, 256))
    data = saved(Image.fromarray(stripes), "JPEG", quality=95)
    assert decoded(data, (0, 0, 1 / 32, 1 / 32), (32, 32)).std() > 100


@pytest.mark.parametrize("crop", [(0.5, 0, 0.5, 1), (0, 0, 640, 480), (-0.1, 0, 1, 1)])
def test_a_crop_must_be_a_box_of_fractions(crop):
    with pytest.raises(ValidationError, match="left, top, right, bottom"):
        ClassificationConfig(crop=crop)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "not an image"),
        (b'{"image": 1}', "not an image"),
        (saved(PICTURE, "PCX"), "not an image"),
        (saved(PICTURE, "JPEG")[:900], "cut short"),
        (saved(PICTURE)[:200], "cut short"),
        (saved(Image.new("1", (4000, 4000))), "4000 x 4000 pixels, over the limit"),
    ],
    ids=range(6),
)
def test_a_refusal_names_its_cause(data, words):
    with pytest.raises(InputError, match=words):
        decoded(data)


@pytest.mark.filterwarnings("ignore")  # Pillow's, of damaged metadata.
@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(FORMATS), st.dictionaries(st.integers(0, 199), st.integers(0, 255)))
def test_a_damaged_file_is_read_or_refused(format, changes):
    data = bytearray(saved(PICTURE, format))
    for position, byte in changes.items():
        data[position] = byte
    try:
        assert decoded(bytes(data)).shape == (16, 24, 3)
    except InputError as error:
        assert error.code in ("bad_image", "image_too_large")
