"""Every ATen operator that the back end claims, against eager PyTorch.

By default a fixed share of the OpInfo samples runs. KGEN_ALL_SAMPLES=1 runs them all.
"""

import collections
import functools
import gc
import logging
import math
import os
import re
from pathlib import Path

import operator_cases
import operator_samples
import pytest
import torch
from kgen.torch import ops
from operator_harness import CLAIMED, Call, aten, check_all, is_random, run, run_together, traced

ALL = os.environ.get("KGEN_ALL_SAMPLES") == "1"
PAGE = Path(__file__).parents[2] / "docs" / "pytorch-operators.md"

# What `supports` may refuse a sample for. The page lists these too.
REFUSALS = {
    aten.searchsorted.Tensor: "a symbolic length",
    aten.bucketize.Tensor: "a symbolic length",
    aten._pdist_forward.default: "fewer than 2 rows",
    aten.index.Tensor: "a mask",
    aten.index_put.default: "a mask",
    aten.as_strided.default: "storage outside the tensor",
    aten.as_strided_scatter.default: "storage outside the tensor",
    aten._embedding_bag.default: "sparse or scaled gradients",
    aten._embedding_bag_forward_only.default: "sparse or scaled gradients",
    aten._embedding_bag_backward.default: "sparse or scaled gradients",
}

# Known failures. A few of these samples sum products that cancel, and miss PyTorch's tolerance by
# rounding in another order. Which ones depends on the processor. They never count as passes.
_MISSING = ["conv2d", "conv_transpose3d", "scaled_dot_product_attention"]
KNOWN_MISSES = {f"nn.functional.{name}" for name in _MISSING}

# What models are mostly made of.
_PLAIN = """add mul div pow where clamp sum mean var amax argmax cumsum sort topk softmax addmm bmm
    log_softmax cat split slice select slice_scatter expand repeat roll tril diagonal gather
    scatter_add index_put index_select __getitem__ constant_pad_nd native_layer_norm
    native_batch_norm"""
_FUNCTIONAL = """gelu silu embedding conv2d conv_transpose2d avg_pool2d adaptive_avg_pool2d
    max_pool1d group_norm nll_loss"""
COMMON = _PLAIN.split() + [f"nn.functional.{name}" for name in _FUNCTIONAL.split()]


@pytest.fixture(autouse=True)
def without_overheads(monkeypatch):
    """PyTorch describes each fake tensor to pytest's log, and the OpInfos slow every collection."""
    monkeypatch.setattr(logging.getLogger("torch.__trace"), "handlers", [])
    gc.freeze()
    yield
    gc.unfreeze()


def share(calls, each):
    """That many calls of each operator, or more where some may be refused."""
    by_op = collections.defaultdict(list)
    for call in calls:
        by_op[call.op].append(call)
    most = {op: max(each, 4) if op in REFUSALS else each for op in by_op}
    return [call for op in by_op for call in operator_samples.spread(by_op[op], most[op])]


@functools.cache
def f32_calls():
    return operator_samples.opinfo_calls(most=None if ALL else 15)


def assert_passes(calls, symbolic=False):
    outcome = check_all(calls, symbolic)
    outcome.missed = outcome.take_near_misses(KNOWN_MISSES)
    assert not outcome.failed, "\n".join(outcome.failures())
    assert not [f"{call}: {op}" for call, op in outcome.declined if call.op not in REFUSALS]
    assert outcome.passed
    return outcome


def test_opinfo_samples_in_f32():
    calls = f32_calls() if ALL else share(f32_calls(), 1)
    outcome = assert_passes(calls)
    assert {call.op for call in outcome.passed + outcome.missed} == {call.op for call in calls}
    print(len(calls), "calls:", dict(outcome.grades), "and", len(outcome.declined), "declined")
    print(len(outcome.missed), "known failures:", *outcome.missed, sep="\n")
    assert not ALL or f"{len(calls):,} calls" in PAGE.read_text()


def test_operators_that_opinfo_does_not_reach():
    assert not assert_passes(operator_cases.unreached_calls()).declined


def test_edge_cases():
    assert not assert_passes(operator_cases.edge_calls()).declined


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.int32])
def test_other_types(dtype):
    calls = operator_samples.opinfo_calls(dtype, COMMON, most=8)
    assert_passes(share(calls, 4 if ALL else 1))


def test_symbolic_sizes():
    calls = [call for call in f32_calls() if ALL or call.origin in COMMON]
    assert_passes(share(calls, 1), symbolic=True)


_COUNT = 20_000
_X = torch.empty(_COUNT)
# A call, its mean and its variance.
DISTRIBUTIONS = [
    (aten.rand.default, ([_COUNT],), 0.5, 1 / 12),
    (aten.rand_like.default, (_X.bfloat16(),), 0.5 - 2**-9, 1 / 12),
    (aten.uniform.default, (_X.double(), -1, 5), 2, 3),
    (aten.randn.default, ([_COUNT],), 0, 1),
    (aten.randn_like.default, (_X,), 0, 1),
    (aten.normal_functional.default, (_X, 1, 3), 1, 9),
    (aten.normal.float_float, (2, 3, [_COUNT]), 2, 9),
    (aten.normal.float_Tensor, (2, torch.full([_COUNT], 3.0)), 2, 9),
    (aten.normal.Tensor_float, (torch.full([_COUNT], 2.0), 3), 2, 9),
    (aten.normal.Tensor_Tensor, (torch.full([_COUNT], 2.0), torch.full([_COUNT], 3.0)), 2, 9),
    (aten.exponential.default, (_X, 4), 1 / 4, 1 / 16),
    (aten.randint.default, (6, [_COUNT]), 2.5, 35 / 12),
    (aten.randint.low, (-2, 4, [_COUNT]), 0.5, 35 / 12),
    (aten.randint_like.default, (_X, 6), 2.5, 35 / 12),
    (aten.randint_like.low_dtype, (_X, -2, 4), 0.5, 35 / 12),
    (aten.randperm.default, (_COUNT,), (_COUNT - 1) / 2, _COUNT**2 / 12),
    (aten.bernoulli.default, (torch.full([_COUNT], 0.2),), 0.2, 0.16),
    (aten.bernoulli.p, (_X, 0.2), 0.2, 0.16),
    (aten.bernoulli.Tensor, (_X, torch.tensor([0.2])), 0.2, 0.16),
    (aten.native_dropout.default, (torch.ones(_COUNT), 0.2, True), 1, 0.25),
]


