"""Writing a graph's steps as one Python function, so that a call interprets nothing."""

import dataclasses
import math
import operator
import re
from collections.abc import Callable, Iterable
from typing import Any

import sympy
import torch
from torch._C._dynamo.guards import _empty_strided_cpu
from torch.fx import GraphModule, Node
from torch.utils._sympy.printers import PythonPrinter

from kgen.torch.lower import Lowered, Passing
from kgen.torch.sizes import formula, symbols_in
from kgen.torch.split import Kind, Part, Plan, aten, is_strided, is_view, traced
from kgen.torch.strides import conform, dense_order

_WORD = re.compile(r"\w+")


@dataclasses.dataclass
class _Statement:
    text: str
    defines: str | None = None
    optional: bool = False  # It goes if nothing uses what it defines.


def _check(failed: torch.Tensor, messages: list[str]) -> None:
    if not failed.is_cpu:
        torch._assert_async(failed == 0, "; or ".join(messages))
    elif number := int(failed):
        raise IndexError(messages[number - 1])


def _draw_seed(device: torch.device) -> torch.Tensor:
    return torch.empty((), dtype=torch.int64, device=device).random_()


def _tuple(items: Iterable[str]) -> str:
    texts = list(items)
    return f"({', '.join(texts)}{',' * (len(texts) == 1)})"


