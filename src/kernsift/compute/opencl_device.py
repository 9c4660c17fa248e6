"""One OpenCL device: its queue, its compiled kernels, and operands packed for them."""

import fcntl
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from kernsift.compute.arrays import Array
from kernsift.compute.cache import cache_folder


class Tiling(NamedTuple):
    """The build options that kernels/tiles.cl describes."""

    lanes: int
    rows: int
    vectors: int
    group_rows: int
    group_columns: int
    step: int
    staged: int

    @staticmethod
    def choose(gpu: bool, single: bool) -> "Tiling":
        if gpu:
            return Tiling(4, 8, 2, 16, 16, 8, 1) if single else Tiling(2, 4, 2, 16, 16, 8, 1)
        return Tiling(8 if single else 4, 6, 2, 1, 1, 1, 0)

    @property
    def tile_rows(self) -> int:
        return self.rows * self.group_rows

    @property
    def tile_columns(self) -> int:
        return self.lanes * self.vectors * self.group_columns


class Packed(NamedTuple):
    panels: Any
    rows: int
    tiles: int
    depth: int


class Device:
    def __init__(self, device: Any) -> None:
        self.description = device.name.strip()
        self.gpu = not device.type & cl.device_type.CPU
        self.has_float64 = bool(device.double_fp_config)
        self.units = device.max_compute_units
        # Three operands and their staging copies must fit beside whatever else is resident.
        self.buffer_bytes = min(device.max_mem_alloc_size, device.global_mem_size // 12, 1 << 30)
        self.context = cl.Context([device])
        self.queue = cl.CommandQueue(self.context)
        self.lock = threading.RLock()  # a kernel's arguments are shared state
        self._kernels: dict[tuple[Any, ...], dict[str, Any]] = {}

    def tiling(self, dtype: np.dtype[Any]) -> Tiling:
        return Tiling.choose(self.gpu, dtype == np.float32)

    def upload(self, array: Array) -> Any:
        flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
        return cl.Buffer(self.context, flags, hostbuf=np.ascontiguousarray(array))

    def empty(self, size: int) -> Any:
        return cl.Buffer(self.context, cl.mem_flags.READ_WRITE, size)

    def download(self, buffer: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        out = np.empty(shape, dtype)
        cl.enqueue_copy(self.queue, out, buffer)
        return out

    def pack(self, matrix: Array, width: int, factors: Array | None = None) -> Packed:
        """Rows as panels of `width`, with each column times its factor."""
        step = self.tiling(matrix.dtype).step
        tiles, depth = -(-len(matrix) // width), -(-matrix.shape[1] // step) * step
        panels, source = self.empty(tiles * width * depth * matrix.itemsize), self.upload(matrix)
        scales = source if factors is None else self.upload(factors.astype(matrix.dtype))
        sizes = *map(np.int64, (*matrix.shape, depth)), np.int32(width), np.int32(factors is not None)
        self.run("pack", matrix.dtype, 0, 1, (tiles * width, depth), (width, 1), source, *sizes, scales, panels)
        return Packed(panels, len(matrix), tiles, depth)

    def run(
        self,
        name: str,
        dtype: np.dtype[Any],
        kind: int,
        outputs: int,
        size: tuple[int, int],
        group: tuple[int, int],
        *arguments: Any,
    ) -> None:
        key = dtype, kind, outputs, self.gpu
        with self.lock:
            if key not in self._kernels:
                self._kernels[key] = self._build(dtype, kind, outputs)
            self._kernels[key][name](self.queue, size, group, *arguments)

    def _build(self, dtype: np.dtype[Any], kind: int, outputs: int) -> dict[str, Any]:
        single = dtype == np.float32
        settings = {"real": "float" if single else "double", "single": int(single), "kind": kind, "outputs": outputs}
        options = [f"-D{name.upper()}={value}" for name, value in (settings | self.tiling(dtype)._asdict()).items()]
        source = (files("kernsift.compute") / "kernels" / "tiles.cl").read_text()
        with _one_build_at_a_time(), warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)
            program = cl.Program(self.context, source).build(options)
            return {kernel.function_name: kernel for kernel in program.all_kernels()}


@contextmanager
def _one_build_at_a_time() -> Iterator[None]:
    """Processes that build at once can corrupt the driver's shared cache of kernels."""
    with ExitStack() as stack:
        with suppress(OSError):
            fcntl.flock(stack.enter_context(open(cache_folder("opencl") / "lock", "w")), fcntl.LOCK_EX)
        yield
