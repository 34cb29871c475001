"""An image model beside a sensor model, through a real broker."""

import base64

from edged.demo.simulated import PARTS, draw_part
from scripts.rig import wait_until
from scripts.trials.common import IMAGE_MODEL, SENSOR_MODEL, rows

SMALL = IMAGE_MODEL + 'backbone = "small"\n'


def as_json(part, seed, **more):
    return {"image": base64.b64encode(draw_part(part, seed)).decode(), **more}


def recognise(probe):
    start = probe.count("parts/prediction")
    for part in PARTS:
        probe.send("parts/sample", draw_part(part, "unseen"))
    answers = probe.wait("parts/prediction", start + len(PARTS))[start:]
    return tuple(answer["top"][0]["label"] for answer in answers)


def test_classes_are_taught_three_ways_and_survive_a_kill(start, probe):
    daemon = start(SENSOR_MODEL + SMALL)
    probe.send("nox/sample", list(rows(10)))
    for seed in map(str, range(8)):
        probe.send("parts/sample/washer", draw_part("washer", seed))
        probe.send("parts/sample", as_json("nut", seed, label="nut", id=f"nut{seed}"))
        probe.send("parts/sample", as_json("bolt", seed, id=f"bolt{seed}"))
    for seed in range(8):
        probe.send("parts/label", {"id": f"bolt{seed}", "value": "bolt"})
    probe.wait_learned("parts", 24)
    assert probe.wait("parts/prediction", 24)[0]["value"] is None
    assert recognise(probe) == PARTS

    daemon.kill()
    daemon.start()
    assert recognise(probe) == PARTS
    probe.send("parts/sample", as_json("nut", "0", label="nut", id="nut0"))
    probe.wait("parts/prediction", 31)
    assert (probe.stats("parts")["learned"], probe.stats("nox")["learned"]) == (24, 10)


def test_bad_frames_and_a_class_too_many_teach_nothing(start, probe):
    daemon = start("[limits]\nclasses = 2\n" + SMALL)
    frame = draw_part("nut", "0")
    for label in ("a", "../b"):
        probe.send("parts/sample", as_json("nut", "0", label=label))
    probe.send("parts/sample/a", frame[: len(frame) // 2])
    probe.send("parts/sample/a", b"not an image")
    probe.send("parts/sample", {"id": "x", "image": "%%%", "label": "a"})
    probe.send("parts/sample/c", frame)
    errors = probe.wait("parts/error", 4)
    assert "too_many_classes" in [error["code"] for error in errors]
    stats = probe.stats("parts")
    assert (stats["learned"], stats["classes"], stats["recoveries"]) == (2, 2, 0)
    assert [path.name for path in daemon.state.iterdir() if path.is_dir()] == ["parts"]


def test_unlabelled_frames_never_reach_the_journal(start, probe):
    start(SMALL)
    for seed in range(5):
        probe.send("parts/sample", draw_part("nut", str(seed)))
    probe.wait("parts/prediction", 5)
    stats = wait_until(lambda: probe.stats("parts"))
    assert (stats["pending"], stats["journal_bytes"], stats["unwritten_bytes"]) == (5, 0, 0)
