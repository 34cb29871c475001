"""Load what training needs, without stopping the threads that answer."""

import ctypes
import importlib.util
import os
from pathlib import Path

# In the order, and with the flags, that torch itself uses.
_TORCH_LIBRARIES = {"libtorch_global_deps.so": os.RTLD_GLOBAL, "libtorch.so": os.RTLD_LOCAL}
GPU_DEVICES = ("/dev/nvidiactl", "/dev/dxg")  # The second is WSL's.


def load_torch_libraries() -> None:
    """An import holds the interpreter while it reads these hundreds of megabytes, but a call
    through ctypes does not. If one cannot be loaded here, that is left to the import.
    """
    spec = importlib.util.find_spec("torch")
    # With a GPU, torch must be left to choose among the CUDA libraries that it finds.
    if spec is None or spec.origin is None or any(map(os.path.exists, GPU_DEVICES)):
        return
    dlopen = ctypes.CDLL(None).dlopen
    dlopen.restype = ctypes.c_void_p
    for name, scope in _TORCH_LIBRARIES.items():
        if not dlopen(os.fsencode(Path(spec.origin).parent / "lib" / name), os.RTLD_NOW | scope):
            return
