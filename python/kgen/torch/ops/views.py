"""Operators that move elements by their positions alone, and the inverses that write them back."""

from collections.abc import Callable
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ...builder import Value, size_max, size_min
from ...values import Length, Shape
from .common import (
    bits_of,
    cast,
    count,
    expanded,
    from_front,
    full,
    is_fixed,
    moved,
    only_at,
    padded,
    positions,
    replaced,
    widened,
    with_axis,
)
from .table import Call, lowers


@lowers("view _unsafe_view _reshape_alias view_copy squeeze.default,dim,dims unsqueeze")
@lowers("alias detach clone lift_fresh lift_fresh_copy")
def _same_elements(c: Call, x: Value) -> Value:
    return x


@lowers("view.dtype", when=lambda x, dtype: torch.bool not in (x.dtype, dtype))
def _reinterpret(c: Call, x: Value) -> Value:
    parts = bits_of(c.dtype) // bits_of(x.dtype)
    return (x.reshape([*c.shape, parts]) if parts > 1 else x).bitcast(c.dtype)


lowers("expand")(lambda c, x: expanded(x, c.shape))
lowers("permute")(lambda c, x, dims: x.transpose(dims))
lowers("t")(lambda c, x: x.transpose())


@lowers("transpose.int")
def _transpose(c: Call, x: Value, first: int, second: int) -> Value:
    order = list(range(x.rank))
    if order:
        order[first], order[second] = order[second], order[first]
    return x.transpose(order)


@lowers("flip")
def _flip(c: Call, x: Value, dims: list[int]) -> Value:
    for dim in dims if x.rank else ():
        x = x.reverse(dim)
    return x


def _span(length: Length, step: int) -> Length:
    return length if step == 1 else size_max((length - 1) * step + 1, 0)


def _first(start: Length | None, length: Length, span: Length) -> Length:
    """Where a slice of an axis of `length` starts, given how far PyTorch found it to reach."""
    if start is None or span == 0:
        return 0
    start = size_max(from_front(start, length), 0)
    return start if isinstance(span, int) else size_min(start, length - span)


@lowers("slice.Tensor", when=lambda x, dim, start, end, step: is_fixed(step))
def _slice(c: Call, x: Value, dim: int, start: Any, end: Any, step: int) -> Value:
    step = step if c.shape[dim] != 1 else 1
    span = _span(c.shape[dim], step)
    start = _first(start, x.shape[dim], span)
    return x.slice(dim, start, start + span, step)


def _placed(block: Value, shape: Shape, axis: int, start: Any, step: int) -> Value:
    """Zeros, with `block` where a slice would find it."""
    axis, length = axis % block.rank, block.shape[axis]
    span = _span(length, step)
    low = _first(start, shape[axis], span)
    return padded(block, 0, axis, low, shape[axis] - low - span, step - 1).reshape(shape)


@lowers("slice_backward", when=lambda grad, shape, dim, start, end, step: is_fixed(step))
def _slice_backward(c: Call, grad: Value, _: Any, dim: int, start: Any, end: Any, step: int) -> Any:
    return _placed(grad, c.shape, dim, start, step)


@lowers("slice_scatter", when=lambda x, block, dim, start, end, step: is_fixed(step))
def _slice_scatter(
    c: Call, x: Value, block: Value, dim: int, start: Any, end: Any, step: int
) -> Value:
    axis, block = dim % x.rank, cast(c.b, block, x.dtype)
    if step == 1:
        start = _first(start, x.shape[axis], block.shape[axis])
        return x.update(block, only_at(axis, x.rank, start))
    inside = _placed(full(c.b, block.shape, 1, "i1"), x.shape, axis, start, step)
    return c.b.where(inside, _placed(block, x.shape, axis, start, step), x)


@lowers("select.int")
def _select(c: Call, x: Value, dim: int, index: Length) -> Value:
    index = from_front(index, x.shape[dim])
    return x.slice(dim, index, index + 1)


@lowers("select_scatter")
def _select_scatter(c: Call, x: Value, block: Value, dim: int, index: Length) -> Value:
    block = block.reshape(replaced(x.shape, dim % x.rank, 1))
    return _slice_scatter(c, x, block, dim, index, None, 1)


@lowers("select_backward")
def _select_backward(c: Call, grad: Value, shape: Any, dim: int, index: Length) -> Value:
    return _placed(grad.reshape(replaced(c.shape, dim % len(c.shape), 1)), c.shape, dim, index, 1)


