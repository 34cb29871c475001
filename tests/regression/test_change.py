"""A region that the stream has left is remembered; a mapping that has changed is replaced."""

import numpy as np

from tests.regression.plant import NOISE, Pupil, mae, plant, taught

LOW, HIGH = (-2, 0), (0.5, 2)


def bumpy(count, seed, load=(-2, 2)):
    """At high loads the air acts the other way round, which low loads cannot show."""
    rows, targets = plant(count, seed, load=load)
    return rows, targets - [2 * np.sin(2 * row["air"]) * (row["load"] > 0.25) for row in rows]


def test_a_region_that_the_stream_has_left_is_remembered():
    pupils = [taught(*bumpy(2000, 0), memory=memory) for memory in ("prototypes", "none")]
    for pupil in pupils:
        pupil.teach(*bumpy(4000, 1, LOW))
    remembered, forgotten = (pupil.error(*bumpy(300, 2, HIGH)) for pupil in pupils)
    assert remembered < min(0.25, forgotten / 2)
    assert pupils[0].stat("replay_share") > 0.1
    assert pupils[0].stat("drift_events") == 0


def test_a_changed_mapping_is_signalled_and_replaces_stale_prototypes():
    pupil = taught(*plant(2000))
    assert pupil.stat("drift") < 0.5
    assert pupil.stat("drift_events") == 0
    rows, targets = plant(2000, seed=1)
    pupil.teach(rows[:96], -targets[:96])
    assert pupil.stat("drift") > 0.9
    assert pupil.stat("drift_events") == 1
    pupil.teach(rows[96:], -targets[96:])
    assert pupil.stat("drift") < 0.5

    # Only the prototypes can now uphold the high loads, so they must hold the new mapping.
    rows, targets = plant(2000, seed=2, load=LOW)
    pupil.teach(rows, -targets)
    rows, targets = plant(300, seed=3, load=HIGH)
    assert pupil.error(rows, -targets) < 0.3


def test_a_change_in_one_region_spares_another_that_is_absent():
    pupil = taught(*bumpy(2000, 0))
    rows, targets = bumpy(2500, 1, (-2, -0.5))
    pupil.teach(rows, targets - 2)
    assert pupil.stat("drift_events") >= 1
    assert pupil.error(rows[:300], targets[:300] - 2) < 0.2
    assert pupil.error(*bumpy(300, 2, (1, 2))) < 0.4


def test_high_targets_going_absent_is_no_drift_even_where_features_cannot_tell_them():
    rows, targets = plant(5000)
    bursts = np.random.default_rng(1).random(5000) < 0.3
    targets += 10 * bursts
    kept = np.flatnonzero(~bursts | (np.arange(5000) < 2500))
    pupil = taught([rows[index] for index in kept], targets[kept])
    assert pupil.stat("drift_events") == 0


def test_a_new_region_is_no_drift():
    pupil = taught(*bumpy(1500, 0, (-2, -1)))
    pupil.teach(*bumpy(200, 1, (1, 2)))
    assert pupil.stat("drift_events") == 0


def test_a_wandering_offset_is_followed_better_than_by_the_network_alone():
    rows, targets = plant(1500)
    targets += np.random.default_rng(1).normal(0, NOISE, 1500).cumsum()
    corrected, alone = (
        mae(Pupil(correction=on).teach(rows, targets)[500:], targets[500:]) for on in (True, False)
    )
    assert corrected < 0.6 * alone


def test_same_as_last_time_is_matched_when_nothing_else_helps():
    rows, _ = plant(2000)
    walk = np.random.default_rng(1).normal(size=2000).cumsum()
    last_value_error = np.abs(np.diff(walk[499:])).mean()
    assert mae(Pupil().teach(rows, walk)[500:], walk[500:]) < 1.04 * last_value_error


def test_old_errors_are_not_taken_for_fresh_ones():
    rows, targets = plant(2000)
    targets += np.random.default_rng(1).normal(size=200).repeat(10)
    corrected, alone = (
        mae(Pupil(correction=on).teach_late(rows, targets, 50)[500:], targets[500:])
        for on in (True, False)
    )
    assert corrected < 1.05 * alone
