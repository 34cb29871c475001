"""Corrections, on both classifiers that live on a replay buffer."""

import random

import pytest

from edged.errors import InputError
from tests.replay.streams import accuracy, blobs, classifier, frames, numbered
from tests.vision.tiny import tiny_onnx


@pytest.fixture(params=["rows", "frames"])
def kit(request, tmp_path):
    """A function that makes a classifier, and one that makes its samples."""
    if request.param == "rows":
        return classifier, blobs
    backbone = str(tiny_onnx(tmp_path / "tiny.onnx"))

    def make():
        return classifier(input="image", backbone=backbone, classification={"preset": "paper"})

    encoder = make()
    return make, lambda kinds, seed=0: frames(encoder, kinds, seed)


def counts(learner):
    return {each.label: each.count for each in learner.classes()}


def test_a_wrong_label_is_suspected_and_can_be_put_right(kit):
    make, draw = kit
    learner, (inputs, labels) = make(), draw([0, 1] * 20 + [0, 2])
    learner.learn(numbered(inputs), [*labels[:40], "kind1", "typo"])
    wrong = learner.recent_samples()[40]
    assert (wrong.label, wrong.likelier) == ("kind1", "kind0")
    learner.forget_sample(40)
    learner.relabel_sample(41, "kind2")
    assert counts(learner) == {"kind0": 20, "kind1": 20, "kind2": 1}
    assert accuracy(learner, *draw([0, 1, 2] * 5, seed=1)) > 0.9


def test_classes_are_renamed_merged_and_forgotten(kit):
    make, draw = kit
    learner, (inputs, labels) = make(), draw([0, 1, 2, 3] * 10)
    learner.learn(numbered(inputs), labels)
    learner.forget_class("kind0")
    learner.merge_classes("kind1", "kind3")
    learner.rename_class("kind2", "nut")
    with pytest.raises(InputError, match="already a class"):
        learner.rename_class("nut", "kind3")
    assert counts(learner) == {"nut": 10, "kind3": 20}
    assert len({*learner.snapshot().blobs}) == 30
    assert accuracy(learner, draw([1, 2, 3], seed=1)[0], ["kind3", "nut", "kind3"]) == 1


@pytest.mark.parametrize("seed", range(4))
def test_any_mix_of_lessons_corrections_and_restarts_keeps_the_books(kit, seed):
    make, draw = kit
    chance, learner, ledger, step = random.Random(seed), make(), {}, 0
    for turn in range(25):
        inputs, labels = draw(chance.choices(range(4), k=chance.choice([1, 2, 9])), turn)
        learner.learn(numbered(inputs, step), labels)
        ledger |= enumerate(labels, step)
        step += len(labels)
        chosen, other = chance.choice(list(ledger)), chance.choice(list(ledger.values()))
        name = ledger[chosen]
        match chance.randrange(5):
            case 0:
                learner.forget_sample(chosen)
                del ledger[chosen]
            case 1:
                ledger[chosen] = chance.choice([other, "new"])
                learner.relabel_sample(chosen, ledger[chosen])
            case 2:
                learner.forget_class(name)
                ledger = {key: label for key, label in ledger.items() if label != name}
            case 3:
                learner.merge_classes(name, other)
                ledger = {key: other if label == name else label for key, label in ledger.items()}
            case 4:
                snapshot, learner = learner.snapshot(), make()
                learner.restore(snapshot)
        held = list(ledger.values())
        assert counts(learner) == {label: held.count(label) for label in held}
        assert {each.step: each.label for each in learner.recent_samples()} == ledger
        assert learner.stats()["buffer_samples"] == len(ledger)
        top = learner.predict(numbered(inputs, step))[0].details["top"]
        assert len(top) == min(3, len({*held}))
        assert {each["label"] for each in top} <= {*held}
