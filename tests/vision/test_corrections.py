"""Forgetting and merging are exact: the statistics are those of a model taught the right thing."""

from itertools import permutations

import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

from edged.errors import InputError
from tests.vision.lessons import ask, classifier, lessons, right, teach

COUNT = 40


@pytest.fixture(scope="module")
def pairs(backbone):
    return lessons(backbone, [0, 1, 2, 3] * (COUNT // 4))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    changes=st.dictionaries(
        st.integers(0, COUNT - 1), st.sampled_from([None, "0", "1", "new"]), max_size=8
    )
)
def test_forgetting_and_relabelling_samples(backbone, pairs, changes):
    learner = teach(classifier(backbone), pairs)
    for index, label in changes.items():
        step = pairs[index][0].step
        learner.forget_sample(step) if label is None else learner.relabel_sample(step, label)
    relabelled = [(sample, changes.get(n, label)) for n, (sample, label) in enumerate(pairs)]
    kept = [pair for pair in relabelled if pair[1] is not None]
    assert learner.own_statistics() == teach(classifier(backbone), kept).own_statistics()
    assert set(learner.snapshot().blobs) == {sample.inputs for sample, _ in kept}


@pytest.mark.parametrize(
    ("verb", "to"), [("forget_class", None), ("merge_classes", "2"), ("rename_class", "new")]
)
def test_forgetting_merging_and_renaming_a_class(backbone, pairs, verb, to):
    learner = teach(classifier(backbone), pairs)
    getattr(learner, verb)("1", *[to] if to else [])
    kept = [(s, to if label == "1" else label) for s, label in pairs if to or label != "1"]
    assert learner.own_statistics() == teach(classifier(backbone), kept).own_statistics()
    assert set(learner.snapshot().blobs) == {sample.inputs for sample, _ in kept}
    assert right(learner, kept).all()


def test_a_class_older_than_the_undo_window_can_be_forgotten(backbone, pairs):
    learner = teach(classifier(backbone, undo=3), pairs)
    learner.forget_class("0")
    others = [pair for pair in pairs if pair[1] != "0"]
    assert right(learner, pairs).sum() == right(learner, others).sum() == len(others)
    assert set(learner.snapshot().blobs) == {sample.inputs for sample, _ in others}


def test_a_wrong_label_is_the_most_suspected(backbone, pairs):
    learner = teach(classifier(backbone), [*pairs[1:], (pairs[0][0], "3")])
    worst = max(learner.recent_samples(), key=lambda sample: sample.suspicion)
    assert (worst.step, worst.likelier) == (pairs[0][0].step, "0")


def test_a_refused_correction_changes_nothing(backbone, pairs):
    learner = teach(classifier(backbone, undo=5, max_classes=4), pairs)
    before = ask(learner, pairs), learner.own_statistics()
    for code, verb, *arguments in [
        ("no_such_sample", learner.forget_sample, pairs[0][0].step),
        ("too_many_classes", learner.relabel_sample, pairs[-1][0].step, "fifth"),
        ("no_such_class", learner.forget_class, "9"),
        ("no_such_class", learner.merge_classes, "0", "9"),
        ("class_exists", learner.rename_class, "0", "1"),
    ]:
        with pytest.raises(InputError) as raised:
            verb(*arguments)
        assert raised.value.code == code
    assert (ask(learner, pairs), learner.own_statistics()) == before


def test_peers_merge_in_any_order_into_the_model_that_saw_everything(backbone, pairs):
    def share(some):
        return teach(classifier(backbone), some).own_statistics()

    def pooled(shares):
        learner = classifier(backbone)
        for peer, statistics in shares:
            learner.set_peer_statistics(peer, statistics)
        return learner

    shares = [("a", share(pairs[:3])), ("b", share(pairs[3:25])), ("c", share(pairs[25:]))]
    whole = pooled([("all", share(pairs))])
    assert right(whole, pairs).all()
    for order in permutations(shares):
        assert ask(pooled([*order, order[0]]), pairs) == ask(whole, pairs)


def test_a_peers_classes_survive_a_restart_are_not_passed_on_and_leave_with_it(backbone, pairs):
    learner = teach(classifier(backbone), pairs)
    own, theirs = learner.own_statistics(), lessons(backbone, [3, 4] * 5)
    learner.set_peer_statistics("peer", teach(classifier(backbone), theirs).own_statistics())
    restarted = classifier(backbone)
    restarted.restore(learner.snapshot())
    assert right(restarted, pairs + theirs).all()
    assert restarted.own_statistics() == own
    restarted.set_peer_statistics("peer", None)
    assert [summary.label for summary in restarted.classes()] == list("0123")


def test_statistics_that_do_not_fit_are_refused(backbone, prepared, pairs):
    learner = teach(classifier(backbone), pairs)
    good, before = learner.own_statistics(), ask(learner, pairs)
    arrays = safetensors.numpy.load(good)
    for statistics, words in [
        (teach(classifier(prepared("other")), pairs).own_statistics(), "another backbone"),
        (good[:-9], "damaged"),
        (safetensors.numpy.save(arrays | {"0.sums": arrays["0.sums"] * 9}), "sums are impossible"),
        (safetensors.numpy.save(arrays | {"0.counts": -arrays["0.counts"]}), "counts are"),
    ]:
        with pytest.raises(InputError, match=words):
            learner.set_peer_statistics("peer", statistics)
    assert (learner.peers(), ask(learner, pairs)) == ([], before)
