"""Corrections are exact, can be taken back, and outlive the process."""

import io
import random
import signal
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from edged.demo.simulated import draw_part
from scripts.rig import wait_until
from tests.teach.lessons import KINDS, SMALL, counts, photo, ranking, recognise, teach

ODDS = Counter(teach=24, undo=10, forget_sample=5, relabel_sample=4, restart=1)
ODDS.update(rename_class=2, merge_classes=2, forget_class=2)


@pytest.mark.parametrize("seed", range(2))
def test_any_corrections_leave_the_statistics_of_a_model_taught_right(
    seed, start, parts, statistics_of
):
    chance, daemon = random.Random(seed), start(parts())
    http, names = daemon.http, [*KINDS, "a/b", "<i>"]
    taught, history = {}, []  # By step, each frame with its label; and that before each change.
    for turn in range(70):
        before, labels = dict(taught), sorted({label for _, label in taught.values()})
        verb = chance.choice(list(ODDS.elements()))
        if verb == "restart":
            daemon.stop(chance.choice([signal.SIGKILL, signal.SIGTERM]))
            daemon.start()
            history.clear()
            continue
        if verb == "undo" and history and http.ask("live")["undo"]:
            http.ask("undo")
            taught = history.pop()
            continue
        if verb in ("teach", "undo") or len(labels) < 2:
            frame, label = photo(chance.choice(list(KINDS)), turn), chance.choice(names)
            taught[http.upload(frame, label=label)["step"]] = frame, label
        elif verb.endswith("sample"):
            frame, _ = taught.pop(step := chance.choice(list(taught)))
            if verb == "relabel_sample":
                taught[step] = frame, chance.choice(names)
            http.ask(verb, step=step, **({"to": taught[step][1]} if step in taught else {}))
        else:
            label, other = chance.sample(labels, 2)
            to = {"rename_class": f"class {turn}", "merge_classes": other}.get(verb)
            http.ask(verb, label=label, **({"to": to} if to else {}))
            moved = {s: (f, to if name == label else name) for s, (f, name) in taught.items()}
            taught = {step: lesson for step, lesson in moved.items() if lesson[1]}
        history.append(before)
        assert counts(http) == Counter(label for _, label in taught.values())

    listed = http.ask("samples")["samples"]
    assert {each["step"] for each in listed if each["picture"]} == set(taught)
    clean = start(parts(), device="clean")
    for frame, label in taught.values():
        clean.http.upload(frame, label=label)
    assert statistics_of(daemon) == statistics_of(clean)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_corrections_survive(how, start, parts):
    daemon = start(parts())
    http, steps = daemon.http, teach(daemon.http, "nut", "bolt", "washer", "screw")
    http.ask("forget_class", label="screw")
    http.ask("forget_sample", step=steps[0])
    http.ask("relabel_sample", step=steps[1], to="washer")
    http.ask("rename_class", label="nut", to="Mutter ü")
    http.ask("freeze")
    before = http.ask("classes"), http.ask("samples"), ranking(http, "nut")
    daemon.stop(how)
    daemon.start()
    assert (http.ask("classes"), http.ask("samples"), ranking(http, "nut")) == before
    assert counts(http) == {"Mutter ü": 4, "bolt": 4, "washer": 6}
    assert http.ask("live")["frozen"]
    assert http.fetch(f"/api/picture?step={steps[0]}").status == 404


def test_beyond_the_window_a_class_can_still_be_removed(start, parts):
    http = start(parts() + "classification.undo = 4\n").http
    old = teach(http, "screw")
    teach(http, "nut", "bolt")
    assert "latest 4" in http.request("forget_sample", step=old[0])["error"]
    http.ask("forget_class", label="screw")
    assert counts(http) == {"nut": 5, "bolt": 5}
    assert "screw" not in [each["label"] for each in ranking(http, "screw")]
    assert (recognise(http, "nut"), recognise(http, "bolt")) == ("nut", "bolt")


