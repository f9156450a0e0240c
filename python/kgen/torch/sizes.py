"""PyTorch's symbolic integers as kgen's sizes."""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any

import sympy
import torch
from torch.utils._sympy import functions

from kgen.builder import Builder, Size, size_max, size_min

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
_LARGEST = 2**63 - 1
_FOLDS: dict[type, Callable[[Any, Any], Any]] = {
    sympy.Add: operator.add,
    sympy.Mul: operator.mul,
    sympy.Max: size_max,
    sympy.Min: size_min,
    functions.Max: size_max,
    functions.Min: size_min,
}
_DIVISIONS: dict[type, Callable[[Any, Any], Any]] = {
    functions.FloorDiv: operator.floordiv,
    functions.CleanDiv: operator.floordiv,
    functions.Mod: operator.mod,
    functions.PythonMod: operator.mod,
    sympy.Mod: operator.mod,
}


def formula(number: Any) -> Any:
    """A plain number as it is, and a symbolic one as SymPy's expression."""
    if not isinstance(number, SYMBOLIC):
        return number
    expression = number.node.expr
    return int(expression) if expression.is_Integer else expression


def symbols_in(numbers: Iterable[Any]) -> set[sympy.Symbol]:
    return {s for n in numbers if isinstance(n, SYMBOLIC) for s in n.node.expr.free_symbols}


class Sizes:
    """The dimensions of one kgen graph. The host computes each from a formula at every call."""

    def __init__(self, builder: Builder) -> None:
        self.formulas: dict[str, sympy.Expr] = {}
        self._builder = builder
        self._known: dict[sympy.Expr, int | Size] = {}
        self._environment: Any = None

    def __call__(self, number: Any) -> int | Size:
        if isinstance(number, torch.SymInt):
            self._environment = number.node.shape_env
            return self._lower(number.node.expr)
        return number

    def _lower(self, e: sympy.Expr) -> int | Size:
        if e.is_Integer:
            return int(e)
        if e not in self._known:
            self._known[e] = self._translate(e)
        return self._known[e]

    def _translate(self, e: sympy.Expr) -> int | Size:
        if all(operand.is_integer for operand in e.args):
            if type(e) in _FOLDS:
                return functools.reduce(_FOLDS[type(e)], map(self._lower, e.args))
            if type(e) in _DIVISIONS and self._environment.bound_sympy(e.args[1]).lower > 0:
                return _DIVISIONS[type(e)](*map(self._lower, e.args))
            if e.is_Pow and e.exp.is_Integer and e.exp > 0:
                return functools.reduce(operator.mul, [self._lower(e.base)] * int(e.exp))
        bounds = self._environment.bound_sympy(e)
        if bounds.lower >= 0:
            return self._dimension(e, int(bounds.lower), int(min(bounds.upper, _LARGEST)))
        # A dimension is never negative.
        above, below = (functions.Max(0, side, evaluate=False) for side in (e, -e))
        if bounds.upper <= 0:
            return -self._dimension(below, int(-bounds.upper), _LARGEST)
        return self._dimension(above, 0, _LARGEST) - self._dimension(below, 0, _LARGEST)

    def _dimension(self, e: sympy.Expr, least: int, most: int) -> Size:
        name = f"d{len(self.formulas)}"
        self.formulas[name] = e
        return self._builder.dimension(name, min=least, max=most)
