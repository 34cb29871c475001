"""The public topics, through a real broker."""

import json
from datetime import UTC, datetime

import paho.mqtt.client as paho
import pytest
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from scripts.rig import BASE, Broker, Probe, wait_until
from scripts.trials.common import SENSOR_MODEL, rows


def test_each_sample_is_answered_before_it_is_learned(start, probe):
    start()
    stream = list(rows(1500))
    for row in stream[:3]:
        probe.send("nox/sample", row)
    probe.send("nox/sample", stream[3:])
    answers = probe.wait("nox/prediction", 1500)

    assert [answer["id"] for answer in answers] == [row["id"] for row in stream]
    assert answers[0]["value"] is None
    last = answers[-1]
    assert last["lower"] < last["value"] < last["upper"]
    assert last["std"] > 0
    assert datetime.fromisoformat(last["time"]).tzinfo == UTC
    errors = [abs(a["value"] - row["y"]) for a, row in zip(answers[20:], stream[20:], strict=True)]
    assert sum(errors[-100:]) < 0.6 * sum(errors[:100])
    stats = probe.stats("nox")
    assert (stats["learned"], stats["features"]) == (1500, [f"x{n}" for n in range(8)])
    assert stats["mae"] < stats["baseline_mae"]


@pytest.mark.parametrize("stop", ["stop", "kill"])
def test_a_restart_keeps_the_model_and_the_rows_that_await_labels(start, probe, stop):
    daemon = start()
    question = next(rows(1, start=900, labelled=False))
    del question["id"]
    probe.send("nox/sample", list(rows(300)))
    probe.send("nox/sample", question)
    before = probe.wait("nox/prediction", 301)[-1]
    wait_until(lambda: probe.stats("nox")["unwritten_bytes"] == 0)
    getattr(daemon, stop)()
    wait_until(lambda: probe.status == "offline")

    daemon.start()
    probe.send("nox/sample", question)
    after = probe.wait("nox/prediction", 302)[-1]
    assert after["id"] != before["id"]
    assert after["value"] == pytest.approx(before["value"], abs=0.05)
    probe.send("nox/label", {"id": before["id"], "value": 1.5})
    assert probe.wait_learned("nox", 301)["learned"] == 301
    assert probe.count("nox/error") == 0


def test_what_is_sent_while_it_is_stopped_is_learned_when_it_returns(start, probe):
    daemon = start()
    assert daemon.stop() == 0
    for row in rows(50):
        probe.send("nox/sample", row)
    daemon.start()
    assert probe.wait_learned("nox", 50)["learned"] == 50


def test_a_repeat_is_answered_but_learned_once(start, probe):
    start()
    first = {"id": 1, "x": 1.0, "y": 2.0}
    probe.send("nox/sample", first)
    probe.send("nox/sample", dict(reversed(first.items())))
    probe.send("nox/sample", {**first, "x": 5.0})  # The publisher's counter restarted.
    for _ in range(2):
        probe.send("nox/sample", {"x": 1.0, "y": 2.0})  # With no id there is no telling.
        probe.send("nox/sample", {"id": "late", "x": 3.0})
        probe.send("nox/label", {"id": "late", "value": 4.0})
    probe.send("nox/sample", {"id": "end", "x": 0.0})
    assert [a["id"] for a in probe.wait("nox/prediction", 8)][:3] == ["1", "1", "1"]
    assert probe.stats("nox")["learned"] == 5


