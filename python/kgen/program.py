"""Compiled programs, and calling them."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from . import _host
from ._core import View
from ._device_call import ON_DEVICE, DeviceCall, Operand
from ._kinds import KINDS, NUMBER, NUMPY, Kind
from ._loaded import Loaded, is_bundle, load_on
from .array import Array
from .cache import Cache, default_cache
from .device import Device, name_of, open_device
from .errors import InvalidError, UnsupportedError
from .graph import Graph, Source, read_source
from .options import Options, cache_of
from .report import Report
from .signature import DTYPES, Port

_SEQUENCES = (tuple, list)


def _refusal(role: str, port: Port, array: object, cause: Exception) -> Exception:
    """Says which array could not be viewed. A framework's own trace stays in the cause."""
    reason = str(cause).partition("\n")[0]
    message = f"{role} '{port.name}' ({type(array).__name__}) cannot be used: {reason}"
    return TypeError(message) if isinstance(cause, TypeError) else InvalidError(message)


class Program:
    """A callable over arrays, made by `compile` or `load`. Any number of threads may call it."""

    def __init__(
        self, source: Graph | bytes, device: str | Device | None, options: Options
    ) -> None:
        self._source, self._options, self._follows_arrays = source, options, device is None
        self._first = self._load_first(device)
        self._by_device = {self._first.device: self._first}
        self.graph = source if isinstance(source, Graph) else None
        self.signature = self._first.read_signature(self.graph)
        self._arguments = self.signature.arguments
        self._dtypes = [DTYPES.index(result.dtype) for result in self.signature.results]
        self._none_given: list[Operand] = [(None, None)] * len(self._dtypes)
        self._shapes = None if self.signature.dimensions else self._first.shapes(())[0]
        self._on_host = self._first.device.place == _host.PLACE

    def _load_first(self, device: str | Device | None) -> Loaded:
        """Without a device it is the CPU, unless a bundle has code only for GPUs."""
        if device is not None:
            return load_on(open_device(device), self._source, self._options)
        try:
            return load_on(open_device("cpu"), self._source, self._options)
        except UnsupportedError:
            if isinstance(self._source, Graph):
                raise
        return load_on(open_device(""), self._source, self._options)

    @property
    def device(self) -> Device:
        """Where it runs over arrays of the host's."""
        return self._first.device

    @property
    def was_cached(self) -> bool:
        return self._first.was_cached

    @property
    def kernel_count(self) -> int:
        return self._first.kernel_count

    def __call__(
        self,
        /,
        *arrays: Any,
        out: Any = None,
        dims: Mapping[str, int] | None = None,
        stream: int | None = None,
        **named: Any,
    ) -> Any:
        """Returns the result, or a tuple of several, of the same kind as the arguments.

        `out` is an array, or a sequence with an array or None for each result. `dims` gives the
        dimensions that do not follow from shapes. `stream` is a vendor's handle to queue on.
        """
        if named or len(arrays) != len(self._arguments):
            arrays = self._bind(arrays, named)
        # The first array of the highest standing leads: it picks the device and the results' kind.
        views: list[View] = []
        leader, standing = None, -1
        try:
            for array in arrays:
                kind = KINDS[type(array)]
                if kind is NUMBER:
                    views.append(_host.view_number(array, self._arguments[len(views)].dtype))
                    continue
                view = kind.view(array)
                views.append(view)
                if view.standing > standing:
                    leader, standing = array, view.standing
        except Exception as cause:
            raise _refusal("argument", self._arguments[len(views)], array, cause) from cause
        values = None if dims is None else self._order(dims)
        given = self._none_given
        if out is not None:
            given = self._view_results(out)
            for array, result in given:
                if result and result.standing > standing:
                    leader, standing = array, result.standing
        kind = NUMPY if leader is None else KINDS[type(leader)]
        if standing == ON_DEVICE or not self._on_host:
            loaded = self._loaded_for(leader, [*views, *(view for _, view in given)])
            call = DeviceCall(loaded, self.signature, stream, copies=loaded is self._first)
            all_given = all(view for _, view in given)
            shapes = () if all_given else self._shapes or loaded.infer(views, values)
            operands = [*zip(arrays, views, strict=True), *given]
            results = call.run(operands, shapes, values, leader, standing == ON_DEVICE)
        else:
            results = self._run_on_host(views, given, values, leader, kind)
        return results[0] if len(results) == 1 else tuple(results)

    def _run_on_host(
        self,
        views: list[View],
        given: Sequence[Operand],
        dims: list[int] | None,
        leader: Any,
        kind: Kind,
    ) -> list[Any]:
        results, shapes = [], self._shapes
        for i, (array, view) in enumerate(given):
            if view:
                results.append(array)
                views.append(view)
                continue
            shapes = shapes or self._first.infer(views, dims)
            made, made_view = kind.empty(leader, shapes[i], self._dtypes[i])
            results.append(made)
            views.append(made_view)
        self._first.run(views, dims, 0)
        if not kind.allocates:
            for i, (_, view) in enumerate(given):
                results[i] = results[i] if view else kind.adopt(leader, results[i])
        return results

    def _bind(self, arrays: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        names = [port.name for port in self._arguments]
        rest = names[len(arrays) :]
        if len(arrays) > len(names):
            fault = f"takes {len(names)} arguments, but got {len(arrays)}"
        elif extra := named.keys() - rest:
            name = min(extra)
            fault = f"got '{name}' twice" if name in names else f"has no argument '{name}'"
        elif missing := [name for name in rest if name not in named]:
            fault = f"lacks its argument '{missing[0]}'"
        else:
            return *arrays, *(named[name] for name in rest)
        raise TypeError(f"{self.signature.name}({', '.join(names)}) {fault}")

    def _order(self, dims: Mapping[str, int]) -> list[int]:
        names = [dimension.name for dimension in self.signature.dimensions]
        for name, value in dims.items():
            if name not in names:
                raise InvalidError(f"there is no dimension {name!r}; there are: {names}")
            if value < 0:
                raise InvalidError(f"dimension '{name}' is {value}, but cannot be negative")
        return [dims.get(name, -1) for name in names]

    def _view_results(self, out: Any) -> list[Operand]:
        ports = self.signature.results
        arrays = out if isinstance(out, _SEQUENCES) else (out,)
        if len(arrays) != len(ports):
            raise TypeError(f"there are {len(ports)} results, but `out` holds {len(arrays)}")
        given: list[Operand] = []
        try:
            for array in arrays:
                view = None if array is None else KINDS[type(array)].view_result(array)
                if view and view.read_only:
                    raise ValueError("it is read-only")
                given.append((array, view))
        except Exception as cause:
            raise _refusal("result", ports[len(given)], array, cause) from cause
        return given

    def _loaded_for(self, leader: Any, views: list[View | None]) -> Loaded:
        places = [view.place for view in views if view and view.standing == ON_DEVICE]
        if not (places and self._follows_arrays):
            return self._first
        device = leader.device if isinstance(leader, Array) else open_device(name_of(places[0]))
        if device not in self._by_device:
            self._by_device.setdefault(device, load_on(device, self._source, self._live_options()))
        return self._by_device[device]

    def shapes(self, dims: Sequence[int] = ()) -> tuple[tuple[tuple[int, ...], ...], int]:
        """The results' shapes and the workspace's bytes, for all the dimensions in their order."""
        return self._first.shapes(dims)

    def launch(
        self,
        addresses: Sequence[int],
        dims: Sequence[int] = (),
        stream: int | None = None,
        workspace: int = 0,
        workspace_bytes: int = 0,
    ) -> None:
        """Queues a run on `device` over dense arguments, then results, that it cannot check.

        `stream` is a vendor's handle, or None for kgen's own stream.
        """
        handle = 0 if stream is None else self._first.device.stream(stream)
        self._first.run_addresses(addresses, dims, handle, workspace, workspace_bytes)

    def _need_graph(self) -> Graph:
        if not self.graph:
            raise UnsupportedError("a bundle does not hold its program's source")
        return self.graph

    def explain(self) -> Report:
        """Its kernels on `device`."""
        return self._need_graph().explain(self.device.info.target, **self._live_options())

    def bundle(self, target: str | None = None) -> bytes:
        """What `load` reads, for targets such as "x86-64-v3,sm_80". The default is its devices'."""
        if isinstance(self._source, bytes) and target is None:
            return self._source
        own = ",".join(dict.fromkeys(device.info.target for device in list(self._by_device)))
        return self._need_graph().emit("bundle", target or own, **self._live_options())

    def save(self, path: str | os.PathLike[str], target: str | None = None) -> None:
        """Writes the bundle. A failure leaves what was at the path."""
        content, final = self.bundle(target), Path(path)
        partial = final.with_name(f".{os.urandom(8).hex()}.partial")
        try:
            partial.write_bytes(content)
            partial.replace(final)
        except OSError as error:
            raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
        finally:
            partial.unlink(missing_ok=True)

    def _live_options(self) -> Options:
        """Its options, where the default cache has taken over from one that is closed."""
        if cache_of(self._options).closed:
            return {**self._options, "cache": default_cache}
        return self._options

    def __reduce__(self) -> tuple[Any, ...]:
        options = {name: value for name, value in self._options.items() if name != "cache"}
        return Program, (self._source, None if self._follows_arrays else self.device, options)

    def __repr__(self) -> str:
        return f"<kgen.Program {self.signature}>"


def compile(
    source: Graph | Source, device: str | Device | None = None, **options: Unpack[Options]
) -> Program:
    """Compiles a graph, or .kir or StableHLO given as text or a path. A bundle is just loaded.

    Without a device it compiles for the CPU now, and for a GPU when it first meets arrays there.
    """
    if not isinstance(source, Graph):
        content, origin = read_source(source)
        if is_bundle(content, len(content)):
            return Program(content, device, options)
        source = Graph(content, origin=origin)
    return Program(source, device, options)


def load(
    bundle: bytes | str | os.PathLike[str],
    device: str | Device | None = None,
    *,
    cache: Cache = default_cache,
) -> Program:
    """Loads a bundle, given as bytes or a path. It holds machine code: load only what you trust."""
    content, _ = read_source(Path(bundle) if isinstance(bundle, str) else bundle)
    return Program(content, device, {"cache": cache})
