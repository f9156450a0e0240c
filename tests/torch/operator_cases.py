"""Calls written for kgen: of operators that no f32 OpInfo sample reaches, and of edge cases."""

import itertools
import math

import torch
import torch.nn.functional as F
from operator_harness import DECOMPOSITIONS, Call, aten

NAN, INF = math.nan, math.inf


def _rms_norm(x, shape, weight, eps):
    return F.rms_norm(x, shape, weight, eps), (x.square().mean(-1, True) + eps).rsqrt()


def _rms_norm_backward(grad, x, shape, rstd, weight, wanted):
    return torch.func.vjp(lambda x, w: F.rms_norm(x, shape, w, 1e-5), x, weight)[1](grad)


def _list_calls():
    """The `_foreach` operators, with arguments made after their schemas."""
    make = {
        "List[Tensor]": lambda: [torch.rand(3, 2) + 0.5, torch.rand(5) + 0.5],
        "List[number]": lambda: [0.75, 2],
        "Tensor": lambda: torch.tensor(1.5),
        "number": lambda: 1.25,
    }
    for op in DECOMPOSITIONS:
        if "_foreach" in str(op):
            given = [p for p in op._schema.arguments if str(p.type) in make]
            args = tuple(make[str(p.type)]() for p in given if not p.kwarg_only)
            yield Call(op, args, {p.name: make[str(p.type)]() for p in given if p.kwarg_only})


def _layer_calls():
    x, memory = torch.randn(2, 2, 5, 8)
    shapes = [24, 8], [24], [8, 8], [8], [8], [8], [8], [8], [12, 8], [12], [8, 12], [8]
    weights = [torch.randn(shape) / 3 for shape in shapes]
    later, padding = torch.ones(5, 5).triu(1) > 0, torch.arange(5) >= torch.tensor([[3], [5]])
    merged = (later | padding[:, None, None]).repeat(1, 2, 1, 1)
    for flag, other, mask, kind in [
        (True, True, later, 0),
        (True, False, padding, 1),
        (False, True, merged, 2),
        (False, False, None, None),
    ]:
        args = x, memory, memory, 8, 2, *weights[:4], mask, flag, other, kind
        yield Call(aten._native_multi_head_attention.default, args)
        args = x, 8, 2, *weights[:4], flag, other, 1e-5, *weights[4:], mask, kind
        yield Call(aten._transformer_encoder_layer_fwd.default, args)


def unreached_calls():
    torch.manual_seed(0)
    x, y, weight = torch.randn(4, 6), torch.randn(4, 6), torch.randn(6)
    n, shifts = torch.randint(-99, 99, (4, 6)), torch.randint(0, 9, (4, 6))
    rows, places = torch.tensor([3, -1, 0]), torch.tensor([[0, 5, 0], [2, 2, 1]])
    rstd = _rms_norm(x, [6], weight, 1e-5)[1]
    small = torch.randint(-128, 128, (24, 16), dtype=torch.int8)
    cases = {
        aten.__lshift__.Scalar: (n, 3),
        aten.__lshift__.Tensor: (n, shifts),
        aten.__rshift__.Scalar: (n, 3),
        aten.__rshift__.Tensor: (n, shifts),
        aten.bitwise_left_shift.Tensor: (n, shifts),
        aten.bitwise_left_shift.Tensor_Scalar: (n, 2),
        aten.bitwise_right_shift.Tensor: (n.byte(), shifts.byte()),
        aten.bitwise_right_shift.Tensor_Scalar: (n, 2),
        aten.bitwise_and.Scalar: (n, 6),
        aten.bitwise_or.Scalar: (n, -6),
        aten.bitwise_xor.Scalar: (n > 0, True),
        aten.bitwise_xor.Tensor: (n, shifts.int()),
        aten.bitwise_not.default: (n,),
        aten._embedding_bag_forward_only.default: (
            x,
            rows.abs(),
            torch.tensor([0, 2, 2]),
            False,
            1,
        ),
        aten._int_mm.default: (small, small[:16].clone()),
        aten._reshape_alias.default: (x, [3, 8], [8, 1]),
        aten._unsafe_index.Tensor: (x, [None, rows]),
        aten._unsafe_index_put.default: (x, [rows], weight, True),
        aten._weight_norm_interface.default: (x, y[:, :1].clone()),
        aten.affine_grid_generator.default: (x.view(4, 2, 3), [4, 1, 3, 5], False),
        aten.clamp_max.default: (x, 0.25),
        aten.col2im.default: (torch.randn(2, 8, 9), [4, 4], [2, 2], [1, 1], [0, 0], [1, 1]),
        aten.fill.Tensor: (x, torch.tensor(3)),
        aten.fmod.Scalar: (x, -0.75),
        aten.ge.Scalar: (n, 0.5),
        aten.isin.Tensor_Scalar: (shifts, 3),
        aten.lift_fresh_copy.default: (x,),
        aten.norm.Scalar: (x, 3),
        aten.remainder.Scalar_Tensor: (-7, shifts + 1),
        aten.squeeze_copy.dims: (x[None, :, None], [0, 1, 2]),
        aten.tril_indices.default: (4, 6, 1),
        aten.triu_indices.default: (5, 3, -1),
        aten.view.dtype: (x, torch.int16),
    }
    return [
        *itertools.starmap(Call, cases.items()),
        Call(aten.div.Scalar_mode, (n, -7), {"rounding_mode": "floor"}),
        Call(aten.scatter.reduce, (x, 1, places, y), {"reduce": "multiply"}),
        Call(aten.scatter.value_reduce, (x, 1, places, 2.5), {"reduce": "add"}),
        Call(aten._fused_rms_norm.default, (x, [6], weight, 1e-5), reference=_rms_norm),
        Call(
            aten._fused_rms_norm_backward.default,
            (y, x, [6], rstd, weight, [True, True]),
            reference=_rms_norm_backward,
        ),
        *_list_calls(),
        *_layer_calls(),
    ]


