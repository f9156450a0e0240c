"""Scaled dot-product attention, for each fused operator that PyTorch picks on a CPU or a GPU.

The forward pass is plain products and a softmax, in the order that kgen fuses into one kernel. The
backward pass recomputes the weights.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import guard_int

from ...builder import Value
from . import random
from .common import INF, cast, equals, fitted, opmath, padded, positions, repeated
from .table import Call, in_order, lowers, overloads, supports

aten = torch.ops.aten


@dataclass
class _Attention:
    """Tensors are [batch, head, position, channel]. Several query heads may share a key head."""

    q: Value
    k: Value
    v: Value
    mask: Value | None
    scale: Any
    chance: Any  # Of dropping a weight.
    state: Value | None  # Of the generator, if any are dropped.
    lead: Any  # How far past its own position a query sees, or None for all the way.

    def __post_init__(self) -> None:
        self.b, self.dtype = self.q.builder, opmath(self.q.dtype)
        batch, heads, _, width = self.q.shape
        _, self.shared, keys, _ = self.k.shape
        self.k, self.v = (
            repeated(x, 1, heads // self.shared).reshape([batch, heads, keys, n])
            for x, n in ((self.k, width), (self.v, self.v.shape[3]))
        )
        if self.scale is None:
            self.scale = (
                max(width, 1) ** -0.5
                if isinstance(width, int)
                else cast(self.b, width, self.dtype).rsqrt()
            )
        self.scale = cast(self.b, self.scale, self.dtype)

    def _product(self, formula: str, x: Value, y: Value) -> Value:
        """Weights are rounded to the operands' type, for the sake of matrix instructions."""
        return self.b.einsum(formula, x.convert(y.dtype), y, self.dtype)

    def _scores(self) -> Value:
        scores = self._product("bhqc,bhkc->bhqk", self.q, self.k) * self.scale
        if self.mask is not None:
            mask = fitted(self.mask, scores.shape)
            is_bias = mask.dtype != "i1"
            scores = scores + mask.convert(self.dtype) if is_bias else self._masked(scores, mask)
        if self.lead is None:
            return scores
        query, key = (positions(self.b, scores.shape, axis) for axis in (2, 3))
        return self._masked(scores, key <= query + self.lead)

    def _masked(self, scores: Value, live: Value) -> Value:
        return self.b.where(live, scores, -INF)

    def _thinned(self, x: Value) -> Value:
        if self.state is None:
            return x
        return random.thinned(x, random.survivors(self.state, x.shape, self.chance), self.chance)

    def _softmax(self) -> tuple[Value, Value, Value]:
        """The weights, and each row's highest score and total."""
        scores = self._scores()
        top = scores.max(3, keepdims=True)
        weights = (scores - top).exp()
        total = weights.sum(3, keepdims=True)
        return weights / total, top, total

    def _unless_dead(self, x: Value, top: Value) -> Value:
        """A row with no live key gives zeros."""
        may_be_dead = self.mask is not None or self.lead not in (None, 0)
        return self.b.where(top == -INF, 0, x) if may_be_dead else x

    def forward(self) -> tuple[Value, Value]:
        """The result, and the log of each row's total."""
        weights, top, total = self._softmax()
        out = self._product("bhqk,bhkc->bhqc", self._thinned(weights), self.v)
        return self._unless_dead(out, top), self._unless_dead(top + total.log(), top)

    def backward(self, grad: Value, out: Value, logs: Value | None) -> list[Value]:
        """The gradients of the queries, keys, values and scores."""
        rows = [*self.q.shape[:3], 1]
        grad, out = (x.reshape([*rows[:3], self.v.shape[3]]) for x in (grad, out))
        if logs is None:
            weights = self._unless_dead(*self._softmax()[:2])
        else:
            logs = logs.slice(2, 0, rows[2]).reshape(rows).convert(self.dtype)
            # The minimum makes the scores round as the forward pass's did, rather than join an FMA.
            weights = (self._scores().minimum(logs) - logs).exp()
        by_weights = self._thinned(self._product("bhqc,bhkc->bhqk", grad, self.v))
        mean = (grad.convert(self.dtype) * out.convert(self.dtype)).sum(3, keepdims=True)
        by_scores = weights * (by_weights - mean)
        return [
            self._product("bhqk,bhkc->bhqc", by_scores, self.k) * self.scale,
            self._by_key_head(self._product("bhqk,bhqc->bhkc", by_scores, self.q) * self.scale),
            self._by_key_head(self._product("bhqk,bhqc->bhkc", self._thinned(weights), grad)),
            by_scores,
        ]

    def _by_key_head(self, x: Value) -> Value:
        batch, heads, keys, width = x.shape
        if heads == self.shared:
            return x
        return x.reshape([batch, self.shared, heads // self.shared, keys, width]).sum(2)


def _named(op: Any, arguments: Sequence[Any]) -> dict[str, Any]:
    """The operators differ in their arguments' order, but hardly in their names."""
    names = (p.name.replace("attn_bias", "attn_mask") for p in op._schema.arguments)
    return dict(zip(names, arguments, strict=True))


def _attention(given: dict[str, Any], state: Value | None, from_end: bool) -> _Attention:
    q, k, v = given["query"], given["key"], given["value"]
    lead = (k.shape[2] - q.shape[2] if from_end else 0) if given["is_causal"] else None
    mask = given.get("attn_mask")
    return _Attention(q, k, v, mask, given["scale"], given["dropout_p"], state, lead)


FORWARD_OF: dict[Any, Any] = {}


def _variant(name: str, state_at: int | None, from_end: bool = False, trains: bool = True) -> None:
    """The generator's state is saved in two results from `state_at` on: as a word in each, or
    whole in the first. With `from_end`, a causal mask lines up the last query and the last key."""
    name = f"_scaled_dot_product_{name}"
    forward_op, backward_op = overloads(f"{name} {name}_backward")
    FORWARD_OF[backward_op] = forward_op

    def accepts(op: Any) -> Any:
        def test(*examples: Any) -> bool:
            given = _named(op, examples)
            can_drop = state_at is not None or equals(given["dropout_p"], 0)
            return given["query"].dim() == 4 and can_drop and not given.get("return_debug_mask")

        return test

    @lowers(name, when=accepts(forward_op))
    def forward(c: Call, *arguments: Any) -> list[Value | None]:
        given = _named(forward_op, arguments)
        state = None if equals(given["dropout_p"], 0) else random.new_state(c)
        out, logs = _attention(given, state, from_end).forward()
        # The logs may be padded, or left out.
        logs = padded(logs, 0, 2, 0, c.shape_of(1)[2] - logs.shape[2])
        results: list[Value | None] = [out, logs, *[None] * (len(c.results) - 2)]
        if state is not None and state_at:
            results[state_at] = state if c.shape_of(state_at) else state.slice(0, 0, 1)
            results[state_at + 1] = state.slice(0, 1, 2)
        return results

    def backward(c: Call, grad: Value, *arguments: Any) -> list[Value]:
        given, state = _named(backward_op, (grad, *arguments)), None
        if not equals(given["dropout_p"], 0):
            state, offset = (given[f"philox_{word}"].convert("u64") for word in ("seed", "offset"))
            if not state.rank:
                state = c.b.concatenate([state.reshape([1]), offset.reshape([1])])
        attention = _attention(given, state, from_end)
        results = attention.backward(grad, given["out"], given["logsumexp"])
        if attention.mask is not None:
            shape = (1,) * (4 - attention.mask.rank) + attention.mask.shape
            results[3] = results[3].sum([axis for axis in range(4) if shape[axis] == 1])
        return results

    if trains:
        lowers(f"{name}_backward", when=accepts(backward_op))(backward)


_variant("flash_attention_for_cpu", None)
_variant("flash_attention", 6, from_end=True)
_variant("efficient_attention", 2)
_variant("cudnn_attention", 6)
_variant("fused_attention_overrideable", 6, trains=False)  # PyTorch cannot trace its gradient.


def fix_head_shapes(query: Any, key: Any, value: Any, *args: Any, **kwargs: Any) -> Any:
    """Stands where a decomposition would, and leaves the operator whole. It makes tracing
    specialise on the heads' widths and grouping, which the one kernel must know."""
    lengths = [query.shape[-1], key.shape[-1], value.shape[-1]]
    if query.shape[-3] != key.shape[-3]:
        lengths += [query.shape[-3], key.shape[-3]]
    for length in lengths:
        guard_int(length)
    return NotImplemented


def _undetached(x: Any) -> Any:
    while isinstance(x, Node) and x.target in (aten.detach.default, aten.alias.default):
        x = x.args[0]
    return x


def _arguments(node: Node) -> dict[str, Any]:
    given = in_order(node.target, node.args, node.kwargs)
    return _named(node.target, [*map(_undetached, given)])


def unsave_attention_totals(joint: Graph, is_lowered: Callable[[Node], bool] = supports) -> None:
    """Makes attention's backward pass do without the logs of the forward's totals, since a forward
    pass that stores them is not one kernel. Logs from anywhere else, as in ring attention, stay."""
    for node in joint.nodes:
        if node.op != "call_function" or node.target not in FORWARD_OF or not is_lowered(node):
            continue
        given = _arguments(node)
        logs = given["logsumexp"]
        source = logs.args[0] if logs.target is operator.getitem else logs
        if source.target is not FORWARD_OF[node.target] or not is_lowered(source):
            continue
        earlier = _arguments(source)
        shared = ("query", "key", "attn_mask", "is_causal", "scale")
        if all(given.get(name) == earlier.get(name) for name in shared):
            node.update_arg(list(given).index("logsumexp"), None)
