"""Memory and state over a long run: half the sensor rows and a tenth of the frames labelled."""

from scripts.rig import BASE
from scripts.trials.common import (
    IMAGE_MODEL,
    SENSOR_MODEL,
    folder_size,
    payloads,
    photo,
    resident,
    rows,
    under_load,
)

STAGES = 20
WARM_UP_STAGES = 5
MIB = 2**20


def run(folder, messages=1_000_000, frames=50_000, settings=""):
    photos = [photo((320, 240), seed) for seed in range(300)]
    rows_each, frames_each = messages // STAGES // 2, frames // STAGES
    memory, state = [], []
    with under_load(folder, settings + SENSOR_MODEL + IMAGE_MODEL) as (_, daemon, probe, wire):
        for stage in range(STAGES):
            for half, labelled in enumerate((True, False)):
                stream = rows(rows_each, start=(2 * stage + half) * rows_each, labelled=labelled)
                wire.exchange(f"{BASE}/nox/sample", payloads(stream), 500)
            picks = [(stage * frames_each + n * 7) % len(photos) for n in range(frames_each)]
            labels = [f"/{pick % 3}" if n % 10 == 0 else "" for n, pick in enumerate(picks)]
            topics = [f"{BASE}/parts/sample{label}" for label in labels]
            wire.exchange(topics, [photos[pick] for pick in picks], 16)
            memory.append(resident(daemon) / MIB)
            state.append(folder_size(daemon.state) / MIB)
        assert probe.stats("nox")["learned"] == rows_each * STAGES
        assert probe.stats("parts")["learned"] == sum(map(bool, labels)) * STAGES
    warm = memory[WARM_UP_STAGES - 1]
    return (
        f"{messages} sensor messages and {frames} frames; resident {warm:.0f} MiB after the first"
        f" quarter, then at most {max(memory[WARM_UP_STAGES:]) / warm - 1:+.1%}\n"
        f"  resident MiB by stage: {' '.join(f'{value:.0f}' for value in memory)}\n"
        f"  state MiB by stage:    {' '.join(f'{value:.0f}' for value in state)}"
    )
