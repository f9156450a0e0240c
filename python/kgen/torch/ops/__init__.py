"""ATen's operators as kgen's. Each module adds one family to the table."""

from . import (  # noqa: F401
    attention,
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
    views,
)
from .decompositions import decompositions
from .table import DTYPES, LOWERINGS, Context, lower, supports

__all__ = ["DTYPES", "LOWERINGS", "Context", "decompositions", "lower", "supports"]
