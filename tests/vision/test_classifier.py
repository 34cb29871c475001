"""The fast speed: teaching, unknown, confidence and debounce."""

import io

import numpy as np
import pytest
from PIL import Image

from edged.backbones import open_backbone
from edged.config.backbone import BackboneConfig
from edged.demo.simulated import PARTS, draw_part
from edged.learners.classification.calibration import Temperature
from edged.learners.classification.debounce import Debouncer
from edged.learners.classification.discriminant import Discriminant, _inverse
from edged.learners.classification.moments import Moments, to_point
from edged.samples import Answer
from tests.vision.lessons import as_lessons, ask, classifier, lessons, right, teach


@pytest.fixture(scope="module")
def pretrained():
    return open_backbone(BackboneConfig(), keep_in=None, threads=1)


def parts(backbone, labels, seed):
    files = [io.BytesIO(draw_part(label, f"{seed} {n}")) for n, label in enumerate(labels)]
    frames = [np.asarray(Image.open(file).resize(backbone.input_size)) for file in files]
    return as_lessons(backbone, frames, labels)


def blanks(backbone, levels):
    frames = [np.full((*backbone.input_size, 3), level, np.uint8) for level in levels]
    return as_lessons(backbone, frames, ["blank"] * len(levels))


def refused(learner, pairs):
    return np.mean([said.value is None and said.details["unknown"] for said in ask(learner, pairs)])


def test_one_frame_teaches_a_class_beside_hundreds(backbone):
    learner = teach(classifier(backbone), lessons(backbone, [0, 1] * 150 + [2]))
    assert right(learner, lessons(backbone, [0, 1, 2] * 20, seed=1)).all()


def test_the_order_of_classes_changes_no_statistic(backbone):
    pairs = lessons(backbone, [0, 1, 2, 3] * 80)
    mixed, in_turn = (
        teach(classifier(backbone), order) for order in (pairs, sorted(pairs, key=lambda p: p[1]))
    )
    assert mixed.own_statistics() == in_turn.own_statistics()
    assert right(in_turn, lessons(backbone, [0] * 20, seed=1)).all()


@pytest.mark.parametrize("per_class", [1, 5, 30])
def test_a_covered_lens_is_unknown_and_an_ordinary_frame_is_not(pretrained, per_class):
    taught = parts(pretrained, PARTS * per_class, "taught")
    learner = teach(classifier(pretrained), taught)
    assert refused(learner, blanks(pretrained, [0, 20, 100, 255])) == 1
    assert refused(learner, taught) == 0
    assert refused(learner, parts(pretrained, PARTS * 14, "new")) <= 0.05


def test_a_burst_from_a_still_camera_does_not_make_the_next_frame_unknown(pretrained):
    burst = [pair for pair in parts(pretrained, PARTS, "still") for _ in range(40)]
    learner = teach(classifier(pretrained), burst)
    assert refused(learner, parts(pretrained, PARTS * 14, "new")) <= 0.05


def test_an_untaught_class_is_unknown_unless_the_rate_is_zero(pretrained):
    pairs = parts(pretrained, ["washer", "nut"] * 30, "taught")
    strangers = parts(pretrained, ["bolt"] * 10, "new")
    assert refused(teach(classifier(pretrained), pairs), strangers) >= 0.8
    lenient = teach(classifier(pretrained, unknown_rate=0), pairs)
    assert refused(lenient, strangers + blanks(pretrained, [0])) == 0


@pytest.mark.parametrize("levels", [[12], [0, 5, 12, 30, 60]])
def test_blank_frames_can_be_taught_as_a_class(pretrained, levels):
    pairs = parts(pretrained, PARTS * 5, "taught") + blanks(pretrained, levels)
    answers = ask(teach(classifier(pretrained), pairs), blanks(pretrained, [3, 8, 20]))
    assert [said.value for said in answers] == ["blank"] * 3


@pytest.mark.parametrize("wrong_share", [0, 0.3])
def test_confidence_is_how_often_the_answer_is_right(backbone, wrong_share):
    def noisily_labelled(seed):
        rng, pairs = np.random.default_rng(seed), lessons(backbone, [0, 1] * 300, seed)
        return [(s, str(int(label) ^ (rng.random() < wrong_share))) for s, label in pairs]

    learner, new = teach(classifier(backbone), noisily_labelled(0)), noisily_labelled(1)
    confidence = np.mean([said.details["confidence"] for said in ask(learner, new)])
    assert confidence == pytest.approx(right(learner, new).mean(), abs=0.06)


@pytest.mark.parametrize("scale", [0.2, 1, 30])
def test_the_temperature_undoes_a_wrong_scale(scale):
    rng, temperature = np.random.default_rng(0), Temperature()
    for logits in rng.normal(0, 2, (1000, 40)):
        temperature.observe(scale * logits, int((logits + rng.gumbel(size=40)).argmax()))
    likelier, other = temperature.probabilities(scale * np.array([1.0, 0]))
    assert np.log(likelier / other) == pytest.approx(1, abs=0.25)


def test_the_banded_algebra_is_the_plain_algebra():
    rng = np.random.default_rng(0)
    points = np.stack([to_point(row) for row in rng.normal(1, 1, (300, 250)).astype(np.float32)])
    rows, moments = np.arange(300) % 3, Moments.empty(250)
    moments.add(points, rows)
    offsets = points - np.stack([points[rows == row].mean(0) for row in range(3)])[rows]
    scatter, freedom = moments.scatter()
    np.testing.assert_allclose(scatter, offsets.T @ offsets, atol=0.5)
    assert freedom == 297
    covariance = scatter / freedom + 50 * np.eye(250, dtype=np.float32)
    np.testing.assert_allclose(_inverse(covariance.copy()) @ covariance, np.eye(250), atol=1e-4)


def test_held_out_scores_are_close_to_those_of_a_model_without_the_sample():
    rng = np.random.default_rng(0)
    rows = np.arange(64) % 4
    vectors = 3 + rng.normal(size=(4, 100))[rows] / 4 + rng.normal(size=(64, 100))
    points = np.stack([to_point(vector) for vector in vectors.astype(np.float32)])

    def fitted(chosen):
        discriminant = Discriminant(100)
        for index in chosen:
            discriminant.learn(points[index], rows[index])
        discriminant.refresh()
        return discriminant

    def margins(scores):
        return scores[range(64), rows] - scores.mean(1)

    whole = fitted(range(64))
    exact = margins(
        np.stack([fitted(np.delete(range(64), n)).scores(points[n]) for n in range(64)])
    )
    quick = margins(whole.held_out_scores(points, rows, np.arange(64)))
    assert np.abs(quick - exact).mean() < np.abs(margins(whole.scores(points)) - exact).mean() / 5


def test_right_labels_are_not_suspected_while_a_class_is_new(pretrained):
    learner = teach(classifier(pretrained), parts(pretrained, ["nut"] * 5 + ["bolt"] * 5, "few"))
    assert [sample.likelier for sample in learner.recent_samples()] == [None] * 10


def test_debounce_holds_a_value_with_its_confidence_through_odd_frames():
    steady = Debouncer(2)
    values = ["a", "a", None, "b", "a", None, None]
    published = [
        steady.apply(Answer(value, {"confidence": n, "unknown": value is None}))
        for n, value in enumerate(values)
    ]
    assert [said.value for said in published] == [None, "a", "a", "a", "a", "a", None]
    assert [said.details["confidence"] for said in published] == [0, 1, 1, 1, 4, 4, 6]
    assert all(said.details["unknown"] == (said.value is None) for said in published)