def test_random_operators_have_their_distributions():
    assert {op for op, *_ in DISTRIBUTIONS} == set(filter(is_random, CLAIMED))
    calls = [Call(op, args) for op, args, *_ in DISTRIBUTIONS]
    results = run_together(calls, [*map(traced, calls)])
    units = []
    for (op, _, mean, variance), (_, drawn, *_) in zip(DISTRIBUTIONS, results, strict=True):
        unit = (drawn.double() - mean) / math.sqrt(variance)
        assert abs(unit.mean()) < 0.03 and abs(unit.var() - 1) < 0.08, op
        units += [unit, unit.roll(1)]
    # Neither two operators nor two neighbours are correlated.
    assert (torch.stack(units).corrcoef() - torch.eye(len(units))).abs().max() < 0.04


def test_a_dropout_mask_has_no_pattern():
    mask = run(Call(aten.native_dropout.default, (torch.ones(512, 2048), 0.5, True)))[2]
    signs = mask.float() * 2 - 1
    # Noise's power at a frequency is exponential, so the highest of a million is near 14.
    assert (torch.fft.rfft2(signs).abs().square() / signs.numel()).max() < 22
    columns = torch.arange(2048)
    for flipped in (1, 2, 3, 8, 256, 1024, 2047):
        assert (signs * signs[:, columns ^ flipped]).mean().abs() < 0.007


def test_random_numbers_follow_the_seed():
    call = Call(aten.native_dropout.default, (torch.randn(64), 0.5, True))
    (_, out, mask), same, other = (run(call, seed=seed) for seed in (1, 1, 2))
    assert torch.equal(out, call.args[0] * mask * 2)
    assert torch.equal(mask, same[2]) and not torch.equal(mask, other[2])


@pytest.mark.parametrize("bad", [4, -5, 1 << 32, -(1 << 62)])
def test_an_index_out_of_range_is_reported_and_touches_nothing_outside(bad):
    x, index = torch.arange(12.0).view(4, 3), torch.tensor([1, bad])
    wide, ones = index[:, None].repeat(1, 3), torch.ones(2, 3)
    reads = [
        Call(aten.embedding.default, (x, index)),
        Call(aten.index.Tensor, (x, [index])),
        Call(aten.gather.default, (x, 0, wide)),
    ]
    writes = [
        Call(aten.index_put.default, (x, [index], ones, True)),
        Call(aten.index_add.default, (x, 0, index, ones)),
        Call(aten.scatter_add.default, (x, 0, wide, ones)),
    ]
    calls = [*reads, *writes, Call(aten.nll_loss_forward.default, (x.T[:2], index, None, 1, -100))]
    results = run_together(calls, [*map(traced, calls)])
    assert not any(valid for valid, *_ in results)
    for _, read in results[:3]:
        assert torch.equal(read, x[[1, 3 if bad > 0 else 0]])
    for _, written in results[3:6]:
        assert torch.equal(written, x.index_add(0, index[:1], ones[:1]))


def test_a_wrong_lowering_fails(monkeypatch):
    monkeypatch.setitem(ops.LOWERINGS, aten.sin.default, ops.LOWERINGS[aten.tan.default])
    assert check_all([Call(aten.sin.default, (torch.full([3], 0.05),))]).failed


@pytest.mark.parametrize(
    "call",
    [
        Call(aten.add.Tensor, (torch.ones(2), 1j)),
        Call(aten.clone.default, (torch.ones(2).to(torch.float8_e5m2),)),
        Call(aten.as_strided.default, (torch.ones(8)[:4], [6], [1])),
        Call(aten.clone.default, (torch.ones([1] * 17),)),
    ],
    ids=["complex", "f8", "storage", "rank"],
)
def test_what_kgen_lacks_is_refused(call):
    assert check_all([call]).declined


def test_every_claimed_operator_is_tested_and_documented():
    sampled = {call.op for call in f32_calls() if not is_random(call.op)}
    written = {call.op for call in operator_cases.unreached_calls()} - sampled
    drawn = {op for op, *_ in DISTRIBUTIONS}
    # test_attention_operators.py runs each of these, as it checks.
    on_gpus = {op for op in CLAIMED if "_scaled_dot_product" in str(op)} - sampled
    assert sorted(map(str, CLAIMED - sampled - written - drawn - on_gpus)) == []

    page = PAGE.read_text()
    counts = [int(n) for n in re.findall(r"^\| (\d+) \|", page, re.MULTILINE)]
    assert counts == [len(group) for group in (sampled, written, drawn, on_gpus)]
    assert f"{len(CLAIMED)} overloads" in page
    listed = page.partition("## The list")[2]
    names = {word for span in re.findall("`([^`]*)`", listed) for word in span.split()}
    assert names == {op.overloadpacket.__name__ for op in CLAIMED}
