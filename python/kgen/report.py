"""How a graph is divided into kernels."""

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from dataclasses import dataclass

from ._library import Location, fields, quick, text


class _Kernel(ctypes.Structure):
    _fields_ = fields(
        name=c_char_p,
        schedule=c_char_p,
        bytes_read=c_int64,
        bytes_written=c_int64,
        flops=c_int64,
        location_count=c_size_t,
        locations=POINTER(Location),
        dependency_count=c_size_t,
        dependencies=POINTER(c_size_t),
        within=c_char_p,
        runs=c_int64,
        ops=c_char_p,
        is_tuned=c_int,
    )


_kernel_count = quick("kgen_report_kernel_count", c_size_t, c_void_p)
_kernel = quick("kgen_report_kernel", POINTER(_Kernel), c_void_p, c_size_t)
_workspace_bytes = quick("kgen_report_workspace_bytes", c_int64, c_void_p)
_release = quick("kgen_report_release", None, c_void_p)


@dataclass(frozen=True)
class Kernel:
    """One launch. Its figures are for one run, at a typical value of each dimension."""

    name: str
    ops: str
    schedule: str
    is_tuned: bool
    bytes_read: int
    bytes_written: int
    flops: int
    lines: tuple[int, ...]  # Of the source's ops that it computes.
    dependencies: tuple[int, ...]  # The earlier kernels whose results it reads.
    within: str  # The loops and branches around it.
    runs: int | None  # None where it depends on data.

    def __str__(self) -> str:
        figures = f"reads {self.bytes_read} B, writes {self.bytes_written} B, {self.flops} flops"
        return f"{self.name}: {figures}\n  {self.ops}\n  {self.schedule}"


@dataclass(frozen=True)
class Report:
    kernels: tuple[Kernel, ...]
    workspace_bytes: int

    def __str__(self) -> str:
        return "\n".join([*map(str, self.kernels), f"workspace: {self.workspace_bytes} B"])


def _read_kernel(kernel: _Kernel) -> Kernel:
    return Kernel(
        name=text(kernel.name),
        ops=text(kernel.ops),
        schedule=text(kernel.schedule),
        is_tuned=bool(kernel.is_tuned),
        bytes_read=kernel.bytes_read,
        bytes_written=kernel.bytes_written,
        flops=kernel.flops,
        lines=tuple(sorted({place.line for place in kernel.locations[: kernel.location_count]})),
        dependencies=tuple(kernel.dependencies[: kernel.dependency_count]),
        within=text(kernel.within),
        runs=None if kernel.runs < 0 else kernel.runs,
    )


def take_report(report: int) -> Report:
    try:
        kernels = (_read_kernel(_kernel(report, i).contents) for i in range(_kernel_count(report)))
        return Report(tuple(kernels), _workspace_bytes(report))
    finally:
        _release(report)
