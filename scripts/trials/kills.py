"""kill -9 at random moments under labelled QoS 1 load."""

import random
import time

from scripts.rig import Broker, ForkedDaemon, Probe
from scripts.trials.common import SENSOR_MODEL, learner_digest, rows

BURST = 150
# Checkpoints every few hundredths of a second, so that kills land in the middle of those too.
RESTLESS = '[storage]\ncheckpoint_interval = "30ms"\ndaily_writes = "1EB"\n'


def run(folder, kills=200, seed=0):
    chance, total = random.Random(seed), (kills + 1) * BURST
    stream = list(rows(total, seed))
    with Broker(folder / "steady") as broker, Probe(broker) as probe:
        with ForkedDaemon(folder / "steady", broker, SENSOR_MODEL) as steady:
            for sent in range(0, total, BURST):
                probe.send("nox/sample", stream[sent : sent + BURST])
            probe.wait_learned("nox", total, timeout=600)
            assert steady.stop() == 0

    with Broker(folder / "killed") as broker, Probe(broker) as probe:
        with ForkedDaemon(folder / "killed", broker, RESTLESS + SENSOR_MODEL) as daemon:
            for sent in range(0, total - BURST, BURST):
                # The broker's own queue for an absent client holds 1,000.
                probe.wait_learned("nox", sent - 3 * BURST)
                moment = chance.randrange(BURST)
                for index, row in enumerate(stream[sent : sent + BURST]):
                    probe.send("nox/sample", row)
                    if index == moment:
                        time.sleep(chance.uniform(0, 0.06))
                        daemon.kill()
                if chance.random() < 0.2:  # And sometimes again, while it recovers.
                    daemon.launch()
                    time.sleep(chance.uniform(0, 0.3))
                    daemon.kill()
                daemon.start()
            for row in stream[-BURST:]:
                probe.send("nox/sample", row)
            probe.wait_learned("nox", total)
            time.sleep(0.3)  # A sample learned twice would show by now.
            learned = probe.stats("nox")["learned"]
            assert daemon.stop() == 0
    assert learned == total, f"{learned} learned of {total}"
    assert learner_digest(daemon) == learner_digest(steady), "the models differ"
    return f"{kills} kills or more: {total} samples learned once; model identical to a steady run"
