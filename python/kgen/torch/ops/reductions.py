"""Reductions, scans and sorts."""

import itertools
import math
from array import array
from collections.abc import Sequence
from typing import Any

from ...builder import Value
from .common import (
    INF,
    cast,
    count,
    equals,
    extreme,
    full,
    is_fixed,
    is_float,
    moved,
    widened,
    with_axis,
)
from .indexing import checked, take_along
from .pointwise import common_dtype, power
from .table import Call, lowers


def axes_of(x: Value, dims: Any) -> list[int]:
    """No dims mean all."""
    if dims is None or not x.rank or (not isinstance(dims, int) and not dims):
        return list(range(x.rank))
    return sorted(dim % x.rank for dim in ([dims] if isinstance(dims, int) else dims))


def _as_result(c: Call, x: Value) -> Value:
    return widened(cast(c.b, x, c.dtype))


def _fold(reduction: str, whole: str, partial: str) -> None:
    def build(c: Call, x: Value, dims: Any) -> Value:
        return _as_result(c, x).reduce(reduction, axes_of(x, dims))

    lowers(whole)(lambda c, x: build(c, x, None))
    lowers(partial)(build)


_fold("sum", "sum", "sum.dim_IntList")
_fold("mean", "mean", "mean.dim")
_fold("prod", "prod", "prod.dim_int")
_fold("max", "max", "amax")
_fold("min", "min", "amin")


def _truth(reduction: str) -> None:
    @lowers(f"{reduction}.default,dim,dims")
    def build(c: Call, x: Value, dims: Any = None) -> Value:
        """Here an empty list means no axes."""
        return x.convert("i1").reduce(reduction, [] if dims == [] else axes_of(x, dims))


def _extremes(reduction: str) -> None:
    @lowers(f"arg{reduction}")
    def position(c: Call, x: Value, dim: int | None) -> Value:
        x, axis = with_axis(x.reshape([count(x.shape)]) if dim is None else x, dim or 0)
        return _ordered(x).reduce(f"arg{reduction}", axis)

    @lowers(f"{reduction}.dim")
    def both(c: Call, x: Value, dim: int) -> Sequence[Value]:
        return x.reduce(reduction, axes_of(x, dim)), position(c, x, dim)

    @lowers(f"cum{reduction}")
    def running(c: Call, x: Value, dim: int) -> Sequence[Value]:
        """Ties and NaNs go to the latest."""

        def combine(old: Sequence[Value], new: Sequence[Value]) -> list[Value]:
            wins = c.b.apply("ge" if reduction == "max" else "le", new[0], old[0])
            wins = (wins | c.b.apply("ne", new[0], new[0])) & (new[1] >= 0)
            return [c.b.where(wins, n, o) for n, o in zip(new, old, strict=True)]

        x, axis = with_axis(_ordered(x), dim)
        initial = cast(c.b, extreme(x.dtype, reduction == "min"), x.dtype), -1
        return c.b.scan_with(combine, [x, c.b.iota("i64", x.shape, axis)], initial, axis)


def _ordered(x: Value) -> Value:
    return x.convert("u8") if x.dtype == "i1" else x


_truth("any")
_truth("all")
_extremes("max")
_extremes("min")


def moments(x: Value, axes: Sequence[int]) -> tuple[Value, Value, Value]:
    """The mean, the deviations and their mean square, in the form that kgen takes in one pass."""
    mean = x.mean(axes, keepdims=True)
    centred = x - mean
    return mean, centred, (centred * centred).mean(axes, keepdims=True)


@lowers("var_mean.correction")
def _variance_and_mean(c: Call, x: Value, dims: Any, correction: Any) -> tuple[Value, Value]:
    axes = axes_of(x, dims)
    mean, centred, _ = moments(widened(x), axes)
    length = cast(c.b, count([x.shape[axis] for axis in axes]), mean.dtype)
    freedom = length - cast(c.b, 1 if correction is None else correction, mean.dtype)
    return (centred * centred).sum(axes) / freedom.maximum(0), mean


@lowers("std_mean.correction")
def _deviation_and_mean(c: Call, x: Value, dims: Any, correction: Any) -> tuple[Value, Value]:
    variance, mean = _variance_and_mean(c, x, dims, correction)
    return variance.sqrt(), mean


lowers("var.correction")(lambda c, x, dims, less: _variance_and_mean(c, x, dims, less)[0])
lowers("std.correction")(lambda c, x, dims, less: _deviation_and_mean(c, x, dims, less)[0])


@lowers("logsumexp")
def _logsumexp(c: Call, x: Value, dims: Any) -> Value:
    x, axes = _as_result(c, x), axes_of(x, dims)
    top = x.max(axes, keepdims=True)
    top = c.b.where(abs(top) == INF, 0, top)
    return (x - top).exp().sum(axes, keepdims=True).log() + top


