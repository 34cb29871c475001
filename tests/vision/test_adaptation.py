"""The slow speed: a second head serves only while it is better than the frozen one."""

import numpy as np
import pytest

from edged.learners.classification.tails import trainable_tail
from edged.samples import Sample
from tests.vision.lessons import as_lessons, ask, classifier, lessons, right, teach
from tests.vision.tiny import frame


def crossed(backbone, count, seed):
    """Each class is many kinds of frame, so no line through the frozen features divides them."""
    rng = np.random.default_rng(seed)
    kinds = rng.integers(72, size=count)
    return as_lessons(backbone, [frame(kind, rng) for kind in kinds], kinds % 3)


def adapted(learner):
    while learner.adapt():
        pass
    return learner


@pytest.fixture(autouse=True)
def no_frames_are_twins(monkeypatch):
    """To a random backbone, all frames are nearly the same."""
    monkeypatch.setattr("edged.learners.classification.round.NEAR_DUPLICATE", 0.999999)


@pytest.fixture(scope="module")
def pairs(backbone):
    return crossed(backbone, 1500, seed=0)


@pytest.fixture(scope="module")
def unseen(backbone):
    return crossed(backbone, 600, seed=1)


_trained = []


@pytest.fixture
def serving(backbone, pairs):
    """A fresh copy of a classifier whose second head has won its trial."""
    if not _trained:
        dense = classifier(backbone, replay={"sparsity": 0})
        _trained.append(adapted(teach(dense, pairs)).snapshot())
    learner = classifier(backbone)
    learner.restore(_trained[0])
    assert learner.stats()["adapted"]
    return learner


def test_a_second_head_that_serves_is_more_accurate(backbone, pairs, unseen, serving):
    frozen = teach(classifier(backbone, adapt=False), pairs)
    assert right(serving, unseen).mean() > right(frozen, unseen).mean() + 0.02
    assert serving.own_statistics() == frozen.own_statistics()


def test_a_tail_that_training_has_ruined_never_serves(backbone, unseen):
    pairs = lessons(backbone, [0, 1, 2] * 150)
    ruined = adapted(teach(classifier(backbone, replay={"learning_rate": 10}), pairs))
    assert ruined.stats()["training_steps"] and not ruined.stats()["adapted"]
    assert ask(ruined, unseen) == ask(teach(classifier(backbone, adapt=False), pairs), unseen)


def test_it_stops_serving_once_the_frozen_head_has_caught_up(backbone, pairs, unseen, serving):
    frozen = teach(classifier(backbone, adapt=False), pairs)
    for pair in unseen + crossed(backbone, 1500, seed=2):
        ours, theirs = (ask(x, [pair])[0].details["top"][0]["label"] for x in (serving, frozen))
        if ours != theirs:
            for learner in (serving, frozen):
                teach(learner, [(pair[0], theirs)])
    assert not serving.stats()["adapted"]


def test_repeated_frames_cannot_witness_for_it(backbone, pairs):
    learner = adapted(teach(classifier(backbone), pairs[:50] * 12))
    assert (learner.stats()["adaptations"], learner.stats()["adapted"]) == (1, 0)
    assert learner.stats()["training_steps"] == 0


@pytest.mark.parametrize("change", ["new class", "forget sample", "forget class"])
def test_a_change_of_what_is_known_takes_it_out_of_service(backbone, pairs, serving, change):
    if change == "new class":
        teach(serving, lessons(backbone, [999]))
    elif change == "forget sample":
        serving.forget_sample(pairs[-1][0].step)
    else:
        serving.forget_class("0")
    assert not serving.stats()["adapted"]
    if change != "new class":
        assert "training" not in serving.snapshot().meta["adaptation"]


def test_answering_and_forgetting_during_a_round(backbone, pairs, unseen):
    busy, quiet = (teach(classifier(backbone), pairs[:600]) for _ in range(2))
    while busy.stats()["training_steps"] < 3:
        busy.adapt(lambda: True)
    for learner in (busy, quiet):
        learner.forget_class("2")
    while busy.adapt(lambda: True):
        ask(busy, unseen[:1])
    assert busy.snapshot().blobs == adapted(quiet).snapshot().blobs
    assert ask(busy, unseen) == ask(quiet, unseen)


def test_a_frame_encoded_while_adaptation_was_off_is_learned_but_not_buffered(backbone, serving):
    (data,) = classifier(backbone, adapt=False).encode([frame(0, np.random.default_rng(0))])
    before = serving.stats(), sum(summary.count for summary in serving.classes())
    teach(serving, [(Sample(10**6, "old", 0, data), "0")])
    assert (serving.stats(), sum(summary.count for summary in serving.classes()) - 1) == before


def test_a_serving_snapshot_gives_the_same_answers(backbone, unseen, serving):
    replica = classifier(backbone)
    replica.restore(serving.serving_snapshot())
    assert ask(replica, unseen) == ask(serving, unseen)
    assert replica.stats()["buffer_samples"] == 0


@pytest.mark.parametrize(("activation", "kind"), [("Relu", "backbone"), ("Softsign", "added")])
def test_a_tail_with_a_strange_operator_gets_a_network_after_it(prepared, activation, kind):
    backbone = prepared(activation=activation)
    pairs = crossed(backbone, 300, seed=0)
    assert trainable_tail(backbone, [sample.inputs for sample, _ in pairs[:2]]).kind == kind
    assert adapted(teach(classifier(backbone), pairs)).stats()["training_steps"] > 0
