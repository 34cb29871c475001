"""A learner that raises, hangs or dies, and state that must not be used."""

import os
import signal
import time

import pytest

from scripts.rig import wait_until
from scripts.trials.common import SENSOR_MODEL, learner_digest, rows

TWO_MODELS = SENSOR_MODEL + SENSOR_MODEL.replace("nox", "other")
RAISES, SPINS, DIVERGES, DIES, BLOCKS = -901.0, -902.0, -903.0, -904.0, -905.0


def plant_faults():
    """In the daemon: certain targets break the regressor, after it has changed its state."""
    from edged.learners.regression.regressor import Regressor

    learn = Regressor.learn

    def faulty(self, samples, targets):
        answers = learn(self, samples, targets)
        if RAISES in targets:
            raise ZeroDivisionError
        if DIVERGES in targets:
            raise FloatingPointError
        if DIES in targets:
            os.kill(os.getpid(), signal.SIGKILL)
        if BLOCKS in targets:
            time.sleep(3600)
        while SPINS in targets:
            time.sleep(0.01)
        return answers

    Regressor.learn = faulty


@pytest.mark.parametrize("fault", [RAISES, DIVERGES, SPINS])
def test_a_failing_sample_is_set_aside_as_if_it_had_never_come(start, probe, fault):
    daemon = start('hang_timeout = "2s"\n' + TWO_MODELS, prepare=plant_faults)
    stream = list(rows(103))
    for model in ("nox", "other"):
        probe.send(f"{model}/sample", stream[:100])
        probe.wait_learned(model, 100)
    probe.send("nox/sample", {**stream[0], "id": "poison", "y": fault})
    for row in stream[100:]:
        probe.send("nox/sample", row)
        probe.send("other/sample", row)

    assert probe.wait("nox/error")[0]["code"] == "model_failed"
    assert probe.wait_learned("nox", 103)["learned"] == 103
    assert probe.wait_learned("other", 103)["recoveries"] == 0
    assert daemon.stop() == 0
    assert learner_digest(daemon, "nox") == learner_digest(daemon, "other")
    assert b"poison" in (daemon.state / "nox" / "fatal-message").read_bytes()


def test_a_sample_that_kills_the_process_cannot_do_so_for_ever(start, probe):
    daemon = start(prepare=plant_faults)
    stream = list(rows(20))
    for row in [*stream[:10], {**stream[0], "id": "poison", "y": DIES}, *stream[10:]]:
        probe.send("nox/sample", row)
    for _ in range(7):
        wait_until(lambda: daemon.process.poll() is not None or probe.count("nox/error"))
        if daemon.process.poll() is None:
            break
        daemon.launch()
    assert probe.wait("nox/error", timeout=1)[0]["code"] == "model_failed"
    assert probe.wait_learned("nox", 20)["learned"] == 20


def test_a_step_that_cannot_be_interrupted_ends_the_process_for_its_supervisor(start, probe):
    daemon = start('hang_timeout = "1s"\n' + TWO_MODELS, prepare=plant_faults)
    probe.send("nox/sample", {"x": 1.0, "y": BLOCKS})
    probe.send("other/sample", {"x": 1.0, "y": 1.0})
    probe.wait("other/prediction")
    assert daemon.process.wait(30) == 1
    assert "'nox' is stuck" in daemon.log


def test_a_changed_target_stops_that_model_alone_and_resets_nothing(start, probe):
    daemon = start(TWO_MODELS)
    probe.send("nox/sample", list(rows(40)))
    probe.wait_learned("nox", 40)
    daemon.kill()

    daemon.config.write_text(TWO_MODELS.replace('"y"', '"x0"', 1))
    daemon.start()
    stopped = probe.stats("nox")
    assert stopped["state"] == "stopped"
    assert "target was 'y' and is now 'x0'" in stopped["problem"]
    assert probe.stats("other")["state"] == "running"
    probe.send("nox/sample", list(rows(2, start=40)))
    assert stopped["problem"] in probe.wait("nox/error")[0]["message"]
    daemon.stop()

    daemon.config.write_text(TWO_MODELS.replace('"y"', '"y"\nseed = 5', 1))
    daemon.start()
    assert probe.wait_learned("nox", 42)["learned"] == 42


def test_a_second_daemon_on_the_folder_is_refused(start, probe):
    daemon = start()
    second = daemon.command("run")
    assert (second.returncode, "in use by another edged" in second.stderr) == (1, True)
    assert probe.stats("nox")["state"] == "running"
    assert probe.status == "online"


def test_a_damaged_checkpoint_is_reported_and_loses_nothing(start, probe):
    daemon = start()
    for run in range(3):
        probe.send("nox/sample", list(rows(70, start=70 * run)))
        probe.wait_learned("nox", 70 * (run + 1))
        daemon.stop()
        if run < 2:
            daemon.start()
    whole = learner_digest(daemon)
    newest = max((daemon.state / "nox").glob("checkpoint-*"))
    newest.write_bytes(newest.read_bytes()[:-100])

    daemon.start()
    assert "is damaged" in daemon.log
    stats = probe.stats("nox")
    assert (stats["learned"], stats["damaged_files"]) == (210, 1)
    daemon.stop()
    assert learner_digest(daemon) == whole
