"""Photograph the teaching page on simulated data: python -m scripts.bench.page_screenshot FOLDER

It writes each model's page on a phone and a desktop, light and dark, and page.png for the README.
"""

import argparse
import itertools
import tempfile
from pathlib import Path

from PIL import Image

from edged.demo.simulated import PARTS, boiler_rows, draw_part
from scripts.rig import Broker, Daemon
from scripts.web_rig import DESKTOP, PHONE, Http, open_chromium

SETTINGS = """
[models.parts]
task = "classification"
input = "image"
review.below = 1

[models.nox]
task = "regression"
target = "nox"
unit = "mg/m³"
"""
SCREENS = {"desktop": DESKTOP, "phone": PHONE}


def teach(http):
    for seed, part in itertools.product(range(3), PARTS):
        http.upload(draw_part(part, f"{part} early {seed}"), model="parts")
    for seed, part in itertools.product(range(12), PARTS):
        http.upload(draw_part(part, f"{part} {seed}"), model="parts", label=part)
    http.upload(draw_part("bolt", "a slip"), model="parts", label="washer")
    http.upload(draw_part("nut", "live"), model="parts")
    rows = [{**row.values, "nox": row.target} for row in boiler_rows(3000)]
    http.upload(rows, model="nox")


def photograph(browser, url, folder):
    for model, screen, scheme in itertools.product(("parts", "nox"), SCREENS, ("light", "dark")):
        with browser.new_context(**SCREENS[screen], color_scheme=scheme) as context:
            page = context.new_page()
            page.goto(f"{url}?model={model}")
            page.wait_for_selector("#classes li" if model == "parts" else ".chart svg")
            for _ in range(4):  # Pictures load as they come into view.
                page.evaluate("scrollBy(0, innerHeight)")
                page.wait_for_timeout(300)
            page.evaluate("scrollTo(0, 0)")
            page.screenshot(path=folder / f"{model}-{screen}-{scheme}.png", full_page=True)


def compose(folder):
    """The desktop's page beside the phone's, with few colours so that the file is small."""
    desktop, phone = (
        Image.open(folder / f"parts-{name}.png") for name in ("desktop-light", "phone-dark")
    )
    height, gap = desktop.height - 232, 16  # Without the snapshots.
    both = Image.new("RGB", (desktop.width + gap + phone.width, height), "white")
    both.paste(desktop)
    both.paste(phone, (desktop.width + gap, 0))
    both.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2000).save(
        folder / "page.png", optimize=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as scratch,
        Broker(scratch) as broker,
        Daemon(scratch, broker, SETTINGS, device="line1") as daemon,
        open_chromium() as browser,
    ):
        teach(http := Http(daemon))
        photograph(browser, http.url, folder)
    compose(folder)


if __name__ == "__main__":
    main()
