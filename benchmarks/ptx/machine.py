"""libkgen and the rig's CUDA device, as the benchmarks of PTX use them."""

import ctypes as c
import math
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from suite import KGEN, source_of

TARGET = "sm_90"
BUILD = KGEN.parent.parent
os.environ |= {"KGEN_CACHE": "off", "KGEN_PTXAS": "none", "KGEN_RIG_CUDA_ARCHITECTURE": TARGET}
# Loaded first, the stand-in is the libcuda that kgen finds.
cuda = c.CDLL(str(BUILD / "rig" / "libcuda.so.1"))
kgen = c.CDLL(str(BUILD / "lib" / "libkgen.so"))
Pointer = c.c_void_p
Size = c.c_size_t


def structure(**fields: Any) -> Any:
    return type("Structure", (c.Structure,), {"_fields_": list(fields.items())})


Options = structure(
    size=Size, targets=c.c_char_p, emit=c.c_char_p, strict=c.c_int, seed=c.c_uint64, like=Pointer
)
Tensor = structure(data=Pointer, dtype=c.c_int, rank=c.c_int, shape=c.c_int64 * 16, strides=Pointer)
Report = structure(name=c.c_char_p, schedule=c.c_char_p, read=c.c_int64, written=c.c_int64)
Control = structure(
    set=c.CFUNCTYPE(c.c_bool, c.c_char_p, c.c_char_p),
    inject=Pointer,
    count=c.CFUNCTYPE(c.c_int64, c.c_char_p),
)
cuda.rig_get_control.restype = c.POINTER(Control)
kgen.kgen_report_kernel.restype = c.POINTER(Report)
kgen.kgen_error_message.restype = kgen.kgen_blob_data.restype = c.c_char_p
control = cuda.rig_get_control().contents


def call(name: str, *arguments: Any) -> None:
    status = getattr(kgen if name.startswith("kgen") else cuda, name)(*arguments)
    if status:
        raise RuntimeError(f"{name} returned {status}: {kgen.kgen_error_message().decode()}")


def make(name: str, *arguments: Any) -> Pointer:
    handle = Pointer()
    call(name, *arguments, c.byref(handle))
    return handle


def parse(text: str) -> Pointer:
    return make("kgen_graph_parse", text.encode(), Size(len(text)))


def options(emit: bytes | None = None, like: Pointer | None = None) -> Any:
    return c.byref(Options(c.sizeof(Options), TARGET.encode(), emit, like=like))


def ptx_of(text: str) -> str:
    graph = parse(text)
    blob = make("kgen_compile", graph, options(b"ptx"))
    ptx = kgen.kgen_blob_data(blob).decode()
    kgen.kgen_blob_release(blob)
    kgen.kgen_graph_release(graph)
    return ptx


def launches_of(text: str) -> list[Any]:
    report = make("kgen_explain", parse(text), options())
    count = kgen.kgen_report_kernel_count(report)
    return [kgen.kgen_report_kernel(report, Size(i)).contents for i in range(count)]


def resources_of(ptx: str) -> dict[str, tuple[int, int, int]]:
    """By kernel: registers, bytes of shared memory and bytes spilled, as ptxas reports them."""
    command = ["ptxas", "-v", f"-arch={TARGET}a", "-o", os.devnull, "-"]
    log = subprocess.run(command, input=ptx, text=True, capture_output=True, check=True).stderr

    def figure(part: str, unit: str) -> int:
        return sum(map(int, re.findall(rf"(\d+) {unit}", part)))

    return {
        part.split("'")[0]: (
            figure(part, "registers"),
            figure(part, "bytes smem"),
            figure(part, "bytes spill stores"),
        )
        for part in log.split("Compiling entry function '")[1:]
    }


@dataclass(frozen=True)
class Program:
    """A program at full size, and at the size that is run."""

    full: str
    small: str


def workload(name: str, *edits: tuple[str, str]) -> Program:
    full = small = source_of(name).read_text()
    for edit in edits:
        small = small.replace(*edit)
    return Program(full, small)


def square_rows(rows: int) -> list[tuple[str, str]]:
    """The edits that leave a workload of 4096 by 4096 that many rows."""
    return [(f"<4096x{rest}", f"<{rows}x{rest}") for rest in ("4096x", "1x", "f32")]


class Device:
    def __init__(self) -> None:
        self.handle = make("kgen_device_open", b"cuda", None)
        context = Pointer()
        call("cuDevicePrimaryCtxRetain", c.byref(context), 0)
        call("cuCtxSetCurrent", context)
        self.counted = {"instructions": 0, "dram_bytes": 0}

    @contextmanager
    def memory(self, arguments: Sequence[bytes], results: list[bytes]) -> Iterator[list[Pointer]]:
        """Gives the addresses for a launch, whose results and counts it then fetches."""
        addresses = [Pointer() for _ in [*arguments, *results]]
        for address, data in zip(addresses, [*arguments, *results], strict=True):
            call("cuMemAlloc_v2", c.byref(address), Size(len(data)))
            call("cuMemcpyHtoD_v2", address, data, Size(len(data)))
        before = {name: control.count(name.encode()) for name in self.counted}
        yield addresses
        call("cuCtxSynchronize")
        self.counted = {name: control.count(name.encode()) - was for name, was in before.items()}
        for i, address in enumerate(addresses[len(arguments) :]):
            room = c.create_string_buffer(len(results[i]))
            call("cuMemcpyDtoH_v2", room, address, Size(len(room)))
            results[i] = room.raw
        for address in addresses:
            call("cuMemFree_v2", address)

    def run(self, program: Program, arguments: Sequence[bytes] = ()) -> list[bytes]:
        """Runs the small program under the full one's schedules, by default on zeros. Returns
        every tensor, the arguments first."""
        graph = parse(program.small)
        loaded = make("kgen_program_compile", self.handle, graph, options(like=parse(program.full)))
        ins = (Tensor * kgen.kgen_graph_argument_count(graph))()
        outs = (Tensor * kgen.kgen_graph_result_count(graph))()
        call("kgen_program_shapes", loaded, None, ins, outs, None)

        def zeros(tensor: Any) -> bytes:
            count = math.prod(tensor.shape[: tensor.rank])
            return bytes(count * kgen.kgen_dtype_size(tensor.dtype))

        arguments, results = arguments or [zeros(t) for t in ins], [zeros(t) for t in outs]
        with self.memory(arguments, results) as addresses:
            for tensor, address in zip([*ins, *outs], addresses, strict=True):
                tensor.data = address
            call("kgen_launch", loaded, None, ins, Size(len(ins)), outs, Size(len(outs)), None)
        kgen.kgen_program_release(loaded)
        return [*arguments, *results]

    def run_triton(
        self, kernel: Any, grid: int, arguments: Sequence[bytes], sizes: Sequence[int]
    ) -> list[bytes]:
        """The same for a kernel that takes the arguments and then results of these sizes."""
        module, function, results = Pointer(), Pointer(), [bytes(size) for size in sizes]
        call("cuModuleLoadData", c.byref(module), kernel.asm["ptx"].encode())
        call("cuModuleGetFunction", c.byref(function), module, kernel.name.encode())
        with self.memory(arguments, results) as addresses:
            values = [*addresses, Pointer(), Pointer()]  # Triton adds two for scratch memory.
            each = (Pointer * len(values))(*map(c.addressof, values))
            shape = grid, 1, 1, 32 * kernel.metadata.num_warps, 1, 1
            call("cuLaunchKernel", function, *shape, kernel.metadata.shared, None, each, None)
        return [*arguments, *results]