def test_bad_input_gets_an_error_and_teaches_nothing(start, probe):
    start('[limits]\npayload = "10kB"\n' + SENSOR_MODEL)
    probe.send("nox/sample", {"x": 1.0, "y": 1.0})
    bad = [
        b'{"x": 1, "y": ',
        b"\xff\xd8\xff\xe0",
        b"7",
        b'{"x": NaN, "y": 1}',
        b'{"x": 1, "y": 1e999}',
        b'{"x": "high", "y": 1}',
        b'{"x": 1, "y": [1]}',
        b'{"id": "\\ud800", "x": 1, "y": 1}',
        b"[" * 5000,
        json.dumps({"x": 1, "y": 1, "note": "n" * 20_000}),
    ]
    for count, payload in enumerate(bad, start=1):
        probe.send("nox/sample", payload)
        error = probe.wait("nox/error", count, timeout=10)[-1]
        assert error["topic"] == f"{BASE}/nox/sample"
        assert error["code"] != "model_failed"
    probe.send("nox/sample", {"id": "seven", "x": 1.0, "y": "high"})
    assert probe.wait("nox/error", len(bad) + 1)[-1]["id"] == "seven"
    stats = probe.stats("nox")
    assert (stats["learned"], stats["predicted"], stats["errors"]) == (1, 1, len(bad) + 1)


def test_errors_are_rate_limited_and_all_counted(start, probe):
    start("[limits]\nerrors_per_second = 1\n" + SENSOR_MODEL)
    for _ in range(300):
        probe.send("nox/sample", "{")
    wait_until(lambda: probe.stats("nox")["errors"] == 300)
    assert 1 <= probe.count("nox/error") < 100


def test_retained_messages_are_neither_learned_nor_obeyed(start, probe):
    probe.send("nox/sample", {"x": 1.0, "y": 1.0}, retain=True)
    probe.send("request/stats", {"transaction": "old"}, retain=True).wait_for_publish()
    start()
    probe.send("nox/sample", {"x": 1.0})
    probe.wait("nox/prediction")
    assert probe.stats("nox")["learned"] == 0
    assert probe.count("response/stats") == 1


def test_every_request_is_answered(start, probe):
    start()
    unknown = probe.request("dance")
    assert (unknown["status"], unknown["code"]) == ("error", "unknown_verb")
    probe.send("request/stats", "")
    probe.send("request/stats", "{oops")
    assert [reply["status"] for reply in probe.wait("response/stats", 2)] == ["ok", "error"]


def test_a_reply_too_large_for_the_broker_becomes_an_error(start, tmp_path):
    with Broker(tmp_path, "allow_anonymous true\nmax_packet_size 400") as strict:
        with Probe(strict) as probe:
            start(broker=strict)
            assert probe.request("stats")["code"] == "too_large"


@pytest.mark.parametrize("size", [1, 300])
def test_a_publishers_mqtt_5_properties_are_passed_over(start, probe, broker, size):
    start()
    properties = Properties(PacketTypes.PUBLISH)
    properties.UserProperty = "site", "x" * size
    sender = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5)
    sender.connect("127.0.0.1", broker.port)
    sender.loop()
    sender.publish(f"{BASE}/nox/sample", '{"id": "a", "x": 1}', properties=properties)
    assert probe.wait("nox/prediction")[0]["id"] == "a"


def test_telemetry_and_status(start, probe, broker):
    daemon = start('[telemetry]\ninterval = "100ms"\n' + SENSOR_MODEL)
    report = probe.wait("telemetry", probe.count("telemetry") + 2)[-1]
    assert report["resources"]["rss_bytes"] > 10**7
    assert report["models"]["nox"]["learned"] == 0
    probe.send("status", "offline", retain=True)  # As the late will of an earlier run would.
    wait_until(lambda: probe.heard[f"{BASE}/status"][-2:] == [b"offline", b"online"])
    assert daemon.stop() == 0
    with Probe(broker) as newcomer:
        assert wait_until(lambda: newcomer.status) == "offline"


def test_two_daemons_with_one_name_say_so(start, probe):
    first, second = start(), start(SENSOR_MODEL.replace("nox", "other"))
    for daemon in (first, second):
        wait_until(lambda log=daemon: "Another daemon uses the device name" in log.log)
    wait_until(lambda: probe.wait("telemetry")[-1]["name_clash"])
