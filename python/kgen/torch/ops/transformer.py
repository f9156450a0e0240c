"""The fused layers that nn.MultiheadAttention and nn.TransformerEncoderLayer run for inference."""

from collections.abc import Sequence
from typing import Any

from ...builder import Value
from .common import INF, cast, fitted, opmath, widened
from .norms import layer_norm, softmax
from .pointwise import gelu
from .table import Call, lowers

_KEY_PADDING = 1  # A kind of mask.


def _linear(x: Value, weight: Value, bias: Value) -> Value:
    y = x.builder.einsum("bli,oi->blo", x.convert(weight.dtype), weight, opmath(weight.dtype))
    return y + bias.convert(y.dtype)


def _attend(
    c: Call, inputs: Sequence[Value], heads: int, weights: Sequence[Value], mask: Any, kind: Any
) -> tuple[Value, Value]:
    """The result and the attention's weights. Any element of a mask but zero hides its key."""
    *joined, last_weight, last_bias = weights
    batch, length, width = inputs[0].shape
    q, k, v = (
        _linear(x, *(part.slice(0, i * width, (i + 1) * width) for part in joined))
        .convert(c.dtype)
        .reshape([batch, x.shape[1], heads, width // heads])
        for i, x in enumerate(inputs)
    )
    scores = c.b.einsum("bqhc,bkhc->bhqk", q, k, opmath(c.dtype))
    scores = scores * cast(c.b, width // heads, scores.dtype).rsqrt()
    if mask is not None:
        if kind == _KEY_PADDING and mask.rank == 2:
            mask = mask.reshape([batch, 1, 1, mask.shape[1]])
        scores = c.b.where(fitted(mask.convert("i1"), scores.shape), -INF, scores)
    shares = softmax(c, scores, 3)
    mixed = c.b.einsum("bhqk,bkhc->bqhc", shares.convert(c.dtype), v, scores.dtype)
    return _linear(mixed.reshape([batch, length, width]), last_weight, last_bias), shares


@lowers("_native_multi_head_attention")
def _attention(c: Call, q: Value, k: Value, v: Value, _: int, heads: int, *rest: Any) -> list[Any]:
    *weights, mask, needs_shares, averages, kind = rest
    out, shares = _attend(c, (q, k, v), heads, weights, mask, kind)
    return [out, (shares.mean(1) if averages else shares) if needs_shares else None]


@lowers("_transformer_encoder_layer_fwd")
def _encoder_layer(c: Call, x: Value, width: int, heads: int, *rest: Any) -> Value:
    uses_gelu, norm_first, eps = rest[4:7]
    norms, up, down, (mask, kind) = (rest[7:9], rest[9:11]), rest[11:13], rest[13:15], rest[15:]

    def attention(y: Value) -> Value:
        return _attend(c, (y, y, y), heads, rest[:4], mask, kind)[0]

    def feed_forward(y: Value) -> Value:
        y = _linear(y, *up)
        return _linear(gelu(c.b, y, "none") if uses_gelu else y.maximum(0), *down)

    def normalised(y: Value, weight: Value, bias: Value) -> Any:
        return layer_norm(c, y, [width], weight, bias, eps)[0]

    x = widened(x)
    for block, norm in zip((attention, feed_forward), norms, strict=True):
        x = x + block(normalised(x, *norm)) if norm_first else normalised(x + block(x), *norm)
    return x
