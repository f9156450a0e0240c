"""Elementwise operators. Their formulas see operands that are promoted and widened already."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch._prims_common import ELEMENTWISE_TYPE_PROMOTION_KIND, elementwise_dtypes

from ...builder import Builder, Size, Value
from .common import (
    INF,
    bits_of,
    cast,
    equals,
    expanded,
    fitted,
    is_float,
    operand,
    opmath,
    scaled,
)
from .table import DTYPES, Call, lowers, trimmed

Formula = Callable[..., Value]


def _promoted(c: Call, x: Any, dtype: str, compute: str) -> Any:
    """Only a scalar skips the rounding to the operands' common type."""
    if isinstance(x, Value) and x.rank:
        return fitted(x, c.shape).convert(dtype).convert(compute)
    if compute == "u64" and isinstance(x, int):
        return cast(c.b, x, compute)
    return operand(c.b, x, compute) if isinstance(x, Value | Size | int | float) else x


def arithmetic(names: str, formula: Formula) -> None:
    """The operands take the result's type."""
    formula = trimmed(formula)

    @lowers(names)
    def build(c: Call, *arguments: Any) -> Value:
        operands = (_promoted(c, x, c.dtype, opmath(c.dtype)) for x in arguments)
        return expanded(formula(c.b, *operands), c.shape)


def predicate(names: str, formula: Formula, dtype: str | None = None) -> None:
    """The operands take `dtype`, or else their common type."""

    @lowers(names)
    def build(c: Call, *arguments: Any) -> Value:
        common = dtype or common_dtype(c.examples)
        return formula(c.b, *(_promoted(c, x, common, common) for x in arguments))


def common_dtype(examples: list[Any]) -> str:
    kind = ELEMENTWISE_TYPE_PROMOTION_KIND.DEFAULT
    return DTYPES[elementwise_dtypes(*examples, type_promotion_kind=kind)[1]]


def _op(name: str) -> Formula:
    return lambda b, *operands: b.apply(name, *operands)


def _rounding(name: str) -> Formula:
    return lambda b, x: b.apply(name, x) if is_float(x.dtype) else x


def _trunc(b: Builder, x: Value) -> Value:
    return b.where(x < 0, b.apply("ceil", x), x.floor()) if is_float(x.dtype) else x


def _sign(b: Builder, x: Value) -> Value:
    """NaN gives 0."""
    return x if x.dtype == "i1" else (x > 0).convert(x.dtype) - (x < 0).convert(x.dtype)


def _sign_bit(b: Builder, x: Value) -> Value:
    return (x.bitcast(f"i{bits_of(x.dtype)}") if is_float(x.dtype) else x) < 0


def _copy_sign(b: Builder, x: Value, sign: Any) -> Value:
    return b.where(_sign_bit(b, cast(b, sign, x.dtype)), -abs(x), abs(x))


def _logarithm(base: float) -> Formula:
    """Exact at the powers of the base, which programs round up or down."""

    def formula(b: Builder, x: Value) -> Value:
        near = x.log() * (1 / math.log(base))
        whole = b.apply("round_even", near)
        return b.where((base**whole == x) & (abs(near - whole) < 1e-4), whole, near)

    return formula


def _divide(b: Builder, x: Any, y: Any, mode: str | None = None) -> Value:
    quotient = b.apply("div", x, y)
    if mode != "floor":
        return _trunc(b, quotient) if mode else quotient
    if not is_float(quotient.dtype):
        return b.apply("floordiv", x, y)
    return b.where(cast(b, y, quotient.dtype) == 0, quotient, b.apply("floordiv", x, y))


_POWERS: dict[float, Callable[[Value], Value]] = {
    1: lambda x: x,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    0.5: lambda x: x.sqrt(),
    -0.5: lambda x: x.rsqrt(),
    -1: lambda x: 1 / x,
    -2: lambda x: 1 / (x * x),
}


def power(b: Builder, x: Any, y: Any) -> Value:
    if isinstance(y, int | float) and y in _POWERS and (y > 0 or is_float(x.dtype)):
        return _POWERS[y](x)
    if isinstance(x, Value) and x.dtype == "i1":
        return x | ~cast(b, y, "i1")
    return b.apply("pow", x, y)


def _clamp(b: Builder, x: Value, low: Any, high: Any) -> Value:
    x = x if low is None else b.apply("maximum", x, low)
    return x if high is None else b.apply("minimum", x, high)


