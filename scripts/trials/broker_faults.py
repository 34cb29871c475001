"""A broker that is down at the start, and is then restarted, with and without its sessions."""

import random
import time

from scripts.rig import BASE, Broker, ForkedDaemon, Probe, wait_until
from scripts.trials.common import SENSOR_MODEL, rows

BURST = 100


def run(folder, restarts=50, seed=0):
    chance, sent = random.Random(seed), 0
    broker = Broker(
        folder, f"allow_anonymous true\npersistence true\npersistence_location {folder}/"
    )
    daemon = ForkedDaemon(folder, broker, SENSOR_MODEL).launch()
    try:
        wait_until(lambda: "Connection refused" in daemon.log, what="the reason in the log")
        for restart in range(restarts + 1):
            lose_sessions = restart % 3 == 2
            with broker, Probe(broker) as probe:
                # A retained `online` can be left from before, so wait for this run's.
                wait_until(lambda: probe.heard[f"{BASE}/telemetry"] or _ask(probe), what="edged")
                wait_until(lambda: _is_announced(probe), what="online")
                for row in rows(BURST, seed, start=sent):
                    last = probe.send("nox/sample", row)
                last.wait_for_publish(30)
                sent += BURST
                if lose_sessions or restart == restarts:
                    probe.wait_learned("nox", sent)
                    time.sleep(0.1)
                    learned = probe.stats("nox")["learned"]
                    assert learned == sent, f"{learned} learned of {sent}"
                else:
                    time.sleep(chance.uniform(0, 0.02))  # Stop with messages in flight.
            if lose_sessions:
                (folder / "mosquitto.db").unlink()
        assert restarts < 3 or "lost this session" in daemon.log
    finally:
        daemon.kill()
    return f"{restarts} broker restarts, a third losing sessions: {sent} samples learned once"


def _ask(probe):
    probe.send("request/stats", "")
    time.sleep(0.05)
    return probe.count("response/stats")


def _is_announced(probe):
    """The daemon says its status before it answers a request that follows a reconnect."""
    probe.request("stats")
    probe.request("stats")
    return probe.status == "online"
