import json
import signal
import threading

import pytest

from edged import feeding
from edged.config.load import load_settings
from edged.demo.simulated import boiler_rows
from scripts.trials.common import IMAGE_MODEL

MODELS = f'[models.nox]\ntask = "regression"\ntarget = "nox"\n{IMAGE_MODEL}backbone = "small"\n'


@pytest.fixture
def daemon(make_daemon):
    return make_daemon(MODELS, forked=True)


def test_a_table_longer_than_the_brokers_queue_is_fed_whole(daemon, probe, boiler, tmp_path):
    daemon.start()
    taught = daemon.command("feed", boiler("a.csv", 3000), "--model", "nox")
    assert (taught.returncode, taught.stdout) == (0, "3000 sent, 3000 answered, 0 refused\n")

    output = tmp_path / "predictions.jsonl"
    options = ["--model", "nox", "--no-labels", "--output", output, "--rate", 500]
    assert daemon.command("feed", boiler("b.csv", 20), *options).returncode == 0
    answers = [json.loads(line) for line in output.read_text().splitlines()]
    assert [it["source"] for it in answers] == [f"line {number}" for number in range(2, 22)]
    assert all(it["value"] > 0 for it in answers)
    stats = json.loads(daemon.command("ctl", "stats").stdout)["models"]["nox"]
    assert (stats["learned"], stats["predicted"]) == (3000, 3020)


def test_a_folder_is_fed_and_a_broken_image_is_reported(daemon, probe, parts):
    folder = parts("train", 3)
    (folder / "nut" / "0.jpg").write_bytes((folder / "nut" / "0.jpg").read_bytes()[:900])
    daemon.start()
    fed = daemon.command("feed", folder, "--model", "parts")
    assert (fed.returncode, fed.stdout) == (1, "9 sent, 8 answered, 1 refused\n")
    assert "nut/0.jpg: The image is damaged" in fed.stderr
    assert probe.stats("parts")["learned"] == 8


@pytest.mark.parametrize("fault", ["stalled daemon", "broker restart"])
def test_every_row_is_learned_once_despite(make_daemon, broker, probe, monkeypatch, fault):
    daemon = make_daemon('[models.nox]\ntask = "regression"\ntarget = "nox"', forked=True).start()
    monkeypatch.setattr(feeding, "SILENCE_S", 0.5)
    monkeypatch.setattr(feeding, "MOST_SENDS", 100)

    def rows():
        for index, row in enumerate(boiler_rows(1500)):
            if index == 600 and fault == "broker restart":
                broker.stop()  # What it holds is lost, and so is what is sent meanwhile.
                threading.Timer(1, broker.start).start()
            elif index == 600:
                daemon.process.send_signal(signal.SIGSTOP)
                threading.Timer(2, daemon.process.send_signal, [signal.SIGCONT]).start()
            yield row

    settings = load_settings(daemon.config, daemon.env)
    tally = feeding.Feeder(settings, "nox", lambda *_: None).feed(rows(), labelled=True)
    assert (tally.answered, tally.errors) == (1500, [])
    assert json.loads(daemon.command("ctl", "stats").stdout)["models"]["nox"]["learned"] == 1500


def test_the_model_must_be_chosen_and_must_fit(daemon, boiler):
    assert "Choose among nox, parts" in daemon.command("feed", boiler("a.csv", 5)).stderr
    assert daemon.command("feed", boiler("a.csv", 5), "--model", "parts").returncode == 1
