import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edged.learners.classification.replay.buffer import ReplayBuffer

offers = st.lists(st.tuples(st.integers(0, 3000), st.integers(0, 5)), max_size=80)


def fill(buffer, labels):
    for label in labels:
        buffer.add(b"x" * 10, label, f"id{buffer.offered}")
    return buffer


def contents(buffer):
    return [(entry.serial, entry.label, entry.id, entry.data) for entry in buffer.entries]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(offers, st.integers(1, 9000), st.none() | st.integers(0, 12), st.booleans())
def test_caps_always_hold(stream, max_bytes, max_samples, balanced):
    buffer = ReplayBuffer(max_bytes, max_samples, balanced=balanced)
    for size, label in stream:
        buffer.add(bytes(size), label)
        assert buffer.nbytes == sum(entry.nbytes for entry in buffer.entries) <= max_bytes
        assert max_samples is None or len(buffer) <= max_samples
        assert len(buffer) == sum(len(buffer.of_class(label)) for label in range(6))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(offers, offers, st.booleans())
def test_a_restart_does_not_change_what_is_kept_next(before, after, balanced):
    steady, restarted = (ReplayBuffer(9000, balanced=balanced, seed=seed) for seed in (1, 2))
    for size, label in before:
        steady.add(bytes(size), label)
    state = steady.snapshot()
    state.meta = json.loads(json.dumps(state.meta))
    restarted.restore(state)
    for size, label in after:
        steady.add(bytes(size), label)
        restarted.add(bytes(size), label)
    assert contents(restarted) == contents(steady)


def test_a_flood_of_one_class_does_not_push_out_the_others():
    buffer = fill(ReplayBuffer(10**6, 30), [0] * 50 + [1] * 3 + [2] * 3000)
    counts = Counter(entry.label for entry in buffer.entries)
    assert counts[1] == 3
    assert sorted([counts[0], counts[2]]) == [13, 14]


@pytest.mark.parametrize("balanced", [True, False])
def test_early_and_late_samples_are_equally_likely_to_be_kept(balanced):
    buffer = fill(ReplayBuffer(10**7, 600, balanced=balanced), [0, 1] * 3000)
    thirds = np.bincount([entry.serial // 2000 for entry in buffer.entries])
    assert thirds == pytest.approx([200] * 3, abs=35)


def test_an_entry_larger_than_the_buffer_evicts_nothing():
    buffer = fill(ReplayBuffer(2000), [0, 0])
    assert buffer.add(bytes(5000), 1) not in buffer
    assert len(buffer) == 2


def test_corrections():
    buffer = fill(ReplayBuffer(10**6), [0, 1, 2, 3, 3])
    buffer.find("id4").record_logits(np.ones(4))
    assert buffer.find("id4").logits.tolist() == [1] * 4
    buffer.relabel(buffer.find("id4"), 0)
    assert np.isnan(buffer.find("id4").logits).all()
    buffer.remove(buffer.find("id0"))
    buffer.remap({1: None, 2: 1, 3: 1})
    assert [(entry.id, entry.label) for entry in buffer.entries] == [
        ("id2", 1),
        ("id3", 1),
        ("id4", 0),
    ]
    assert buffer.find("id0") is None


def test_restoring_skips_damaged_entries_and_obeys_smaller_caps():
    state = fill(ReplayBuffer(10**6), [0] * 8 + [1] * 3).snapshot()
    state.blobs = [*state.blobs[:-1], None]
    smaller = ReplayBuffer(10**6, 4)
    smaller.restore(state)
    assert [entry.label for entry in smaller.entries] == [0, 0, 1, 1]
    assert smaller.find("id10") is None


def test_entries_get_room_for_logits_once_a_method_needs_it():
    without = fill(ReplayBuffer(10**6, keeps_logits=False), [0, 1, 2])
    assert without.snapshot().arrays["logits"].size == 0
    buffer = ReplayBuffer(10**6)
    buffer.restore(without.snapshot())
    buffer.entries[0].record_logits(np.ones(3))
    assert buffer.entries[0].logits.tolist() == [1, 1, 1]
    assert buffer.nbytes == sum(entry.nbytes for entry in buffer.entries)