def test_undoing_keeps_what_the_stream_has_taught_since(start, parts, probe):
    http = start(parts()).http
    teach(http, "nut", "bolt")
    for verb, body, total in [("forget_class", {"label": "nut"}, 1), ("reset", {}, 2)]:
        http.ask(verb, **body)
        probe.send("parts/sample/washer", photo("washer", total))
        probe.wait("parts/prediction", total)
        http.ask("undo")
        assert counts(http) == {"nut": 5, "bolt": 5, "washer": total}


def test_a_wrong_label_is_suspected(start, parts):
    http = start(parts()).http
    teach(http, "nut", "bolt", seeds=range(10))
    slip = http.upload(photo("nut", 70), label="bolt")["step"]
    suspects = http.ask("samples", suspected=True)["samples"]
    assert [(each["step"], each["likelier"]) for each in suspects] == [(slip, "nut")]


def before_a_fixed_camera(part, seed):
    """A small part in a busy scene, under the camera's noise."""
    scene = Image.open(io.BytesIO(photo("screw", 0))).resize((320, 240))
    scene.paste(Image.open(io.BytesIO(draw_part(part, "one"))).resize((80, 60)), (120, 90))
    noise = np.random.default_rng(seed).normal(0, 3, (240, 320, 3))
    file = io.BytesIO()
    Image.fromarray((scene + noise).clip(0, 255).astype(np.uint8)).save(file, "JPEG")
    return file.getvalue()


def test_the_queue_has_each_thing_once_and_survives_a_restart(start, probe):
    daemon = start(SMALL)
    for seed, part in enumerate(["nut"] * 5 + ["bolt"] * 5):
        probe.send("parts/sample", before_a_fixed_camera(part, seed))
    probe.wait("parts/prediction", 10)
    assert [each["step"] for each in daemon.http.ask("live")["queue"]] == [0, 5]
    daemon.stop()
    daemon.start()
    assert daemon.http.fetch("/api/picture?step=5").status == 200
    daemon.http.ask("teach", step=5, label="bolt")
    assert recognise(daemon.http, "bolt") == "bolt"
    daemon.http.ask("undo")
    assert 5 in [each["step"] for each in daemon.http.ask("live")["queue"]]


def test_a_sensor_classifier_is_taught_and_corrected(start, probe):
    daemon = start('[models.room]\ntask = "classification"\n')
    http, chance = daemon.http, random.Random(0)

    def row(level, **more):
        return {"light": chance.gauss(level, 1), "co2": chance.gauss(level * 3, 1), **more}

    http.upload([row(n % 2 * 20, id=n, label=("empty", "busy")[n % 2]) for n in range(40)])
    probe.send("room/sample", row(60, id="strange"))
    wait_until(lambda: http.ask("live")["latest"]["id"] == "strange")
    http.ask("teach", id="strange", label="party")
    http.ask("relabel_sample", id=0, to="busy")
    http.ask("forget_sample", id="2")
    http.ask("rename_class", label="busy", to="occupied")
    daemon.kill()
    daemon.start()
    assert counts(http, "room") == {"empty": 18, "occupied": 21, "party": 1}
    assert http.upload(row(20))["predictions"][0]["top"][0]["label"] == "occupied"


@pytest.mark.parametrize("line", ["adapt = true", 'preset = "paper"'])
def test_learners_that_train_a_network_are_corrected_too(line, start, parts):
    daemon = start(parts().replace("adapt = false", line))
    http, steps = daemon.http, teach(daemon.http, "nut", "bolt", "screw", seeds=range(8))
    http.ask("relabel_sample", step=steps[0], to="bolt")
    http.ask("forget_sample", step=steps[3])
    http.ask("forget_class", label="bolt")
    http.ask("undo")
    http.ask("forget_class", label="screw")
    daemon.kill()
    daemon.start()
    assert counts(http) == {"nut": 6, "bolt": 9}
    assert {each["label"] for each in ranking(http, "screw")} == {"nut", "bolt"}
