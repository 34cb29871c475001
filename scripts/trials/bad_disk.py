"""A disk that fills, and one that is read-only. Mounts a tmpfs, so it needs root."""

import subprocess
import time
from contextlib import contextmanager, suppress

from scripts.rig import Broker, ForkedDaemon, Probe, wait_until
from scripts.trials.common import SENSOR_MODEL, rows


@contextmanager
def small_disk(path):
    path.mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", path], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("wb", buffering=0) as file:
        while True:
            file.write(bytes(65536))


def run(folder, count=900):
    disk = folder / "state"
    with (
        small_disk(disk),
        Broker(folder) as broker,
        Probe(broker) as probe,
        ForkedDaemon(folder, broker, SENSOR_MODEL) as daemon,
    ):
        sent = 0

        def teach():
            """Every row must be answered, whatever the disk does."""
            nonlocal sent
            for row in rows(count, start=sent):
                probe.send("nox/sample", row)
            sent += count
            last = f'"row-{sent - 1}"'.encode()
            heard = probe.heard["edged/rig/nox/prediction"]
            wait_until(lambda: heard and last in heard[-1], what="predictions")
            assert probe.wait("nox/prediction")[-1]["value"] is not None

        def await_problem(is_present):
            wait_until(lambda: bool(probe.stats("nox")["problem"]) == is_present, what="the disk")

        def check_all_is_stored():
            await_problem(False)
            probe.wait_learned("nox", sent)
            time.sleep(0.2)
            daemon.kill()
            daemon.start()
            assert probe.stats("nox")["learned"] == sent

        teach()
        check_all_is_stored()

        fill(disk)
        teach()
        await_problem(True)
        assert probe.wait("nox/error")[0]["code"] == "storage"
        (disk / "filler").unlink()
        check_all_is_stored()

        # Killed while full: had it acknowledged these, the broker would not send them again.
        fill(disk)
        teach()
        await_problem(True)
        daemon.kill()
        daemon.start()
        probe.wait_learned("nox", sent)
        (disk / "filler").unlink()
        check_all_is_stored()

        teach()
        daemon.kill()
        subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
        daemon.start()
        teach()
        await_problem(True)
        subprocess.run(["mount", "-o", "remount,rw", disk], check=True)
        check_all_is_stored()
    return f"full, killed while full, and read-only: all {sent} answered and learned once"
