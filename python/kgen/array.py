"""Arrays in memory of kgen's own, and copies between the host and a device."""

import math
from ctypes import c_size_t, c_void_p
from typing import Any

import numpy as np

from . import _core, _host
from ._library import fallible, maker, quick, release_with
from .device import DLPACK_TYPES, SHARED_TYPES, Device
from .signature import DTYPES

_allocate = maker("kgen_buffer_allocate", c_void_p, c_void_p, c_size_t)
_release = quick("kgen_buffer_release", None, c_void_p)
_address = quick("kgen_buffer_address", c_void_p, c_void_p)
_write = fallible("kgen_buffer_write", c_void_p, c_void_p, c_size_t, c_void_p, c_size_t)
_read = fallible("kgen_buffer_read", c_void_p, c_void_p, c_size_t, c_void_p, c_size_t)


def dlpack_stream(place: tuple[int, int], native: int) -> int:
    """A stream as `__dlpack__` spells it, where CUDA's default is 1."""
    return native or int(place[0] == DLPACK_TYPES["cuda"])


def default_stream(device: Device) -> int | None:
    """The vendor's default stream where DLPack can name it, or else kgen's own."""
    return 0 if device.place[0] in SHARED_TYPES else None


class _Buffer:
    def __init__(self, device: Device, stream: int | None, size: int) -> None:
        self.handle = _allocate(device.handle, device.stream(stream), size)
        release_with(self, _release, self.handle)


class Array:
    """A dense array from `put`, or a result of a call over such arrays. It speaks DLPack."""

    def __init__(
        self, device: Device, stream: int | None, shape: tuple[int, ...], dtype: int
    ) -> None:
        self.device, self.shape, self.dtype = device, shape, DTYPES[dtype]
        self._stream, self._buffer = stream, 0
        if device.place == _host.PLACE:
            self._view = _host.allocate(shape, dtype)
            return
        owner = _Buffer(device, stream, math.prod(shape) * _host.STORAGE[dtype].itemsize)
        self._buffer = owner.handle
        address = _address(owner.handle) or 0
        self._view = _core.view_memory(owner, address, dtype, shape, device.place)

    def _upload(self, source: _core.View) -> None:
        if not self._buffer:
            _host.over(self._view)[...] = _host.over(source)
            return
        dense = np.ascontiguousarray(_host.over(source))
        _write(self.device.stream(self._stream), self._buffer, 0, dense.ctypes.data, dense.nbytes)

    def _download(self, destination: _core.View) -> None:
        array = _host.over(destination)
        dense = array if array.flags.c_contiguous else np.empty(array.shape, array.dtype)
        _read(self.device.stream(self._stream), self._buffer, 0, dense.ctypes.data, dense.nbytes)
        if dense is not array:
            array[...] = dense

    def numpy(self) -> Any:
        """Its elements: in place on the host, or else a copy, once they are ready."""
        dtype = self._view.dtype
        if not self._buffer:
            return _host.over(self._view).view(_host.numpy_dtype(dtype))
        copy = _host.empty(self.shape, dtype)
        self._download(_host.view_array(copy))
        return copy

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device.place

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        place = self.device.place
        if copy or dl_device not in (None, place):
            raise BufferError("a kgen.Array is lent only in place")
        if self._buffer and stream != -1:
            theirs = dlpack_stream(place, stream or 0)
            if self._stream is None or theirs != dlpack_stream(place, self._stream):
                self.device.synchronize(self._stream)
        return self._view.export(max_version is not None and max_version >= (1, 0))

    def __repr__(self) -> str:
        return f"<kgen.Array {self.dtype}{list(self.shape)} on {self.device.name}>"
