"""Ten times more frames than an image model can handle, beside a sensor model."""

import threading
import time

import numpy as np

from scripts.rig import BASE, Broker, ForkedDaemon, Probe, wait_until
from scripts.trials.common import IMAGE_MODEL, SENSOR_MODEL, payloads, photo, resident, rows
from scripts.wire import Wire

MIB = 2**20


def run(folder, seconds=30, settings=""):
    frames = [photo((640, 480), seed) for seed in range(6)]
    with (
        Broker(folder) as broker,
        Probe(broker, [f"{BASE}/response/#"]) as probe,
        ForkedDaemon(folder, broker, settings + SENSOR_MODEL + IMAGE_MODEL) as daemon,
    ):
        with Wire(broker, f"{BASE}/parts/prediction") as wire:
            wire.exchange([f"{BASE}/parts/sample/{n % 3}" for n in range(6)], frames, 1)
            capacity = wire.exchange(f"{BASE}/parts/sample", frames * 10, 16).rate
        before, memory, sent = resident(daemon), [], {"frames": 0, "labelled": 0}
        flooding = threading.Event()

        def flood():
            started = time.monotonic()
            while flooding.is_set():
                if sent["frames"] > (time.monotonic() - started) * 10 * capacity:
                    time.sleep(0.002)
                    continue
                sent["frames"] += 1
                is_labelled = sent["frames"] % 500 == 0
                sent["labelled"] += is_labelled
                topic = "parts/sample/0" if is_labelled else "parts/sample"
                receipt = probe.send(topic, frames[0], qos=int(is_labelled))
                if sent["frames"] % 100 == 0:
                    receipt.wait_for_publish()
                    memory.append(resident(daemon))

        flooding.set()
        (flooder := threading.Thread(target=flood)).start()
        try:
            with Wire(broker, f"{BASE}/nox/prediction") as wire:
                labels = payloads(rows(int(seconds * 50)))
                sensor = wire.exchange(f"{BASE}/nox/sample", labels, 1, pause=0.02)
        finally:
            flooding.clear()
            flooder.join()
        wait_until(lambda: not probe.stats("parts")["queue"], what="the frames to drain")
        parts = probe.wait_learned("parts", 6 + sent["labelled"])
        assert probe.wait_learned("nox", len(labels))["learned"] == len(labels)
    assert parts["shed"] > 0, "the load was not enough to shed a frame"
    offered = sent["frames"] / sensor.seconds
    return (
        f"{offered:.0f} frames a second offered, {offered / capacity:.1f} times the {capacity:.0f}"
        f" it handles; {parts['shed']} of {sent['frames']} shed, none labelled; memory grew by"
        f" {(max(memory) - before) / MIB:.0f} MiB; the sensor model lost no label, with a p99 of"
        f" {np.percentile(sensor.latencies, 99) * 1000:.1f} ms"
    )
