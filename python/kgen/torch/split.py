"""Dividing an FX graph into parts for kgen, and the ops that PyTorch runs between them.

Views and arithmetic on sizes belong to no step. Whichever side needs one derives it from its base,
so a view is never stored, and a result aliases what it does in eager.
"""

import dataclasses
import enum
import operator
from collections.abc import Iterator, Mapping
from typing import Any

import sympy
import torch
from torch._ops import OpOverload
from torch.fx import Graph, Node

from kgen.torch import devices, ops
from kgen.torch.sizes import SYMBOLIC, formula, symbols_in
from kgen.torch.strides import dense_order

aten = torch.ops.aten

SIZE_QUERIES = {
    aten.sym_size.int,
    aten.sym_stride.int,
    aten.sym_numel.default,
    aten.sym_storage_offset.default,
}
_TRANSFERS = {aten._to_copy.default, aten.copy.default, torch.ops.prims.device_put.default}
_COLLECTIVES = {"c10d", "_c10d_functional", "_c10d_functional_autograd", "_dtensor"}


class Kind(enum.Enum):
    HOST = enum.auto()  # An input, a constant, or the result of an op that PyTorch runs.
    COMPUTED = enum.auto()  # By a part.
    VIEW = enum.auto()
    FORMULA = enum.auto()  # A number that follows from the symbols.
    NUMBER = enum.auto()  # Python's arithmetic on other numbers.


@dataclasses.dataclass(eq=False)
class Part:
    """The ops of one kgen program, and those whose values others need."""

    device: torch.device
    nodes: list[Node] = dataclasses.field(default_factory=list)
    results: dict[Node, None] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass
class Plan:
    steps: list[Part | Node] = dataclasses.field(default_factory=list)
    kinds: dict[Node, Kind] = dataclasses.field(default_factory=dict)
    # The host's value that gives each symbol, and the text that reads it from that.
    symbols: dict[sympy.Symbol, tuple[Node, str]] = dataclasses.field(default_factory=dict)
    fallbacks: dict[Node, str] = dataclasses.field(default_factory=dict)

    def base(self, node: Node) -> Node:
        while self.kinds[node] is Kind.VIEW:
            node = node.all_input_nodes[0]
        return node


def traced(node: Node) -> Any:
    """What tracing found for the node: a tensor without data, a number, or a sequence of them."""
    return node.meta.get("val")


def _leaves(node: Node) -> list[Any]:
    value = traced(node)
    return list(value) if isinstance(value, tuple | list) else [value]


def _tensors(node: Node) -> list[torch.Tensor]:
    return [leaf for leaf in _leaves(node) if isinstance(leaf, torch.Tensor)]


