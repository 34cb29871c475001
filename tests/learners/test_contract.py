"""One contract, for every learner that the settings can choose."""

import gc
import io
import weakref

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image

from edged.config.limits import Limits
from edged.config.model import ModelConfig
from edged.demo.simulated import PARTS, draw_part
from edged.learners.protocol import Snapshot
from edged.pipeline.factory import build_learner
from edged.samples import Sample
from edged.storage.checkpoint import decode_checkpoint, encode_checkpoint

IMAGES = {"task": "classification", "input": "image", "backbone": {"model": "small", "size": 64}}
PAPER = {"preset": "paper"}
KINDS = {
    "regressor": {"task": "regression"},
    "paper regressor": {"task": "regression", "regression": {**PAPER, "width": 16}},
    "sensor classifier": {"task": "classification"},
    "image classifier": IMAGES,
    "paper image classifier": {**IMAGES, "classification": PAPER},
    "from scratch": {**IMAGES, "classification": PAPER, "replay": {"from_scratch": True}},
}
COUNT = 90


def build(kind, seed=1):
    return build_learner(ModelConfig(**KINDS[kind], seed=seed), Limits())


@pytest.fixture(scope="module", params=KINDS)
def lessons(request):
    """A kind of learner, and samples and targets that it can learn."""
    kind, chance = request.param, np.random.default_rng(0)
    if KINDS[kind].get("input") == "image":
        learner, targets = build(kind), [PARTS[n % 3] for n in range(COUNT)]
        files = (Image.open(io.BytesIO(draw_part(t, str(n)))) for n, t in enumerate(targets))
        inputs = learner.encode([np.asarray(file.resize(learner.input_size)) for file in files])
    else:
        inputs = [{"a": a, "b": b} for a, b in chance.normal(size=(COUNT, 2)).tolist()]
        targets = [row["a"] * 3 - row["b"] for row in inputs]
        if KINDS[kind]["task"] == "classification":
            targets = ["high" if target > 0 else "low" for target in targets]
    return kind, [Sample(n, str(n), n, row) for n, row in enumerate(inputs)], targets


def stored(learner):
    snapshot = learner.snapshot()
    return encode_checkpoint(snapshot), list(snapshot.blobs)


def state(learner):
    snapshot = learner.snapshot()
    arrays = {name: array.tobytes() for name, array in snapshot.arrays.items()}
    return arrays, snapshot.meta, list(snapshot.blobs)


def test_it_has_no_answer_until_it_has_learned(lessons):
    kind, samples, targets = lessons
    learner = build(kind)
    assert learner.predict(samples[:1])[0].value is None
    assert learner.learn(samples, targets)[0].value is None
    assert any(answer.value is not None for answer in learner.predict(samples))


def test_predicting_changes_nothing_and_gives_strict_json(lessons):
    kind, samples, targets = lessons
    learner = build(kind)
    learner.learn(samples[:50], targets[:50])
    before = state(learner)
    answers = learner.predict(samples[50:])
    assert state(learner) == before
    plain = msgspec.to_builtins([(answer.value, answer.details) for answer in answers])
    assert msgspec.json.decode(msgspec.json.encode(plain)) == [list(pair) for pair in plain]


def test_batches_change_nothing_and_each_answer_comes_before_its_label(lessons):
    kind, samples, targets = lessons
    whole, single = build(kind), build(kind)
    answers = whole.learn(samples, targets)
    for sample, target, answer in zip(samples, targets, answers, strict=True):
        (early,) = single.predict([sample])
        assert early == answer
        # The daemon publishes a lone sample's answer first, and hands it back with the label.
        single.learn([replace(sample, answer=early) if sample.step % 2 else sample], [target])
    assert state(single) == state(whole)


def test_a_restart_does_not_change_what_is_learned_next(lessons):
    kind, samples, targets = lessons
    # The seeds differ so that a snapshot which omits random state fails here.
    steady, restarted = build(kind, seed=1), build(kind, seed=2)
    steady.learn(samples[:41], targets[:41])
    content, blobs = stored(steady)
    read = decode_checkpoint(content, kind)
    restarted.restore(Snapshot(read.arrays, read.meta, blobs))

    assert restarted.learn(samples[41:], targets[41:]) == steady.learn(samples[41:], targets[41:])
    assert state(restarted) == state(steady)


def test_a_snapshot_is_a_copy(lessons):
    """It is written to flash by another thread while learning goes on."""
    kind, samples, targets = lessons
    learner = build(kind)
    learner.learn(samples[:41], targets[:41])
    expected, snapshot = state(learner), learner.snapshot()
    expected_meta = msgspec.msgpack.encode(expected[1])
    learner.learn(samples[41:], targets[41:])
    assert {name: array.tobytes() for name, array in snapshot.arrays.items()} == expected[0]
    assert (msgspec.msgpack.encode(snapshot.meta), list(snapshot.blobs)) == (
        expected_meta,
        expected[2],
    )


def test_it_carries_on_without_its_buffer(lessons):
    kind, samples, targets = lessons
    learner, damaged = build(kind), build(kind)
    learner.learn(samples[:60], targets[:60])
    snapshot = learner.snapshot()
    damaged.restore(Snapshot(snapshot.arrays, snapshot.meta, [None] * len(snapshot.blobs)))
    damaged.learn(samples[60:], targets[60:])
    assert any(answer.value is not None for answer in damaged.predict(samples))


def test_it_is_freed_without_a_garbage_collection(lessons):
    """A replica replaces its learner again and again, and full collections are rare."""
    kind, samples, targets = lessons
    learner = build(kind)
    learner.learn(samples, targets)
    watch = weakref.ref(learner)
    gc.disable()
    try:
        del learner
        assert watch() is None
    finally:
        gc.enable()
