"""Telling the user what was compiled, and what was left to PyTorch."""

import dataclasses
import re
import warnings

from torch._ops import OpOverload
from torch.fx import Node


class FallbackWarning(UserWarning):
    """An op runs in PyTorch, between compiled parts."""


@dataclasses.dataclass
class Statistics:
    """Totals for the process, since the last `torch.compiler.reset()`."""

    graphs: int = 0
    """Forward, backward and inference graphs that PyTorch handed over."""
    programs: int = 0
    """Their compiled parts."""
    cached: int = 0
    """The programs that came from the cache."""
    kernels: int = 0
    fallbacks: set[str] = dataclasses.field(default_factory=set)
    """The ops that kgen lacked."""

    def reset(self) -> None:
        vars(self).update(vars(Statistics()))


statistics = Statistics()

_FRAME = re.compile(r'File "([^"]+)", line (\d+)')


def place_of(node: Node) -> tuple[str, int]:
    """The innermost Python line that made the op, or ("", 0)."""
    trace = node.meta.get("stack_trace") or ""
    frame = _FRAME.match(trace, max(trace.rfind('File "'), 0))
    return (frame[1], int(frame[2])) if frame else ("", 0)


def report_fallback(node: Node, reason: str, allowed: bool) -> None:
    """Warns the first time that an op is seen, however many graphs hold it."""
    # PyTorch wraps an op that mutates or has effects in one of its own.
    name = str(next((op for op in node.args if isinstance(op, OpOverload)), node.target))
    file, line = place_of(node)
    text = f"kgen cannot compile {name}{f' at {file}:{line}' if file else ''}{reason}"
    if not allowed:
        raise NotImplementedError(text)
    if name not in statistics.fallbacks:
        statistics.fallbacks.add(name)
        warnings.warn(f"{text}; it runs in PyTorch", FallbackWarning, stacklevel=1)
