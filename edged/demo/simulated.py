"""Made-up data: a boiler whose flue sensor drifts, and photographs of small parts."""

import io
import math
import random
from collections.abc import Iterator
from functools import partial

from edged.ingest.files import Record

PARTS = ("washer", "nut", "bolt")
FRAME = (320, 240)


def boiler_rows(count: int, seed: int = 0) -> Iterator[Record]:
    """NOx rises with load and heat and falls with humidity, and its baseline creeps up."""
    chance = random.Random(seed)
    for step in range(count):
        load = chance.uniform(30, 100)
        air = 12 + 8 * math.sin(step / 40) + chance.gauss(0, 1)
        humidity = chance.uniform(30, 90)
        oxygen = chance.uniform(2, 6)
        nox = 20 + load**2 / 200 + 0.6 * air - 0.15 * humidity + 12 * math.sin(oxygen * 1.5)
        drift = step / 250
        values = {"load": load, "air": air, "humidity": humidity, "oxygen": oxygen}
        yield Record(dict(values), nox + drift + chance.gauss(0, 0.7))


def part_frames(part: str, count: int, seed: int) -> Iterator[Record]:
    for index in range(count):
        yield Record({}, part, load_image=partial(draw_part, part, f"{part} {seed} {index}"))


def draw_part(part: str, seed: str) -> bytes:
    """A JPEG of one part on a belt, at a random place, size, angle and shade."""
    from PIL import Image, ImageDraw, ImageFilter

    chance = random.Random(seed)
    belt = (chance.randint(30, 60), chance.randint(60, 90), chance.randint(40, 70))
    metal = (shade := chance.randint(150, 230), shade, shade + 15)
    x, y = FRAME[0] / 2 + chance.uniform(-30, 30), FRAME[1] / 2 + chance.uniform(-15, 15)
    size = chance.uniform(60, 90)
    frame = Image.new("RGB", FRAME, belt)
    pen = ImageDraw.Draw(frame)
    if part == "washer":
        pen.circle((x, y), size, metal)
        pen.circle((x, y), size * 0.45, belt)
    elif part == "nut":
        pen.regular_polygon((x, y, size), 6, fill=metal)
        pen.circle((x, y), size * 0.4, belt, outline=(90, 90, 100), width=6)
    else:
        pen.rectangle((x - size, y - size * 0.2, x + size, y + size * 0.2), metal)
        pen.rectangle((x - size, y - size * 0.45, x - size * 0.6, y + size * 0.45), metal)
        for thread in range(int(x - size * 0.2), int(x + size), 8):
            pen.line((thread, y - size * 0.2, thread + 4, y + size * 0.2), (90, 90, 100), 2)
    frame = frame.rotate(chance.uniform(0, 360), center=(x, y), fillcolor=belt)
    file = io.BytesIO()
    frame.filter(ImageFilter.GaussianBlur(chance.uniform(0.5, 1.5))).save(file, "JPEG")
    return file.getvalue()
