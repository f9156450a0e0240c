"""Pooling over the last two or three axes. Gradients gather from the windows around an element,
so nothing is scattered."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ...builder import Builder, Value, Window
from ...values import Length, Operand, Shape
from .common import (
    along,
    count,
    each_axis,
    extreme,
    padded,
    positions,
    repeated,
    replaced,
    widened,
)
from .table import Call, lowers, trimmed


class _Slide:
    """Windows that move from an input of shape `fine` to a result of shape `coarse`."""

    def __init__(self, rank: int, fine: Shape, coarse: Shape, *motion: Any) -> None:
        size, stride, padding, dilation = motion
        self.fine, self.coarse, self.axes = fine, coarse, range(len(fine) - rank, len(fine))
        self.size, self.stride, self.low, self.dilation = (
            [plain] * self.axes.start + each_axis(entries, rank)
            for entries, plain in ((size, 1), (stride or size, 1), (padding, 0), (dilation, 1))
        )

    def span(self, axis: int) -> int:
        return (self.size[axis] - 1) * self.dilation[axis] + 1

    def window(self, ceil_mode: bool) -> Window:
        high = list(self.low)
        for a in self.axes if ceil_mode else ():
            high[a] = (self.coarse[a] - 1) * self.stride[a] + self.span(a) - self.low[a]
            high[a] -= self.fine[a]
        return Window(self.size, self.low, high, self.stride, self.dilation)

    def divisor(self, b: Builder, counts_padding: bool, override: int | None) -> Any:
        """What lies past the padding never counts."""
        if override:
            return b.scalar(override, "i64")
        total = b.scalar(1, "i64")
        for a in self.axes:
            margin = self.low[a] if counts_padding else 0
            start = positions(b, self.coarse, a) * self.stride[a] - self.low[a]
            end = (start + self.size[a]).minimum(self.fine[a] + margin)
            total = total * (end - start.maximum(-margin))
        return total

    def around(self, y: Value, fill: Operand) -> Value:
        """For each element of the input, the entries of `y` whose windows span it, along new last
        axes. Those are as long as the most that there can be, and filled up."""
        b = y.builder
        for a in self.axes:
            stride, low = self.stride[a], self.low[a]
            most = -(-self.span(a) // stride)
            y = repeated(y, a, stride)
            y = padded(y, fill, a, (most - 1) * stride - low, self.fine[a] + low - y.shape[a])
            y = y.windows(a, most, 1, stride)
            y = y.reshape(replaced(y.shape, a, self.fine[a]))
            if self.span(a) % stride:
                back = (most - 1 - positions(b, y.shape, -1)) * stride
                offset = (positions(b, y.shape, a) + low) % stride + back
                y = b.where(offset < self.span(a), y, fill)
        return y


def _places(b: Builder, shape: Shape, rank: int) -> Value:
    """PyTorch's indices number the elements of one channel."""
    plane = shape[len(shape) - rank :]
    total = count(plane)
    dtype = "i32" if isinstance(total, int) and total < 1 << 31 else "i64"
    return b.iota(dtype, [total]).reshape(plane).broadcast(shape)


def _choose(old: Sequence[Value], new: Sequence[Value]) -> list[Value]:
    """The first maximum or the last NaN, of pairs of a value and its place; padding's is -1."""
    b = old[0].builder
    wins = ((new[0] > old[0]) | b.apply("ne", new[0], new[0]) | (old[1] < 0)) & (new[1] >= 0)
    return [b.where(wins, n, o) for n, o in zip(new, old, strict=True)]


def _max_pool(rank: int, c: Call, x: Value, *rest: Any) -> Sequence[Value]:
    """The values do not come from the fold that finds the indices, which is dead without them."""
    *motion, ceil_mode = rest
    window = _Slide(rank, x.shape, c.shape, *motion).window(ceil_mode)
    pairs, initial = [x, _places(c.b, x.shape, rank)], [extreme(x.dtype, False), -1]
    return c.b.pool("max", x, window), c.b.pool_with(_choose, pairs, initial, window)[1]


def _routed(rank: int, c: Call, grads: Value, indices: Value, axes: Sequence[int]) -> Value:
    """Sums over `axes` the gradients whose index is the element's own place."""
    shape = [1 if axis in axes else length for axis, length in enumerate(grads.shape)]
    places = _places(c.b, c.shape, rank).reshape(shape)
    return c.b.where(indices.convert(places.dtype) == places, grads, 0).sum(axes)