def _ignoring_nan(name: str) -> Formula:
    return lambda b, x, y: b.where(x != x, y, b.where(y != y, x, b.apply(name, x, y)))


def _hypot(b: Builder, x: Value, y: Value) -> Value:
    """Squares only a ratio, which cannot overflow."""
    x, y = abs(x), abs(y)
    large, small = x.maximum(y), x.minimum(y)
    length = large * (1 + power(b, small / large, 2)).sqrt()
    return b.where((x == INF) | (y == INF), INF, b.where(large == 0, 0, length))


def _lerp(b: Builder, start: Value, end: Value, weight: Any) -> Value:
    """Works from the nearer end, so that it is exact at both."""
    weight = cast(b, weight, start.dtype)
    late = abs(weight) >= 0.5
    return b.where(late, end, start) + b.where(late, weight - 1, weight) * (end - start)


def _shift_right(b: Builder, x: Any, y: Any) -> Value:
    return cast(b, x, (x if isinstance(x, Value) else y).dtype) >> y


def _digamma(b: Builder, x: Value) -> Value:
    return b.where(x == 0, -1 / x, b.apply("digamma", x))


_GELU_SLOPE, _GELU_CUBIC = math.sqrt(2 / math.pi), 0.044715


def _gelu_gate(b: Builder, x: Value, approximate: str) -> Value:
    """From -1 to 1."""
    if approximate == "tanh":
        return (_GELU_SLOPE * (x + _GELU_CUBIC * (x * x * x))).tanh()
    return b.apply("erf", x * math.sqrt(0.5))


def gelu(b: Builder, x: Value, approximate: str) -> Value:
    return 0.5 * x * (1 + _gelu_gate(b, x, approximate))


def _gelu_backward(b: Builder, grad: Value, x: Value, approximate: str) -> Value:
    gate = _gelu_gate(b, x, approximate)
    if approximate == "tanh":
        slope = (1 - gate * gate) * (_GELU_SLOPE * (1 + 3 * _GELU_CUBIC * (x * x)))
    else:
        slope = (x * x * -0.5).exp() * _GELU_SLOPE
    return grad * (0.5 * (1 + gate + x * slope))


def _silu_backward(b: Builder, grad: Value, x: Value) -> Value:
    gate = x.logistic()
    return grad * gate * (1 + x * (1 - gate))


def _softplus(b: Builder, x: Value, beta: Any, threshold: Any) -> Value:
    steep = scaled(x, beta)
    soft = b.apply("log1p", steep.exp())
    return b.where(steep > threshold, x, soft if equals(beta, 1) else soft / beta)


def _elu(b: Builder, x: Value, alpha: Any, scale: Any, input_scale: Any) -> Value:
    below = scaled(b.apply("expm1", scaled(x, input_scale)), alpha * scale)
    return b.where(x > 0, scaled(x, scale), below)


for _name in """neg sqrt rsqrt exp expm1 log log1p tanh sin cos tan erf erfc asin acos atan sinh
    cosh asinh acosh atanh lgamma atan2 maximum minimum""".split():  # noqa: SIM905
    arithmetic(_name, _op(_name))

