"""The parts of the published method."""

import numpy as np
import pytest

from edged.config.regression import RegressionConfig
from edged.learners.regression.encoding import Encoding
from edged.learners.regression.memory.base import Scene
from edged.learners.regression.memory.reservoir import Reservoir
from edged.learners.regression.memory.xuilvq import XuILVQ
from edged.learners.regression.tree import LEAVES, MIN_LEAF, Tree
from tests.regression.plant import plant, taught


def scene(rows, labels_seen=10):
    """Rows of one feature and a target, in units that need no scaling."""
    encoding = Encoding()
    encoding.centre, encoding.scale = np.zeros(1), np.ones(1)
    rows = np.array(rows, float)
    return Scene(rows, len(rows), labels_seen, encoding, 0, 1, np.random.default_rng(0))


def memory_at(places, edges=(), labels=None):
    """The tree is not yet fitted, so every fresh row has label 0."""
    memory = XuILVQ(100)
    memory.adopt(np.column_stack([places, np.zeros(len(places))]))
    memory.edges = np.array(edges, np.int64).reshape(-1, 3)
    memory.labels[:] = labels or 0
    return memory


def test_a_winner_of_the_same_label_is_attracted_and_joined_to_the_runner_up():
    memory = memory_at([0, 1, 3, 4, 5])
    assert not memory.observe(scene([[0.2, 10]]))
    assert memory.points[0] == pytest.approx([0.18, 9])
    assert memory.edges[:, :2].tolist() == [[0, 1]]
    memory.observe(scene([[0.48, 0]]))  # From its second win on, the rate is 1 / wins.
    assert memory.points[0] == pytest.approx([0.28, 6])


def test_a_winner_of_another_label_is_repelled_and_its_neighbour_attracted():
    memory = memory_at([0, 1, 3, 4, 5], labels=[1, 0, 0, 0, 0])
    memory.observe(scene([[0.2, 10]]))
    assert memory.points[:2] == pytest.approx(np.array([[-0.18, 0], [0.92, 1]]))


@pytest.mark.parametrize(("place", "is_new"), [(0.4, False), (-0.5, True), (-1.5, True)])
def test_a_row_beyond_the_reach_of_either_nearest_is_inserted(place, is_new):
    memory = memory_at([0, 1, 3, 4, 5], edges=[(0, 1, 0)])
    assert memory.observe(scene([[place, 0]])) == is_new
    assert len(memory) == 5 + is_new


def test_a_new_label_is_inserted():
    memory = memory_at([0, 1, 3, 4, 5], labels=[1] * 5)
    assert memory.observe(scene([[0, 0]]))


def test_old_edges_go_and_then_lonely_prototypes():
    memory = memory_at([0, 1, -3, 4, 5], edges=[(0, 2, 400), (3, 4, 0)])
    memory.observe(scene([[0.4, 0]]))
    assert memory.edges[:, :2].tolist() == [[0, 1], [3, 4]]
    memory.next_refit = 1000
    memory.observe(scene([[4.4, 0]], labels_seen=150))
    assert len(memory) == 4 + 1  # Too few were left to compare the fresh row with.
    assert memory.points[:, 0].min() > 0


def test_replay_fills_the_quarters_that_the_batch_lacks():
    memory = XuILVQ(100)
    memory.adopt(np.column_stack([np.zeros(40), np.arange(40.0)]))
    replayed = memory.replay(scene([[0, 1]] * 4 + [[0, 15]] * 4), 8).rows
    assert np.bincount((replayed[:, -1] // 10).astype(int)).tolist() == [0, 0, 4, 4]


def test_the_tree_cuts_where_the_target_steps_and_keeps_to_its_limits():
    table = np.random.default_rng(0).normal(size=(400, 30))
    tree, above = Tree(), table[:, 17] > 0.3
    tree.fit(table, table, above * 1.0)
    assert len(set(zip(tree.labels(table), above, strict=True))) == 2
    assert len(set(tree.labels(table))) == 2
    tree.fit(table, table, table[:, 3] + table[:, 4])
    _, sizes = np.unique(tree.labels(table), return_counts=True)
    assert 8 < len(sizes) <= LEAVES
    assert sizes.min() >= MIN_LEAF


def test_the_reservoir_is_a_uniform_sample():
    memory, chance = Reservoir(200), np.random.default_rng(0)
    memory.adopt(np.zeros((0, 2)))
    for end in range(20, 4001, 20):
        batch = scene([[step, 0] for step in range(end - 20, end)], end)
        batch.random = chance
        memory.observe(batch)
    assert np.bincount((memory.points[:, 0] // 1000).astype(int)) == pytest.approx(50, abs=15)


def test_the_preset_learns_with_two_wide_networks():
    pupil = taught(*plant(500), preset="paper", replay_share=0.625)
    arrays = pupil.regressor.snapshot().arrays
    shapes = [each.shape for name, each in arrays.items() if name.endswith(".matrix")]
    assert shapes == [(3, 512), (513, 512), (513, 5), (3, 512), (513, 512), (513, 10)]
    assert pupil.stat("replay_share") == pytest.approx(0.625, abs=0.01)
    assert pupil.error(*plant(200, seed=1)) < 1


def test_the_preset_trains_only_when_a_prototype_is_added():
    same = [{"load": 1.0}] * 140, [2.0] * 140
    steps = [
        taught(*same, preset="paper", width=8, train_only_on_novelty=only).stat("training_steps")
        for only in (True, False)
    ]
    assert steps[0] == 5 < steps[1]


def test_a_given_setting_wins_over_the_preset():
    config = RegressionConfig(preset="paper", batch=8)
    assert (config.batch, config.learning_rate) == (8, 0.0005)
