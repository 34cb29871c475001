"""Logins, TLS and protocol versions, against a real mosquitto."""

import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from edged.config.mqtt import MqttConfig
from edged.mqtt.connection import Connection, Outgoing
from edged.mqtt.dial import Identity
from scripts.rig import BASE, Broker, Probe, free_port, wait_until
from scripts.trials.common import SENSOR_MODEL

PASSWORD = "c0rrect-h0rse"


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pki")
    signed = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE"
    authority = "-addext keyUsage=keyCertSign"
    for name, options in {
        "ca": authority,
        "stranger": authority,
        "server": f"{signed} -addext subjectAltName=IP:127.0.0.1",
        "client": signed,
    }.items():
        command = (
            f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
            f" -subj /CN={name} -keyout {name}.key -out {name}.crt {options}"
        )
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def guarded(tmp_path, make_daemon):
    """A broker with an open listener for the probe, and one with `rules` for the daemon."""
    brokers = []

    def launch(rules, url, mqtt=""):
        port = free_port()
        extra = f"allow_anonymous true\nlistener {port} 127.0.0.1\n{rules}"
        brokers.append(broker := Broker(tmp_path / "guarded", extra, per_listener=True).start())
        env = {"EDGED_MQTT__URL": url.format(port=port), "EDGED_LOG__LEVEL": "debug"}
        daemon = make_daemon(f"[mqtt]\n{mqtt}\n{SENSOR_MODEL}", broker=broker, env=env, forked=True)
        return broker, daemon.launch()

    yield launch
    for broker in brokers:
        broker.stop()


def assert_serves(broker):
    with Probe(broker) as probe:
        wait_until(lambda: probe.status == "online")
        for _ in range(50):
            probe.send("nox/sample", {"x": 1, "y": 2})
        assert probe.wait_learned("nox", 50)["predicted"] == 50


def assert_says(daemon, reason):
    wait_until(lambda: reason in daemon.log, what=reason)
    assert "online" not in daemon.log
    assert daemon.process.poll() is None


def tls_rules(pki, more=""):
    files = f"cafile {pki}/ca.crt\ncertfile {pki}/server.crt\nkeyfile {pki}/server.key"
    return f"allow_anonymous true\n{files}\n{more}"


def test_tls_with_a_client_certificate(guarded, pki):
    files = (
        f"ca_file = '{pki}/ca.crt'\ncert_file = '{pki}/client.crt'\nkey_file = '{pki}/client.key'"
    )
    rules = tls_rules(pki, "require_certificate true")
    assert_serves(guarded(rules, "mqtts://127.0.0.1:{port}", files)[0])


@pytest.mark.parametrize(
    ("host", "authority", "more", "reason"),
    [
        ("127.0.0.1", "stranger", "", "certificate was not accepted"),
        ("localhost", "ca", "", "Hostname mismatch"),
        ("127.0.0.1", "ca", "require_certificate true", "certificate"),
    ],
)
def test_a_certificate_fault_is_explained(guarded, pki, host, authority, more, reason):
    url, setting = f"mqtts://{host}:{{port}}", f"ca_file = '{pki}/{authority}.crt'"
    assert_says(guarded(tls_rules(pki, more), url, setting)[1], reason)


@pytest.mark.parametrize("password", [PASSWORD, "wr0ng-h0rse"])
def test_a_password_is_checked_and_never_logged(guarded, tmp_path, password):
    file = tmp_path / "passwords"
    subprocess.run([shutil.which("mosquitto_passwd"), "-b", "-c", file, "me", PASSWORD], check=True)
    broker, daemon = guarded(f"password_file {file}", f"mqtt://me:{password}@127.0.0.1:{{port}}")
    if password == PASSWORD:
        assert_serves(broker)
    else:
        assert_says(daemon, "refused the login")
    assert "h0rse" not in daemon.log


def test_websockets(guarded):
    try:
        broker, _ = guarded("allow_anonymous true\nprotocol websockets", "ws://127.0.0.1:{port}")
    except TimeoutError:
        pytest.skip("this mosquitto was built without WebSockets")
    assert_serves(broker)


def test_it_falls_back_to_mqtt_311(make_daemon):
    broker = SimpleNamespace(port=(port := free_port()), url=f"mqtt://127.0.0.1:{port}")
    with subprocess.Popen([sys.executable, "-m", "edged.demo.broker", str(port)]) as old_broker:
        try:
            daemon = make_daemon(SENSOR_MODEL, broker=broker, forked=True).start()
            assert_serves(broker)
        finally:
            old_broker.kill()
    assert "mqtt=3.1.1" in daemon.log


def test_an_idle_connection_pings_the_broker(tmp_path):
    with Broker(tmp_path, "allow_anonymous true\nlog_type all") as broker:
        config = MqttConfig(url=broker.url).model_copy(update={"keepalive": 1})
        connection = Connection(config, Identity("idle"), ["quiet"], lambda *_: None)
        connection.start()
        log = tmp_path / "mosquitto.log"
        wait_until(lambda: "PINGREQ from idle" in log.read_text(), 10, "a ping")
        connection.close()


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_all_that_was_sent_arrives_though_the_connection_closes_at_once(broker, probe, protocol):
    config = MqttConfig(url=broker.url, protocol=protocol)
    connection = Connection(config, Identity("hasty"), [], lambda *_: None)
    connection.start()
    wait_until(lambda: connection.ready)
    connection.send(Outgoing(f"{BASE}/m/error", str(n), qos=1) for n in range(200))
    connection.close()
    assert probe.wait("m/error", 200, timeout=10) == list(range(200))
