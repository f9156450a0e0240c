"""Operators that make a tensor from numbers."""

from typing import Any

from ...builder import Value
from .common import cast, equals, full, is_float, opmath, positions, scaled
from .table import Call, lowers


@lowers("zeros zeros_like new_zeros zero")
@lowers("empty.memory_format empty_like empty_strided empty_permuted new_empty new_empty_strided")
def _zeros(c: Call) -> Value:
    return full(c.b, c.shape, 0, c.dtype)


@lowers("ones ones_like new_ones")
def _ones(c: Call) -> Value:
    return full(c.b, c.shape, 1, c.dtype)


@lowers("scalar_tensor")
def _scalar(c: Call, fill: Any) -> Value:
    return cast(c.b, fill, c.dtype)


@lowers("full full_like fill.Scalar,Tensor")
def _full(c: Call, like: Any, fill: Any) -> Value:
    return full(c.b, c.shape, fill, c.dtype)


@lowers("new_full")
def _new_full(c: Call, like: Any, shape: Any, fill: Any) -> Value:
    return full(c.b, c.shape, fill, c.dtype)


@lowers("arange.start_step")
def _range(c: Call, start: Any, end: Any, step: Any) -> Value:
    dtype = opmath(c.dtype) if is_float(c.dtype) else "i64"
    steps = c.b.iota(dtype, c.shape)
    steps = scaled(steps, 1 if equals(step, 1) else cast(c.b, step, dtype))
    return steps if equals(start, 0) else steps + cast(c.b, start, dtype)


lowers("arange.start")(lambda c, start, end: _range(c, start, end, 1))
lowers("arange")(lambda c, end: _range(c, 0, end, 1))


@lowers("eye.default,m")
def _eye(c: Call) -> Value:
    return positions(c.b, c.shape, 0) == positions(c.b, c.shape, 1)