_UNARY = """abs sign floor ceil round trunc frac reciprocal sqrt rsqrt exp expm1 exp2 log log2 log10
    log1p tanh erf erfinv digamma lgamma relu sigmoid silu elu softplus hardswish hardtanh
    leaky_relu isnan isinf signbit logical_not argmax argmin max min sum prod any"""
_BINARY = """maximum minimum fmax fmin atan2 hypot nextafter floor_divide logical_xor div.Tensor
    remainder.Tensor fmod.Tensor pow.Tensor_Tensor copysign.Tensor eq.Tensor le.Tensor"""


def _ops(names):
    for word in names.split():
        name, _, overload = word.partition(".")
        yield getattr(getattr(aten, name), overload or "default")


def edge_calls():
    """Special values, signs, ties, wrapping and promotion, which OpInfo's samples mostly lack."""
    torch.manual_seed(0)
    special = torch.tensor([1, -INF, -7.5, -2, -0.5, -0.0, NAN, 0, 0.5, 2.5, 8, 1000, INF, -NAN])
    rows = torch.tensor([[-INF] * 4, [-INF, NAN, 1, NAN], [2, 7, 7, -INF], [INF, 0, -0.0, INF]])
    n, m = torch.tensor([[-7], [-6], [0], [7]]), torch.tensor([-3, -2, 1, 2, 5])
    x, octets = torch.randn(3, 4, 5), torch.tensor([0, 1, 200, 255], dtype=torch.uint8)
    pairs, last = torch.tensor([[0, -1], [2, -3]]), torch.tensor([-1, 0])
    calls = [Call(op, (special,)) for op in _ops(_UNARY)]
    calls += [Call(op, (special[:, None], special)) for op in _ops(_BINARY)]
    calls += [Call(aten.pow.Tensor_Scalar, (special, y)) for y in (0, 2, 3, -1, 0.5, -0.5, 1.5)]
    calls += [Call(op, (n, m)) for op in _ops("floor_divide remainder.Tensor fmod.Tensor")]
    calls += [Call(aten.div.Tensor_mode, (n, m), {"rounding_mode": r}) for r in ("floor", "trunc")]
    calls += [
        Call(op, (rows, 1))
        for op in _ops("max.dim min.dim argmax cummax cummin cumsum sort _safe_softmax")
    ]
    calls += [Call(op, (rows, 1, False)) for op in _ops("_softmax _log_softmax")]
    calls += [Call(aten.topk.default, (special, 5, 0, largest)) for largest in (True, False)]
    cases = [
        (aten.logsumexp.default, rows, [1]),
        (aten.max_pool2d_with_indices.default, rows[None], [2, 2], [1, 1], [1, 1]),
        (aten.adaptive_max_pool2d.default, rows[None], [3, 3]),
        (aten.var_mean.correction, torch.arange(80000.0, 80004.0)),
        (aten.mean.default, torch.full([2], 60000.0).half()),
        (aten.mul.Tensor, torch.tensor([1e-4]).half(), 1e6),
        (aten.add.Tensor, octets, -3),
        (aten.add.Tensor, octets, torch.tensor(-3, dtype=torch.int8).expand(4)),
        (aten.add.Tensor, m, 0.5),
        (aten.add.Tensor, m > 0, m > 1),
        (aten.mul.Tensor, x.bfloat16(), torch.tensor(1 / 3, dtype=torch.float64)),
        (aten.gt.Scalar, torch.tensor([0.1]).half(), 0.1),
        (aten.lt.Tensor, octets[:, None], m),
        (aten.sum.default, octets),
        (aten.sign.default, octets),
        (aten.max.dim, m > 0, 0),
        (aten.pow.Tensor_Tensor, n, m),
        (aten.div.Tensor, n, m),
        (aten.topk.default, octets, 2, 0, False),
        (aten.copy.default, octets, torch.tensor([-1.0, 2.9, 256, 3])),
        (aten.view.dtype, octets, torch.int32),
        (aten.cat.default, [torch.empty(0), x.half(), x.long()], -1),
        (aten.index.Tensor, x, [pairs, None, last]),
        (aten.index.Tensor, x, [None, pairs, last]),
        (aten.index_put.default, x, [pairs, None, last], torch.randn(4), True),
        (aten.index_put.default, x, [None, x[0] > 0], torch.tensor(2.0)),
        (aten.index_fill.int_Scalar, x, 1, last, 4),
        (aten.addmm.default, torch.full([3], NAN), x[0, :2].clone(), x[1, :3].T),
        (aten.as_strided.default, x.permute(2, 0, 1), [4, 4], [1, 7], 3),
    ]
    calls += [Call(op, tuple(args)) for op, *args in cases]
    return [*calls, Call(aten.addmm.default, calls[-2].args, {"beta": 0})]
