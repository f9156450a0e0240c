"""A call that runs off the host: picking its stream, ordering its arrays on it, and copying."""

from typing import Any, TypeAlias

from . import _host
from ._core import View
from ._kinds import KINDS, NUMPY
from ._loaded import Loaded
from .array import Array, default_stream
from .device import SHARED_TYPES, name_of
from .errors import InvalidError, UnsupportedError
from .signature import DTYPES, Port, Signature

ON_DEVICE = 2  # A view's standing.
Operand: TypeAlias = tuple[Any, View | None]  # A result that is yet to be made has no view.


def _repeats(view: View) -> bool:
    axes = zip(view.shape, view.strides or (), strict=False)
    return 0 not in view.shape and any(size > 1 and stride == 0 for size, stride in axes)


class DeviceCall:
    def __init__(
        self, loaded: Loaded, signature: Signature, stream: int | None, *, copies: bool
    ) -> None:
        """`copies` allows arrays of the host's, other than scalars."""
        if not isinstance(stream, int | None):
            raise TypeError(f"a stream is the vendor's handle as an integer, not {stream!r}")
        self.loaded, self.device, self.signature = loaded, loaded.device, signature
        self.stream, self.copies = stream, copies
        self.stream_was_given = stream is not None
        # A library that does not know of our stream may reuse an array's memory once we return.
        self.must_wait = False
        self.downloads: list[tuple[Array, View]] = []

    def run(
        self,
        operands: list[Operand],
        shapes: tuple[tuple[int, ...], ...],
        dims: list[int] | None,
        leader: Any,
        leader_is_on_device: bool,
    ) -> list[Any]:
        kind = NUMPY if leader is None else KINDS[type(leader)]
        if self.stream is None and leader_is_on_device:
            self.stream = kind.current_stream(self.device.place)
        if self.stream is None:
            self.stream = default_stream(self.device)
        count = len(self.signature.arguments)
        views = [
            self._reach(port, array, view, is_result=False)
            for port, (array, view) in zip(self.signature.arguments, operands, strict=False)
            if view
        ]
        results = []
        for i, (array, view) in enumerate(operands[count:]):
            port = self.signature.results[i]
            result, dtype = array, DTYPES.index(port.dtype)
            if view:
                views.append(self._reach(port, array, view, is_result=True))
            elif leader_is_on_device and not kind.allocates:
                result = Array(self.device, self.stream, shapes[i], dtype)
                views.append(result._view)
            else:
                result, made = kind.empty(leader, shapes[i], dtype)
                views.append(made if leader_is_on_device else self._stage_result(made))
            results.append(result)
        self.loaded.run(views, dims, self.device.stream(self.stream))
        for twin, destination in self.downloads:
            twin._download(destination)
        if self.must_wait and not self.stream_was_given:
            self.device.synchronize(self.stream)
        return [
            result if view or kind.allocates else kind.adopt(leader, result)
            for result, (_, view) in zip(results, operands[count:], strict=True)
        ]

    def _reach(self, port: Port, array: Any, view: View, *, is_result: bool) -> View:
        """A view of the array, or of a copy, that work on the stream may use."""
        if view.place == _host.PLACE and (self.copies or not view.shape):
            if is_result and _repeats(view):
                raise InvalidError(
                    f"result '{port.name}' has a stride of 0, so it cannot be written"
                )
            if is_result:
                return self._stage_result(view)
            twin = Array(self.device, self.stream, view.shape, view.dtype)
            twin._upload(view)
            return twin._view
        self._check_place(f"{'result' if is_result else 'argument'} '{port.name}'", array, view)
        if view.place[0] not in SHARED_TYPES:
            self.must_wait = True
            return view
        kind = KINDS[type(array)]
        theirs = kind.current_stream(view.place)
        self.must_wait |= theirs != self.stream
        return view if (theirs or 0) == self.stream else kind.view_on(array, self.stream or 0)

    def _stage_result(self, destination: View) -> View:
        twin = Array(self.device, self.stream, destination.shape, destination.dtype)
        self.downloads.append((twin, destination))
        return twin._view

    def _check_place(self, subject: str, array: Any, view: View) -> None:
        device, is_own = self.device, isinstance(array, Array)
        if view.place != device.place:
            theirs = array.device.name if is_own else name_of(view.place)
            raise InvalidError(f"{subject} is on {theirs}, but the call runs on {device.name}")
        if view.place[0] in SHARED_TYPES:
            return
        if is_own and array.device is not device:
            raise InvalidError(f"{subject} belongs to another handle on {device.name}")
        if not is_own and not (device.native_context and self.stream_was_given):
            raise UnsupportedError(
                f"{subject} is on {device.name}, where DLPack tells neither its context nor its "
                "stream; compile for kgen.Device(name, native_context=...) and pass stream="
            )
