"""Build the Docker image with buildah, run it, and try its health check. As root:

    python -m scripts.ops.image [ARGUMENTS FOR buildah bud, such as --build-arg BASE=...]

It needs mosquitto, and no container engine.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from scripts.ops import exercise
from scripts.rig import Broker, Probe, free_port, wait_until

ROOT = Path(__file__).parents[2]
IMAGE = "localhost/edged-check"


def buildah(*arguments):
    return subprocess.check_output(["buildah", *arguments], text=True).strip()


def check(container, config, folder):
    (folder / "edged.toml").write_text(f"{exercise.REGRESSOR}{exercise.IMAGES}backbone = 'small'\n")
    export = [sys.executable, "-m", "edged", "backbone", "small"]
    subprocess.run(export, env=os.environ | {"EDGED_CACHE": str(folder / "cache")}, check=True)
    subprocess.run(["chown", "-R", config["User"], folder / "cache"], check=True)
    with Broker(folder / "broker") as broker, Probe(broker) as probe:
        run = [
            *("buildah", "run", "--isolation", "chroot", "--env", "EDGED_DEVICE=rig"),
            *("--env", f"EDGED_MQTT__URL={broker.url}"),
            *("--env", f"EDGED_HTTP__LISTEN=127.0.0.1:{free_port()}"),
            *("--volume", f"{folder}/edged.toml:/etc/edged/edged.toml:ro"),
            # Not at /var/cache/edged, which buildah may cover with the image's own VOLUME.
            *("--env", "EDGED_CACHE=/cache", "--volume", f"{folder}/cache:/cache", container, "--"),
        ]

        def is_healthy():
            command = [*run, *config["Healthcheck"]["Test"][1:]]
            return subprocess.run(command, capture_output=True).returncode == 0

        assert not is_healthy()
        with subprocess.Popen([*run, *config["Entrypoint"], *config["Cmd"]]) as started:
            try:
                wait_until(lambda: probe.status == "online" or started.poll(), 240, "edged")
                daemon = psutil.Process(started.pid).children(recursive=True)[-1]
                assert daemon.uids().effective != 0
                assert is_healthy()
                exercise.teach_and_check_both(probe)
                broker.stop()
                wait_until(lambda: not is_healthy(), 60, "the health check to fail")
                daemon.send_signal(signal.SIGTERM)
                assert started.wait(60) == 0
            finally:
                started.terminate()
    print("The image runs both learners without root, knows its health, and stops cleanly.")


def main():
    build = ["buildah", "bud", "--isolation", "chroot", "--format", "docker", "--tag", IMAGE]
    subprocess.run([*build, "-f", ROOT / "docker/Dockerfile", *sys.argv[1:], ROOT], check=True)
    config = json.loads(buildah("inspect", "--type", "image", IMAGE))["Docker"]["config"]
    print("Size:", buildah("images", "--format", "{{.Size}}", IMAGE))
    container = buildah("from", "--pull-never", IMAGE)
    try:
        with tempfile.TemporaryDirectory() as folder:
            check(container, config, Path(folder))
    finally:
        buildah("rm", container)


if __name__ == "__main__":
    main()