def _max_pool_backward(rank: int, c: Call, grad: Value, x: Value, *rest: Any) -> Value:
    *motion, _, indices = rest
    slide = _Slide(rank, c.shape, grad.shape, *motion)
    grads, indices = slide.around(widened(grad), 0), slide.around(indices.reshape(grad.shape), -1)
    return _routed(rank, c, grads, indices, range(x.rank, grads.rank))


def _average_pool(rank: int, c: Call, x: Value, *rest: Any) -> Value:
    size, stride, padding, ceil_mode, *counting = rest
    slide = _Slide(rank, x.shape, c.shape, size, stride, padding, 1)
    total = c.b.pool("sum", widened(x), slide.window(ceil_mode)).reshape(c.shape)
    return c.b.apply("div", total, slide.divisor(c.b, *counting).convert(total.dtype))


def _average_pool_backward(rank: int, c: Call, grad: Value, x: Value, *rest: Any) -> Value:
    size, stride, padding, _, *counting = rest
    slide, grad = _Slide(rank, c.shape, grad.shape, size, stride, padding, 1), widened(grad)
    shares = slide.around(grad / slide.divisor(c.b, *counting).convert(grad.dtype), 0)
    return shares.sum(range(x.rank, shares.rank))


def _bins(b: Builder, length: Length, bins: Length) -> tuple[Value, Value]:
    """Where each adaptive window starts and ends."""
    i = b.iota("i64", [bins])
    return i * length // bins, ((i + 1) * length + (bins - 1)) // bins


def _binned(x: Value, shape: Shape, rank: int, fill: Operand) -> tuple[Value, list[int]]:
    """Splits each of the last axes into bins and their members, and lists the members' axes.

    The bins that hold an element are found by the same formula, so gradients use it too.
    """
    b, first = x.builder, x.rank - rank
    for axis in reversed(range(first, first + rank)):
        length, bins = x.shape[axis], shape[axis]
        if bins == 0 or length % bins == 0:
            x = x.reshape(replaced(x.shape, axis, bins, length // (bins or 1)))
            continue
        most = (length + bins - 1) // bins + 1
        start, end = (along(bound, 0, 2) for bound in _bins(b, length, bins))
        members = start + b.iota("i64", [bins, most], 1)
        inside = (members < end).reshape([bins, most, *[1] * (x.rank - axis - 1)])
        x = b.where(inside, x.take(members, axis), fill)
    return x, [first + 2 * i + 1 for i in range(rank)]


def _per_member(y: Value, fine: Shape, rank: int) -> Value:
    """Divides by the number of elements in each bin."""
    members = y.builder.scalar(1, "i64")
    for axis in range(y.rank - rank, y.rank):
        start, end = _bins(y.builder, fine[axis], y.shape[axis])
        members = members * along(end - start, axis, y.rank)
    return y / members.convert(y.dtype)


def _adaptive_average(rank: int, c: Call, x: Value) -> Value:
    members, axes = _binned(widened(x), c.shape, rank, 0)
    return _per_member(members.sum(axes), x.shape, rank)


def _adaptive_average_backward(rank: int, c: Call, grad: Value) -> Value:
    shares, axes = _binned(_per_member(widened(grad), c.shape, rank), c.shape, rank, 0)
    return shares.sum(axes)


def _adaptive_max(rank: int, c: Call, x: Value) -> Sequence[Value]:
    lowest = extreme(x.dtype, False)
    members, axes = _binned(x, c.shape, rank, lowest)
    places, _ = _binned(_places(c.b, x.shape, rank), c.shape, rank, -1)
    return members.max(axes), c.b.reduce_with(_choose, [members, places], [lowest, -1], axes)[1]


def _adaptive_max_backward(rank: int, c: Call, grad: Value, x: Value, indices: Value) -> Value:
    grads, axes = _binned(widened(grad), c.shape, rank, 0)
    return _routed(rank, c, grads, _binned(indices, c.shape, rank, -1)[0], axes)


_BUILDS: dict[str, Callable[..., Any]] = {
    "max_pool{}d_with_indices": _max_pool,
    "max_pool{}d_with_indices_backward": _max_pool_backward,
    "avg_pool{}d": _average_pool,
    "avg_pool{}d_backward": _average_pool_backward,
    "_adaptive_avg_pool{}d": _adaptive_average,
    "_adaptive_avg_pool{}d_backward": _adaptive_average_backward,
    "adaptive_max_pool{}d": _adaptive_max,
    "adaptive_max_pool{}d_backward": _adaptive_max_backward,
}
for _name, _build in _BUILDS.items():
    for _rank in (2, 3):
        lowers(_name.format(_rank))(partial(trimmed(_build), _rank))
