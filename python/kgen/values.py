"""What a `Builder` hands out: symbolic sizes, and tensors with the ops that start from one."""

from __future__ import annotations

import ctypes
import operator
from collections.abc import Callable, Sequence
from ctypes import c_int, c_int64
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

from . import _builder_abi as abi
from .signature import DTYPES

if TYPE_CHECKING:
    from .builder import Builder


def _size_operator(op: str, reflected: bool = False) -> Callable[[Size, Length], Length]:
    def apply(self: Size, other: Length) -> Length:
        if not isinstance(other, int | Size):
            return NotImplemented
        return self.builder._size_apply(op, *((other, self) if reflected else (self, other)))

    return apply


class Size:
    """A length that is chosen at launch. Arithmetic whose result is fixed gives a plain int.

    `==` says whether two formulas are the same, and so equal for every value of the dimensions.
    """

    __slots__ = ("builder", "handle")

    def __init__(self, builder: Builder, handle: int) -> None:
        self.builder, self.handle = builder, handle

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Value):
            return NotImplemented
        return isinstance(other, Size) and self.handle == other.handle

    def __hash__(self) -> int:
        return hash(self.handle)

    def __repr__(self) -> str:
        return self.builder._size_names.get(self.handle, "?")

    def __neg__(self) -> Length:
        return self * -1

    __add__ = __radd__ = _size_operator("add")
    __mul__ = __rmul__ = _size_operator("mul")
    __sub__, __rsub__ = _size_operator("sub"), _size_operator("sub", True)
    __floordiv__, __rfloordiv__ = _size_operator("floordiv"), _size_operator("floordiv", True)
    __mod__, __rmod__ = _size_operator("mod"), _size_operator("mod", True)


def size_min(a: Length, b: Length) -> Length:
    if isinstance(a, Size):
        return a.builder._size_apply("minimum", a, b)
    return size_min(b, a) if isinstance(b, Size) else min(a, b)


def size_max(a: Length, b: Length) -> Length:
    if isinstance(a, Size):
        return a.builder._size_apply("maximum", a, b)
    return size_max(b, a) if isinstance(b, Size) else max(a, b)


def _unary(op: str) -> Callable[[Value], Value]:
    return lambda self: self.builder.apply(op, self)


def _binary(op: str, reflected: bool = False) -> Callable[[Value, Any], Value]:
    def apply(self: Value, other: Any) -> Value:
        if not isinstance(other, Value | Size | int | float):
            return NotImplemented
        return self.builder.apply(op, *((other, self) if reflected else (self, other)))

    return apply


