"""How each library's arrays are viewed and made. A library is only ever found, not imported."""

import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core, _host
from .array import Array, default_stream, dlpack_stream
from .device import SHARED_TYPES, Device, open_device
from .errors import InvalidError

_WIDE = ("i64", "u64", "f64")


class Kind:
    """Any producer of DLPack. Results are made by kgen, and adopted by its `from_dlpack`."""

    allocates = False  # Whether `empty` makes arrays of its own type.

    def view(self, array: Any) -> _core.View:
        """A view for work on the host, on its current stream, or else on the default stream."""
        return self.view_on(array, 0)

    def view_on(self, array: Any, stream: int) -> _core.View:
        """A view whose elements are ready for work on that stream."""
        place = array.__dlpack_device__()
        keywords = {"stream": dlpack_stream(place, stream)} if place[0] in SHARED_TYPES else {}
        try:
            capsule = array.__dlpack__(max_version=(1, 0), **keywords)
        except TypeError:  # It predates DLPack 1.
            capsule = array.__dlpack__(**keywords)
        return _core.view_capsule(capsule)

    def view_result(self, array: Any) -> _core.View:
        """A view of an array that the caller gave as `out`."""
        return self.view(array)

    def current_stream(self, place: tuple[int, int]) -> int | None:
        """The stream on which it queues its own work and reuses memory, if it tells."""
        return None

    def empty(self, like: Any, shape: tuple[int, ...], dtype: int) -> tuple[Any, _core.View]:
        """A result where `like` is. One that it does not allocate is on the host, to be adopted."""
        array = Array(open_device("cpu"), None, shape, dtype)
        return array, array._view

    def adopt(self, like: Any, result: Array) -> Any:
        if hasattr(like, "__array_namespace__"):
            return like.__array_namespace__().from_dlpack(result)
        package = sys.modules.get(type(like).__module__.partition(".")[0])
        convert = getattr(package, "from_dlpack", None)
        return convert(result) if convert else result


class Exchanging(Kind):
    """A producer that also has DLPack's table of C functions."""

    def __init__(self, table: object) -> None:
        self.table = table

    def view(self, array: Any) -> _core.View:
        return _core.view_exchanged(self.table, array)

    def current_stream(self, place: tuple[int, int]) -> int | None:
        return _core.current_stream(self.table, place) if place[0] in SHARED_TYPES else None


class Buffer(Kind):
    """Any object with the buffer protocol. Results are NumPy's."""

    allocates = True

    def view(self, array: Any) -> _core.View:
        try:
            buffer = memoryview(array)
        except TypeError:
            raise TypeError("it is not an array: it has neither DLPack nor a buffer") from None
        return _core.view_buffer(buffer)

    def empty(self, like: Any, shape: tuple[int, ...], dtype: int) -> tuple[Any, _core.View]:
        array = _host.empty(shape, dtype)
        return array, _host.view_array(array)


class NumPy(Buffer):
    view = staticmethod(_host.view_array)


class Torch(Kind):
    allocates = True

    def __init__(self, torch: Any, table: object) -> None:
        self.torch, self.table = torch, table
        self.dtypes = [getattr(torch, name, None) for name in _host.NAMES]

    def view(self, array: Any) -> _core.View:
        if array.requires_grad and self.torch.is_grad_enabled():
            raise ValueError(
                "it requires a gradient, which this call would not record; detach it, call under "
                "torch.no_grad(), or use torch.compile(backend='kgen')"
            )
        if array.is_neg():
            raise ValueError("it is a lazy negation; call resolve_neg() on it")
        return self._describe(array)

    def _describe(self, array: Any) -> _core.View:
        if self.table:
            return _core.view_exchanged(self.table, array)
        return self.view_on(array, 0)

    def view_on(self, array: Any, stream: int) -> _core.View:
        return super().view_on(array.detach(), stream)

    def view_result(self, array: Any) -> _core.View:
        view = self.view(array)
        # Autograd must notice if it had saved the old values.
        self.torch.autograd.graph.increment_version(array)
        return view

    def current_stream(self, place: tuple[int, int]) -> int | None:
        if place[0] not in SHARED_TYPES:
            return None
        return self.torch.cuda.current_stream(place[1]).cuda_stream

    def empty(self, like: Any, shape: tuple[int, ...], dtype: int) -> tuple[Any, _core.View]:
        # Unnamed, the shape is first tried as one of several sizes, which costs half as much again.
        array = like.new_empty(size=shape, dtype=self.dtypes[dtype])
        return array, self._describe(array)


