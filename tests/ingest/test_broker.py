"""Existing topics through a real mosquitto."""

import threading
import tomllib

import pytest

from edged.cli import main
from edged.config.mqtt import MqttConfig
from edged.config.settings import Settings
from edged.ingest.filters import without_overlap
from edged.mqtt.guest import Guest
from tests.ingest.harness import NOON, Inlet, as_bytes, metric, sparkplug
from tests.ingest.shapes import SHAPES, summary


def test_every_shape_is_read_rightly(broker, probe):
    inlets = {name: Inlet(**shape.config) for name, shape in SHAPES.items()}
    filters = without_overlap(it for inlet in inlets.values() for it in inlet.decoder.subscriptions)
    sent = [(it, as_bytes(payload)) for it in SHAPES.values() for payload in it.payloads]
    for shape, payload in sent:
        if shape.retained:
            probe.publish(shape.topic, payload, retain=True).wait_for_publish()
    with Guest(MqttConfig(url=broker.url), filters) as guest:
        for shape, payload in sent:
            if not shape.retained:
                probe.publish(shape.topic, payload)
        messages = [guest.receive(30) for _ in sent]

    for name, shape in SHAPES.items():
        readings = [it for message in messages for it in inlets[name].decoder.decode(message)]
        assert [summary(reading) for reading in readings] == shape.expected, name
        assert all(reading.retained == shape.retained for reading in readings), name


JOINED = """
[models.kiln]
task = "regression"
target = "lab"
trigger = "gas"
[models.kiln.fields]
gas = { topic = "kiln/gas", time = "t" }
air = { topic = "spBv1.0/works/DDATA/gw/kiln", path = "Air", time = true }
lab = { topic = "lab/+", time = "t" }
"""


def test_the_daemon_matches_late_truth_once_across_a_kill(make_daemon, probe):
    daemon = make_daemon(JOINED, forked=True).start()
    birth = sparkplug(metric(name="Air", alias=1, type=3, int=5), time=NOON)
    probe.publish("spBv1.0/works/DBIRTH/gw/kiln", birth)
    for hour in range(3):
        probe.publish("kiln/gas", {"t": NOON + 3600 * hour, "value": hour})
    probe.publish("lab/a", {"t": NOON, "value": 1})
    probe.wait_learned("kiln", 1)
    daemon.kill()
    daemon.start()

    probe.publish("spBv1.0/works/DDATA/gw/kiln", sparkplug(metric(alias=1, int=6), time=NOON + 9e3))
    for hour in (0, 1, 1, 2):
        probe.publish(f"lab/{hour}", {"t": NOON + 3600 * hour, "value": 1})
    probe.publish("kiln/gas", {"t": NOON + 9999, "value": 3})

    probe.wait("kiln/prediction", 4)
    stats = probe.wait_learned("kiln", 3)
    assert (stats["learned"], stats["features"]) == (3, ["gas", "air"])
    assert probe.count("kiln/error") == 0


def test_history_is_learned_once_and_serves_the_topics(make_daemon, probe, tmp_path):
    rows = "".join(f"{n % 10},5;{2 * (n % 10) + 1}\n" for n in range(200))
    (tmp_path / "log.csv").write_text(f"Gas;Lab\n{rows}")
    settings = f"""
    [models.kiln]
    task = "regression"
    target = "lab"
    history = '{tmp_path}/log.csv'
    fields.gas.topic = "kiln/gas"
    """
    daemon = make_daemon(settings, forked=True).start()
    daemon.kill()
    daemon.start()

    probe.publish("kiln/gas", "7.5")
    assert probe.wait("kiln/prediction")[0]["value"] == pytest.approx(15, abs=1.5)
    assert probe.stats("kiln")["learned"] == 200


@pytest.fixture
def inspect(broker, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EDGED_MQTT__URL", broker.url)
    return lambda *arguments: (main(["inspect", *arguments]), *capsys.readouterr())


def test_inspect_prints_settings_that_read_what_it_heard(inspect, probe):
    meter = {"Time": "2027-01-15T12:00:00", "ENERGY": {"Power": 310}, "Unit": "W"}
    probe.publish("tele/pv/SENSOR", meter, retain=True).wait_for_publish()
    done = threading.Event()

    def shine():
        while not done.wait(0.05):
            probe.publish("roof/sensor/sun/state", "640.5")

    sun = threading.Thread(target=shine)
    sun.start()
    status, out, _ = inspect("tele/#", "roof/#", "--seconds", "1", "--target", "ENERGY.Power")
    done.set()
    sun.join()

    assert status == 0
    inlet = Inlet(**tomllib.loads(out)["models"]["my_model"])
    inlet.send("roof/sensor/sun/state", "640.5")
    assert inlet.lessons("tele/pv/SENSOR", meter) == [({"sun": 640.5}, 310)]
    assert "retained" in out and Settings(**tomllib.loads(out))


def test_inspect_says_so_when_nothing_comes(inspect):
    status, _, err = inspect("quiet/#", "--seconds", "0.1")
    assert status != 0
    assert "No values came on quiet/#" in err
