"""Try torch in a child process, since a build that this CPU cannot run dies without a word."""

import hashlib
import importlib.util
import platform
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from edged.backbones.store import cache_folder
from edged.config.model import ModelConfig
from edged.errors import SetupError

TIMEOUT_S = 600
# Kernels are chosen when first used, so importing is not enough.
TRIAL = """
import torch
weights = torch.ones(8, 8, 3, 3, requires_grad=True)
maps = torch.nn.functional.conv2d(torch.ones(2, 8, 16, 16), weights).flatten(1)
(maps @ maps.T).tanh().sum().backward()
torch.linalg.eigh(torch.eye(8))
weights.grad.numpy()
print(torch.__version__, torch.version.cuda is not None, torch.cuda.is_available())
"""
REMEDY = (
    "Install a build of torch for this CPU, as deploy/install.sh does; on a Jetson Nano, 2.5.1. "
    "A classifier with classification.adapt = false needs no torch"
)


class Build(NamedTuple):
    version: str
    for_cuda: bool
    has_gpu: bool


def needs_torch(model: ModelConfig) -> bool:
    learner = model.classification
    return model.task == "regression" or learner.adapt or learner.preset == "paper"


def require_working_torch() -> None:
    """Raise SetupError unless torch trains here. Success is remembered for this build and CPU."""
    if "torch" in sys.modules:
        return
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        raise SetupError("no_torch", "torch is not installed", REMEDY)
    record = cache_folder() / f"torch-works-{_identity(Path(spec.origin))}"
    with suppress(OSError):
        record.stat()
        return
    try_torch()
    with suppress(OSError):
        record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        record.touch()


def _identity(module: Path) -> str:
    """Changes when torch is installed again, or the card is moved to another kind of board."""
    cpu: list[str] = []
    with suppress(OSError):
        described = Path("/proc/cpuinfo").read_text()
        cpu = re.findall(r"^(?:flags|Features|CPU part)\s*:.*", described, re.MULTILINE)
    version = module.with_name("version.py")
    build = version.read_text() if version.exists() else ""
    facts = (str(module), module.stat().st_mtime, build, platform.machine(), sorted(set(cpu)))
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def try_torch() -> Build:
    command = [sys.executable, "-P", "-c", TRIAL]
    try:
        child = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=TIMEOUT_S
        )
    except subprocess.TimeoutExpired:
        raise SetupError("bad_torch", f"torch did not load in {TIMEOUT_S} s", REMEDY) from None
    if child.returncode == -signal.SIGKILL:
        cause = "torch was killed while loading, most likely for lack of memory"
        raise SetupError("bad_torch", cause, "Leave at least 350 MiB for edged")
    if child.returncode:
        last_words = child.stderr.strip().rpartition("\n")[2]
        reason = signal.strsignal(-child.returncode) if child.returncode < 0 else last_words
        cause = f"The installed torch cannot run on this {platform.machine()} CPU ({reason})"
        raise SetupError("bad_torch", cause, REMEDY)
    version, for_cuda, has_gpu = child.stdout.split()[-3:]
    return Build(version, for_cuda == "True", has_gpu == "True")
