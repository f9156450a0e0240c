"""The cache of compiled programs."""

import ctypes
import os
import warnings
from collections.abc import Callable, Iterable
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

from ._library import c_string, fallible, fields, maker, sized, slow, text
from .errors import CacheWarning, InvalidError

Mode: TypeAlias = Literal["default", "on", "read-only", "memory", "off"]
_MODES: tuple[Mode, ...] = ("default", "on", "read-only", "memory", "off")
_Folder: TypeAlias = str | os.PathLike[str]


class _Options(ctypes.Structure):
    _fields_ = fields(
        struct_size=c_size_t,
        directory=c_char_p,
        max_bytes=c_uint64,
        read_directories=POINTER(c_char_p),
        mode=c_int,
    )


class _Info(ctypes.Structure):
    _fields_ = fields(
        struct_size=c_size_t,
        mode=c_int,
        directory=c_char_p,
        read_directories=POINTER(c_char_p),
        build=c_char_p,
        max_bytes=c_uint64,
        entries=c_uint64,
        bytes=c_uint64,
        temporaries=c_uint64,
        memory_entries=c_uint64,
        memory_bytes=c_uint64,
    )


class _Entry(ctypes.Structure):
    _fields_ = fields(
        key=c_char_p,
        path=c_char_p,
        kind=c_char_p,
        target=c_char_p,
        bytes=c_uint64,
        used_at=c_int64,
        fault=c_char_p,
    )


class _Removed(ctypes.Structure):
    _fields_ = fields(entries=c_uint64, bytes=c_uint64, temporaries=c_uint64)


_Visitor = ctypes.CFUNCTYPE(None, c_void_p, POINTER(_Entry))
_open = maker("kgen_cache_open", POINTER(_Options))
_open_fresh = maker("kgen_cache_open_fresh", c_char_p)
_make_default = fallible("kgen_cache_make_default", c_void_p)
_close = fallible("kgen_cache_close", c_void_p)
_take_warning = slow("kgen_cache_take_warning", c_int, c_void_p, c_char_p, c_size_t)
_get_info = fallible("kgen_cache_get_info", c_void_p, POINTER(_Info))
_list = fallible("kgen_cache_list", c_void_p, _Visitor, c_void_p)
_verify = fallible("kgen_cache_verify", c_void_p, _Visitor, c_void_p)
_prune = fallible("kgen_cache_prune", c_void_p, POINTER(_Removed))
_clear = fallible("kgen_cache_clear", c_void_p, POINTER(_Removed))


@dataclass(frozen=True)
class CacheInfo:
    mode: Mode
    directory: Path | None
    build: str  # Of kgen and LLVM, as every key holds it.
    max_bytes: int
    entries: int
    bytes: int
    memory_entries: int
    memory_bytes: int


@dataclass(frozen=True)
class CacheEntry:
    path: Path
    kind: str
    target: str
    bytes: int
    used_at: int  # In seconds since 1970.
    fault: str | None  # Why it cannot be used.


class Cache:
    """A cache other than `default_cache`. It is open until `close`, or the end of a `with`."""

    _handle: int | None  # 0 is the default cache, and None a closed one.

    def __init__(
        self,
        directory: _Folder | None = None,
        *,
        max_bytes: int = 0,
        mode: Mode = "default",
        read_directories: Iterable[_Folder] | None = None,
    ) -> None:
        if mode not in _MODES:
            raise InvalidError(f"the cache's mode is {mode!r}, but must be one of {_MODES}")
        if max_bytes < 0:
            raise InvalidError(f"max_bytes is {max_bytes}, but cannot be negative")
        if isinstance(read_directories, str):
            raise TypeError("read_directories is a list of directories")
        options = sized(_Options, max_bytes=max_bytes, mode=_MODES.index(mode))
        if directory is not None:
            options.directory = c_string(directory)
        if read_directories is not None:
            others = [c_string(folder) for folder in read_directories]
            options.read_directories = (c_char_p * (len(others) + 1))(*others)
        self._handle = _open(options)

    @classmethod
    def _of(cls, handle: int) -> Self:
        cache = cls.__new__(cls)
        cache._handle = handle
        return cache

    @classmethod
    def fresh(cls, parent: _Folder | None = None) -> Self:
        """An empty cache in a new directory, which closing removes."""
        return cls._of(_open_fresh(None if parent is None else c_string(parent)))

    @property
    def handle(self) -> int:
        if self._handle is None:
            raise InvalidError("the cache is closed")
        return self._handle

    @property
    def closed(self) -> bool:
        return self._handle is None

    def make_default(self) -> Self:
        """Makes it the whole process's default until it is closed."""
        _make_default(self.handle)
        return self

    def close(self) -> None:
        if handle := self._handle:
            self._handle = None
            _close(handle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> str:
        if self._handle != 0:
            raise TypeError("a kgen.Cache belongs to its process, and cannot be pickled")
        return "default_cache"

    def info(self) -> CacheInfo:
        info = sized(_Info)
        _get_info(self.handle, info)
        return CacheInfo(
            mode=_MODES[info.mode],
            directory=Path(os.fsdecode(info.directory)) if info.directory else None,
            build=text(info.build),
            max_bytes=info.max_bytes,
            entries=info.entries,
            bytes=info.bytes,
            memory_entries=info.memory_entries,
            memory_bytes=info.memory_bytes,
        )

    def entries(self, *, verify: bool = False) -> list[CacheEntry]:
        """The entries on disk, the most recently used first. Verifying reads all of each."""
        found = []

        def visit(_context: int, pointer: Any) -> None:
            entry = pointer.contents
            path, fault = Path(os.fsdecode(entry.path)), text(entry.fault) or None
            kind, target = text(entry.kind), text(entry.target)
            found.append(CacheEntry(path, kind, target, entry.bytes, entry.used_at, fault))

        (_verify if verify else _list)(self.handle, _Visitor(visit), None)
        return found

    def prune(self) -> int:
        """Removes damaged entries and those beyond the cap, and returns how many."""
        return self._remove(_prune)

    def clear(self) -> int:
        """Removes every entry, and returns how many were on disk."""
        return self._remove(_clear)

    def _remove(self, function: Callable[..., None]) -> int:
        removed = _Removed()
        function(self.handle, removed)
        return removed.entries


default_cache = Cache._of(0)


def pass_on_warnings(cache: Cache) -> None:
    warning = ctypes.create_string_buffer(2048)
    while not cache.closed and _take_warning(cache.handle, warning, len(warning)):
        warnings.warn(text(warning.value), CacheWarning, stacklevel=2)
