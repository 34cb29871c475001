"""Dashboards and alerts, against a real Prometheus that scrapes a real daemon."""

import json
import random
import re
import shutil
import subprocess
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

import pytest

from edged.telemetry.figures import DEVICE, MODEL
from scripts.ops import dashboards
from scripts.rig import Broker, ForkedDaemon, Probe, free_port, wait_until
from tests.ops.boards import NANO, PI5, lay_out

ROOT = Path(__file__).parents[2]
PASSWORD = "hunter2-hunter2"
SETTINGS = f"""
mqtt = {{ username = "edged", password = "{PASSWORD}" }}
models.nox = {{ task = "regression", target = "y" }}
models.door = {{ task = "classification" }}
"""

needs_prometheus = pytest.mark.skipif(
    not (shutil.which("prometheus") and shutil.which("promtool")),
    reason="apt install prometheus",
)


def fetch(port, path):
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request("GET", path)
    return connection.getresponse().read().decode()


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """A daemon that has learned with both models, on a board with every sensor."""
    folder, rng = tmp_path_factory.mktemp("monitoring"), random.Random(0)
    env = {"EDGED_TELEMETRY__SYSFS": str(lay_out(folder / "sys", PI5 | NANO))}
    with (
        Broker(folder / "broker") as broker,
        Probe(broker) as probe,
        ForkedDaemon(folder / "daemon", broker, SETTINGS, env=env) as daemon,
    ):
        for x in (rng.random() for _ in range(150)):
            probe.send("nox/sample", {"private_field": x, "y": 3 * x})
            probe.send("door/sample", {"private_field": x, "label": "open" if x > 0.5 else "shut"})
        for model in ("nox", "door"):
            probe.wait_learned(model, 150)
        yield daemon, probe


@pytest.fixture(scope="module")
def query(running, tmp_path_factory):
    """Ask a Prometheus that runs on the shipped settings, with the port and pace changed."""
    folder, port = tmp_path_factory.mktemp("prometheus"), free_port()
    shutil.copytree(ROOT / "deploy/prometheus", folder, dirs_exist_ok=True)
    config = folder / "prometheus.yml"
    text = config.read_text().replace("9464", str(running[0].http_port))
    config.write_text(text.replace("15s", "500ms"))
    command = ["prometheus", f"--config.file={config}", f"--web.listen-address=127.0.0.1:{port}"]

    def ask(expression):
        with suppress(ConnectionError, json.JSONDecodeError):  # It is still starting.
            reply = json.loads(fetch(port, f"/api/v1/query?{urlencode({'query': expression})}"))
            assert reply["status"] == "success", (expression, reply)
            return [row for row in reply["data"]["result"] if row["value"][1] != "NaN"]

    with subprocess.Popen([*command, f"--storage.tsdb.path={folder}/data"]) as server:
        try:
            wait_until(lambda: ask("edged_info"), 120, "the first scrape")
            for model in ("nox", "door"):  # A rate needs something to happen between scrapes.
                running[1].send(f"{model}/sample", {"private_field": 0.3})
            wait_until(lambda: len(ask("increase(edged_model_predicted_total[5m]) > 0")) == 2)
            wait_until(lambda: len(ask("increase(edged_model_latency_seconds_count[5m]) > 0")) == 2)
            yield ask
        finally:
            server.kill()


@needs_prometheus
@pytest.mark.parametrize("name", ["device", "model", "fleet"])
def test_every_query_of_every_panel_has_data(query, name):
    board = json.loads((dashboards.FOLDER / f"{name}.json").read_text())
    empty = []
    for panel in board["panels"]:
        absent = panel["fieldConfig"]["defaults"].get("noValue")
        model = "door" if absent == dashboards.CLASSIFIERS else "nox"
        for target in panel["targets"]:
            expression = target["expr"].replace("$device", "rig").replace("$model", model)
            rows = query(expression.replace("$__rate_interval", "5m"))
            legend_labels = set(re.findall(r"{{(\w+)}}", target["legendFormat"]))
            if not rows or not legend_labels <= set(rows[0]["metric"]):
                empty.append(expression)
    assert len(board["panels"]) > 10
    assert empty == []
    for variable in board["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        assert label in query(series.replace("$device", "rig"))[0]["metric"]


@needs_prometheus
def test_every_metric_that_an_alert_reads_exists(query):
    names = set(re.findall(r"edged_\w+", (ROOT / "deploy/prometheus/alerts.yml").read_text()))
    assert len(names) > 10
    assert [name for name in names if not query(name)] == []


@needs_prometheus
def test_alerts_fire_when_they_should_and_only_then():
    subprocess.run(["promtool", "test", "rules", ROOT / "tests/ops/alerts_test.yml"], check=True)


def test_the_topic_and_the_page_give_the_same_figures_and_the_page_no_secrets(running):
    daemon, probe = running
    wait_until(lambda: "cpu_percent" in probe.request("stats")["data"]["resources"])
    page = fetch(daemon.http_port, "/metrics")
    report = probe.request("stats")["data"]
    assert set(DEVICE) <= {*report, *report["resources"]}
    assert set(MODEL) <= {*report["models"]["nox"], *report["models"]["door"]}
    mae = report["models"]["nox"]["mae"]
    assert f'edged_model_mae{{device="rig",model="nox"}} {mae}\n' in page
    assert not [text for text in (PASSWORD, "private_field", str(daemon.state)) if text in page]


def test_the_committed_dashboards_are_the_generators():
    for name, text in dashboards.dashboards().items():
        committed = (dashboards.FOLDER / f"{name}.json").read_text()
        assert committed == text, "run python -m scripts.ops.dashboards"


def test_the_manual_has_every_figure_and_alert():
    page = (ROOT / "docs/monitoring.md").read_text()
    alerts = re.findall(r"alert: (\w+)", (ROOT / "deploy/prometheus/alerts.yml").read_text())
    assert [name for name in (*DEVICE, *MODEL, *alerts) if f"| `{name}`" not in page] == []
