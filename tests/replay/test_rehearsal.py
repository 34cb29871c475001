import numpy as np
import pytest

from edged.learners.classification.rehearsal.means import MovingMeans
from edged.learners.classification.replay.state import part
from tests.replay.streams import accuracy, classifier, frames, numbered
from tests.vision.tiny import SIDE, tiny_onnx

IN_TURN = [0, 1] * 72 + [2, 3] * 72


def paper(backbone="default", **replay):
    return classifier(
        input="image", backbone=str(backbone), classification={"preset": "paper"}, replay=replay
    )


def teach(learner, kinds):
    inputs, labels = frames(learner, kinds)
    learner.learn(numbered(inputs), labels)
    return learner


@pytest.fixture(scope="module")
def from_scratch():
    return teach(paper(from_scratch=True, buffer_samples=40), IN_TURN)


def test_from_scratch_it_learns_classes_in_turn(from_scratch):
    assert accuracy(from_scratch, *frames(from_scratch, [0, 1, 2, 3] * 10, seed=1)) > 0.95
    stats = from_scratch.stats()
    assert (stats["training_steps"], stats["buffer_samples"]) == (len(IN_TURN) // 16, 40)


def test_the_answer_is_the_nearest_euclidean_mean(from_scratch):
    means = part(from_scratch.snapshot(), "head").arrays["means"]
    samples = numbered(frames(from_scratch, range(20))[0])  # Most are of no taught class.
    for sample, answer in zip(samples, from_scratch.predict(samples), strict=True):
        nearest = np.linalg.norm(means - from_scratch.embedding(sample), axis=1).argmin()
        assert answer.details["top"][0]["label"] == f"kind{nearest}"


def test_a_covered_lens_is_unknown(from_scratch):
    black = from_scratch.encode([np.zeros((SIDE, SIDE, 3), np.uint8)])
    known = frames(from_scratch, [0, 1, 2, 3] * 10, seed=1)[0]
    covered, *others = from_scratch.predict(numbered(black + known))
    assert covered.value is None
    assert np.mean([answer.value is None for answer in others]) < 0.1


@pytest.mark.parametrize(("activation", "tail"), [("Relu", "backbone"), ("Elu", "added")])
def test_a_backbone_trains_its_own_tail_or_gets_one(tmp_path, activation, tail):
    learner = paper(tiny_onnx(tmp_path / "tiny.onnx", activation=activation))
    probe = numbered(frames(learner, [0])[0])[0]
    before = learner.embedding(probe)
    teach(learner, IN_TURN)
    assert part(learner.snapshot(), "head").meta["tail"] == tail
    assert np.abs(learner.embedding(probe) - before).max() > 1e-3
    assert accuracy(learner, *frames(learner, [0, 1, 2, 3] * 10, seed=1)) > 0.95


@pytest.mark.parametrize("stored", [0, 1])
def test_classes_outlast_a_buffer_that_cannot_hold_them(tmp_path, stored):
    learner = teach(paper(tiny_onnx(tmp_path / "tiny.onnx"), buffer_samples=stored), IN_TURN)
    assert accuracy(learner, *frames(learner, [0, 1, 2, 3] * 10, seed=1)) > 0.7


def test_means_follow_features_that_move():
    rng = np.random.default_rng(0)
    labels = np.arange(300) % 3
    features = rng.normal(labels[:, None], 1, (300, 5)).astype(np.float32)
    means = MovingMeans.empty()
    for row, label in zip(features, labels, strict=True):
        means.add(row, label)
    exact = np.stack([features[labels == label].mean(0) for label in range(3)])
    np.testing.assert_allclose(means.means, exact, atol=1e-5)

    stored = np.flatnonzero(labels < 2)[:10]
    means.follow(features[stored], features[stored] + 7, labels[stored])
    np.testing.assert_allclose(means.means, exact + 7, atol=1e-4)

    # After a change of everything, only the stored samples can say where a class is.
    unrelated = rng.normal(0, 9, (10, 5)).astype(np.float32)
    means.follow(features[stored] + 7, unrelated, labels[stored])
    np.testing.assert_allclose(means.means[0], unrelated[::2].mean(0), atol=1e-4)
    assert means.counts.tolist() == [5, 5, 100]
