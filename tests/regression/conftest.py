import pytest
import torch


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """Spare threads only spin on matrices this small."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)
