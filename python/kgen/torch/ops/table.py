"""The table of lowerings, and what one of them is given and must return.

A lowering takes a `Call` and then the operator's arguments in its schema's order, with defaults
filled in; it may leave out the last ones. Each tensor that it returns is then converted and
reshaped to the type that PyTorch inferred, so it need not round, keep axes or restore rank 0.
"""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode
from torch.fx.node import map_arg

from ...builder import Builder, Value
from ...values import Length

DTYPES = {
    torch.bool: "i1",
    torch.int8: "i8",
    torch.int16: "i16",
    torch.int32: "i32",
    torch.int64: "i64",
    torch.uint8: "u8",
    torch.uint16: "u16",
    torch.uint32: "u32",
    torch.uint64: "u64",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float32: "f32",
    torch.float64: "f64",
}


@dataclass
class Context:
    """What the lowerings of one kgen graph need from its maker."""

    builder: Builder
    size: Callable[[Any], Length]  # Of an int or a SymInt.
    seed: Callable[[], Value]  # An i64 scalar that is new at each launch. It is asked for once.
    # Makes the call fail with a message unless every element of an i1 tensor is true.
    require: Callable[[Value, str], None]
    streams: int = 0  # Of random numbers, so far.

    @functools.cached_property
    def key(self) -> Value:
        return self.seed()


class Call:
    """One node as it is lowered. `dtype` and `shape` are those of its first result."""

    def __init__(self, context: Context, node: Node) -> None:
        self.context, self.b, self.node = context, context.builder, node
        example = node.meta["val"]
        self.results = example if isinstance(example, tuple | list) else [example]

    @functools.cached_property
    def dtype(self) -> str:
        return DTYPES[self.results[0].dtype]

    @functools.cached_property
    def shape(self) -> tuple[Length, ...]:
        return self.shape_of(0)

    def shape_of(self, result: int) -> tuple[Length, ...]:
        return tuple(map(self.context.size, self.results[result].shape))

    @property
    def examples(self) -> list[Any]:
        """The arguments as PyTorch traced them, which have strides and its own types."""
        return _examples(self.node)


Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Lowering:
    build: Callable[..., Any]
    accepts: Callable[..., bool] | None  # Takes the traced arguments, in the same order.


LOWERINGS: dict[Any, Lowering] = {}


def overloads(names: str) -> Iterator[Any]:
    """Reads "add.Tensor,Scalar relu" as add.Tensor, add.Scalar and relu.default. It skips those
    that this version of PyTorch lacks."""
    for word in names.split():
        name, _, variants = word.partition(".")
        packet = getattr(torch.ops.aten, name, None)
        for variant in variants.split(","):
            if hasattr(packet, variant or "default"):
                yield getattr(packet, variant or "default")


def lowers(names: str, when: Callable[..., bool] | None = None) -> Callable[[Function], Function]:
    def register(build: Function) -> Function:
        for op in overloads(names):
            assert op not in LOWERINGS, op
            LOWERINGS[op] = Lowering(trimmed(build), when and trimmed(when))
        return build

    return register


def trimmed(function: Callable[..., Any]) -> Callable[..., Any]:
    """Drops the last arguments if the function has no parameters for them."""
    code = getattr(function, "__code__", None)
    if not code or code.co_flags & inspect.CO_VARARGS:
        return function
    return lambda *arguments: function(*arguments[: code.co_argcount])


@functools.cache
def _parameters(op: Any) -> list[tuple[str, Any]]:
    return [(parameter.name, parameter.default_value) for parameter in op._schema.arguments]


def in_order(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
    return [*args, *(kwargs.get(name, default) for name, default in _parameters(op)[len(args) :])]


def _examples(node: Node) -> list[Any]:
    return in_order(node.target, *map_arg((node.args, node.kwargs), lambda n: n.meta["val"]))


def _is_representable(example: Any) -> bool:
    if isinstance(example, tuple | list):
        return all(map(_is_representable, example))
    if isinstance(example, torch.Tensor):
        plain = example.layout == torch.strided and not example.is_nested
        return plain and example.dtype in DTYPES and example.dim() <= 16
    return not isinstance(example, complex | torch.Generator)


def supports(node: Node) -> bool:
    """Whether `lower` takes this node: its operator, element types and arguments."""
    lowering = LOWERINGS.get(node.target) if node.op == "call_function" else None
    if not lowering or any("val" not in n.meta for n in (node, *node.all_input_nodes)):
        return False
    examples = _examples(node)
    if not _is_representable([node.meta["val"], examples]):
        return False
    try:
        return not lowering.accepts or bool(lowering.accepts(*examples))
    except GuardOnDataDependentSymNode:
        return False


def lower(context: Context, node: Node, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Takes tensors as Values and SymInts as sizes, and gives what `node.meta["val"]` describes."""
    call = Call(context, node)
    made = LOWERINGS[node.target].build(call, *in_order(node.target, args, kwargs))
    if isinstance(node.meta["val"], torch.Tensor):
        return made.convert(call.dtype).reshape(call.shape)
    return [_settled(call, i, made[i]) for i in range(len(call.results))]


def _settled(call: Call, position: int, made: Any) -> Any:
    example = call.results[position]
    if not isinstance(example, torch.Tensor):
        return None if example is None else call.context.size(example)
    dtype, shape = DTYPES[example.dtype], call.shape_of(position)
    if made is None:  # Its contents are unspecified.
        return call.b.scalar(0, dtype).broadcast(shape)
    return made.convert(dtype).reshape(shape)
