"""Running on PyTorch's devices: on its current stream, and in memory from its allocator."""

import ctypes
import functools
from collections.abc import Callable, Sequence

import torch

import kgen
from kgen.torch.options import Options

Launcher = Callable[[Sequence[int], Sequence[int]], None]


class _Sycl:
    """The Level Zero handles under PyTorch's SYCL queues, through libsycl's exported methods."""

    _LEVEL_ZERO = 2  # sycl::backend::ext_oneapi_level_zero

    def __init__(self) -> None:
        # The library that PyTorch's module has loaded, whatever its version.
        library = ctypes.CDLL(torch._C.__file__)
        pointer = ctypes.c_void_p
        self._backend = ctypes.CFUNCTYPE(ctypes.c_int8, pointer)(
            ("_ZNK4sycl3_V15queue11get_backendEv", library)
        )
        self._queue = ctypes.CFUNCTYPE(pointer, pointer, pointer)(
            ("_ZNK4sycl3_V15queue9getNativeERi", library)
        )
        self._context_of = ctypes.CFUNCTYPE(None, pointer, pointer)(
            ("_ZNK4sycl3_V15queue11get_contextEv", library)
        )
        self._context = ctypes.CFUNCTYPE(pointer, pointer)(
            ("_ZNK4sycl3_V17context9getNativeEv", library)
        )

    def command_list(self, index: int) -> int:
        queue, immediate = torch.xpu.current_stream(index).sycl_queue, ctypes.c_int32()
        handle = 0
        if self._backend(queue) == self._LEVEL_ZERO:
            handle = self._queue(queue, ctypes.byref(immediate))
        if not immediate:
            raise kgen.UnsupportedError(
                "PyTorch's XPU stream is not an immediate command list of Level Zero;"
                " set UR_L0_USE_IMMEDIATE_COMMANDLISTS=1"
            )
        return handle

    def context(self, index: int) -> int:
        """The sycl::context is never destroyed, so the handle outlives kgen's device."""
        self.command_list(index)
        context = (ctypes.c_void_p * 2)()
        self._context_of(context, torch.xpu.current_stream(index).sycl_queue)
        return self._context(context)


_sycl = functools.cache(_Sycl)


def is_supported(device: torch.device) -> bool:
    return device.type in ("cpu", "cuda", "xpu")


def _open_cpu() -> kgen.Device:
    """On PyTorch's threads, so that no second pool spins beside them."""
    try:
        return kgen.Device("cpu", openmp=True)
    except kgen.UnavailableError:
        return kgen.Device("cpu", threads=torch.get_num_threads())


@functools.cache
def _open(device: torch.device) -> kgen.Device:
    if device.type == "cpu":
        return _open_cpu()
    if device.type == "xpu":
        return kgen.Device(f"xpu:{device.index}", native_context=_sycl().context(device.index))
    return kgen.open_device(f"{'hip' if torch.version.hip else 'cuda'}:{device.index}")


def compile_for(device: torch.device, graph: kgen.Graph, options: Options) -> kgen.Program:
    tf32 = options.tf32 and device.type != "cpu"
    return kgen.compile(graph, _open(device), strict=options.strict, tf32=tf32)


def launcher(device: torch.device, program: kgen.Program) -> Launcher:
    """Takes the addresses of the arguments and the results, and the dimensions."""
    if device.type == "cpu":
        return program.launch
    stream_of = _sycl().command_list if device.type == "xpu" else torch._C._cuda_getCurrentRawStream
    workspace_bytes = functools.lru_cache(64)(lambda dims: program.shapes(dims)[1])

    def launch(addresses: Sequence[int], dims: Sequence[int]) -> None:
        # PyTorch gives freed memory only to later work on the same stream.
        count = workspace_bytes(dims)
        workspace = torch.empty(count, dtype=torch.uint8, device=device) if count else None
        address = 0 if workspace is None else workspace.data_ptr()
        program.launch(addresses, dims, stream_of(device.index), address, count)

    return launch