_ARITHMETIC: dict[str, Formula] = {
    "abs": lambda b, x: x if x.dtype[0] == "u" or x.dtype == "i1" else abs(x),
    "sign sgn": _sign,
    "floor": _rounding("floor"),
    "ceil": _rounding("ceil"),
    "round": _rounding("round_even"),
    "trunc": _trunc,
    "frac": lambda b, x: x - _trunc(b, x),
    "reciprocal": lambda b, x: 1 / x,
    "exp2": lambda b, x: 2**x,
    "log2": _logarithm(2),
    "log10": _logarithm(10),
    "erfinv": _op("erf_inv"),
    "digamma": _digamma,
    "special_i1e": _op("bessel_i1e"),
    "bitwise_not": _op("not"),
    "add.Tensor,Scalar": lambda b, x, y, alpha: x + scaled(y, alpha),
    "sub.Tensor,Scalar": lambda b, x, y, alpha: x - scaled(y, alpha),
    "rsub.Tensor,Scalar": lambda b, x, y, alpha: y - scaled(x, alpha),
    "mul.Tensor,Scalar": _op("mul"),
    "div.Tensor,Scalar,Tensor_mode,Scalar_mode": _divide,
    "floor_divide": lambda b, x, y: _divide(b, x, y, "floor"),
    "remainder.Tensor,Scalar,Scalar_Tensor": _op("mod"),
    "fmod.Tensor,Scalar": _op("rem"),
    "pow.Tensor_Tensor,Tensor_Scalar,Scalar": power,
    "fmax": _ignoring_nan("maximum"),
    "fmin": _ignoring_nan("minimum"),
    "copysign.Tensor,Scalar": _copy_sign,
    "hypot": _hypot,
    "bitwise_and.Tensor,Scalar": _op("and"),
    "bitwise_or.Tensor,Scalar": _op("or"),
    "bitwise_xor.Tensor,Scalar": _op("xor"),
    "bitwise_left_shift.Tensor,Tensor_Scalar __lshift__.Tensor,Scalar": _op("shift_left"),
    "bitwise_right_shift.Tensor,Tensor_Scalar __rshift__.Tensor,Scalar": _shift_right,
    "clamp.default,Tensor hardtanh": _clamp,
    "clamp_min.default,Tensor": _op("maximum"),
    "clamp_max.default,Tensor": _op("minimum"),
    "lerp.Scalar,Tensor": _lerp,
    "addcmul": lambda b, x, y, z, factor: x + scaled(y, factor) * z,
    "addcdiv": lambda b, x, y, z, factor: x + scaled(y, factor) / z,
    "relu": lambda b, x: x.maximum(0),
    "sigmoid": _op("logistic"),
    "sigmoid_backward": lambda b, grad, y: grad * (1 - y) * y,
    "tanh_backward": lambda b, grad, y: grad * (1 - y * y),
    "gelu": gelu,
    "gelu_backward": _gelu_backward,
    "silu": lambda b, x: x * x.logistic(),
    "silu_backward": _silu_backward,
    "threshold": lambda b, x, threshold, value: b.where(x <= threshold, value, x),
    "threshold_backward": lambda b, grad, x, threshold: b.where(x <= threshold, 0, grad),
    "hardtanh_backward": lambda b, grad, x, low, high: b.where((x <= low) | (x >= high), 0, grad),
    "leaky_relu": lambda b, x, slope: b.where(x > 0, x, x * slope),
    "leaky_relu_backward": lambda b, grad, x, slope: b.where(x > 0, grad, grad * slope),
    "hardsigmoid": lambda b, x: _clamp(b, x + 3, 0, 6) / 6,
    "hardswish": lambda b, x: x * _clamp(b, x + 3, 0, 6) / 6,
    "softplus": _softplus,
    "elu": _elu,
}
for _names, _formula in _ARITHMETIC.items():
    arithmetic(_names, _formula)

for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    predicate(f"{_name}.Tensor,Scalar", _op(_name))
for _name in ("and", "or", "xor", "not"):
    predicate(f"logical_{_name}", _op(_name), "i1")
predicate("isnan", lambda b, x: x != x)
predicate("isinf", lambda b, x: abs(x.convert("f64" if x.dtype == "f64" else "f32")) == INF)
predicate("signbit", _sign_bit)
predicate("nextafter", _op("next_after"))


@lowers("round.decimals", when=lambda x: x.is_floating_point())
def _round_decimals(c: Call, x: Value, decimals: int) -> Value:
    x, unit = x.convert(opmath(x.dtype)), 10.0 ** abs(decimals)
    if decimals < 0:
        return c.b.apply("round_even", x / unit) * unit
    return c.b.apply("round_even", x * unit) / unit


@lowers("where.self")
def _where(c: Call, condition: Value, x: Any, y: Any) -> Value:
    sides = (fitted(cast(c.b, side, c.dtype), c.shape) for side in (x, y))
    return c.b.where(fitted(condition.convert("i1"), c.shape), *sides)


@lowers("masked_fill.Scalar,Tensor")
def _masked_fill(c: Call, x: Value, mask: Value, fill: Any) -> Value:
    return _where(c, mask, fill, x)


@lowers("_to_copy", when=lambda x, dtype, layout, device, pinned: not pinned)
def _to_copy(c: Call, x: Value) -> Value:
    return cast(c.b, x, c.dtype)


@lowers("copy", when=lambda x, source: isinstance(source, torch.Tensor))
def _copy(c: Call, x: Value, source: Value) -> Value:
    return expanded(cast(c.b, source, c.dtype), c.shape)
