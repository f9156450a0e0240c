"""Turning one part of an FX graph into a kgen graph."""

import dataclasses
import enum
import operator
from typing import Any

import sympy
import torch
from torch._subclasses.fake_tensor import is_fake, unset_fake_temporarily
from torch.fx import GraphModule, Node, map_arg
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode

import kgen
from kgen.builder import Builder, Value
from kgen.torch import ops, strides
from kgen.torch.report import place_of
from kgen.torch.sizes import Sizes
from kgen.torch.split import Kind, Part, Plan, aten, traced

# A constant with more elements is passed like a weight, and stays out of the cache.
_MOST_INLINED = 256


class Passing(enum.Enum):
    """How the host comes by an argument's memory."""

    IN_PLACE = enum.auto()
    DENSE_COPY = enum.auto()  # On the part's device.
    NUMBER = enum.auto()
    SEED = enum.auto()


@dataclasses.dataclass
class Lowered:
    graph: kgen.Graph
    arguments: list[tuple[Passing, Node | None]]
    dimensions: list[sympy.Expr]
    # If there are any, a last result holds 0, or the number from 1 of the check that failed.
    checks: list[str]


class Refusal(Exception):
    """An op was claimed, but could not be lowered. The cause says why."""

    def __init__(self, node: Node) -> None:
        super().__init__(node.name)
        self.node = node


class _Lowering:
    def __init__(self, module: GraphModule, plan: Plan, part: Part, name: str) -> None:
        self.module, self.plan, self.part = module, plan, part
        self.builder = Builder(name)
        self.size = Sizes(self.builder)
        self.context = ops.Context(self.builder, self.size, self.seed, self.require)
        self.values: dict[Node, Any] = {}
        self.memories: dict[Node, Value] = {}
        self.arguments: list[tuple[Passing, Node | None]] = []
        self.checks: dict[str, Value] = {}

    def seed(self) -> Value:
        self.arguments.append((Passing.SEED, None))
        return self.builder.argument("seed", "i64")

    def require(self, holds: Value, message: str) -> None:
        holds = holds.all()
        self.checks[message] = holds & self.checks[message] if message in self.checks else holds

    def value(self, node: Node) -> Any:
        if node not in self.values:
            self.values[node] = self.outside_value(node)
        return self.values[node]

    def outside_value(self, node: Node) -> Any:
        found = traced(node)
        if isinstance(found, torch.SymFloat | torch.SymBool):
            self.arguments.append((Passing.NUMBER, node))
            dtype = "f64" if isinstance(found, torch.SymFloat) else "i1"
            return self.builder.argument(node.name, dtype)
        if not isinstance(found, torch.Tensor):
            return self.apply(node) if self.plan.kinds[node] is Kind.VIEW else self.size(found)
        foreign = found.device != self.part.device
        if self.plan.kinds[node] is Kind.VIEW and not foreign:
            return self.apply(node)
        dtype, shape = ops.DTYPES[found.dtype], [self.size(n) for n in found.shape]
        if node.op == "get_attr" and found.numel() <= _MOST_INLINED:
            constant = operator.attrgetter(node.target)(self.module)
            if not is_fake(constant):
                return self.builder.constant(dtype, found.shape, _bytes_of(constant))
        if foreign or not strides.is_readable(found):
            self.arguments.append((Passing.DENSE_COPY, node))
            return self.builder.argument(node.name, dtype, shape)
        self.arguments.append((Passing.IN_PLACE, node))
        self.memories[node], view = strides.read(self.builder, self.size, node.name, found)
        return view

    def apply(self, node: Node) -> Any:
        args, kwargs = map_arg((node.args, node.kwargs), self.value)
        if node.target is operator.getitem:
            return args[0][args[1]]
        if node.target is aten.copy_.default:
            return args[1]
        self.builder.locate(place_of(node)[1])
        try:
            return ops.lower(self.context, node, args, kwargs)
        except (kgen.Error, NotImplementedError, GuardOnDataDependentSymNode) as error:
            raise Refusal(node) from error

    def store(self, node: Node) -> None:
        """A result with gaps is stored row-major, and the host spreads it out."""
        updated = node.args[0] if node.target is aten.copy_.default else None
        found = traced(updated or node)
        value = self.values[node].reshape([self.size(n) for n in found.shape])
        value = strides.permuted(value, strides.dense_order(found) or range(found.ndim))
        if updated:
            memory = self.memories[updated]
            self.builder.result(value.reshape(memory.shape), node.name, replaces=memory)
        else:
            self.builder.result(value, node.name)

    def finish(self) -> Lowered:
        for node in self.part.nodes:
            self.values[node] = self.apply(node)
        for node in self.part.results:
            self.store(node)
        if self.checks:
            failed = self.builder.scalar(0, "i32")
            for number, holds in reversed(list(enumerate(self.checks.values(), 1))):
                failed = self.builder.where(holds, failed, number)
            self.builder.result(failed, "failed_check")
        dimensions = list(self.size.formulas.values())
        return Lowered(self.builder.finish(), self.arguments, dimensions, list(self.checks))


def _bytes_of(tensor: torch.Tensor) -> bytes:
    with unset_fake_temporarily():
        return bytes(
            tensor.detach().cpu().resolve_neg().flatten().clone().view(torch.uint8).tolist()
        )


def lower(module: GraphModule, plan: Plan, part: Part, name: str) -> Lowered:
    """The results are those of `part`, in order."""
    return _Lowering(module, plan, part, name).finish()
