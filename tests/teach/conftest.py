import pytest

from edged.cli import main
from scripts.rig import Probe, wait_until
from scripts.web_rig import Http
from tests.vision.tiny import tiny_onnx


@pytest.fixture(scope="session")
def parts(tmp_path_factory):
    """The settings of an image model. Lines that follow them belong to it."""
    folder = tmp_path_factory.mktemp("backbones")

    def parts(seed=0):
        file = tiny_onnx(folder / f"{seed}.onnx", seed=seed)
        return (
            '[models.parts]\ntask = "classification"\ninput = "image"\n'
            f'backbone = "{file}"\nclassification.adapt = false\n'
        )

    return parts


@pytest.fixture
def start(make_daemon):
    """Start a daemon, and give it an `http` client."""

    def start(settings, **options):
        daemon = make_daemon(settings, forked=True, **options).start()
        daemon.http = Http(daemon)
        return daemon

    return start


@pytest.fixture
def command(monkeypatch, capsys):
    """Run an edged command in this process, with a daemon's settings: its status and its output."""

    def command(daemon, *arguments):
        with monkeypatch.context() as patch:
            for name, value in daemon.env.items():
                if name.startswith("EDGED_"):
                    patch.setenv(name, value)
            status = main([*map(str, arguments), "-c", str(daemon.config)])
        output = capsys.readouterr()
        return status, output.err if status else output.out

    return command


@pytest.fixture
def statistics_of(broker):
    """End a daemon, and give its class counts, sums and covariance as it would share them."""

    def statistics_of(daemon):
        device = daemon.env["EDGED_DEVICE"]
        daemon.kill()
        daemon.config.write_text(daemon.config.read_text() + f'sharing.exchange = "{device}"\n')
        with Probe(broker, [topic := f"edged/{device}/parts/statistics/{device}"]) as probe:
            daemon.start()
            statistics = wait_until(lambda: probe.heard[topic])[0]
        daemon.kill()
        return statistics

    return statistics_of
