"""Matrix products."""

from typing import Any

from ...builder import Value
from .common import equals, fitted, operand, opmath, scaled
from .table import Call, lowers


def _product(x: Value, y: Value, dtype: str) -> Value:
    shape = [*x.shape[:-2], x.shape[-1], y.shape[-1]] if y.rank > 1 else x.shape[-1:]
    return x.builder.matmul(x, y.reshape(shape), dtype)


lowers("mm bmm mv dot vdot _int_mm")(lambda c, x, y: _product(x, y, c.dtype))


@lowers("addmm addmv baddbmm")
def _add_product(c: Call, bias: Value, x: Value, y: Value, beta: Any, alpha: Any) -> Value:
    """With a beta of 0, even NaN in the bias is ignored."""
    dtype = opmath(c.dtype)
    product = scaled(_product(x, y, dtype), operand(c.b, alpha, dtype))
    if equals(beta, 0):
        return product
    return product + scaled(fitted(bias, product.shape).convert(dtype), operand(c.b, beta, dtype))
