"""ATen's operators as kgen's. Each module adds one family to the table."""

from . import (  # noqa: F401
    bags,
    convolution,
    creation,
    indexing,
    losses,
    norms,
    pointwise,
    pooling,
    products,
    random,
    reductions,
    transformer,
    views,
)
from .attention import unsave_attention_totals
from .decompositions import decompositions
from .table import DTYPES, LOWERINGS, Context, lower, supports

__all__ = [
    "DTYPES",
    "LOWERINGS",
    "Context",
    "decompositions",
    "lower",
    "supports",
    "unsave_attention_totals",
]
