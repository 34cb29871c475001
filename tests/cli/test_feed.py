import json

import pytest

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
    assert all(json.loads(line)["value"] > 0 for line in output.read_text().splitlines())
    stats = json.loads(daemon.command("ctl", "stats").stdout)["models"]["nox"]
    assert (stats["learned"], stats["predicted"]) == (3000, 3020)


def test_a_folder_is_fed_and_a_broken_image_is_reported(daemon, probe, parts):
    folder = parts("train", 3)
    (folder / "nut" / "0.jpg").write_bytes((folder / "nut" / "0.jpg").read_bytes()[:900])
    daemon.start()
    fed = daemon.command("feed", folder, "--model", "parts")
    assert (fed.returncode, fed.stdout) == (1, "9 sent, 8 answered, 1 refused\n")
    assert probe.stats("parts")["learned"] == 8


def test_the_model_must_be_chosen_and_must_fit(daemon, boiler):
    assert "Choose among nox, parts" in daemon.command("feed", boiler("a.csv", 5)).stderr
    assert daemon.command("feed", boiler("a.csv", 5), "--model", "parts").returncode == 1
