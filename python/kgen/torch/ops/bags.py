"""Embedding bags: rows of a table, reduced over runs of the indices."""

from typing import Any

from ...builder import Value
from ...values import Length
from .common import INF, along, full, padded, widened
from .indexing import checked, put_along
from .table import Call, lowers

_SUM, _MEAN, _MAX = range(3)


class _Bags:
    """The bag of each index, which for padding is none, and the size of each bag."""

    def __init__(self, index: Value, offsets: Value, count: Length, padding: Length) -> None:
        b = index.builder
        self.owners = full(b, index.shape, 0, "i64").put(offsets, 1, 0, "add").cumulative("sum") - 1
        self.of = b.where(index == padding, -1, self.owners)
        self.sizes = full(b, [count], 0, "i64").put(self.of, 1, 0, "add")

    def means(self, totals: Value) -> Value:
        return totals / along(self.sizes.maximum(1).convert(totals.dtype), 0, 2)


def _weighted(rows: Value, weights: Value | None) -> Value:
    return rows if weights is None else rows * along(weights.convert(rows.dtype), 0, 2)


def _is_dense(
    table: Any, index: Any, offsets: Any, by_frequency: bool, _: int, sparse: bool
) -> Any:
    """The extra results serve only this file's gradient, so both must take the same calls."""
    return index.dim() == 1 and not by_frequency and not sparse


@lowers("_embedding_bag _embedding_bag_forward_only", when=_is_dense)
def _forward(c: Call, table: Value, index: Value, offsets: Value, *rest: Any) -> list[Value | None]:
    _, mode, _, weights, _, padding = rest
    index = checked(c, index, table.shape[0])
    bags, rows = _Bags(index, offsets, c.shape[0], padding), widened(table).take(index)
    winners = None
    if mode == _MAX:
        out = full(c.b, c.shape, -INF, rows.dtype).put(bags.of, rows, 0, "maximum")
        places = c.b.where(rows == out.take(bags.of), c.b.iota("i64", rows.shape), index.shape[0])
        first = full(c.b, c.shape, index.shape[0], "i64").put(bags.of, places, 0, "minimum")
        is_empty = along(bags.sizes, 0, 2) == 0
        out = c.b.where(is_empty, 0, out)
        winners = c.b.where(is_empty, 0, padded(index, 0, 0, 0, 1).take(first))
    else:
        out = full(c.b, c.shape, 0, rows.dtype).put(bags.of, _weighted(rows, weights), 0, "add")
        out = bags.means(out) if mode == _MEAN else out
    owners, sizes = (
        padded(x, 0, 0, 0, c.shape_of(i)[0] - x.shape[0])
        for i, x in ((1, bags.owners), (2, bags.sizes))
    )
    return [out, owners, sizes, winners]


@lowers("_embedding_bag_backward", when=lambda *given: not given[7] and not given[9])
def _backward(c: Call, grad: Value, index: Value, offsets: Value, *rest: Any) -> Value:
    _, _, winners, _, _, mode, _, weights, padding = rest
    grad, index = widened(grad), index.convert("i64")
    bags, zeros = _Bags(index, offsets, grad.shape[0], padding), full(c.b, c.shape, 0, grad.dtype)
    if mode == _MAX:
        winners = c.b.where(along(bags.sizes, 0, 2) == 0, -1, winners.convert("i64"))
        return put_along(zeros, 0, winners, grad, "add")
    rows = (bags.means(grad) if mode == _MEAN else grad).take(bags.of)
    counts = (bags.of >= 0) & (bags.of < grad.shape[0])
    return zeros.put(c.b.where(counts, index, -1), _weighted(rows, weights), 0, "add")


@lowers("_embedding_bag_per_sample_weights_backward")
def _by_weights(c: Call, grad: Value, table: Value, index: Value, *rest: Any) -> Value:
    offsets, _, _, padding = rest
    bags = _Bags(index.convert("i64"), offsets, grad.shape[0], padding)
    totals = (widened(grad).take(bags.of) * widened(table).take(index)).sum(1)
    return c.b.where((bags.of >= 0) & (bags.of < grad.shape[0]), totals, 0)
