"""Bytes written in a day of one labelled row every 10 s and one unlabelled frame a second.

The day is compressed: each row is still committed alone, and the checkpoint clock is sped up to
match. The state is on an ext4 loop device, so the file system's own writes count. Needs root.
"""

import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from edged.config.storage import StorageConfig
from scripts.rig import BASE
from scripts.trials.common import IMAGE_MODEL, SENSOR_MODEL, payloads, photo, rows, under_load

ROWS_A_DAY = 8640
SECONDS_A_ROW = 0.08  # In place of 10.


@contextmanager
def ext4_disk(path):
    """Yields a function that gives the bytes that have reached the device."""
    image = path.with_suffix(".img")
    eager = "lazy_itable_init=0,lazy_journal_init=0"
    subprocess.run(["mkfs.ext4", "-q", "-b", "4096", "-E", eager, image, "512M"], check=True)
    device = subprocess.check_output(["losetup", "--find", "--show", image], text=True).strip()
    try:
        path.mkdir()
        subprocess.run(["mount", "-o", "noatime", device, path], check=True)

        def written():
            subprocess.run(["sync", "--file-system", path], check=True)
            return int(Path(f"/sys/block/{Path(device).name}/stat").read_text().split()[6]) * 512

        yield written
    finally:
        subprocess.run(["umount", "--lazy", path], check=False)
        subprocess.run(["losetup", "--detach", device], check=True)


def run(folder, count=ROWS_A_DAY // 4):
    speed, usual = 10 / SECONDS_A_ROW, StorageConfig()
    storage = (
        f"[storage]\ncheckpoint_interval = {usual.checkpoint_interval / speed}\n"
        f"daily_writes = {int(usual.daily_writes * speed)}\n"
    )
    frames = [photo((320, 240), seed) for seed in range(10)]
    with (
        ext4_disk(folder / "state") as device_bytes,
        under_load(folder, storage + SENSOR_MODEL + IMAGE_MODEL) as (_, _, probe, wire),
    ):

        def totals():
            return probe.request("stats")["data"]["resources"]["written_bytes"], device_bytes()

        # A model in mid-life: its checkpoints have their full size.
        wire.exchange(f"{BASE}/nox/sample", payloads(rows(60_000, seed=1)), 500)
        wire.exchange([f"{BASE}/parts/sample/{n % 3}" for n in range(10)], frames, 1)
        time.sleep(5)
        before, started = totals(), time.monotonic()
        for index, row in enumerate(payloads(rows(count))):
            wire.exchange(f"{BASE}/nox/sample", [row], 1)
            wire.exchange(f"{BASE}/parts/sample", frames, 10)
            time.sleep(max(0.005, started + (index + 1) * SECONDS_A_ROW - time.monotonic()))
        pairs = zip(before, totals(), strict=True)
        process, device = ((end - start) * ROWS_A_DAY / count / 1e6 for start, end in pairs)
    return (
        f"{process:.0f} MB a day by the daemon's telemetry; {device:.0f} MB at the block device,"
        f" with ext4's own journal (from {24 * count / ROWS_A_DAY:g} compressed hours)"
    )