class Jax(Kind):
    def __init__(self, jax: Any) -> None:
        self.jax = jax
        self.wrap: Callable[[_core.View], Any] | None = None
        self.has_sought = False

    def _seek_wrapper(self) -> None:
        """`from_dlpack` spends five times as long on its checks as on this private function."""
        self.has_sought = True
        try:
            convert = sys.modules["jaxlib._jax"].dlpack_managed_tensor_to_buffer
            cpu = self.jax.local_devices(backend="cpu")[0]

            def wrap(view: _core.View) -> Any:
                return convert(view.export(False), cpu, None)

            trial = wrap(put(np.float32([1, 2]), "cpu")._view)
            if isinstance(trial, self.jax.Array) and trial.tolist() == [1, 2]:
                self.wrap = wrap
        except Exception:  # Another JAX has another, so the public one serves.
            return

    def view(self, array: Any) -> _core.View:
        try:
            return _core.view_buffer(array)
        except (BufferError, ValueError):  # It is bf16, or on a GPU.
            if array.is_deleted():
                raise ValueError("it has been deleted or donated") from None
            return super().view(array)

    def view_result(self, array: Any) -> _core.View:
        raise ValueError("JAX's arrays cannot be written")

    def adopt(self, like: Any, result: Array) -> Any:
        if result.dtype in _WIDE:
            # JAX would otherwise cut the elements to 32 bits, without a word.
            with self.jax.enable_x64(True):
                return self.jax.dlpack.from_dlpack(result)
        if result._buffer:
            return self.jax.dlpack.from_dlpack(result)
        if not self.has_sought:
            self._seek_wrapper()
        return self.wrap(result._view) if self.wrap else self.jax.dlpack.from_dlpack(result)


class Number(Buffer):
    """Python's numbers, which take the type that the program asks for."""


NUMBER, NUMPY = Number(), NumPy()


def _classify(array_type: type) -> Kind:
    if issubclass(array_type, int | float):
        return NUMBER
    if (masked := sys.modules.get("numpy.ma")) and issubclass(array_type, masked.MaskedArray):
        raise TypeError("its mask would be ignored; call filled() on it")
    if issubclass(array_type, np.ndarray | np.generic):
        return NUMPY
    table = getattr(array_type, "__dlpack_c_exchange_api__", None)
    table = table if _core.can_exchange(table) else None
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    if torch and issubclass(array_type, torch.Tensor):
        # A view of one has an offset from null for its address.
        if vars(torch.Tensor)["__torch_dispatch__"] is not inspect.getattr_static(
            array_type, "__torch_dispatch__"
        ):
            raise TypeError("its class has its own __torch_dispatch__; pass a plain tensor")
        return Torch(torch, table)
    if jax and issubclass(array_type, jax.core.Tracer):
        raise TypeError("it is a JAX tracer; call the program outside jit, or in jax.pure_callback")
    if jax and issubclass(array_type, jax.Array):
        return Jax(jax)
    if table:
        return Exchanging(table)
    return Kind() if hasattr(array_type, "__dlpack__") else Buffer()


class _Kinds(dict[type, Kind]):
    def __missing__(self, array_type: type) -> Kind:
        return self.setdefault(array_type, _classify(array_type))


KINDS = _Kinds()


def put(array: Any, device: str | Device) -> Array:
    """Copies an array of the host's to a device, where calls can then use it without copies."""
    source = KINDS[type(array)].view(array)
    if source.place != _host.PLACE:
        raise InvalidError("the array is not in the host's memory")
    target = open_device(device)
    copy = Array(target, default_stream(target), source.shape, source.dtype)
    copy._upload(source)
    return copy
