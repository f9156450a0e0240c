"""PyTorch's fused attention operators, forward and backward. Those of GPUs are traced over CPU
tensors, and run on the CPU."""

import dataclasses
import math

import pytest
import torch
from kgen.torch import ops
from operator_harness import CLAIMED, Call, Program, aten, run_together, traced
from torch.fx.experimental.proxy_tensor import make_fx

CPU, FLASH, EFFICIENT = "flash_attention_for_cpu", "flash_attention", "efficient_attention"
VARIANTS = [CPU, FLASH, EFFICIENT, "cudnn_attention", "fused_attention_overrideable"]


def operators(variant):
    name = f"_scaled_dot_product_{variant}"
    return getattr(aten, name).default, getattr(aten, f"{name}_backward").default


def call_by_name(op, given):
    """Returns the results under their names."""
    names = [p.name for p in op._schema.arguments]
    results = op(**{name: given[name] for name in names if name in given})
    return dict(zip((r.name or i for i, r in enumerate(op._schema.returns)), results, strict=True))


@dataclasses.dataclass
class Case:
    variant: str
    causal: bool = False
    masked: bool = False
    scale: float | None = None
    key_heads: int = 4
    queries: int = 9
    dropout: float = 0.0
    dtype: torch.dtype = torch.float32

    def inputs(self, keys=13, width=16):
        torch.manual_seed(0)
        q, grad = torch.randn(2, 2, 4, self.queries, width).to(self.dtype)
        k, v = torch.randn(2, 2, self.key_heads, keys, width).to(self.dtype)
        mask = torch.randn(2, 1, self.queries, keys).to(self.dtype)
        mask[0, 0, 2], mask[1, 0, :, :3] = -math.inf, -math.inf
        return [q.clone(), k.clone(), v.clone(), grad.clone(), mask][: 4 + self.masked]

    def both_passes(self, q, k, v, grad, mask=None):
        forward, backward = operators(self.variant)
        given = {"query": q, "key": k, "value": v, "attn_mask": mask, "attn_bias": mask}
        given |= {"is_causal": self.causal, "scale": self.scale, "dropout_p": self.dropout}
        made = call_by_name(forward, given | {"compute_log_sumexp": True})
        out, logs, *_ = made.values()
        if backward not in CLAIMED:
            return [out]
        given |= {**made, "out": out, "logsumexp": logs}
        if self.variant == FLASH:
            given |= {"philox_seed": made["rng_state"], "philox_offset": made["unused"]}
        given |= {
            "grad_out": grad,
            "grad_out_": grad,
            "grad_input_mask": [True] * 3 + [self.masked],
        }
        return out, *call_by_name(backward, given).values()

    def reference(self, q, k, v, grad, mask=None, kept=1):
        def attention(q, k, v, bias):
            k, v = (x.repeat_interleave(4 // self.key_heads, 1) for x in (k, v))
            scores = q @ k.mT * (self.scale or q.shape[-1] ** -0.5) + bias
            if self.causal:
                lead = k.shape[2] - q.shape[2] if self.variant == FLASH else 0
                scores = scores.where(torch.ones_like(scores).tril(lead) > 0, -math.inf)
            return (aten._safe_softmax(scores, -1) * kept / (1 - self.dropout)) @ v

        bias = torch.zeros(()) if mask is None else mask
        out, pull = torch.func.vjp(attention, *(x.double() for x in (q, k, v, bias)))
        return out, *pull(grad.double())


def joint(case, inputs, saves_logs, mode="fake"):
    module = make_fx(lambda xs: case.both_passes(*xs), tracing_mode=mode)(inputs)
    if not saves_logs:
        ops.unsave_attention_totals(module.graph)
    return module


def run_case(case, inputs, saves_logs=False, mode="fake"):
    module = joint(case, inputs, saves_logs, mode)
    assert all(ops.supports(n) for n in module.graph.nodes if "_scaled" in str(n.target))
    return run_together([Call(None, tuple(inputs))], [module], mode == "symbolic")[0][1:]


def assert_agrees(actual, expected, dtype):
    """Only some operators give the mask's gradient."""
    tolerance = 1e-5 if dtype == torch.float32 else 3e-2
    for got, wanted in zip([x for x in actual if x is not None], expected, strict=False):
        assert got.dtype == dtype
        torch.testing.assert_close(got.double(), wanted, atol=tolerance, rtol=tolerance)


CASES = [
    *(Case(v, causal=True, masked=v != FLASH, scale=0.3) for v in VARIANTS),
    Case(CPU, key_heads=2, masked=True, dtype=torch.bfloat16),
    Case(FLASH, causal=True, queries=15, key_heads=1),
]


def test_every_claimed_variant_has_a_case():
    claimed = {op for op in CLAIMED if "_scaled_dot_product" in str(op)}
    assert claimed <= {op for case in CASES for op in operators(case.variant)}


@pytest.mark.parametrize("saves_logs", [True, False])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.variant)
def test_results_and_gradients(case, saves_logs):
    inputs = case.inputs()
    assert_agrees(run_case(case, inputs, saves_logs), case.reference(*inputs), case.dtype)


@pytest.mark.parametrize("variant", [CPU, EFFICIENT])
def test_symbolic_sizes(variant):
    case = Case(variant, causal=True, masked=True, key_heads=2 if variant == CPU else 4)
    inputs = case.inputs()
    assert_agrees(run_case(case, inputs, mode="symbolic"), case.reference(*inputs), case.dtype)


@pytest.mark.parametrize("variant", [FLASH, EFFICIENT])
def test_the_backward_pass_drops_the_same_weights(variant):
    case = Case(variant, dropout=0.25)
    inputs = case.inputs(keys=16)
    inputs[2] = torch.eye(16).repeat(2, 4, 1, 1)  # So that the result shows the weights.
    actual = run_case(case, inputs)
    kept = actual[0] != 0
    assert abs(kept.float().mean() - 0.75) < 0.05
    assert_agrees(actual, case.reference(*inputs, kept=kept), case.dtype)


def test_symbolic_attention_is_one_kernel():
    case = Case(CPU, causal=True, key_heads=2)
    call = Call(lambda *x: case.both_passes(*x)[0], tuple(case.inputs(width=64)))
    program = Program(symbolic=True)
    program.add(traced(call, symbolic=True), call.tensors)
    graph = program.builder.finish()
    assert len(graph.signature.dimensions) >= 2
    kinds = [kernel.schedule.partition(",")[0] for kernel in graph.explain("x86-64-v3").kernels]
    assert "attention" in kinds and "dot" not in kinds


def test_logs_from_elsewhere_are_kept():
    forward, backward = operators(CPU)

    def ring_step(q, k, other):
        out, logs = forward(q, other, other)
        return backward(out, q, k, k, out, logs, 0.0, False)

    module = make_fx(ring_step, tracing_mode="fake")(*Case(CPU).inputs()[:3])
    ops.unsave_attention_totals(module.graph)
    assert module.graph.find_nodes(op="call_function", target=backward)[0].args[5] is not None


@pytest.mark.parametrize(
    ("case", "target"),
    [
        (Case(CPU, causal=True, queries=256), "x86-64-v3"),
        (Case(CPU, masked=True, key_heads=2, queries=256, dtype=torch.bfloat16), "x86-64-v3"),
        (Case(EFFICIENT, masked=True, queries=2048), "sm_80"),
        (Case(FLASH, causal=True, key_heads=2, queries=2048, dtype=torch.bfloat16), "sm_90"),
    ],
    ids=["causal", "masked", "efficient", "flash"],
)
def test_the_forward_pass_stores_no_scores(case, target):
    inputs = case.inputs(keys=case.queries, width=64)
    call = Call(lambda *x: case.both_passes(*x)[0], tuple(inputs))
    program = Program()
    program.add(traced(call), inputs)
    report = program.builder.finish().explain(target)
    assert sum(kernel.schedule.startswith("attention") for kernel in report.kernels) == 1
    assert not any(kernel.schedule.startswith("dot") for kernel in report.kernels)