def is_strided(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.layout == torch.strided and not value.is_nested


def _numbers(value: Any) -> Iterator[tuple[Any, str]]:
    if isinstance(value, SYMBOLIC):
        yield value, ""
    elif is_strided(value):
        for query in ("size", "stride"):
            yield from ((n, f".{query}({i})") for i, n in enumerate(getattr(value, query)()))


def is_view(node: Node) -> bool:
    return isinstance(node.target, OpOverload) and node.target.is_view


def _is_random(node: Node) -> bool:
    """Attention is marked as random even without dropout."""
    tags = getattr(node.target, "tags", ())
    return torch.Tag.nondeterministic_seeded in tags and "attention" not in str(node.target)


def _may_write(node: Node) -> bool:
    if isinstance(node.target, OpOverload):
        return node.target._schema.is_mutable
    return node.target is not operator.getitem


class _Splitter:
    """Ops join their device's open part, until something elsewhere needs one of its values."""

    def __init__(self, refused: Mapping[Node, str], eager_random: bool) -> None:
        self.plan = Plan()
        self.refused, self.eager_random = refused, eager_random
        self.open: dict[torch.device, Part] = {}
        self.owners: dict[Node, Part] = {}

    def add(self, node: Node) -> None:
        kinds, inputs = self.plan.kinds, node.all_input_nodes
        if node.op != "call_function" or (
            node.target is operator.getitem and kinds[inputs[0]] is Kind.HOST
        ):
            self.run_on_host(node)
        elif node.target is operator.getitem and not _tensors(node):
            kinds[node] = Kind.FORMULA
        elif node.target is operator.getitem and kinds[inputs[0]] is Kind.VIEW:
            kinds[node] = Kind.VIEW
        elif node.target is operator.getitem:
            kinds[node] = Kind.COMPUTED
            self.owners[node] = self.owners[inputs[0]]
            self.owners[node].nodes.append(node)
        elif node.target in SIZE_QUERIES and self.has_symbols_of(node):
            kinds[node] = Kind.FORMULA
        elif all(isinstance(traced(n), (*SYMBOLIC, int, float)) for n in (node, *inputs)):
            kinds[node] = Kind.NUMBER
        elif self.belongs_to_host(node):
            self.run_on_host(node)
        elif node.target is aten.copy_.default:
            self.update(node)
        elif (reason := self.obstacle(node)) is not None:
            self.plan.fallbacks[node] = reason
            self.run_on_host(node)
        elif is_view(node):
            kinds[node] = Kind.VIEW
        else:
            self.compute(node)

    def has_symbols_of(self, node: Node) -> bool:
        numbers = (number for leaf in _leaves(node) for number, _ in _numbers(leaf))
        return symbols_in(numbers) <= self.plan.symbols.keys()

    def belongs_to_host(self, node: Node) -> bool:
        """No kernel could do it, or the user asked that none should, so it earns no warning."""
        places = {t.device for n in (node, *node.all_input_nodes) for t in _tensors(n)}
        return (
            not _tensors(node)
            or getattr(node.target, "namespace", "") in _COLLECTIVES
            or (len(places) > 1 and node.target in _TRANSFERS)
            or bool(node.kwargs.get("pin_memory"))
            or (self.eager_random and _is_random(node))
        )

    def obstacle(self, node: Node) -> str | None:
        if node in self.refused:
            return self.refused[node]
        device = _tensors(node)[0].device
        if not devices.is_supported(device):
            return f" on {device.type}"
        inputs = node.all_input_nodes
        if not isinstance(node.target, OpOverload) or not ops.supports(node):
            dtypes = (t.dtype for n in (node, *inputs) for t in _tensors(n))
            return next((f" for {dtype}" for dtype in dtypes if dtype not in ops.DTYPES), "")
        sized = [n for n in inputs if not isinstance(traced(n), torch.SymFloat | torch.SymBool)]
        if not all(map(self.has_symbols_of, (node, *sized))):
            return " with a size that no tensor gives"
        return None

    def update(self, node: Node) -> None:
        """A part writes a dense input in place."""
        target, source = node.args[:2]
        old = traced(target)
        new: Any = traced(source) if isinstance(source, Node) else None
        if (
            target.op == "placeholder"
            and is_strided(old)
            and is_strided(new)
            and (old.dtype, old.device) == (new.dtype, new.device)
            and [*map(formula, old.shape)] == [*map(formula, new.shape)]
            and old.dtype in ops.DTYPES
            and not old.is_neg()
            and devices.is_supported(old.device)
            and dense_order(old) is not None
        ):
            self.close(*(device for device in self.open if device != old.device))
            self.compute(node).results[node] = None
        else:
            self.run_on_host(node)

    def compute(self, node: Node) -> Part:
        device = _tensors(node)[0].device
        part = self.open.get(device) or Part(device)
        self.fetch_inputs(node, part)
        self.open[device] = self.owners[node] = part
        self.plan.kinds[node] = Kind.COMPUTED
        part.nodes.append(node)
        return part

    def run_on_host(self, node: Node) -> None:
        self.fetch_inputs(node, None)
        if node.op == "output" or (node.op == "call_function" and _may_write(node)):
            self.close(*self.open)
        self.plan.kinds[node] = Kind.HOST
        self.plan.steps.append(node)
        for number, query in _numbers(traced(node)):
            if isinstance(symbol := formula(number), sympy.Symbol):
                self.plan.symbols.setdefault(symbol, (node, query))

    def fetch_inputs(self, node: Node, reader: Part | None) -> None:
        for base in map(self.plan.base, node.all_input_nodes):
            owner = self.owners.get(base)
            if owner is not None and owner is not reader:
                owner.results[base] = None
                if self.open.get(owner.device) is owner:
                    self.close(owner.device)

    def close(self, *places: torch.device) -> None:
        self.plan.steps += [self.open.pop(device) for device in places]


def split(graph: Graph, refused: Mapping[Node, str], eager_random: bool) -> Plan:
    """`refused` holds ops that must go to PyTorch, each with the reason."""
    splitter = _Splitter(refused, eager_random)
    for node in graph.nodes:
        splitter.add(node)
    plan = splitter.plan
    plan.steps = [step for step in plan.steps if not isinstance(step, Part) or step.results]
    return plan