class Value:
    """A tensor in a graph that is being built. Operands broadcast as in NumPy, a number takes the
    element type of the tensor that it meets, and an axis of -1 is the last."""

    def __init__(self, builder: Builder, handle: int) -> None:
        self.builder, self.handle = builder, handle

    @cached_property
    def dtype(self) -> str:
        return DTYPES[self.builder._call("value_dtype", self.handle)]

    @cached_property
    def rank(self) -> int:
        return int(self.builder._call("value_rank", self.handle))

    @cached_property
    def shape(self) -> tuple[Length, ...]:
        b = self.builder
        return tuple(b._size(b._call("value_length", self.handle, i)) for i in range(self.rank))

    def __repr__(self) -> str:
        return f"Value({self.dtype}{list(self.shape)})"

    def __bool__(self) -> NoReturn:
        raise TypeError("a Value has no contents until it runs; use Builder.where or Builder.case")

    __add__, __radd__ = _binary("add"), _binary("add", True)
    __sub__, __rsub__ = _binary("sub"), _binary("sub", True)
    __mul__, __rmul__ = _binary("mul"), _binary("mul", True)
    __floordiv__, __rfloordiv__ = _binary("floordiv"), _binary("floordiv", True)
    __mod__, __rmod__ = _binary("mod"), _binary("mod", True)
    __pow__, __rpow__ = _binary("pow"), _binary("pow", True)
    __and__, __rand__ = _binary("and"), _binary("and", True)
    __or__, __ror__ = _binary("or"), _binary("or", True)
    __xor__, __rxor__ = _binary("xor"), _binary("xor", True)
    __lt__, __le__, __gt__, __ge__ = _binary("lt"), _binary("le"), _binary("gt"), _binary("ge")
    __lshift__, maximum, minimum = _binary("shift_left"), _binary("maximum"), _binary("minimum")
    __neg__, __abs__, __invert__ = _unary("neg"), _unary("abs"), _unary("not")
    exp, log, sqrt, rsqrt = _unary("exp"), _unary("log"), _unary("sqrt"), _unary("rsqrt")
    tanh, logistic, floor = _unary("tanh"), _unary("logistic"), _unary("floor")

    def __eq__(self, other: object) -> Value:  # type: ignore[override]
        return _binary("eq")(self, other)

    def __ne__(self, other: object) -> Value:  # type: ignore[override]
        return _binary("ne")(self, other)

    def __hash__(self) -> int:
        return hash(self.handle)

    def __rshift__(self, count: Operand) -> Value:
        kind = "arithmetic" if self.dtype[0] == "i" else "logical"
        return self.builder.apply(f"shift_right_{kind}", self, count)

    def __truediv__(self, other: Operand) -> Value:
        return self.builder.apply("div", self._of_floats(), other)

    def __rtruediv__(self, other: Operand) -> Value:
        return self.builder.apply("div", other, self._of_floats())

    def __matmul__(self, other: Value) -> Value:
        return self.builder.matmul(self, other)

    def _of_floats(self) -> Value:
        if "f" not in self.dtype:
            raise TypeError(f"/ takes floats, not {self.dtype}; use // or convert")
        return self

    def _make(self, function: str, *arguments: Any) -> Value:
        return self.builder._make(function, self.handle, *arguments)

    def convert(self, dtype: str) -> Value:
        return self if dtype == self.dtype else self._make("convert", _dtype(dtype))

    def bitcast(self, dtype: str) -> Value:
        """A narrower type adds a last axis, low bits first; a wider one consumes it."""
        return self._make("bitcast", _dtype(dtype))

    def reduce_precision(self, exponent_bits: int, mantissa_bits: int) -> Value:
        return self._make("reduce_precision", _int(exponent_bits), _int(mantissa_bits))

    def reshape(self, shape: Shape) -> Value:
        """One length may be -1."""
        if tuple(shape) == self.shape:
            return self
        return self._make("reshape", len(shape), self.builder._sizes(shape))

    def broadcast(self, shape: Shape, axes: Sequence[int] | None = None) -> Value:
        """`axes` gives the result axis of each of this value's; by default the last ones."""
        if axes is None and tuple(shape) == self.shape:
            return self
        sizes = self.builder._sizes(shape)
        return self._make("broadcast", len(shape), sizes, abi.array(c_int, axes, self.rank))

    def transpose(self, axes: Sequence[int] | None = None) -> Value:
        return self._make("transpose", abi.array(c_int, axes, self.rank))

    def reverse(self, axis: int) -> Value:
        return self._make("reverse", _int(axis))

    def slice(self, axis: int, start: Length, stop: Length, step: int = 1) -> Value:
        """A negative bound counts from the end, and the range must lie within the axis."""
        bounds = self.builder._sizes((start, stop))
        return self._make("slice", _int(axis), *bounds, abi.fitting(step))

    def pad(
        self,
        fill: Operand,
        low: Shape | None = None,
        high: Shape | None = None,
        interior: Sequence[int] | None = None,
    ) -> Value:
        """A negative `low` or `high` removes elements."""
        b, rank = self.builder, self.rank
        ends = b._sizes(low, rank), b._sizes(high, rank)
        return self._make("pad", b._handle(fill), *ends, abi.array(c_int64, interior, rank))

    def windows(self, axis: int, size: Length, stride: int = 1, dilation: int = 1) -> Value:
        """A view in which `axis` counts windows, and a new last axis runs through each."""
        return self._make("windows", _int(axis), *self.builder._sizes((size, stride, dilation)))

    def take(self, indices: Operand, axis: int = 0) -> Value:
        """Replaces `axis` by the axes of `indices`, which are clamped into range."""
        return self._make("take", self.builder._handle(indices), _int(axis))

    def put(
        self, indices: Operand, updates: Operand, axis: int = 0, combine: str | None = None
    ) -> Value:
        """The inverse of `take`, which skips indices out of range. Where one repeats, the last
        update wins, unless `combine` names an op such as "add"."""
        b = self.builder
        arguments = self.handle, b._handle(indices), b._handle(updates), _int(axis)
        if combine is None:
            return b._make("put", *arguments)
        return b._make("accumulate", abi.look_up(abi.OPS, combine, "an op"), *arguments)

    def dynamic_slice(self, start: Sequence[Operand], shape: Shape) -> Value:
        """`start` has a scalar for each axis, which is clamped so that the block fits."""
        b = self.builder
        return self._make("dynamic_slice", b._handles(start, self.rank), b._sizes(shape, self.rank))

    def update(self, block: Value, start: Sequence[Operand]) -> Value:
        b = self.builder
        return self._make("update", b._handle(block), b._handles(start, self.rank))

    def reduce(self, reduction: str, axis: Axis = None, keepdims: bool = False) -> Value:
        """By sum, prod, max, min, any, all, mean, argmax or argmin; by default over all axes."""
        axes = abi.axes(self._axes(axis))
        return self.builder._make("reduce", _reduction(reduction), self.handle, axes, keepdims)

    def _axes(self, axis: Axis) -> Sequence[int]:
        return range(self.rank) if axis is None else [axis] if isinstance(axis, int) else axis

    def sum(self, axis: Axis = None, keepdims: bool = False) -> Value:
        return self.reduce("sum", axis, keepdims)

    def mean(self, axis: Axis = None, keepdims: bool = False) -> Value:
        return self.reduce("mean", axis, keepdims)

    def all(self, axis: Axis = None, keepdims: bool = False) -> Value:
        return self.reduce("all", axis, keepdims)

    def any(self, axis: Axis = None, keepdims: bool = False) -> Value:
        return self.reduce("any", axis, keepdims)

    def max(self, axis: Axis = None, keepdims: bool = False) -> Value:
        return self.reduce("max", axis, keepdims)

    def min(self, axis: Axis = None, keepdims: bool = False) -> Value:
        return self.reduce("min", axis, keepdims)

    def cumulative(self, reduction: str, axis: int = -1, reverse: bool = False) -> Value:
        code = _reduction(reduction)
        return self.builder._make("cumulative", code, self.handle, _int(axis), reverse)

    def sort(self, axis: int = -1, descending: bool = False) -> Value:
        """Stable. The two zeros are equal, and NaN is above everything."""
        return self._make("sort", _int(axis), descending)

    def argsort(self, axis: int = -1, descending: bool = False) -> Value:
        return self._make("argsort", _int(axis), descending)

    def top_k(self, k: Length) -> tuple[Value, Value]:
        """The largest of the last axis by IEEE 754's total order, and their i32 indices."""
        indices = abi.Handle()
        values = self._make("top_k", *self.builder._sizes([k]), ctypes.byref(indices))
        return values, Value(self.builder, indices.value)


def _int(number: int) -> int:
    return abi.fitting(operator.index(number), 32)


def _dtype(name: str) -> int:
    return abi.look_up(abi.DTYPES, name, "an element type")


def _reduction(name: str) -> int:
    return abi.look_up(abi.REDUCTIONS, name, "a reduction")


Length = int | Size
Shape = Sequence[Length]
Operand = Value | Size | float
Axis = int | Sequence[int] | None
