"""The steps of systemd.sh, run as root inside its container once edged is installed."""

import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

from scripts.ops import exercise
from scripts.rig import Probe, wait_until

CONFIG = Path("/etc/edged/edged.toml")
DROP_INS = Path("/etc/systemd/system/edged.service.d")
INSTALL = "/source/deploy/install.sh"
PASSWORD = "a-broker-password"
SETTINGS = f"""device = "rig"
hang_timeout = "10s"
mqtt.username = "edged"
{exercise.REGRESSOR}{exercise.IMAGES}backbone = "small"
"""
# Blocks a worker as a dead card would, while the main thread and the network go on.
HANG_ON_REQUEST = """
import os, threading
from edged.cli import main
from edged.daemon.worker import Worker
def run_jobs(self, sound=Worker._run_jobs):
    if self.name == "nox" and os.path.exists("/var/lib/edged/hang"):
        os.remove("/var/lib/edged/hang")
        threading.Event().wait()
    sound(self)
Worker._run_jobs = run_jobs
raise SystemExit(main(["run"]))
"""


def run(*command, fails=False):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert bool(done.returncode) == fails, (command, done.stdout)
    return done.stdout.strip()


def install(*options, fails=False):
    return run(INSTALL, *options, *sys.argv[1:], fails=fails)


def show(name):
    return run("systemctl", "show", "--value", "--property", name, "edged")


def journal(*options):
    run("journalctl", "--sync")
    return run("journalctl", "--unit", "edged", "--no-pager", *options)


def learned(probe):
    return [probe.stats(model)["learned"] for model in ("nox", "parts")]


def require_a_broker_password():
    run("mosquitto_passwd", "-b", "-c", "/etc/mosquitto/passwords", "edged", PASSWORD)
    run("chown", "mosquitto", "/etc/mosquitto/passwords")
    Path("/etc/mosquitto/conf.d/login.conf").write_text(
        "allow_anonymous false\npassword_file /etc/mosquitto/passwords\n"
    )
    run("systemctl", "restart", "mosquitto")
    Path("/etc/edged/credentials/mqtt.password").write_text(f"{PASSWORD}\n")


def installing_again_changes_nothing(probe):
    process = show("MainPID")
    assert "Nothing has changed" in install()
    assert show("MainPID") == process


def both_learners_train_in_the_sandbox(probe):
    assert (show("StatusText"), show("User")) == ("nox: ok; parts: ok", "edged")
    exercise.teach_and_check_both(probe)
    print(run("systemd-analyze", "security", "--threshold=20", "edged").splitlines()[-1])
    print(run("runuser", "-u", "edged", "--", "/usr/local/bin/edged", "doctor", "--no-timing"))


def reload_refuses_bad_settings_and_takes_good_ones(probe):
    process = show("MainPID")
    CONFIG.write_text(f"thraeds = 2\n{SETTINGS}")
    run("systemctl", "reload", "edged", fails=True)
    assert "did you mean threads" in journal()
    CONFIG.write_text(SETTINGS + exercise.REGRESSOR.replace("nox", "co"))
    run("systemctl", "reload", "edged")
    wait_until(lambda: show("StatusText") == "nox: ok; parts: ok; co: ok", 120, "the reload")
    wait_until(lambda: show("ActiveState") == "active")
    assert show("MainPID") == process
    CONFIG.write_text(SETTINGS)


def a_hung_worker_trips_the_watchdog(probe):
    Path("/opt/hang.py").write_text(HANG_ON_REQUEST)
    DROP_INS.mkdir(exist_ok=True)
    (DROP_INS / "hang.conf").write_text(
        "[Service]\nWatchdogSec=10\nRestartSec=1\nExecStart=\n"
        "ExecStart=/opt/edged/current/bin/python /opt/hang.py\n"
    )
    run("systemctl", "daemon-reload")
    run("systemctl", "restart", "edged")
    time.sleep(25)
    assert show("NRestarts") == "0"
    Path("/var/lib/edged/hang").touch()
    wait_until(lambda: time.sleep(1) or show("NRestarts") == "1", 120, "the restart")
    wait_until(lambda: time.sleep(1) or show("ActiveState") == "active", 120, "the new start")
    assert all(text in journal() for text in ("Watchdog timeout", "in run_jobs"))
    assert "no progress in model 'nox'" in journal("--priority", "err")
    (DROP_INS / "hang.conf").unlink()
    run("systemctl", "daemon-reload")


def it_stops_cleanly(probe):
    run("systemctl", "stop", "edged")
    assert (show("Result"), show("ExecMainStatus")) == ("success", "0")
    wait_until(lambda: probe.status == "offline")
    assert PASSWORD not in journal()


def it_runs_with_the_drop_in_for_old_systemd(probe):
    old = Path("/source/systemd/before-247.conf").read_text()
    (DROP_INS / "before-247.conf").write_text(f"{old}LoadCredential=\n")
    run("systemctl", "daemon-reload")
    run("systemctl", "restart", "edged")
    exercise.check_regressor(probe)


def settings_that_cannot_start_are_taken_back(probe):
    other_target = SETTINGS.partition(exercise.IMAGES)[0].replace('"y"', '"z"')
    Path("/tmp/unfit.toml").write_text(other_target)
    said = install("--config", "/tmp/unfit.toml", fails=True)
    assert "running as it was before" in said, said
    assert CONFIG.read_text() == SETTINGS


def an_upgrade_replaces_the_release(probe):
    release = Path("/opt/edged/current").resolve()
    # Other arguments for pip make another release, as new code would.
    run(INSTALL, *sys.argv[1:], *([] if "--" in sys.argv else ["--"]), "--no-compile")
    assert list(release.parent.iterdir()) == [Path("/opt/edged/current").resolve()] != [release]


def main():
    require_a_broker_password()
    Path("/tmp/edged.toml").write_text(SETTINGS)
    install("--config", "/tmp/edged.toml")
    broker = SimpleNamespace(port=1883)
    with Probe(broker, prepare=lambda client: client.username_pw_set("edged", PASSWORD)) as probe:
        both_learners_train_in_the_sandbox(probe)
        taught = learned(probe)
        for step in (
            installing_again_changes_nothing,
            reload_refuses_bad_settings_and_takes_good_ones,
            a_hung_worker_trips_the_watchdog,
            it_stops_cleanly,
            it_runs_with_the_drop_in_for_old_systemd,
            settings_that_cannot_start_are_taken_back,
            an_upgrade_replaces_the_release,
        ):
            step(probe)
            if show("ActiveState") == "active":
                assert learned(probe) == taught
            print("passed:", step.__name__)
    run(INSTALL, "--remove")
    assert not Path("/opt/edged").exists()
    assert CONFIG.exists() and any(Path("/var/lib/edged/nox").iterdir())
    run(INSTALL, "--purge")
    assert not (CONFIG.exists() or Path("/var/lib/edged").exists())
    print("passed: remove keeps the state, and purge does not")


if __name__ == "__main__":
    main()
