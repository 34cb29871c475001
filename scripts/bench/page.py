"""Time the teaching page and its requests on a small and a large model.

python -m scripts.bench.page

The settings are the defaults, so the times include waiting for a step of adaptation.
"""

import itertools
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager

from edged.daemon.reports import SCRAPE_REUSE_S
from edged.demo.simulated import PARTS, draw_part
from scripts.bench.sharing import stream
from scripts.rig import DEVICE, Broker, Daemon, Probe
from scripts.trials.common import IMAGE_MODEL
from scripts.web_rig import PHONE, Http, open_chromium

SIZES = {"small": (3, 30), "large": (100, 2000)}  # Classes, and labelled frames.
ROUNDS = 5


def frames(classes, count, seed):
    for index, part in zip(range(count), itertools.cycle(PARTS)):
        yield f"class{index % classes}", draw_part(part, f"{seed} {index}")


class Stopwatch(defaultdict):
    def __init__(self):
        super().__init__(list)

    @contextmanager
    def __call__(self, name):
        started = time.perf_counter()
        yield
        self[name].append((time.perf_counter() - started) * 1000)


def time_requests(http, timed, frame):
    step = http.upload(frame)["predictions"][0]["step"]
    with timed("the live picture"):
        assert http.fetch(f"/api/picture?step={step}&large").status == 200
    for name, verb, body in [
        ("teach", "teach", {"step": step, "label": "class0"}),
        ("live, after a change", "live", {}),
        ("live, unchanged", "live", {}),
        ("classes, after a change", "classes", {}),
        ("suspected labels", "samples", {"suspected": True}),
        ("relabel_sample", "relabel_sample", {"step": step, "to": "class1"}),
        ("rename_class", "rename_class", {"label": "class2", "to": "other"}),
        ("undo of that", "undo", {}),
        ("forget_sample", "forget_sample", {"step": step}),
        ("undo from a snapshot", "undo", {}),
    ]:
        with timed(name):
            http.ask(verb, **body)
    time.sleep(SCRAPE_REUSE_S)
    with timed("/metrics"):
        assert http.fetch("/metrics").status == 200


def time_page(browser, http, timed):
    with browser.new_context(**PHONE) as context:
        page = context.new_page()
        with timed("opening the page"):
            page.goto(http.url)
            page.wait_for_selector("#classes li", state="attached")


def measure(browser, classes, count):
    timed = Stopwatch()
    with (
        tempfile.TemporaryDirectory() as scratch,
        Broker(scratch) as broker,
        Probe(broker) as probe,
        Daemon(scratch, broker, IMAGE_MODEL) as daemon,
    ):
        http = Http(daemon)
        stream(probe, DEVICE, list(frames(classes, count, "taught")), labelled=True)
        stream(probe, DEVICE, list(frames(classes, 100, "asked")), labelled=False)
        for _, frame in frames(classes, ROUNDS, "live"):
            time_requests(http, timed, frame)
            http.upload(frame)
            time_page(browser, http, timed)
    return timed


def main():
    with open_chromium() as browser:
        small, large = (measure(browser, *size) for size in SIZES.values())
    print("| ms: median (range) | Small | Large | Ratio |\n|---|---|---|---|")
    for name in small:
        medians = [statistics.median(timed[name]) for timed in (small, large)]
        cells = (
            f"{median:.0f} ({min(timed[name]):.0f}-{max(timed[name]):.0f})"
            for median, timed in zip(medians, (small, large), strict=True)
        )
        print(f"| {name} | {' | '.join(cells)} | {medians[1] / medians[0]:.1f} |")


if __name__ == "__main__":
    main()
