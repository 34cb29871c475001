"""Truth that comes by id, and pausing."""

import pytest

from edged.samples import Answer
from tests.ingest.harness import Inlet
from tests.ingest.shapes import PICTURE


def test_a_late_label_finds_the_very_sample_that_was_answered_and_only_once():
    inlet = Inlet()
    [asked] = inlet.send("sample", {"a": 1})
    label = {"id": asked.sample.id, "value": 2}
    [taught] = inlet.send("label", label, after=7200)
    assert taught.sample is asked.sample
    assert (taught.target, taught.asks) == (2, False)
    assert inlet.send("label", label) == []
    assert inlet.codes == ["already_labelled"]


def test_a_sample_and_its_answer_survive_a_restart():
    inlet = Inlet()
    [asked] = inlet.send("sample", {"id": 5, "a": 1})
    asked.sample.answer = Answer(1.5, {"std": 0.5}, (1.0,))
    inlet.restart()
    assert inlet.send("label", {"id": "5", "value": 2})[0].sample == asked.sample


def test_a_sample_labelled_another_way_takes_no_second_label():
    inlet = Inlet()
    old, new, other = inlet.send("sample", [{"id": id, "a": 1} for id in "ppq"])
    inlet.assembler.settle(old.sample)
    inlet.assembler.settle(other.sample)
    [taught] = inlet.send("label", [{"id": id, "value": 2} for id in "pq"])
    assert (taught.sample, inlet.codes) == (new.sample, ["already_labelled"])


def test_generated_ids_differ_even_if_the_step_is_lost():
    first, second = Inlet(), Inlet()
    ids = [it.sample.id for it in first.send("sample", [{"a": 1}, {"a": 1}])]
    ids += [it.sample.id for it in second.send("sample", {"a": 1}, after=1)]
    assert len(set(ids)) == 3


@pytest.mark.parametrize(("wait", "lessons"), [(59, [({"a": 1}, 2)]), (61, [])])
def test_an_early_label_waits_a_minute(wait, lessons):
    inlet = Inlet()
    inlet.send("label", {"id": 1, "value": 2})
    assert inlet.codes == ["unknown_id"]
    assert inlet.lessons("sample", {"id": 1, "a": 1}, after=wait) == lessons


def test_a_reused_id_means_the_newest_sample():
    inlet = Inlet()
    inlet.send("sample", [{"id": 1, "a": 1, "y": 1}, {"id": 1, "a": 2}, {"id": 1, "a": 3}])
    assert inlet.lessons("label", {"id": 1, "value": 9}) == [({"a": 3}, 9)]


@pytest.mark.parametrize("label", [{"id": 1}, {"value": 1}, {"id": 1, "value": None}])
def test_an_incomplete_label_leaves_its_sample_waiting(label):
    inlet = Inlet()
    inlet.send("sample", {"id": 1, "a": 1})
    assert inlet.send("label", label) == []
    assert (inlet.codes, inlet.assembler.stats()["pending"]) == (["bad_label"], 1)


@pytest.mark.parametrize(
    "settings",
    [{"limits": {"pending": 3}}, {"limits": {"pending_size": 2000}}, {"label_window": "25s"}],
)
def test_waiting_samples_are_bounded(settings):
    inlet = Inlet(**settings)
    for id in range(10):
        inlet.send("sample", {"id": id, "a": id}, after=10)
    stats = inlet.assembler.stats()
    assert (stats["pending"], stats["expired"]) == (3, 7)
    assert inlet.lessons("label", [{"id": id, "value": 0} for id in (6, 7)]) == [({"a": 7}, 0)]


def test_setting_the_clock_expires_nothing():
    inlet = Inlet()
    inlet.wall = 30.0
    inlet.send("sample", {"id": 1, "a": 1})
    inlet.wall = 1.8e9
    assert inlet.lessons("label", {"id": 1, "value": 2}) == [({"a": 1}, 2)]


def test_frames_awaiting_a_label_are_not_stored():
    inlet = Inlet(task="classification", input="image")
    inlet.send("sample", PICTURE)
    assert inlet.assembler.stats()["pending"] == 1
    assert PICTURE not in inlet.assembler.snapshot()


@pytest.mark.parametrize(
    ("condition", "learned"),
    [
        (False, [False, "OFF", 0]),
        ("auto", ["Auto"]),
        (["auto", 5], ["Auto", 5]),
        ({"above": 0, "below": 5}, [True]),
        ({"none_of": ["auto", False]}, [True, 5, None]),
    ],
)
def test_learn_when(condition, learned):
    inlet = Inlet(learn_when={"k": condition}, features="a")
    values = [False, "OFF", 0, True, "Auto", 5, None]
    events = inlet.send("sample", [{"a": 1, "k": value, "y": 1} for value in values])
    assert [it for it, event in zip(values, events, strict=True) if event.target] == learned


def test_a_sample_made_during_a_pause_takes_no_label():
    inlet = Inlet(learn_when={"service": False, "y": {"above": 0}})
    rows = [{"id": id, "a": id, "service": id == 1} for id in (1, 2, 3)]
    inlet.send("sample", rows)
    labels = [{"id": id, "value": value} for id, value in ((1, 5), (2, -5), (3, 5))]
    assert inlet.lessons("label", labels) == [({"a": 3}, 5)]
    assert (inlet.codes, inlet.assembler.stats()["paused"]) == ([], 2)
