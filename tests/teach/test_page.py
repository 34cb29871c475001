"""The teaching page in Chromium, on a phone's screen."""

import pytest
from playwright.sync_api import expect

from edged.demo.simulated import draw_part
from scripts.trials.common import rows
from scripts.web_rig import PHONE, find_chromium, open_chromium
from tests.teach.lessons import REGRESSOR, SMALL, counts, photo, teach

pytestmark = pytest.mark.skipif(not find_chromium(), reason="needs Chromium")
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with open_chromium() as opened:
        yield opened


@pytest.fixture
def visit(browser):
    """Open a daemon's page. It must not fail, ask another host, or be wider than the screen."""
    faults = []
    with browser.new_context(**PHONE) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line))

        def visit(daemon):
            url = daemon.http.url
            page.on("request", lambda asked: url in asked.url or faults.append(asked.url))
            page.goto(url)
            return page

        yield visit
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    assert faults == []


def tap(within, name):
    within.get_by_role("button", name=name, exact=True).first.tap()


def as_file(name, content):
    return {"name": name, "mimeType": "image/jpeg", "buffer": content}


def test_a_class_is_taught_from_five_frames_recognised_mislabelled_and_put_right(
    start, probe, visit
):
    daemon = start(SMALL)
    page = visit(daemon)
    buttons, latest = page.locator("#teach"), page.locator("#latest")
    expect(latest).to_contain_text("edged/rig/parts/sample")

    def show(part, seed):
        former = page.evaluate("document.querySelector('#latest img')?.src")
        probe.send("parts/sample", draw_part(part, f"{part} {seed}"))
        expect(latest.locator("img")).not_to_have_attribute("src", former or "")
        expect(latest.locator("img")).to_be_visible()

    show("nut", 0)
    tap(buttons, "New class…")
    page.get_by_label("Class name").fill("nut")
    tap(page, "Save")
    for seed in range(1, 5):
        expect(latest).to_contain_text("Labelled “nut”")
        show("nut", seed)
        tap(buttons, "nut")
    expect(latest).to_contain_text("Labelled “nut”")
    bolts = [as_file(f"{n}.jpg", draw_part("bolt", f"bolt {n}")) for n in range(5)]
    page.locator("#files").set_input_files(bolts)
    page.get_by_label("Class name").fill("bolt")
    tap(page, "Save")
    expect(page.locator("#toast")).to_contain_text("Taught 5 photos")
    expect(page.locator("#classes li")).to_contain_text(["5 samples", "5 samples"])
    assert daemon.http.ask("samples", suspected=True)["samples"] == []

    for part in ("bolt", "nut"):
        show(part, "unseen")
        expect(latest.locator("strong")).to_have_text(part)

    tap(buttons, "bolt")
    expect(page.locator("#suspects")).to_contain_text("Labelled “bolt”, but looks like “nut”")
    page.locator("#suspects .picture").scroll_into_view_if_needed()
    expect(page.locator("#suspects img")).to_be_visible()
    assert counts(daemon.http) == {"nut": 5, "bolt": 6}
    tap(page.locator("#suspects"), "Move to nut")
    expect(page.locator("#suspects")).to_be_hidden()
    expect(latest).to_contain_text("Labelled “nut”")
    assert counts(daemon.http) == {"nut": 6, "bolt": 5}

    for bolts in ("6 samples", "5 samples"):  # Undo goes back through both.
        page.locator("#undo").tap()
        expect(page.locator("#classes li")).to_contain_text([bolts, "5 samples"])
    assert counts(daemon.http) == {"nut": 5, "bolt": 5}


def test_the_queue_classes_and_snapshots_work_and_names_stay_text(start, parts, probe, visit):
    daemon, name = start(parts()), "<img src=x onerror=alert(1)>" + "W" * 60
    teach(daemon.http, "nut")
    daemon.http.upload(photo("bolt", 0), label=name)
    probe.send("parts/sample", photo("washer", 0))
    page = visit(daemon)
    toast = page.locator("#toast")
    expect(page.locator("#classes h3")).to_have_text([name, "nut"])
    tap(page.locator("#queue"), name)
    expect(toast).to_contain_text(f"Taught “{name}”")
    expect(page.locator("#queue li")).to_have_count(0)

    tap(page, "Edit nut")
    tap(page, "Rename…")
    page.get_by_label("New name").fill("M8")
    tap(page, "Rename")
    tap(page, "Edit M8")
    expect(page.locator("dialog li")).to_have_count(5)
    expect(page.locator("dialog img").first).to_be_visible()
    tap(page, "Forget class")
    expect(page.locator("#classes h3")).to_have_text([name])
    tap(page.locator("#snapshots"), "Roll back")
    expect(page.locator("#classes h3")).to_have_text([name, "M8"])
    tap(page, "Freeze")
    expect(page.locator("#state")).to_have_text("Frozen")
    assert page.locator("img[src=x]").count() == 0
    assert counts(daemon.http) == {"M8": 5, name: 2}


def test_a_regressor_is_plotted_behind_a_token_and_over_a_restart(start, probe, visit):
    daemon = start('http.token = "correct-horse"\n' + REGRESSOR)
    page = visit(daemon)
    for token, title in [("wrong", "needs its token"), ("correct-horse", "token is wrong")]:
        expect(page.locator("dialog")).to_contain_text(title)
        page.get_by_label("Token (http.token)").fill(token)
        tap(page, "Open")
    expect(page.locator("#plot")).to_contain_text("Waiting for labelled samples")
    probe.send("nox/sample", list(rows(100)))
    for drawn in ("polygon.interval", "polyline.prediction", "polyline.baseline", "circle.truth"):
        expect(page.locator(drawn).first).to_be_visible()
    daemon.kill()
    expect(page.locator("#state")).to_have_text("Offline")
    daemon.start()
    expect(page.locator("#state")).to_have_text("Learning")
