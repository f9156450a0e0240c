"""Scaled dot-product attention, for each fused operator that PyTorch picks on a CPU or a GPU.

The forward pass is plain products and a softmax, in the order that kgen fuses into one kernel. The
backward pass recomputes the weights from the saved log of each row's total.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...builder import Value
from . import random
from .common import INF, cast, equals, fitted, opmath, padded, positions, repeated
from .table import Call, lowers, overloads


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
            fixed = isinstance(width, int)
            self.scale = max(width, 1) ** -0.5 if fixed else cast(self.b, width, self.dtype).rsqrt()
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

    def forward(self) -> tuple[Value, Value]:
        """The result and the logs of the totals. A row with no live key gives zeros in both."""
        scores = self._scores()
        top = scores.max(3, keepdims=True)
        weights = (scores - top).exp()
        total = weights.sum(3, keepdims=True)
        out = self._product("bhqk,bhkc->bhqc", self._thinned(weights / total), self.v)
        logs = top + total.log()
        if self.mask is None and (self.lead is None or self.lead == 0):
            return out, logs
        return self.b.where(top == -INF, 0, out), self.b.where(top == -INF, 0, logs)

    def backward(self, grad: Value, out: Value, logs: Value) -> list[Value]:
        """The gradients of the queries, keys, values and scores."""
        rows = [*self.q.shape[:3], 1]
        grad, out = (x.reshape([*rows[:3], self.v.shape[3]]) for x in (grad, out))
        logs = logs.slice(2, 0, rows[2]).reshape(rows).convert(self.dtype)
        weights = (self._scores() - logs).exp()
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


def _named(c: Call, arguments: Sequence[Any]) -> dict[str, Any]:
    """The operators differ in their arguments' order, but hardly in their names."""
    names = (parameter.name for parameter in c.node.target._schema.arguments)
    return dict(zip(names, arguments, strict=True))


def _attention(given: dict[str, Any], state: Value | None, from_end: bool) -> _Attention:
    q, k, v = given["query"], given["key"], given["value"]
    lead = (k.shape[2] - q.shape[2] if from_end else 0) if given["is_causal"] else None
    mask = given.get("attn_mask", given.get("attn_bias"))
    return _Attention(q, k, v, mask, given["scale"], given["dropout_p"], state, lead)


def _variant(name: str, state_at: int | None, from_end: bool = False) -> None:
    """The generator's state is saved in two results from `state_at` on: as a word in each, or
    whole in the first. With `from_end`, a causal mask lines up the last query and the last key."""
    name = f"_scaled_dot_product_{name}"

    def accepts(op: str) -> Any:
        def test(*examples: Any) -> bool:
            names = (parameter.name for parameter in next(overloads(op))._schema.arguments)
            given = dict(zip(names, examples, strict=True))
            can_drop = state_at is not None or equals(given["dropout_p"], 0)
            return given["query"].dim() == 4 and can_drop and not given.get("return_debug_mask")

        return test

    @lowers(name, when=accepts(name))
    def forward(c: Call, *arguments: Any) -> list[Value | None]:
        given = _named(c, arguments)
        state = None if equals(given["dropout_p"], 0) else random.new_state(c)
        out, logs = _attention(given, state, from_end).forward()
        # The logs may be padded, or left out.
        logs = padded(logs, 0, 2, 0, c.shape_of(1)[2] - logs.shape[2])
        results: list[Value | None] = [out, logs, *[None] * (len(c.results) - 2)]
        if state is not None and state_at:
            results[state_at] = state if c.shape_of(state_at) else state.slice(0, 0, 1)
            results[state_at + 1] = state.slice(0, 1, 2)
        return results

    @lowers(f"{name}_backward", when=accepts(f"{name}_backward"))
    def backward(c: Call, grad: Value, *arguments: Any) -> list[Value]:
        given, state = _named(c, (grad, *arguments)), None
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


_variant("flash_attention_for_cpu", None)
_variant("flash_attention", 6, from_end=True)
_variant("efficient_attention", 2)
_variant("cudnn_attention", 6)
_variant("fused_attention_overrideable", 6)
