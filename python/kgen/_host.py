"""Arrays in the host's memory, by way of NumPy."""

import math
import operator
from typing import Any

import numpy as np

from . import _core
from .errors import UnsupportedError
from .signature import DTYPES

PLACE = (1, 0)
BF16 = DTYPES.index("bf16")
# NumPy's and PyTorch's names for the element types.
NAMES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64"),
)
# NumPy's types, with bf16's bits as an integer.
STORAGE = tuple(np.dtype("uint16" if name == "bfloat16" else name) for name in NAMES)

# Kernels stream results past the caches, and JAX adopts memory, only at this alignment.
_ALIGNMENT = 64
_LARGE_COUNT = 2048  # Fewer elements take less time to copy than to align.


def numpy_dtype(dtype: int) -> np.dtype[Any]:
    if dtype != BF16:
        return STORAGE[dtype]
    try:
        import ml_dtypes
    except ImportError:
        raise UnsupportedError("NumPy holds bf16 only with the package ml_dtypes") from None
    return np.dtype(ml_dtypes.bfloat16)


def aligned(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
    memory = np.empty(math.prod(shape) * dtype.itemsize + _ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, memory, -_core.view_buffer(memory).address % _ALIGNMENT)


def allocate(shape: tuple[int, ...], dtype: int) -> _core.View:
    """Aligned memory, where no NumPy array is wanted."""
    size = math.prod(shape) * STORAGE[dtype].itemsize
    memory = _core.view_buffer(np.empty(size + _ALIGNMENT, np.uint8))
    return _core.view_memory(memory, (memory.address | _ALIGNMENT - 1) + 1, dtype, shape, PLACE)


def empty(shape: tuple[int, ...], dtype: int) -> Any:
    return (np.empty if math.prod(shape) < _LARGE_COUNT else aligned)(shape, numpy_dtype(dtype))


def view_array(array: Any) -> _core.View:
    try:
        view = _core.view_buffer(array)
    except (TypeError, ValueError):
        if array.dtype.name == "bfloat16" and array.dtype.isnative:
            return _core.view_buffer(array.view(np.uint16)).reinterpret(BF16)
        if array.dtype in STORAGE:
            raise
        raise TypeError(f"kgen has no element type like NumPy's {array.dtype}") from None
    return view


def view_number(number: float, name: str) -> _core.View:
    """A Python number as a scalar of the named type, rounded to nearest."""
    dtype = DTYPES.index(name)
    if dtype == BF16:
        exponent = max(math.frexp(number)[1], -125)
        step = math.ldexp(1, exponent - 8)
        rounded = np.float32(np.rint(number / step) * step)
        return _core.view_buffer(np.uint16(rounded.view(np.uint32) >> 16)).reinterpret(BF16)
    if name[0] != "f":
        number = operator.index(number)  # type: ignore[arg-type]
    if name == "i1" and number not in (0, 1):
        raise OverflowError(f"{number} is neither true nor false")
    return _core.view_buffer(np.array(number, STORAGE[dtype]))


class _Described:
    def __init__(self, view: _core.View) -> None:
        storage = STORAGE[view.dtype]
        self.view = view
        self.__array_interface__ = {
            "version": 3,
            "data": (view.address, view.read_only),
            "typestr": storage.str,
            "shape": view.shape,
            "strides": view.strides and tuple(storage.itemsize * step for step in view.strides),
        }


def over(view: _core.View) -> Any:
    """A NumPy array over a view's memory, of its storage type."""
    if 0 in view.shape:
        return np.empty(view.shape, STORAGE[view.dtype])
    if not view.address:
        raise ValueError("an array has no data")
    return np.asarray(_Described(view))
