"""Fixtures for tests that talk to a real daemon through a real mosquitto."""

import pytest

from scripts.rig import Broker, Daemon, ForkedDaemon, Probe


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path / "broker") as started:
        yield started


@pytest.fixture
def probe(broker):
    with Probe(broker) as connected:
        yield connected


@pytest.fixture
def make_daemon(tmp_path, broker):
    """Make daemons from settings text; call `start` on them. They are killed afterwards."""
    made = []

    def make(settings, *, broker=broker, forked=False, **options):
        kind = ForkedDaemon if forked else Daemon
        made.append(kind(tmp_path / f"daemon{len(made)}", broker, settings, **options))
        return made[-1]

    yield make
    for daemon in made:
        daemon.kill()
        if daemon.process:
            print(daemon.log)  # pytest shows it if the test failed.
