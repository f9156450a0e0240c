"""kgen as a back end of `torch.compile`: `torch.compile(model, backend="kgen")`."""

from kgen.torch.compiler import backend
from kgen.torch.report import FallbackWarning, Statistics, statistics

__all__ = ["FallbackWarning", "Statistics", "backend", "statistics"]
