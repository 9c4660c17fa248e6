"""Choosing a back end."""

import json
import os
import subprocess
import sys
import threading
from functools import cache
from typing import Any, NamedTuple

from kernsift.compute.backend import Backend
from kernsift.compute.cpu import CPU

DEVICES = ("auto", "cpu", "opencl")
GPU_ABOVE = 3e11  # multiplications: several seconds of a core, against the second that a GPU takes to start
ADVICE = (
    "install your GPU's OpenCL driver (if /etc/OpenCL/vendors has no file for it, set OCL_ICD_FILENAMES to its "
    "library, such as libnvidia-opencl.so.1); PoCL needs ld and libgcc's development files; or use device='cpu'"
)
_lock = threading.Lock()
_opened: dict[str, Any] = {}


class Found(NamedTuple):
    platform: int
    number: int
    name: str
    gpu: bool
    float64: bool
    memory_mb: int
    problem: str  # empty if a test product came out right


def choose_backend(device: str, work: float, exact: bool = False) -> Backend:
    """`work` is a count of multiplications, and `exact` says that they are in float64."""
    if device not in DEVICES:
        raise ValueError(f"device must be one of {', '.join(map(repr, DEVICES))}, not {device!r}")
    if device == "cpu":
        return CPU
    if device == "auto":
        if work < GPU_ABOVE or not _may_have_gpu():
            return CPU
        best = _best(find_devices())
        return open_opencl() if best and best.gpu and (best.float64 or not exact) else CPU
    return open_opencl()


def open_opencl() -> Any:
    """The best working device, a GPU before any other, opened once in each process."""
    with _lock:
        if _opened.setdefault("process", os.getpid()) != os.getpid():
            raise RuntimeError(
                "OpenCL was used before this process was forked, and would hang; start workers with 'spawn'"
            )
        if "backend" not in _opened:
            found = find_devices()
            if (best := _best(found)) is None:
                problems = "; ".join(f"{device.name}: {device.problem}" for device in found) or "none was found"
                raise RuntimeError(f"device='opencl' needs a working OpenCL device ({problems}): {ADVICE}")
            _opened["backend"] = _open(best.platform, best.number)
        return _opened["backend"]


@cache
def find_devices() -> list[Found]:
    """Each device is tried in another process, because a broken driver aborts rather than raises."""

    def ask(*arguments: int) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-P", "-m", __name__, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    listing = ask()
    found = []
    for entry in json.loads(listing.stdout.splitlines()[-1]) if listing.returncode == 0 else []:
        trial = ask(*entry[:2])
        problem = (trial.stderr.strip().splitlines() or ["the driver crashed"])[-1] if trial.returncode else ""
        found.append(Found(*entry)._replace(problem=problem))
    return found


def _best(found: list[Found]) -> Found | None:
    return max((device for device in found if not device.problem), key=lambda d: (d.gpu, d.memory_mb), default=None)


def _may_have_gpu() -> bool:
    """Without loading a driver: on Linux every GPU has one of these files."""
    return sys.platform != "linux" or any(map(os.path.exists, ("/dev/nvidiactl", "/dev/kfd", "/dev/dri", "/dev/dxg")))


def _open(platform: int, index: int) -> Any:
    import pyopencl as cl

    from kernsift.compute.opencl import OpenClBackend
    from kernsift.compute.opencl_device import Device

    return OpenClBackend(Device(cl.get_platforms()[platform].get_devices()[index]), open_opencl)


def _probe(arguments: list[str]) -> None:
    import numpy as np
    import pyopencl as cl

    if arguments:
        matrix = np.arange(15, dtype=np.float32).reshape(3, 5)
        if not np.array_equal(_open(*map(int, arguments)).product(matrix, matrix), matrix @ matrix.T):
            sys.exit("a test product came out wrong")
        return
    found = []
    for number, platform in enumerate(cl.get_platforms()):
        try:
            devices = platform.get_devices()
        except cl.Error:  # a driver without its hardware
            continue
        for index, device in enumerate(devices):
            kind = bool(device.type & cl.device_type.GPU), bool(device.double_fp_config)
            found.append(Found(number, index, device.name.strip(), *kind, device.global_mem_size >> 20, ""))
    print(json.dumps(found))


if __name__ == "__main__":
    _probe(sys.argv[1:])