@lowers("linalg_vector_norm", when=lambda x, order: is_fixed(order))
def _norm(c: Call, x: Value, order: float, dims: Any) -> Value:
    x, axes = _as_result(c, x), axes_of(x, dims)
    if math.isinf(order):
        return abs(x).reduce("max" if order > 0 else "min", axes)
    if order == 0:
        return (x != 0).convert(x.dtype).sum(axes)
    total = power(c.b, x if equals(order, 2) else abs(x), float(order)).sum(axes)
    return power(c.b, total, 1 / order)


@lowers("_cdist_forward")
def _distances(c: Call, x: Value, y: Value, order: float) -> Value:
    x = widened(x).reshape([*x.shape[:-1], 1, x.shape[-1]])
    y = widened(y).reshape([*y.shape[:-2], 1, y.shape[-2], x.shape[-1]])
    return _norm(c, x - y, order, -1).maximum(0)


@lowers("_pdist_forward", when=lambda x: is_fixed(x.shape[0]) and 1 < x.shape[0] <= 1024)
def _pair_distances(c: Call, x: Value, order: float) -> Value:
    pairs = [*itertools.combinations(range(c.examples[0].shape[0]), 2)]
    rows = c.b.constant("i64", [len(pairs), 2], array("q", itertools.chain(*pairs)))
    ends = widened(x).take(rows)
    return _norm(c, ends.slice(1, 0, 1) - ends.slice(1, 1, 2), order, -1).maximum(0)


@lowers("isin.Tensor_Tensor,Tensor_Scalar")
def _is_in(c: Call, x: Value, among: Any, _: bool, invert: bool) -> Value:
    dtype = common_dtype(c.examples[:2])
    among = cast(c.b, among, dtype)
    found = x.convert(dtype).reshape([*x.shape, 1]) == among.reshape([count(among.shape)])
    return found.any(-1) ^ invert


def _running(reduction: str) -> None:
    @lowers(f"cum{reduction}")
    def build(c: Call, x: Value, dim: int) -> Value:
        x, axis = with_axis(_as_result(c, x), dim)
        return x.cumulative(reduction, axis)


_running("sum")
_running("prod")


@lowers("sort")
def _sort(c: Call, x: Value, dim: int, descending: bool) -> Sequence[Value]:
    x, axis = with_axis(_ordered(x), dim)
    if 0 in x.shape:
        return x, x
    order = x.argsort(axis, descending)
    return take_along(x, axis, order), order


lowers("sort.stable")(lambda c, x, stable, dim, descending: _sort(c, x, dim, descending))


@lowers("searchsorted.Tensor", when=lambda ordered: is_fixed(ordered.shape[-1]))
def _search(
    c: Call, ordered: Value, x: Value, _: bool, right: bool, side: Any = None, sorter: Any = None
) -> Value:
    """Bisects, with a step for each bit of the length."""
    length, dtype = ordered.shape[-1], common_dtype(c.examples[:2])
    ordered, x = ordered.convert(dtype), x.convert(dtype)
    if sorter is not None and 0 not in ordered.shape:
        ordered = take_along(ordered, ordered.rank - 1, checked(c, sorter, length))
    low, high = (full(c.b, x.shape, end, "i64") for end in (0, length))
    for _step in range(length.bit_length() if isinstance(length, int) and 0 not in x.shape else 0):
        middle = (low + high) >> 1
        met = ordered.take(middle) if ordered.rank == 1 else take_along(ordered, x.rank - 1, middle)
        stops = (met > x if right or side == "right" else met >= x) | (low == high)
        low, high = c.b.where(stops, low, middle + 1), c.b.where(stops, middle, high)
    return low


@lowers("bucketize.Tensor", when=lambda x, bounds: is_fixed(bounds.shape[-1]))
def _bucketize(c: Call, x: Value, bounds: Value, narrow: bool, right: bool) -> Value:
    return _search(c, bounds, x, narrow, right)


@lowers("topk")
def _top_k(c: Call, x: Value, k: Any, dim: int, largest: bool) -> Sequence[Value]:
    """NaN is above everything, whereas kgen's order goes by its sign."""
    x, axis = with_axis(_ordered(x), dim)
    turn = "neg" if is_float(x.dtype) else "not"
    keys = moved(x if largest else c.b.apply(turn, x), axis, -1)
    if is_float(x.dtype):
        nan = math.copysign(math.nan, 1 if largest else -1)
        keys = c.b.where(c.b.apply("ne", keys, keys), nan, keys)
    best, order = (moved(part, -1, axis) for part in keys.top_k(k))
    return best if largest else c.b.apply(turn, best), order
