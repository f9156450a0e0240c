"""The negative log likelihood, which cross entropy ends in. Other losses are decomposed."""

from collections.abc import Sequence
from typing import Any

from ...builder import Value
from .common import full, positions, replaced, widened
from .indexing import take_along
from .table import Call, lowers

_NONE, _MEAN = 0, 1


def _targets(x: Value, target: Value) -> tuple[int, Value]:
    """The axis of classes, and the targets with length 1 there."""
    axis = min(x.rank - 1, 1)
    return axis, target.convert("i64").reshape(replaced(x.shape, axis, 1))


def _weights(c: Call, target: Value, weight: Value | None, dtype: str) -> Value:
    if weight is None:
        return full(c.b, target.shape, 1, dtype)
    return weight.convert(dtype).take(target)


@lowers("nll_loss_forward nll_loss2d_forward")
def _nll(
    c: Call, x: Value, target: Value, weight: Any, reduction: int, ignored: Any
) -> Sequence[Value | None]:
    x = widened(x)
    axis, target = _targets(x, target)
    counts, known = target != ignored, (target >= 0) & (target < x.shape[axis])
    c.context.require(known | ~counts, "a target is out of range in nll_loss")
    weights = c.b.where(counts, _weights(c, target, weight, x.dtype), 0)
    picked = full(c.b, target.shape, 0, x.dtype) if 0 in x.shape else take_along(x, axis, target)
    losses = c.b.where(counts, -picked * weights, 0)
    if reduction == _NONE and x.rank > 1:
        return losses, None
    total = weights.sum()
    return losses.sum() / total if reduction == _MEAN else losses.sum(), total


@lowers("nll_loss_backward nll_loss2d_backward")
def _nll_backward(c: Call, grad: Value, x: Value, target: Value, weight: Any, *rest: Any) -> Value:
    """A comparison rather than a scatter, so that it fuses into the softmax's gradient."""
    reduction, ignored, total = rest
    axis, target = _targets(x, target)
    grad = widened(grad).reshape(target.shape if reduction == _NONE else [])
    if reduction == _MEAN:
        grad = grad / total.convert(grad.dtype)
    hit = (positions(c.b, x.shape, axis) == target) & (target != ignored)
    return c.b.where(hit, -grad * _weights(c, target, weight, grad.dtype), 0)
