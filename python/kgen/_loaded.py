"""A program on one device."""

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from dataclasses import replace

from . import _core
from ._library import fields, interruptibly, maker, quick, release_with, slow, text
from .cache import pass_on_warnings
from .device import Device
from .graph import DimensionInfo, Graph
from .options import CompileOptions, Options, cache_of, to_struct
from .signature import DTYPES, Port, Signature

_MAX_RANK = 16


class _Tensor(ctypes.Structure):
    _fields_ = fields(name=c_char_p, dtype=c_int, rank=c_int, shape=c_int64 * _MAX_RANK)

    def read(self) -> Port:
        shape = tuple(None if size < 0 else size for size in self.shape[: self.rank])
        return Port(text(self.name), DTYPES[self.dtype], shape)


class _Signature(ctypes.Structure):
    _fields_ = fields(
        name=c_char_p,
        target=c_char_p,
        kernel_count=c_size_t,
        argument_count=c_size_t,
        result_count=c_size_t,
        dim_count=c_size_t,
        arguments=POINTER(_Tensor),
        results=POINTER(_Tensor),
        dims=POINTER(DimensionInfo),
        aliases=POINTER(c_int),
    )


is_bundle = quick("kgen_is_bundle", c_int, c_char_p, c_size_t)
_compile = maker("kgen_program_compile", c_void_p, c_void_p, POINTER(CompileOptions))
_load = maker("kgen_program_load_using", c_void_p, c_char_p, c_size_t, c_void_p)
_release = slow("kgen_program_release", None, c_void_p)
_was_cached = quick("kgen_program_was_cached", c_int, c_void_p)
_signature = quick("kgen_program_signature", POINTER(_Signature), c_void_p)


class Loaded(_core.Launcher):
    def __init__(self, handle: int, device: Device) -> None:
        super().__init__(handle)
        release_with(self, _release, handle)
        self._signature = _signature(handle).contents
        self.device = device
        self.was_cached = bool(_was_cached(handle))
        self.target = text(self._signature.target)
        self.kernel_count: int = self._signature.kernel_count

    def read_signature(self, graph: Graph | None) -> Signature:
        """Only a graph knows which dimension each size is."""
        own = self._signature
        signature = (
            graph.signature
            if graph
            else Signature(
                text(own.name),
                tuple(tensor.read() for tensor in own.arguments[: own.argument_count]),
                tuple(tensor.read() for tensor in own.results[: own.result_count]),
                tuple(info.read() for info in own.dims[: own.dim_count]),
            )
        )
        results = (
            result if alias < 0 else replace(result, replaces=signature.arguments[alias].name)
            for result, alias in zip(
                signature.results, own.aliases[: own.result_count], strict=True
            )
        )
        return replace(signature, results=tuple(results))


def load_on(device: Device, source: Graph | bytes, options: Options) -> Loaded:
    """Compiles a graph for the device, or loads a bundle onto it."""
    chosen = to_struct(options)

    def work() -> Loaded:
        if isinstance(source, bytes):
            return Loaded(_load(device.handle, source, len(source), chosen.cache), device)
        handle = source.placing_errors(lambda: _compile(device.handle, source.handle, chosen))
        return Loaded(handle, device)

    loaded = interruptibly(work)
    pass_on_warnings(cache_of(options))
    return loaded
