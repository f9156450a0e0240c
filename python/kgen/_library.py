"""libkgen through ctypes, for everything but the launch."""

import ctypes
import os
import threading
import time
import weakref
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any, TypeVar

from . import _core, errors

T = TypeVar("T")
S = TypeVar("S", bound=ctypes.Structure)

FOLDER = Path(_core.__file__).parent  # In an editable install, the Python files are elsewhere.
_PATH = str(FOLDER / "lib" / "libkgen.so.0")
library = ctypes.CDLL(_PATH)  # Its calls release the GIL,
_holding = ctypes.PyDLL(_PATH)  # and these keep it.
_section = _core.Section()


def quick(name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
    """A function that returns at once, and so keeps the GIL."""
    function = _holding[name]
    function.restype, function.argtypes = result, parameters
    return function


def slow(name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
    """A function that may compute or wait, and so releases the GIL unless a fork is coming."""
    holding, releasing = quick(name, result, *parameters), library[name]
    releasing.restype, releasing.argtypes = result, parameters

    def call(*arguments: Any) -> Any:
        with _section as may_release:
            return (releasing if may_release else holding)(*arguments)

    return call


def fallible(name: str, *parameters: Any) -> Callable[..., None]:
    """A slow function whose status becomes an exception."""
    function = slow(name, c_int, *parameters)
    return lambda *arguments: check(function(*arguments))


def maker(name: str, *parameters: Any) -> Callable[..., int]:
    """A fallible function whose last parameter receives a handle, which is returned."""
    function = fallible(name, *parameters, c_void_p)

    def make(*arguments: Any) -> int:
        handle = c_void_p()
        function(*arguments, ctypes.byref(handle))
        return handle.value or 0

    return make


class Location(ctypes.Structure):
    _fields_ = (("line", c_uint32), ("column", c_uint32))


_error_message = quick("kgen_error_message", c_char_p)
_error_location = quick("kgen_error_location", Location)


def _latest_error(status: int) -> errors.Error:
    message, location = _error_message(), _error_location()
    error = errors.from_status(status, message)
    error.line, error.column = location.line, location.column
    return error


def check(status: int) -> None:
    """Raises the calling thread's latest failure, unless the status is KGEN_OK."""
    if status:
        raise _latest_error(status)


def sized(structure: type[S], **fields: Any) -> S:
    """A struct that starts with its size."""
    return structure(struct_size=ctypes.sizeof(structure), **fields)


def fields(**types: Any) -> tuple[tuple[str, Any], ...]:
    return tuple(types.items())


def text(data: bytes | None) -> str:
    return (data or b"").decode(errors="replace")


def c_string(value: str | os.PathLike[str]) -> bytes:
    data = os.fsencode(value)
    if b"\0" in data:
        raise errors.InvalidError(f"{value!r} holds a NUL")
    return data


def release_with(owner: object, release: Callable[[T], object], handle: T) -> None:
    """Releases a handle when its owner goes, but not at exit, when threads may still use it."""
    weakref.finalize(owner, release, handle).atexit = False


def interruptibly(work: Callable[[], T]) -> T:
    """Does long work beside the main thread, so that Ctrl-C ends the wait for it at once."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    results: list[T] = []
    failures: list[BaseException] = []

    def attempt() -> None:
        try:
            results.append(work())
        except BaseException as failure:
            failures.append(failure)

    thread = threading.Thread(target=attempt, name="kgen", daemon=True)
    try:
        thread.start()
    except RuntimeError:  # No thread is to be had, as while the interpreter exits.
        return work()
    thread.join()
    if failures:
        raise failures.pop()
    return results.pop()


_blob_data = quick("kgen_blob_data", c_void_p, c_void_p)
_blob_size = quick("kgen_blob_size", c_size_t, c_void_p)
_blob_release = quick("kgen_blob_release", None, c_void_p)


def take_blob(blob: int) -> bytes:
    try:
        return (ctypes.c_char * _blob_size(blob)).from_address(_blob_data(blob)).raw
    finally:
        _blob_release(blob)


def _prepare_fork() -> None:
    _core.announce_fork()
    while _core.others_inside():
        time.sleep(0.001)


os.register_at_fork(
    before=_prepare_fork, after_in_parent=_core.resume_parent, after_in_child=_core.resume_child
)
