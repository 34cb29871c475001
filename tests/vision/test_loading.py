import os
import subprocess
import sys

import pytest

from edged.learners.classification.loading import GPU_DEVICES


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.skipif(any(map(os.path.exists, GPU_DEVICES)), reason="a GPU leaves it to torch")
def test_torch_trains_on_libraries_that_were_loaded_ahead():
    script = """
import sys
from edged.learners.classification.loading import load_torch_libraries
load_torch_libraries()
assert "libtorch_cpu" in open("/proc/self/maps").read() and "torch" not in sys.modules
import torch
weights = torch.ones(2, 2, requires_grad=True)
(weights @ weights).sum().backward()
assert weights.grad.tolist() == [[4, 4], [4, 4]]
"""
    subprocess.run([sys.executable, "-c", script], check=True)
