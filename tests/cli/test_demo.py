import os
import re
import signal
import subprocess
import sys
from itertools import takewhile

import psutil

DEMO = [sys.executable, "-u", "-m", "edged", "demo"]


def test_the_error_falls_and_a_new_class_is_learned(tmp_path):
    # The user's own settings must not reach the demo's daemon.
    environ = {**os.environ, "EDGED_STORAGE__DIR": str(tmp_path / "real-state")}
    output = subprocess.check_output(DEMO, cwd=tmp_path, env=environ, text=True)
    errors = [float(error) for error in re.findall(r"error ([\d.]+)", output)]
    assert errors[-1] < errors[0] / 5
    before, after = map(int, re.findall(r"bolt (\d+)%", output))
    assert before == 0
    assert after >= 80
    assert output.count("Simulated data") == 2
    assert not any(tmp_path.iterdir())


def test_it_feeds_a_users_table_keeps_running_and_cleans_up(boiler):
    command = [*DEMO, "--data", boiler("mine.csv", 60), "--keep-running"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        shown = "".join(takewhile(lambda line: "Still running" not in line, demo.stdout))
        children = psutil.Process(demo.pid).children()
        demo.send_signal(signal.SIGTERM)
        assert demo.wait(60) == 0
    assert re.search(r"51 to 60 +error", shown)
    assert len(children) == 2
    assert not any(child.is_running() for child in children)
