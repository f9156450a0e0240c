"""PyTorch's conventions for element types, axes and shapes, as the families share them."""

import math
from collections.abc import Sequence
from typing import Any

from ...builder import Builder, Size, Value, size_max, size_min
from ...values import Length, Operand, Shape

INF = math.inf


def is_float(dtype: str) -> bool:
    return "f" in dtype


def bits_of(dtype: str) -> int:
    return int(dtype.lstrip("biuf"))


def opmath(dtype: str) -> str:
    """The type in which PyTorch computes results of `dtype`."""
    return "f32" if dtype in ("f16", "bf16") else dtype


def widened(x: Value) -> Value:
    return x.convert(opmath(x.dtype))


def extreme(dtype: str, highest: bool) -> float:
    if is_float(dtype):
        return INF if highest else -INF
    signed = dtype[0] == "i" and dtype != "i1"
    count = 1 << bits_of(dtype) - signed
    return count - 1 if highest else -count * signed


def literal(number: float, dtype: str) -> float:
    """A Python number as an element of `dtype`. Integers wrap."""
    if is_float(dtype):
        return float(number)
    if dtype == "i1":
        return int(bool(number))
    low = int(extreme(dtype, False))
    return (int(number) - low) % (1 << bits_of(dtype)) + low


def cast(b: Builder, x: Operand, dtype: str) -> Value:
    if not isinstance(x, Value):
        return b.scalar(x if isinstance(x, Size) else literal(x, dtype), dtype)
    # kgen would saturate where PyTorch wraps.
    if is_float(x.dtype) and dtype in ("i8", "u8", "i16", "u16"):
        x = x.convert("i32")
    return x.convert(dtype)


def operand(b: Builder, x: Operand, dtype: str) -> Any:
    """As `cast`, but a number stays one, so that a lowering can look at it."""
    return cast(b, x, dtype) if isinstance(x, Value | Size) else literal(x, dtype)


def equals(x: Any, number: float) -> bool:
    """Whether a scalar argument is known to be this number."""
    return isinstance(x, int | float) and x == number


def scaled(x: Any, factor: Any) -> Any:
    return x if equals(factor, 1) else x * factor


def is_fixed(*arguments: Any) -> bool:
    """Whether these traced arguments, or lists of them, hold no symbolic number."""
    return all(
        is_fixed(*a) if isinstance(a, list | tuple) else isinstance(a, int | float | None)
        for a in arguments
    )


def full(b: Builder, shape: Shape, x: Operand, dtype: str) -> Value:
    return cast(b, x, dtype).broadcast(shape)


def fitted(x: Value, shape: Shape) -> Value:
    """Respells the lengths of `x`, which broadcasts to `shape`: PyTorch may know two formulas to be
    equal where kgen does not."""
    last = shape[len(shape) - x.rank :]
    return x.reshape([1 if n == 1 else m for n, m in zip(x.shape, last, strict=True)])


def expanded(x: Value, shape: Shape) -> Value:
    return fitted(x, shape).broadcast(shape)


def replaced(items: Sequence[Any], axis: int, *entries: Any) -> list[Any]:
    return [*items[:axis], *entries, *items[axis + 1 :]]


def only_at(axis: int, rank: int, entry: Any, others: Any = 0) -> list[Any]:
    return replaced([others] * rank, axis, entry)


def along(x: Value, axis: int, rank: int) -> Value:
    """A vector, laid so as to broadcast along one axis."""
    return x.reshape(only_at(axis, rank, x.shape[0], 1))


def positions(b: Builder, shape: Shape, axis: int) -> Value:
    """The index along one axis, which broadcasts to `shape`."""
    axis %= len(shape)
    return along(b.iota("i64", [shape[axis]]), axis, len(shape))


def with_axis(x: Value, dim: int) -> tuple[Value, int]:
    """PyTorch lets a scalar stand for a vector of one element."""
    return (x, dim % x.rank) if x.rank else (x.reshape([1]), 0)


def moved(x: Value, source: int, target: int) -> Value:
    order = [axis for axis in range(x.rank) if axis != source % x.rank]
    order.insert(target % x.rank, source % x.rank)
    return x.transpose(order)


def count(shape: Shape) -> Length:
    total: Length = 1
    for length in shape:
        total = total * length
    return total


def from_front(index: Length, length: Length) -> Length:
    """A negative index counts from the end."""
    return index + length * size_min(size_max(-index, 0), 1)


def each_axis(entries: Any, rank: int) -> list[Any]:
    """One entry may stand for all axes."""
    entries = list(entries) if isinstance(entries, list | tuple) else [entries]
    return entries * rank if len(entries) == 1 else entries


def repeated(x: Value, axis: int, times: Length) -> Value:
    """Repeats each entry of an axis."""
    if times == 1:
        return x
    length = x.shape[axis]
    spread = x.reshape(replaced(x.shape, axis, length, 1))
    spread = spread.broadcast(replaced(x.shape, axis, length, times))
    return spread.reshape(replaced(x.shape, axis, length * times))


def padded(x: Value, fill: Operand, axis: int, low: Length, high: Length, gap: int = 0) -> Value:
    return x.pad(fill, *(only_at(axis, x.rank, n) for n in (low, high, gap)))
