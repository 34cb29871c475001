"""Read the daemon's messages by the rules of Home Assistant's MQTT discovery."""

import json
import re

import pytest
from jinja2.sandbox import ImmutableSandboxedEnvironment

from scripts.rig import BASE, Probe, wait_until
from scripts.trials.common import rows
from tests.teach.lessons import REGRESSOR, photo, teach

DISCOVERY = 'home_assistant.discovery = true\ntelemetry.interval = "1s"\n'
TOPIC = re.compile(r"homeassistant/(sensor|binary_sensor)/[a-zA-Z0-9_-]+/[a-zA-Z0-9_-]+/config")


def configs(listener):
    latest = {topic: heard[-1] for topic, heard in list(listener.heard.items()) if heard}
    return {
        t: json.loads(config) for t, config in latest.items() if t.endswith("config") and config
    }


def states(listener):
    """By device and entity. A number whose template gives "None" is shown as unknown."""
    found = {}
    for config in configs(listener).values():
        if heard := listener.heard[config["state_topic"]]:
            template = ImmutableSandboxedEnvironment().from_string(config["value_template"])
            state = template.render(value_json=json.loads(heard[-1]))
            found[config["device"]["name"], config["name"]] = state
            if "state_class" in config and state != "None":
                float(state)  # Home Assistant refuses anything else.
    return found


def test_predictions_quality_and_availability_appear(start, parts, broker):
    daemon = start(DISCOVERY + parts() + REGRESSOR + 'unit = "mg/m³"\n')
    with Probe(broker, ["#"]) as listener:  # It comes late, as Home Assistant may.
        wait_until(lambda: len(configs(listener)) == 14)
        assert all(map(TOPIC.fullmatch, configs(listener)))
        assert len({each["unique_id"] for each in configs(listener).values()}) == 14
        assert {each["availability_topic"] for each in configs(listener).values()} == {
            f"{BASE}/status"
        }

        listener.send("parts/sample", photo("nut", 0))
        listener.send("nox/sample", next(rows(1, labelled=False)))
        wait_until(lambda: len(states(listener)) == 14)
        assert states(listener)["rig parts", "Prediction"] == "unknown"
        assert states(listener)["rig nox", "Prediction"] == "None"
        assert states(listener)["rig nox", "Problem"] == "OFF"

        teach(daemon.http, "nut", "bolt")
        listener.send("parts/sample", photo("nut", 0))
        listener.send("nox/sample", list(rows(100, start=1)))
        wait_until(lambda: "None" not in states(listener).values())
        shown, answer = states(listener), listener.wait("nox/prediction", 101)[-1]
        assert shown["rig parts", "Prediction"] == "nut"
        assert 50 < float(shown["rig parts", "Confidence"]) <= 100
        assert float(states(listener)["rig nox", "Prediction"]) == pytest.approx(answer["value"])
        wait_until(lambda: states(listener)["rig nox", "Samples learned"] == "100")

        assert listener.status == "online"
        daemon.kill()
        wait_until(lambda: listener.status == "offline")


def test_entities_return_with_home_assistant_and_leave_with_their_model(start, parts, broker):
    with Probe(broker, ["homeassistant/#"]) as listener:
        start(parts()).stop()
        assert not listener.heard, "discovery is an option"
        daemon = start(DISCOVERY + parts() + parts().replace("models.parts", 'models."größe.2"'))
        wait_until(lambda: len(configs(listener)) == 12)
        assert all(map(TOPIC.fullmatch, configs(listener)))
        listener.heard.clear()
        listener.publish("homeassistant/status", "online")
        wait_until(lambda: len(configs(listener)) == 12)
        daemon.stop()
        daemon.config.write_text(DISCOVERY + parts())
        daemon.start()
        wait_until(lambda: len(configs(listener)) == 6)
