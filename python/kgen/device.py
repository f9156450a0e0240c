"""Finding and opening devices."""

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from typing import Any

from . import _core, _openmp
from ._library import c_string, fallible, fields, maker, quick, release_with, sized, slow, text
from .errors import InvalidError, UnsupportedError

# DLPack's device types, by driver. It has none for OpenCL's shared virtual memory.
DLPACK_TYPES = {"cpu": 1, "cuda": 2, "hip": 10, "xpu": 14}
# Those whose memory and streams all libraries in a process share.
SHARED_TYPES = (DLPACK_TYPES["cuda"], DLPACK_TYPES["hip"])


class _Info(ctypes.Structure):
    _fields_ = fields(
        name=c_char_p,
        driver=c_char_p,
        description=c_char_p,
        version=c_char_p,
        target=c_char_p,
        unusable=c_char_p,
        is_gpu=c_int,
        compute_units=c_int,
        memory_bytes=c_uint64,
    )


class _Options(ctypes.Structure):
    _fields_ = fields(
        struct_size=c_size_t,
        memory_limit=c_uint64,
        native_context=c_void_p,
        parallel_for=c_void_p,
        parallel_context=c_void_p,
        thread_count=c_size_t,
    )


class _Memory(ctypes.Structure):
    _fields_ = fields(
        struct_size=c_size_t,
        used=c_uint64,
        cached=c_uint64,
        peak=c_uint64,
        requests=c_uint64,
        driver_allocations=c_uint64,
    )


_count = slow("kgen_device_count", c_size_t)
_at = slow("kgen_device_at", POINTER(_Info), c_size_t)
_open = maker("kgen_device_open", c_char_p, POINTER(_Options))
_release = slow("kgen_device_release", None, c_void_p)
_get_info = quick("kgen_device_get_info", POINTER(_Info), c_void_p)
_own_stream = quick("kgen_device_stream", c_void_p, c_void_p)
_wrap_stream = maker("kgen_stream_wrap", c_void_p, c_void_p)
_release_stream = slow("kgen_stream_release", None, c_void_p)
_synchronize = fallible("kgen_stream_synchronize", c_void_p)
_memory_stats = fallible("kgen_device_memory_stats", c_void_p, POINTER(_Memory))
_empty_cache = fallible("kgen_empty_cache", c_void_p)


@dataclass(frozen=True)
class DeviceInfo:
    name: str
    driver: str
    description: str
    version: str
    target: str
    unusable: str | None  # Why it cannot be opened.
    is_gpu: bool
    compute_units: int
    memory_bytes: int


@dataclass(frozen=True)
class MemoryStats:
    """kgen's own memory on a device: workspaces, constants, copies and `Array`s."""

    used_bytes: int
    cached_bytes: int
    peak_bytes: int
    requests: int
    driver_allocations: int


def _read_info(info: _Info) -> DeviceInfo:
    return DeviceInfo(
        name=text(info.name),
        driver=text(info.driver),
        description=text(info.description),
        version=text(info.version),
        target=text(info.target),
        unusable=text(info.unusable) or None,
        is_gpu=bool(info.is_gpu),
        compute_units=info.compute_units,
        memory_bytes=info.memory_bytes,
    )


def devices() -> list[DeviceInfo]:
    """Every device, and every driver that has none. It starts the GPUs' drivers."""
    return [_read_info(_at(index).contents) for index in range(_count())]


def _release_streams(streams: dict[int | None, int]) -> None:
    for stream in streams.values():
        _release_stream(stream)


class Device:
    """A handle on a device, with its own memory cache. `open_device` gives a shared one."""

    def __init__(
        self,
        name: str,
        *,
        memory_limit: int = 0,
        native_context: int = 0,
        threads: int = 0,
        openmp: bool = False,
    ) -> None:
        """`threads` caps those that share a CPU kernel. `openmp` borrows them from the OpenMP
        runtime that is loaded, such as PyTorch's, in place of kgen's own pool."""
        if min(memory_limit, threads) < 0:
            raise InvalidError("a device's memory limit and thread count cannot be negative")
        options = sized(
            _Options, memory_limit=memory_limit, native_context=native_context, thread_count=threads
        )
        if openmp:
            options.parallel_for, options.parallel_context = _core.OPENMP_FOR, _openmp.find()
        self.handle = _open(c_string(name), options)
        self.info = _read_info(_get_info(self.handle).contents)
        self.name = self.info.name
        self.native_context = native_context
        self.place = DLPACK_TYPES.get(self.info.driver, 0), int(self.name.partition(":")[2] or 0)
        self._streams: dict[int | None, int] = {None: _own_stream(self.handle)}
        release_with(self, _release, self.handle)
        release_with(self, _release_streams, self._streams)

    def stream(self, native: int | None) -> int:
        """The kgen_stream over a vendor's handle, which is kept. None is kgen's own stream."""
        stream = self._streams.get(native)
        if stream is None:
            wrapped = _wrap_stream(self.handle, native)
            stream = self._streams.setdefault(native, wrapped)
            if stream != wrapped:
                _release_stream(wrapped)
        return stream

    def forget_stream(self, native: int) -> None:
        """Must precede the destruction of a stream that a call has used."""
        _release_stream(self._streams.pop(native, None))

    def synchronize(self, stream: int | None = None) -> None:
        _synchronize(self.stream(stream))

    def memory(self) -> MemoryStats:
        stats = sized(_Memory)
        _memory_stats(self.handle, stats)
        return MemoryStats(
            stats.used, stats.cached, stats.peak, stats.requests, stats.driver_allocations
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return open_device, (self.name,)

    def __repr__(self) -> str:
        return f"<kgen.Device {self.name}>"


_shared: dict[str, Device] = {}


def open_device(name: str | Device) -> Device:
    """The process's shared handle on "cpu", "cuda", "hip:1" and so on; "" is the best device."""
    if isinstance(name, Device):
        return name
    if not isinstance(name, str):
        raise TypeError(f"a device is a name, such as 'cuda:0', or a kgen.Device, not {name!r}")
    if name not in _shared:
        device = Device(name)
        _shared.setdefault(name, _shared.setdefault(device.name, device))
    return _shared[name]


def name_of(place: tuple[int, int]) -> str:
    """The name of the device that DLPack gives as a type and an index."""
    for driver, number in DLPACK_TYPES.items():
        if number == place[0]:
            return driver if driver == "cpu" else f"{driver}:{place[1]}"
    raise UnsupportedError(f"kgen has no driver for DLPack's device type {place[0]}")


def empty_cache() -> None:
    """Gives the device memory that kgen keeps for reuse back to the drivers."""
    _empty_cache(None)
