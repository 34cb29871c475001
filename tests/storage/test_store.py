import shutil

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edged.config.storage import StorageConfig
from edged.errors import SetupError
from edged.learners.protocol import Snapshot
from edged.storage import checkpoint
from edged.storage.folder import claim
from edged.storage.store import Store
from scripts.trials.ledger import Ledger


def newest(folder, pattern):
    return sorted(folder.glob(pattern))[-1]


@pytest.fixture
def folder(tmp_path):
    """Two checkpoints, and entries after each."""
    ledger = Ledger(tmp_path / "model")
    for _ in range(3):
        ledger.write(5)
        ledger.save()
    ledger.write(5)
    ledger.store.close()
    return tmp_path / "model"


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.sampled_from(["write", "save", "restart", "crash"]), max_size=14))
def test_any_mix_of_saves_and_restarts_keeps_every_entry_once(tmp_path_factory, steps):
    ledger, written = Ledger(tmp_path_factory.mktemp("store")), 0
    for step in [*steps, "crash"]:
        if step == "write":
            written += len(ledger.write(2))
        elif step == "save":
            ledger.save()
        else:
            folder = ledger.store.folder
            if step == "crash":
                folder = shutil.copytree(folder, tmp_path_factory.mktemp("copy") / "model")
            ledger.store.close()
            ledger = Ledger(folder)
            assert ledger.entries == list(range(written))
    assert len(list(ledger.store.folder.glob("checkpoint-*"))) <= 2
    ledger.store.close()


def test_no_flipped_bit_or_cut_in_the_newest_checkpoint_loses_anything(folder):
    path = newest(folder, "checkpoint-*")
    whole = path.read_bytes()
    damaged = [whole[:cut] for cut in range(0, len(whole), 97)] + [
        whole[:at] + bytes([whole[at] ^ 0x20]) + whole[at + 1 :] for at in range(0, len(whole), 7)
    ]
    for content in damaged:
        path.write_bytes(content)
        ledger = Ledger(folder)
        assert ledger.entries == list(range(20))
        assert ledger.store.damaged_files == 1


def test_a_damaged_checkpoint_is_replaced_without_losing_the_fallback(folder):
    newest(folder, "checkpoint-*").write_bytes(b"")
    ledger = Ledger(folder)
    ledger.save()
    ledger.store.close()
    newest(folder, "checkpoint-*").write_bytes(b"")
    assert Ledger(folder).entries == list(range(20))


@pytest.mark.parametrize(
    "damage", [lambda path: path.write_bytes(b"x"), lambda path: path.unlink()]
)
def test_with_no_sound_checkpoint_it_refuses_instead_of_starting_empty(folder, damage):
    for path in folder.glob("checkpoint-*"):
        damage(path)
    with pytest.raises(SetupError, match="No checkpoint"):
        Ledger(folder)


def test_a_newer_format_is_refused_and_left_alone(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "FORMAT_VERSION", 2)
        Ledger(tmp_path).store.close()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(SetupError, match="format version 2"):
        Ledger(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_damaged_journal_group_costs_only_that_group(folder):
    path = newest(folder, "journal-*.db")
    path.write_bytes(path.read_bytes().replace(b"entry 17", b"entry 71"))
    ledger = Ledger(folder)
    assert ledger.entries == [n for n in range(20) if n != 17]
    assert ledger.store.damaged_files == 1


def test_an_unreadable_journal_is_reported_and_the_checkpoint_serves(folder):
    newest(folder, "journal-*.db").write_bytes(b"not a database" * 100)
    ledger = Ledger(folder)
    assert (ledger.entries, ledger.store.damaged_files) == (list(range(15)), 1)


def test_buffer_entries_are_written_once_and_dropped_when_unused(tmp_path):
    store = Store(tmp_path, StorageConfig())
    store.load()
    for blobs in ([b"first" * 99, b"second"], [b"second"], [b"second", b"third"]):
        store.checkpoint(Snapshot(blobs=blobs))
    store.close()
    assert Store(tmp_path, StorageConfig()).load().blobs == [b"second", b"third"]
    content = (tmp_path / "buffer.db").read_bytes()
    assert (content.count(b"first"), content.count(b"second")) == (0, 1)


def test_a_damaged_buffer_costs_only_its_entries_and_heals(tmp_path):
    store = Store(tmp_path, StorageConfig())
    store.checkpoint(Snapshot({"means": np.ones(2)}, blobs=[b"first", b"second"]))
    store.close()
    buffer = tmp_path / "buffer.db"
    buffer.write_bytes(buffer.read_bytes().replace(b"first", b"frost"))
    store = Store(tmp_path, StorageConfig())
    snapshot = store.load()
    assert (snapshot.blobs, snapshot.arrays["means"].tolist()) == ([None, b"second"], [1, 1])
    store.checkpoint(Snapshot(blobs=[b"first", b"second"]))
    store.close()
    assert Store(tmp_path, StorageConfig()).load().blobs == [b"first", b"second"]


def test_raw_rows_leave_the_disk_at_their_maximum_age(tmp_path):
    store = Store(tmp_path, StorageConfig(max_age=1e-9))
    store.load()
    store.checkpoint(Snapshot())
    store.add(msgspec.msgpack.encode("a private row"))
    store.commit()
    store.wait()
    checkpoints = 0
    while store.checkpoint_is_due():
        store.checkpoint(Snapshot())
        store.wait()
        checkpoints += 1
    assert checkpoints == 2
    assert not any(b"a private row" in path.read_bytes() for path in tmp_path.iterdir())


def test_routine_checkpoints_keep_to_the_daily_budget(tmp_path):
    def is_due_again(budget):
        store = Store(tmp_path / budget, StorageConfig(checkpoint_interval=0, daily_writes=budget))
        store.checkpoint(Snapshot({"weights": np.zeros(1000)}))
        store.wait()
        store.changed = True
        return store.checkpoint_is_due()

    assert is_due_again("1EB")
    assert not is_due_again("1MB")


def test_a_folder_is_private_and_serves_one_daemon(tmp_path):
    with claim(tmp_path / "state"), pytest.raises(SetupError, match="in use"):
        claim(tmp_path / "state").__enter__()
    assert (tmp_path / "state").stat().st_mode & 0o777 == 0o700
    with claim(tmp_path / "state"):
        pass
