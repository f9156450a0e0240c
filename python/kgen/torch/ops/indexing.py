"""Operators whose positions are data.

kgen clamps a read and skips a write that is out of range, so no index leaves its tensor. The error
that eager PyTorch would raise comes from a check beside the operator.
"""

from collections.abc import Sequence
from typing import Any

import torch

from ...builder import Combiner, Value
from ...values import Length, Shape
from .common import (
    cast,
    count,
    expanded,
    extreme,
    fitted,
    full,
    is_float,
    operand,
    opmath,
    replaced,
    scaled,
    widened,
    with_axis,
)
from .table import Call, lowers

_MASKS = (torch.bool, torch.uint8)


def checked(c: Call, index: Value, length: Length, wraps: bool = False) -> Value:
    """An index as an i64. With `wraps`, a negative one counts from the end."""
    index = index.convert("i64")
    if wraps:
        index = c.b.where(index < 0, index + length, index)
    name = c.node.target.overloadpacket.__name__
    if not name.startswith("_unsafe"):
        c.context.require((index >= 0) & (index < length), f"index out of range in {name}")
    return index


def _nothing(c: Call, x: Value) -> Value | None:
    """The result of reading from an empty tensor, which no index is valid for."""
    return full(c.b, c.shape, 0, c.dtype) if 0 in x.shape else None


@lowers("index_select")
def _index_select(c: Call, x: Value, dim: int, index: Value) -> Value:
    x, axis = with_axis(x, dim)
    index = checked(c, index, x.shape[axis])
    return x.take(index, axis) if (empty := _nothing(c, x)) is None else empty


lowers("embedding")(lambda c, table, index: _index_select(c, table, 0, index))


@lowers("take")
def _take(c: Call, x: Value, index: Value) -> Value:
    index = checked(c, index, count(x.shape), wraps=True)
    return x.reshape([count(x.shape)]).take(index) if (empty := _nothing(c, x)) is None else empty


@lowers("embedding_dense_backward")
def _embedding_backward(
    c: Call, grad: Value, index: Value, rows: Length, padding: Length, by_frequency: bool
) -> Value:
    grad = widened(grad).reshape([*index.shape, c.shape[1]])
    if by_frequency:
        uses = full(c.b, [rows], 0, grad.dtype).put(index, 1, 0, "add")
        grad = grad / uses.take(index).reshape([*index.shape, 1])
    if padding != -1:
        index = c.b.where(index == padding, -1, index)
    return full(c.b, c.shape, 0, grad.dtype).put(index, grad, 0, "add")


def _corner(x: Value, shape: Shape) -> Value:
    for axis, length in enumerate(shape):
        x = x if x.shape[axis] == length else x.slice(axis, 0, length)
    return x


def take_along(x: Value, axis: int, index: Value) -> Value:
    """`index` has the rank of `x`, and picks along one axis."""
    others = [a for a in range(x.rank) if a != axis]
    return x.builder.gather(
        _corner(x, replaced(index.shape, axis, x.shape[axis])),
        index,
        slice_sizes=[1] * x.rank,
        start_index_map=[axis],
        index_vector_dim=x.rank,
        collapsed_slice_dims=[axis],
        operand_batching_dims=others,
        start_indices_batching_dims=others,
    )


@lowers("gather")
def _gather(c: Call, x: Value, dim: int, index: Value) -> Value:
    x, axis = with_axis(x, dim)
    index = checked(c, with_axis(index, 0)[0], x.shape[axis])
    if 0 in x.shape or 0 in index.shape:
        return full(c.b, c.shape, 0, c.dtype)
    return take_along(x, axis, index)


def _combiner(op: str | None) -> Combiner | None:
    return (lambda old, new: [old[0].builder.apply(op, old[0], new[0])]) if op else None


def put_along(x: Value, axis: int, index: Value, source: Any, op: str | None) -> Value:
    """The inverse of `take_along`."""
    source = cast(x.builder, source, x.dtype)
    others = [a for a in range(x.rank) if a != axis]
    corner = _corner(x, replaced(index.shape, axis, x.shape[axis]))
    [corner] = x.builder.scatter(
        [corner],
        index,
        [_corner(source, index.shape) if source.rank else source.broadcast(index.shape)],
        _combiner(op),
        scatter_dims_to_operand_dims=[axis],
        index_vector_dim=x.rank,
        inserted_window_dims=[axis],
        input_batching_dims=others,
        scatter_indices_batching_dims=others,
    )
    return corner if corner.shape == x.shape else x.update(corner, [0] * x.rank)


_SCATTER_OPS = {"sum": "add", "add": "add", "mean": "add", "prod": "mul", "multiply": "mul"}
_SCATTER_OPS |= {"amax": "maximum", "amin": "minimum"}


@lowers("scatter.src,value,reduce,value_reduce scatter_reduce.two")
def _scatter(
    c: Call,
    x: Value,
    dim: int,
    index: Value,
    source: Any,
    reduction: str | None = None,
    include_self: bool = True,
) -> Value:
    if 0 in index.shape:
        return x
    x, axis = with_axis(x, dim)
    index = checked(c, with_axis(index, 0)[0], x.shape[axis])
    op = _SCATTER_OPS[reduction] if reduction else None
    if not include_self:
        identity = int(op == "mul") if op in ("add", "mul") else extreme(x.dtype, op == "minimum")
        x = put_along(x, axis, index, identity, None)
    if reduction != "mean":
        return put_along(x, axis, index, source, op)
    x = put_along(widened(x), axis, index, source, op)
    uses = put_along(full(c.b, x.shape, include_self, x.dtype), axis, index, 1, op).maximum(1)
    return x / uses if is_float(x.dtype) else x // uses


