import pytest

from scripts.trials.common import SENSOR_MODEL


@pytest.fixture
def start(make_daemon, probe):
    """Start a daemon, by default with one regression model: `nox`, whose target is `y`."""
    return lambda settings=SENSOR_MODEL, **options: make_daemon(
        settings, forked=True, **options
    ).start()