@lowers("split.Tensor split_with_sizes unsafe_split.Tensor")
def _split(c: Call, x: Value, lengths: Any, dim: int) -> list[Value]:
    ends: list[Length] = [0]
    for i in range(len(c.results)):
        ends.append(ends[-1] + c.shape_of(i)[dim])
    return [x.slice(dim, ends[i], ends[i + 1]) for i in range(len(c.results))]


@lowers("unbind.int")
def _unbind(c: Call, x: Value, dim: int) -> list[Value]:
    return [x.slice(dim, i, i + 1) for i in range(len(c.results))]


@lowers("cat")
def _cat(c: Call, parts: list[Value], dim: int) -> Value:
    """An empty vector may join tensors of any rank."""
    parts = [part for part in parts if 0 not in part.shape]
    if not parts:
        return full(c.b, c.shape, 0, c.dtype)
    axis = dim % len(c.shape)
    shaped = [p.convert(c.dtype).reshape(replaced(c.shape, axis, p.shape[axis])) for p in parts]
    return c.b.concatenate(shaped, axis)


@lowers("stack")
def _stack(c: Call, parts: list[Value], dim: int) -> Value:
    shape = replaced(c.shape, dim % len(c.shape), 1)
    return _cat(c, [part.reshape(shape) for part in parts], dim)


@lowers("repeat")
def _repeat(c: Call, x: Value, times: Shape) -> Value:
    lengths = [1] * (len(times) - x.rank) + list(x.shape)
    pairs = [(t, n) for t, n in zip(times, lengths, strict=True)]
    # Axes of length 1 are left out, to stay within the limit on rank.
    narrow = [m for t, n in pairs for m in ((n,) if t == 1 else (1, n))]
    wide = [m for t, n in pairs for m in ((n,) if t == 1 else (t, n))]
    return x.reshape(narrow).broadcast(wide)


@lowers("roll")
def _roll(c: Call, x: Value, shifts: Shape, dims: list[int]) -> Value:
    if 0 in x.shape or not x.rank:
        return x
    if not dims:
        x, dims = x.reshape([count(x.shape)]), [0]
    for shift, dim in zip(shifts, dims, strict=True):
        length = x.shape[dim]
        cut = -shift % size_max(length, 1)
        x = c.b.concatenate([x.slice(dim, cut, length), x.slice(dim, 0, cut)], dim)
    return x