lowers("scatter_add")(lambda c, x, dim, index, source: _scatter(c, x, dim, index, source, "sum"))


def _put(c: Call, x: Value, dim: int, index: Value, source: Any, op: str | None = None) -> Value:
    """An index vector picks whole slices. Only a fill, which has a scalar source, wraps."""
    x, axis = with_axis(x, dim)
    fills = not isinstance(source, Value) or "fill" in str(c.node.target)
    index = checked(c, with_axis(index, 0)[0], x.shape[axis], wraps=fills)
    source = cast(c.b, source, x.dtype)
    if not fills:
        source = source.reshape(replaced(x.shape, axis, index.shape[0]))
    return x.put(index, source, axis, op)


lowers("index_copy index_fill.int_Scalar,int_Tensor")(_put)


@lowers("index_add")
def _index_add(c: Call, x: Value, dim: int, index: Value, source: Value, alpha: Any) -> Value:
    source = scaled(widened(source), operand(c.b, alpha, opmath(c.dtype)))
    return _put(c, x, dim, index, source, "add")


class _Subscript:
    """NumPy's advanced indexing: what `x[indices]` reads, and what assigning to it writes."""

    def __init__(self, c: Call, x: Value, indices: Sequence[Value | None]) -> None:
        given = {axis: index for axis, index in enumerate(indices) if index is not None}
        self.axes = list(given)
        rank = max(index.rank for index in given.values())
        batch: list[Length] = [1] * rank
        for index in given.values():
            for i, length in enumerate(index.shape, rank - index.rank):
                batch[i] = batch[i] if length == 1 else length
        parts = [
            expanded(checked(c, index, x.shape[axis], wraps=True), batch).reshape([*batch, 1])
            for axis, index in given.items()
        ]
        self.vectors = c.b.concatenate(parts, -1)
        # The indices' own axes take the place of adjacent ones, and otherwise go first.
        place = self.axes[0] if self.axes[-1] - self.axes[0] < len(self.axes) else 0
        kept = [length for axis, length in enumerate(x.shape) if axis not in given]
        self.shape = [*kept[:place], *batch, *kept[place:]]
        self.kept_at = [i + rank * (i >= place) for i in range(len(kept))]


def _has_no_mask(x: Any, indices: Sequence[Any]) -> bool:
    given = [index for index in indices if index is not None]
    return bool(given) and all(index.dtype not in _MASKS for index in given)


@lowers("index.Tensor _unsafe_index.Tensor", when=_has_no_mask)
def _index(c: Call, x: Value, indices: Sequence[Value | None]) -> Value:
    at = _Subscript(c, x, indices)
    if (empty := _nothing(c, x)) is not None:
        return empty
    return c.b.gather(
        x,
        at.vectors,
        slice_sizes=[1 if axis in at.axes else n for axis, n in enumerate(x.shape)],
        start_index_map=at.axes,
        index_vector_dim=at.vectors.rank - 1,
        offset_dims=at.kept_at,
        collapsed_slice_dims=at.axes,
    )


def _can_put(x: Any, indices: Sequence[Any], values: Any) -> bool:
    """A mask selects a number of elements that is data, but one value fills any number."""
    alone = sum(index is not None for index in indices) == 1
    return _has_no_mask(x, indices) or (alone and all(n == 1 for n in values.shape))


@lowers("index_put _unsafe_index_put", when=_can_put)
def _index_put(c: Call, x: Value, indices: Any, values: Value, accumulate: bool) -> Value:
    values = cast(c.b, values, x.dtype)
    if not _has_no_mask(*c.examples[:2]):
        [(axis, mask)] = [(a, index) for a, index in enumerate(indices) if index is not None]
        mask = mask.convert("i1").reshape([*mask.shape, *[1] * (x.rank - axis - mask.rank)])
        values = values.reshape([])
        return c.b.where(fitted(mask, x.shape), x + values if accumulate else values, x)
    at = _Subscript(c, x, indices)
    values = values.reshape(values.shape[max(values.rank - len(at.shape), 0) :])
    return c.b.scatter(
        [x],
        at.vectors,
        [expanded(values, at.shape)],
        _combiner("add" if accumulate else None),
        scatter_dims_to_operand_dims=at.axes,
        index_vector_dim=at.vectors.rank - 1,
        update_window_dims=at.kept_at,
        inserted_window_dims=at.axes,
    )[0]


@lowers("masked_scatter")
def _masked_scatter(c: Call, x: Value, mask: Value, source: Value) -> Value:
    mask = expanded(mask.convert("i1"), c.shape)
    taken = mask.convert("i64").reshape([count(c.shape)]).cumulative("sum").reshape(c.shape)
    length = count(source.shape)
    c.context.require(taken <= length, "masked_scatter's source has too few elements")
    x = expanded(x, c.shape)
    return x if length == 0 else c.b.where(mask, source.reshape([length]).take(taken - 1), x)
