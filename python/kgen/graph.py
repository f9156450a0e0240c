"""A tensor program before it is compiled."""

import ctypes
import os
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeAlias, TypeVar, Unpack

from ._library import fields, interruptibly, maker, quick, release_with, take_blob, text
from .cache import pass_on_warnings
from .errors import Error
from .options import CompileOptions, Options, cache_of, to_struct
from .report import Report, take_report
from .signature import DTYPES, Dimension, Port, Signature

T = TypeVar("T")
Source: TypeAlias = str | bytes | os.PathLike[str]
_EXCERPT_WIDTH = 100


class DimensionInfo(ctypes.Structure):
    _fields_ = fields(name=c_char_p, min=c_int64, max=c_int64, multiple=c_int64)

    def read(self) -> Dimension:
        return Dimension(text(self.name), self.min, self.max, self.multiple)


class _Extent(ctypes.Structure):
    _fields_ = fields(constant=c_int64, dimension=c_int64)


class _Port(ctypes.Structure):
    _fields_ = fields(name=c_char_p, dtype=c_int, rank=c_int, extents=POINTER(_Extent))


_parse = maker("kgen_graph_parse", c_char_p, c_size_t)
_release = quick("kgen_graph_release", None, c_void_p)
_name = quick("kgen_graph_name", c_char_p, c_void_p)
_dimension = quick("kgen_graph_dimension", POINTER(DimensionInfo), c_void_p, c_size_t)
_argument = quick("kgen_graph_argument", POINTER(_Port), c_void_p, c_size_t)
_result = quick("kgen_graph_result", POINTER(_Port), c_void_p, c_size_t)
_compile = maker("kgen_compile", c_void_p, POINTER(CompileOptions))
_explain = maker("kgen_explain", c_void_p, POINTER(CompileOptions))


def read_source(source: Source) -> tuple[bytes, str]:
    """The content, and its name for errors. A string is a path if it cannot be a program."""
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source), "<text>"
    if isinstance(source, str) and (not source or any(mark in source for mark in "{\n")):
        return source.encode(), "<text>"
    if isinstance(source, str | os.PathLike):
        return Path(source).read_bytes(), os.fspath(source)
    raise TypeError(f"expected a program's text or path, but got {type(source).__name__}")


def _excerpt(content: bytes, line: int, column: int) -> str:
    """The line over a caret."""
    if content[:2] in (b"\xff\xfe", b"\xfe\xff"):
        content = content.decode("utf-16", errors="replace").encode()
    row = b"".join(content.split(b"\n", line)[line - 1 : line]).rstrip()
    before = text(row[: column - 1])[-_EXCERPT_WIDTH:].replace("\t", " ")
    after = text(row[column - 1 : column + _EXCERPT_WIDTH])
    return f"\n  {before}{after}\n  {' ' * len(before)}^"


class Graph:
    """A program read from .kir or StableHLO, as text or a path. It never changes."""

    handle: int
    _content, _origin = b"", ""

    def __init__(self, source: Source, *, origin: str | None = None) -> None:
        content, found = read_source(source)
        self._content, self._origin = content, origin or found
        self._own(self.placing_errors(lambda: _parse(content, len(content))))

    @classmethod
    def adopt(cls, handle: int) -> Self:
        """Takes over a kgen_graph, given by its address."""
        graph = cls.__new__(cls)
        graph._own(handle)
        return graph

    def _own(self, handle: int) -> None:
        self.handle = handle
        release_with(self, _release, handle)

    def placing_errors(self, work: Callable[[], T]) -> T:
        """Does the work, and adds to an error the place in the source that it is about."""
        try:
            return work()
        except Error as error:
            if error.line and self._origin:
                place = f"{self._origin}:{error.line}:{error.column}"
                excerpt = _excerpt(self._content, error.line, max(error.column, 1))
                error.args = (f"{place}: {error}{excerpt}",)
            raise

    @cached_property
    def signature(self) -> Signature:
        dimensions = tuple(info.read() for info in self._list(_dimension))

        def read_size(extent: _Extent) -> int | str | None:
            if extent.constant >= 0:
                return extent.constant
            return dimensions[extent.dimension].name if extent.dimension >= 0 else None

        def read_port(port: _Port) -> Port:
            shape = tuple(map(read_size, port.extents[: port.rank]))
            return Port(text(port.name), DTYPES[port.dtype], shape)

        arguments, results = (tuple(map(read_port, self._list(at))) for at in (_argument, _result))
        return Signature(text(_name(self.handle)), arguments, results, dimensions)

    def _list(self, at: Callable[..., Any]) -> list[Any]:
        found: list[Any] = []
        while pointer := at(self.handle, len(found)):
            found.append(pointer.contents)
        return found

    def emit(self, kind: str = "bundle", target: str = "host", **options: Unpack[Options]) -> bytes:
        """What `kgen compile --emit KIND --target TARGET` writes. It needs no device."""
        chosen = to_struct(options, target, kind)
        output = self.placing_errors(
            lambda: interruptibly(lambda: take_blob(_compile(self.handle, chosen)))
        )
        pass_on_warnings(cache_of(options))
        return output

    def explain(self, target: str = "host", **options: Unpack[Options]) -> Report:
        """The kernels that it would become."""
        chosen = to_struct(options, target)
        return self.placing_errors(
            lambda: interruptibly(lambda: take_report(_explain(self.handle, chosen)))
        )

    def __str__(self) -> str:
        """The program as .kir."""
        return self.emit("kir").decode()

    def __repr__(self) -> str:
        return f"<kgen.Graph {self.signature}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (self._content or self.emit("kir"),)