def _ends(pad: Shape, rank: int) -> tuple[list[Length], list[Length]]:
    """PyTorch lists the two ends of the last axis first."""
    leading: list[Length] = [0] * (rank - len(pad) // 2)
    return leading + list(pad[-2::-2]), leading + list(pad[::-2])


@lowers("constant_pad_nd")
def _pad(c: Call, x: Value, pad: Shape, fill: Any) -> Value:
    return x.pad(cast(c.b, fill, x.dtype), *_ends(pad, x.rank))


def _edge_pad(name: str, source: Callable[[Value, Length], Value]) -> None:
    """`source` brings a position outside an axis back within 0 and the last one."""

    def sources(c: Call, inner: Shape, pad: Shape) -> Any:
        for axis, (low, high) in enumerate(zip(*_ends(pad, len(inner)), strict=True)):
            if (low, high) != (0, 0):
                place = c.b.iota("i64", [low + inner[axis] + high]) - low
                yield axis, source(place, inner[axis] - 1)

    @lowers(" ".join(f"{name}{n}d" for n in "123"))
    def forward(c: Call, x: Value, pad: Shape) -> Value:
        for axis, index in sources(c, x.shape, pad):
            x = x.take(index, axis)
        return x

    @lowers(" ".join(f"{name}{n}d_backward" for n in "123"))
    def backward(c: Call, grad: Value, x: Value, pad: Shape) -> Value:
        grad = widened(grad)
        for axis, index in sources(c, x.shape, pad):
            grad = grad.reshape(replaced(grad.shape, axis, index.shape[0]))
            zeros = full(c.b, replaced(grad.shape, axis, x.shape[axis]), 0, grad.dtype)
            grad = zeros.put(index, grad, axis, "add")
        return grad


_edge_pad("reflection_pad", lambda place, last: last - abs(last - abs(place)))
_edge_pad("replication_pad", lambda place, last: place.maximum(0).minimum(last))


def _above_diagonal(c: Call, rows: int = -2, columns: int = -1) -> Value:
    return positions(c.b, c.shape, columns) - positions(c.b, c.shape, rows)


lowers("tril")(lambda c, x, k: c.b.where(_above_diagonal(c) <= k, x, 0))
lowers("triu")(lambda c, x, k: c.b.where(_above_diagonal(c) >= k, x, 0))


@lowers("diagonal")
def _diagonal(c: Call, x: Value, offset: int, first: int, second: int) -> Value:
    pair = [first % x.rank, second % x.rank]
    x = x.transpose([axis for axis in range(x.rank) if axis not in pair] + pair)
    *others, rows, columns = x.shape
    span = size_max((c.shape[-1] - 1) * (columns + 1) + 1, 0)
    start = _first(offset if offset >= 0 else -offset * columns, rows * columns, span)
    flat = x.reshape([*others, rows * columns])
    if isinstance(columns, int):
        return flat.slice(-1, start, start + span, columns + 1)
    return flat.take(c.b.iota("i64", c.shape[-1:]) * (columns + 1) + start, -1)


@lowers("diagonal_scatter")
def _diagonal_scatter(c: Call, x: Value, line: Value, offset: int, first: int, second: int) -> Any:
    first, second = first % x.rank, second % x.rank
    # The line lies along the axis in which it starts at 0.
    axis, other = (first, second) if offset >= 0 else (second, first)
    line = padded(line, 0, line.rank - 1, 0, x.shape[axis] - line.shape[-1])
    line = moved(line, -1, axis - (other < axis)).reshape(replaced(x.shape, other, 1))
    return c.b.where(_above_diagonal(c, first, second) == offset, cast(c.b, line, x.dtype), x)


@lowers("diagonal_backward")
def _diagonal_backward(c: Call, grad: Value, _: Any, offset: int, first: int, second: int) -> Value:
    return _diagonal_scatter(c, full(c.b, c.shape, 0, c.dtype), grad, offset, first, second)


@lowers("unfold")
def _unfold(c: Call, x: Value, dim: int, size: int, step: int) -> Value:
    if 0 in c.shape:
        return full(c.b, c.shape, 0, c.dtype)
    x, axis = with_axis(x, dim)
    return x.windows(axis, size, step)


def _memory_order(x: torch.Tensor) -> list[int] | None:
    """Its axes from the outermost in memory, unless it has gaps or overlaps."""
    order = [axis for axis in range(x.dim()) if statically_known_true(x.shape[axis] == 1)]
    stride = 1
    while len(order) < x.dim():
        left = (axis for axis in range(x.dim()) if axis not in order)
        axis = next((a for a in left if statically_known_true(x.stride(a) == stride)), None)
        if axis is None:
            return None
        order.insert(0, axis)
        stride *= x.shape[axis]
    return order


def _stays_within(x: torch.Tensor, shape: Any, strides: Any, offset: Any) -> bool:
    """The storage around a tensor is not part of its value."""
    start = 0 if offset is None else offset - x.storage_offset()
    last = start + sum((n - 1) * stride for n, stride in zip(shape, strides, strict=True))
    inside = statically_known_true(start >= 0) and statically_known_true(last < x.numel())
    return _memory_order(x) is not None and inside


def _in_memory(c: Call, x: Value, shape: Shape, strides: Shape, offset: Any) -> Any:
    """The axes of `x` in memory's order, its elements in that order, and the view's places."""
    example = c.examples[0]
    order = _memory_order(example)
    start = 0 if offset is None else offset - c.context.size(example.storage_offset())
    places = full(c.b, shape, start, "i64")
    for axis, stride in enumerate(strides):
        places = places + positions(c.b, shape, axis) * stride
    return order, x.transpose(order).reshape([count(x.shape)]), places


@lowers("as_strided", when=_stays_within)
def _as_strided(c: Call, x: Value, shape: Shape, strides: Shape, offset: Any) -> Value:
    _, flat, places = _in_memory(c, x, shape, strides, offset)
    return flat.take(places)


@lowers("as_strided_scatter", when=lambda x, block, *view: _stays_within(x, *view))
def _as_strided_scatter(c: Call, x: Value, block: Value, *view: Any) -> Value:
    order, flat, places = _in_memory(c, x, *view)
    flat = flat.put(places, cast(c.b, block, x.dtype).reshape(places.shape))
    back = [order.index(axis) for axis in range(x.rank)]
    return flat.reshape([x.shape[axis] for axis in order]).transpose(back)