class Wrapper:
    """A value is `v_NAME`, a symbol `s_NAME`, a temporary `t_N`, and any other object `k_N`."""

    def __init__(self, module: GraphModule, plan: Plan) -> None:
        self._module, self._plan = module, plan
        self._statements: list[_Statement] = []
        self._inputs: list[str] = []
        self._defined: set[Node] = set()
        self._conformed: set[Node] = set()
        self._symbols: dict[sympy.Symbol, sympy.Symbol] = {}
        self._bindings: dict[Node, list[tuple[sympy.Symbol, str]]] = {}
        for symbol, (node, query) in plan.symbols.items():
            self._bindings.setdefault(node, []).append((symbol, query))
        updates = module.graph.find_nodes(op="call_function", target=aten.copy_.default)
        self._updated = {node.args[0] for node in updates}
        self._objects: dict[int, str] = {}
        self._globals: dict[str, Any] = {
            "check": _check,
            "conform": conform,
            "draw_seed": _draw_seed,
            "empty_on_cpu": _empty_strided_cpu,
            "math": math,
            "torch": torch,
        }

    def run(self, node: Node) -> None:
        """Adds a step of the host's."""
        if node.op == "output":
            self._statements.append(_Statement(f"return {self._text(node.args[0])}"))
            return
        if node.op == "placeholder":
            self._inputs.append(f"v_{node.name}")
            self._defined.add(node)
        elif node.op == "get_attr":
            constant = operator.attrgetter(node.target)(self._module)
            self._define(node, self._object(constant), optional=True)
        else:
            self._define(node, self._call(node))
        for symbol, query in self._bindings.get(node, ()):
            name = f"s_{symbol}"
            self._symbols[symbol] = sympy.Symbol(name, **symbol.assumptions0)
            self._statements.append(_Statement(f"{name} = v_{node.name}{query}", name, True))

    def launch(self, part: Part, lowered: Lowered, launcher: Callable[..., None]) -> None:
        device = self._object(part.device)
        tensors = [self._argument(*argument, device) for argument in lowered.arguments]
        spread = []
        for node in part.results:
            found = traced(node)
            if node.target is aten.copy_.default:
                self._define(node, self._value(node.args[0]), optional=True)
            elif dense_order(found) is None:
                shape = self._numbers(found.shape)
                self._define(node, f"torch.empty({shape}, dtype={found.dtype}, device={device})")
                spread.append(node)
            else:
                layout = f"{self._numbers(found.shape)}, {self._numbers(found.stride())}"
                self._define(
                    node,
                    f"empty_on_cpu({layout}, {found.dtype})"
                    if part.device.type == "cpu"
                    else f"torch.empty_strided({layout}, dtype={found.dtype}, device={device})",
                )
            tensors.append(f"v_{node.name}")
        if lowered.checks:
            tensors.append(self._temporary(f"torch.empty((), dtype=torch.int32, device={device})"))
        pointers = "".join(f"\n    {tensor}.data_ptr()," for tensor in tensors)
        call = f"{self._object(launcher)}([{pointers}\n], {self._numbers(lowered.dimensions)})"
        self._statements.append(_Statement(call))
        if lowered.checks:
            checks = self._object(lowered.checks)
            self._statements.append(_Statement(f"check({tensors[-1]}, {checks})"))
        self._conformed |= part.results.keys() - spread
        for node in spread:
            self._conform(node)

    def source(self) -> str:
        """Each variable is deleted after its last use, so a backward pass frees as it goes."""
        variables = {*self._inputs, *(s.defines for s in self._statements if s.defines)}
        live: set[str] = set()
        blocks: list[str] = []
        for statement in reversed(self._statements):
            if statement.optional and statement.defines not in live:
                continue
            dying = (variables & set(_WORD.findall(statement.text))) - live
            live |= dying
            if dying and blocks:
                blocks.append(f"del {', '.join(sorted(dying))}")
            blocks.append(statement.text)
        blocks += ["inputs.clear()", f"{_tuple(self._inputs)} = inputs", "def call(inputs):"]
        return "\n".join(reversed(blocks)).replace("\n", "\n    ") + "\n"

    def load(self, source: str, file: str) -> Callable[[list[Any]], Any]:
        exec(compile(source, file, "exec"), self._globals)
        call = self._globals.pop("call")
        call._boxed_call = True
        return call

    def _argument(self, passing: Passing, node: Node | None, device: str) -> str:
        if node is None:
            return self._temporary(f"draw_seed({device})")
        value = self._value(node)
        if passing is Passing.NUMBER:
            dtype = torch.float64 if isinstance(traced(node), torch.SymFloat) else torch.bool
            return self._temporary(f"torch.scalar_tensor({value}, dtype={dtype}, device={device})")
        self._conform(node)
        if passing is Passing.DENSE_COPY:
            moved = f"{value}.to({device}, non_blocking={traced(node).device.type == 'cpu'})"
            return self._temporary(f"{moved}.resolve_neg().contiguous()")
        return value

    def _conform(self, node: Node) -> None:
        """For whatever relies on the traced layout. PyTorch's ops do not always keep to it."""
        found, name = traced(node), f"v_{node.name}"
        if node in self._conformed or not is_strided(found):
            return
        if not symbols_in([*found.shape, *found.stride()]) <= self._symbols.keys():
            return
        self._conformed.add(node)
        shape, strides = self._numbers(found.shape), self._numbers(found.stride())
        maker = node.args[0] if node.target is operator.getitem else node
        what = (
            f"the input {node.name}" if node.op == "placeholder" else f"a result of {maker.target}"
        )
        self._statements.append(
            _Statement(
                f"if {name}.shape != {shape} or {name}.stride() != {strides}"
                f" or {name}.dtype is not {found.dtype}:\n"
                f"    {name} = conform({name}, {shape}, {strides}, {found.dtype},"
                f" {self._object(what)}, {node in self._updated})"
            )
        )

    def _value(self, node: Node) -> str:
        """Views and numbers are made when first needed."""
        if node not in self._defined:
            by_formula = self._plan.kinds[node] is Kind.FORMULA
            text = self._number(traced(node)) if by_formula else self._call(node)
            self._define(node, text, optional=True)
            self._conformed.add(node)
        return f"v_{node.name}"

    def _define(self, node: Node, text: str, optional: bool = False) -> None:
        self._defined.add(node)
        self._statements.append(_Statement(f"v_{node.name} = {text}", f"v_{node.name}", optional))

    def _temporary(self, text: str) -> str:
        name = f"t_{len(self._statements)}"
        self._statements.append(_Statement(f"{name} = {text}", name))
        return name

    def _call(self, node: Node) -> str:
        texts = [self._text(argument) for argument in node.args]
        if node.target is operator.getitem:
            return "{}[{}]".format(*texts)
        if is_view(node):
            self._conform(node.args[0])
        if node.kwargs:
            texts.append(f"**{self._text(node.kwargs)}")
        is_op = isinstance(node.target, torch._ops.OpOverload) and node.target.namespace == "aten"
        if is_op:
            name = str(node.target).replace(".", "_")
            self._globals[name] = node.target
        else:
            name = self._object(node.target)
        return f"{name}({', '.join(texts)})"

    def _text(self, x: Any) -> str:
        if isinstance(x, Node):
            return self._value(x)
        if isinstance(x, tuple):
            return _tuple(map(self._text, x))
        if isinstance(x, list):
            return f"[{', '.join(map(self._text, x))}]"
        if isinstance(x, dict):
            pairs = (f"{self._object(key)}: {self._text(value)}" for key, value in x.items())
            return f"{{{', '.join(pairs)}}}"
        if isinstance(x, slice):
            return f"slice{self._text((x.start, x.stop, x.step))}"
        return (
            self._number(x) if x is None or isinstance(x, int | torch.SymInt) else self._object(x)
        )

    def _number(self, number: Any) -> str:
        e = formula(number)
        if isinstance(e, sympy.Basic):
            return PythonPrinter().doprint(e.xreplace(self._symbols))
        return repr(e)

    def _numbers(self, numbers: Iterable[Any]) -> str:
        return _tuple(map(self._number, numbers))

    def _object(self, x: object) -> str:
        name = self._objects.setdefault(id(x), f"k_{len(self._objects)}")
        self._globals[name] = x
        return name
