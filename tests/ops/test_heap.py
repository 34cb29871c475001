import platform

import numpy as np
import psutil
import pytest

from edged.daemon.heap import Heap


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_memory_freed_between_live_blocks_goes_back_to_the_system():
    blocks = [np.ones(64 * 1024, np.uint8) for _ in range(1000)]
    kept = blocks[::20]
    del blocks
    before = psutil.Process().memory_info().rss
    Heap().tick(0)
    assert before - psutil.Process().memory_info().rss > 30 * 2**20
    assert all(block.all() for block in kept)
