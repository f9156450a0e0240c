"""Softmax and the normalisations, with their gradients."""

from collections.abc import Sequence
from typing import Any

from ...builder import Value
from ...values import Shape
from .common import INF, along, cast, count, opmath, widened, with_axis
from .reductions import moments
from .table import Call, lowers

Results = Sequence[Value | None]


@lowers("_softmax")
def softmax(c: Call, x: Value, dim: int) -> Value:
    x, axis = with_axis(widened(x), dim)
    weights = (x - x.max(axis, keepdims=True)).exp()
    return weights / weights.sum(axis, keepdims=True)


@lowers("_safe_softmax")
def _safe_softmax(c: Call, x: Value, dim: int) -> Value:
    """A row of -inf gives zeros."""
    x, axis = with_axis(widened(x.convert(c.dtype)), dim)
    top = x.max(axis, keepdims=True)
    weights = (x - c.b.where(top == -INF, 0, top)).exp()
    return weights / c.b.where(top == -INF, 1, weights.sum(axis, keepdims=True))


@lowers("_log_softmax")
def _log_softmax(c: Call, x: Value, dim: int) -> Value:
    x, axis = with_axis(widened(x), dim)
    shifted = x - x.max(axis, keepdims=True)
    return shifted - shifted.exp().sum(axis, keepdims=True).log()


@lowers("_softmax_backward_data")
def _softmax_backward(c: Call, grad: Value, y: Value, dim: int) -> Value:
    y, axis = with_axis(widened(y), dim)
    grad = grad.convert(y.dtype).reshape(y.shape)
    return y * (grad - (grad * y).sum(axis, keepdims=True))


@lowers("_log_softmax_backward_data")
def _log_softmax_backward(c: Call, grad: Value, y: Value, dim: int) -> Value:
    y, axis = with_axis(widened(y), dim)
    grad = grad.convert(y.dtype).reshape(y.shape)
    return grad - y.exp() * grad.sum(axis, keepdims=True)


def _laid(x: Value | None, like: Value, axes: Sequence[int]) -> Any:
    """A parameter or a statistic that varies along these axes, ready to meet `like`."""
    shape = [length if axis in axes else 1 for axis, length in enumerate(like.shape)]
    return None if x is None else x.convert(like.dtype).reshape(shape)


def _others(x: Value, axes: Sequence[int]) -> list[int]:
    return [axis for axis in range(x.rank) if axis not in axes]


def _affine(y: Value, weight: Value | None, bias: Value | None, axes: Sequence[int]) -> Value:
    y = y if weight is None else y * _laid(weight, y, axes)
    return y if bias is None else y + _laid(bias, y, axes)


def _normalised(c: Call, x: Value, axes: Sequence[int], eps: Any) -> tuple[Value, ...]:
    """The result, the mean, the reciprocal deviation and the variance."""
    mean, centred, variance = moments(widened(x), axes)
    rstd = (variance + cast(c.b, eps, mean.dtype)).rsqrt()
    return centred * rstd, mean, rstd, variance


def _gradients(
    grad: Value,
    x: Value,
    mean: Value | None,
    rstd: Value,
    weight: Value | None,
    reduced: Sequence[int],
    learned: Sequence[int],
) -> Results:
    """Of the input, the weight and the bias. The statistics were taken over the `reduced` axes,
    and the parameters vary along the `learned` ones."""
    x = widened(x)
    grad, kept = grad.convert(x.dtype).reshape(x.shape), _others(x, reduced)
    rstd = _laid(rstd, x, kept)
    unit = (x if mean is None else x - _laid(mean, x, kept)) * rstd
    pull = _affine(grad, weight, None, learned)
    inner = pull if mean is None else pull - pull.mean(reduced, keepdims=True)
    inner = inner - unit * (pull * unit).mean(reduced, keepdims=True)
    shared = _others(x, learned)
    return rstd * inner, (grad * unit).sum(shared), grad.sum(shared)


def _last(x: Value, shape: Shape) -> range:
    return range(x.rank - len(shape), x.rank)


@lowers("native_layer_norm")
def layer_norm(c: Call, x: Value, shape: Shape, weight: Any, bias: Any, eps: Any) -> Results:
    y, mean, rstd, _ = _normalised(c, x, _last(x, shape), eps)
    return _affine(y, weight, bias, _last(x, shape)), mean, rstd


@lowers("native_layer_norm_backward")
def _layer_norm_backward(
    c: Call, grad: Value, x: Value, shape: Shape, mean: Value, rstd: Value, weight: Any
) -> Results:
    return _gradients(grad, x, mean, rstd, weight, _last(x, shape), _last(x, shape))


