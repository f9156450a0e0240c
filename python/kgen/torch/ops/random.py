"""Random operators. Each takes its own range of counters under the launch's key, so the numbers
follow PyTorch's seed, but are not those that eager PyTorch draws."""

import math
from collections.abc import Sequence
from typing import Any

from ...builder import Value
from ...values import Shape
from .common import cast, equals, fitted, full, opmath, widened
from .table import Call, lowers

_DIGITS = {"f16": 11, "bf16": 8, "f32": 24, "f64": 53}
_STREAM_BITS = 44  # Of a counter, which number the elements of one operator.


def new_state(c: Call) -> Value:
    """A u64[2], from which `uniform` gives the same numbers each time."""
    c.context.streams += 1
    words = c.context.key.convert("u64"), c.b.scalar(c.context.streams << _STREAM_BITS, "u64")
    return c.b.concatenate([word.reshape([1]) for word in words])


def _bits(state: Value, shape: Shape) -> Value:
    return state.builder.random_bits(state, "u64", shape)[1]


def uniform(state: Value, shape: Shape, dtype: str = "f32") -> Value:
    """In [0, 1), and still so once rounded to `dtype`."""
    digits = _DIGITS[dtype]
    whole = (_bits(state, shape) >> 64 - digits).convert("i64" if digits > 31 else "i32")
    return whole.convert(opmath(dtype)) * 2.0**-digits


def _draw(c: Call, dtype: str | None = None) -> Value:
    return uniform(new_state(c), c.shape, dtype or ("f64" if c.dtype == "f64" else "f32"))


def _is_real(x: Any) -> bool:
    return x.is_floating_point()


lowers("rand rand_like")(lambda c: _draw(c, c.dtype))


@lowers("uniform", when=_is_real)
def _uniform(c: Call, x: Value, low: Any, high: Any) -> Value:
    low, high = (cast(c.b, bound, opmath(c.dtype)) for bound in (low, high))
    drawn = (low + _draw(c, c.dtype) * (high - low)).convert(c.dtype)
    return c.b.where(drawn == high.convert(c.dtype), low.convert(c.dtype), drawn)


@lowers("normal.Tensor_float,float_Tensor,Tensor_Tensor,float_float")
def _normal(c: Call, mean: Any, deviation: Any) -> Value:
    """By Box and Muller's transform."""
    radius = (-2 * (1 - _draw(c)).log()).sqrt()
    unit = radius * c.b.apply("cos", _draw(c) * (2 * math.pi))
    mean, deviation = (fitted(cast(c.b, x, unit.dtype), c.shape) for x in (mean, deviation))
    return mean + unit * deviation


lowers("randn randn_like")(lambda c: _normal(c, 0, 1))
lowers("normal_functional")(lambda c, x, mean, deviation: _normal(c, mean, deviation))


@lowers("exponential")
def _exponential(c: Call, x: Value, rate: Any) -> Value:
    """Never 0, since samplers divide by it."""
    drawn = _draw(c).maximum(2.0**-24)
    return -c.b.apply("log1p", -drawn) / cast(c.b, rate, drawn.dtype)


@lowers("randint.low")
def _integers(c: Call, low: Any, high: Any) -> Value:
    low, high = (cast(c.b, bound, "i64") for bound in (low, high))
    return low + (_bits(new_state(c), c.shape) % (high - low).convert("u64")).convert("i64")


lowers("randint")(lambda c, high: _integers(c, 0, high))
lowers("randint_like")(lambda c, x, high: _integers(c, 0, high))
lowers("randint_like.low_dtype")(lambda c, x, low, high: _integers(c, low, high))
lowers("randperm")(lambda c: _bits(new_state(c), c.shape).argsort())


@lowers("bernoulli.p,Tensor")
def _bernoulli(c: Call, x: Value, chance: Any) -> Value:
    drawn = _draw(c)
    return drawn < fitted(cast(c.b, chance, drawn.dtype), c.shape)


lowers("bernoulli")(lambda c, chance: _bernoulli(c, chance, chance))


def _mixed(x: Value) -> Value:
    """MurmurHash3's last step, without the shift that only helps the low bits."""
    x = (x ^ x >> 16) * 0x85EBCA6B
    return (x ^ x >> 13) * 0xC2B2AE35


def survivors(state: Value, shape: Shape, chance: Any) -> Value:
    """Dropout's mask, given the chance of dropping. The generator only keys each row, whose
    elements then hash their columns, which is several times as fast."""
    b, shape = state.builder, list(shape) or [1]
    keys = _bits(state, [*shape[:-1], 1])
    words = _mixed(b.iota("u32", shape[-1:]) ^ keys.convert("u32")) + (keys >> 32).convert("u32")
    least = (cast(b, chance, "f32") * 2.0**24).convert("u32")
    return _mixed(words) >> 8 >= least


def thinned(x: Value, mask: Value, chance: Any) -> Value:
    b = x.builder
    left = 1 - cast(b, chance, x.dtype)
    return x * (mask.convert(x.dtype) * b.where(left == 0, 0, 1 / left))


@lowers("native_dropout", when=_is_real)
def _dropout(c: Call, x: Value, chance: Any, training: bool | None) -> Sequence[Value]:
    if training is False or equals(chance, 0):
        return x, full(c.b, c.shape, 1, "i1")
    mask = survivors(new_state(c), x.shape, chance)
    return thinned(widened(x), mask, chance), mask


@lowers("native_dropout_backward")
def _dropout_backward(c: Call, grad: Value, mask: Value, scale: Any) -> Value:
    grad = widened(grad)
    return grad * (mask.convert(grad.dtype).reshape(grad.shape) * cast(c.b, scale, grad.dtype))
