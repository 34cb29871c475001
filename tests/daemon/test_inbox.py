from hypothesis import given, settings
from hypothesis import strategies as st

from edged.daemon.inbox import Inbox
from edged.samples import Message

CAPACITY = 5000


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.tuples(st.booleans(), st.integers(1, 3000), st.integers(0, 2))))
def test_only_old_frames_are_shed_and_every_receipt_keeps_its_place(arrivals):
    inbox = Inbox(CAPACITY, lambda message: message.topic == "frame")
    taken = []
    for receipt, (is_frame, size, take) in enumerate(arrivals):
        inbox.put(Message("frame" if is_frame else "label", bytes(size), 0, 0), receipt)
        taken += inbox.take(take, 10**6, 0)
    left = inbox.take(10**6, 10**9, 0)

    assert [delivery.receipt for delivery in taken + left] == list(range(len(arrivals)))
    shed = [d.receipt for d in taken + left if d.message is None]
    assert len(shed) == inbox.shed
    assert all(arrivals[receipt][0] for receipt in shed)
    frames = [d for d in left if d.message and d.message.topic == "frame"]
    assert sum(len(d.message.payload) for d in frames) <= CAPACITY
    assert not frames or max(shed, default=-1) < frames[0].receipt


def test_a_backlog_of_labels_stops_the_reading_until_it_drains():
    inbox = Inbox(CAPACITY, lambda _: False)
    inbox.put(Message("label", bytes(CAPACITY), 0, 0), None)
    assert not inbox.has_room()
    inbox.take(1, 1, 0)
    assert inbox.has_room()