@lowers("_fused_rms_norm")
def _rms_norm(c: Call, x: Value, shape: Shape, weight: Any, eps: Any) -> Results:
    x, axes = widened(x), _last(x, shape)
    eps = (2.0**-52 if x.dtype == "f64" else 2.0**-23) if eps is None else eps
    rstd = ((x * x).mean(axes, keepdims=True) + cast(c.b, eps, x.dtype)).rsqrt()
    return _affine(x * rstd, weight, None, axes), rstd


@lowers("_fused_rms_norm_backward")
def _rms_norm_backward(
    c: Call, grad: Value, x: Value, shape: Shape, rstd: Value, weight: Any
) -> Results:
    return _gradients(grad, x, None, rstd, weight, _last(x, shape), _last(x, shape))


def _grouped(x: Value, groups: int) -> Value:
    return x.reshape([x.shape[0], groups, x.shape[1] // groups, count(x.shape[2:])])


@lowers("native_group_norm")
def _group_norm(c: Call, x: Value, weight: Any, bias: Any, *rest: Any) -> Results:
    *_, groups, eps = rest
    y, mean, rstd, _ = _normalised(c, _grouped(x, groups), (2, 3), eps)
    return _affine(y, weight, bias, (1, 2)), mean, rstd


@lowers("native_group_norm_backward")
def _group_norm_backward(
    c: Call, grad: Value, x: Value, mean: Value, rstd: Value, weight: Any, *rest: Any
) -> Results:
    *_, groups, _ = rest
    return _gradients(grad, _grouped(x, groups), mean, rstd, weight, (2, 3), (1, 2))


def _running_rstd(c: Call, variance: Value, eps: Any, dtype: str) -> Value:
    return (variance.convert(dtype) + cast(c.b, eps, dtype)).rsqrt()


@lowers("_native_batch_norm_legit_no_training")
def _frozen_batch_norm(
    c: Call, x: Value, weight: Any, bias: Any, mean: Value, variance: Value, _: Any, eps: Any
) -> Results:
    x = widened(x)
    mean, rstd = mean.convert(x.dtype), _running_rstd(c, variance, eps, x.dtype)
    scale = _affine(rstd, weight, None, [0])
    shift = _affine(-mean * scale, None, bias, [0])
    y = x * along(scale, 1, x.rank) + along(shift, 1, x.rank)
    # Only GPUs save the statistics.
    return (y, None, None) if c.shape_of(1) == (0,) else (y, mean, rstd)


@lowers("_native_batch_norm_legit_functional")
def _batch_norm(c: Call, x: Value, weight: Any, bias: Any, *rest: Any) -> Results:
    old_mean, old_variance, training, momentum, eps = rest
    if not training:
        frozen = _frozen_batch_norm(c, x, weight, bias, old_mean, old_variance, momentum, eps)
        return *frozen, old_mean, old_variance
    axes = _others(x, [1])
    y, mean, rstd, variance = _normalised(c, x, axes, eps)
    results = [_affine(y, weight, bias, [1]), mean, rstd]
    if old_mean is not None:
        length = cast(c.b, count([x.shape[axis] for axis in axes]), y.dtype)
        momentum = cast(c.b, momentum, y.dtype)
        for old, new in ((old_mean, mean), (old_variance, variance * (length / (length - 1)))):
            results.append((1 - momentum) * _laid(old, y, [1]) + momentum * new)
    return results


@lowers("_native_batch_norm_legit.no_stats", when=lambda x, weight, bias, training: training)
def _batch_norm_without_history(c: Call, x: Value, weight: Any, bias: Any, *rest: Any) -> Results:
    return _batch_norm(c, x, weight, bias, None, None, *rest)


@lowers("native_batch_norm_backward")
def _batch_norm_backward(c: Call, grad: Value, x: Value, weight: Any, *rest: Any) -> Results:
    old_mean, old_variance, mean, rstd, training, eps, _ = rest
    axes, dtype = _others(x, [1]), opmath(x.dtype)
    if training:
        return _gradients(grad, x, mean, rstd, weight, axes, [1])
    rstd = _running_rstd(c, old_variance, eps, dtype)
    _, *learned = _gradients(grad, x, old_mean, rstd, weight, axes, [1])
    scale = _affine(rstd, weight, None, [0])
    return grad.convert(dtype) * along(scale, 1, x.rank), *learned
