"""The operators that are rewritten into those of the table, mostly by PyTorch's own rules.

Tracing a decomposition takes far longer than a lowering does, so common operators are not here.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import get_decompositions

from .attention import FORWARD_OF, fix_head_shapes
from .table import overloads

_STOCK = """
    _prelu_kernel _prelu_kernel_backward celu elu_backward glu glu_backward hardshrink softshrink
    hardsigmoid_backward hardswish_backward log_sigmoid_forward log_sigmoid_backward mish
    mish_backward softplus_backward logit logit_backward

    deg2rad rad2deg heaviside isneginf isposinf logaddexp logaddexp2 nan_to_num sinc special_entr
    special_xlog1py xlogy.Tensor mvlgamma

    addr aminmax count_nonzero.default,dim_IntList linalg_cross nansum renorm trace
    _euclidean_dist _weight_norm_interface norm.Scalar,ScalarOpt_dim

    binary_cross_entropy binary_cross_entropy_backward binary_cross_entropy_with_logits huber_loss
    huber_loss_backward mse_loss mse_loss_backward smooth_l1_loss smooth_l1_loss_backward
    soft_margin_loss soft_margin_loss_backward multi_margin_loss multilabel_margin_loss_forward

    block_diag channel_shuffle col2im im2col diag_embed pixel_shuffle pixel_unshuffle rot90
    unfold_backward linspace logspace tril_indices triu_indices
    max_unpool2d max_unpool3d _unsafe_masked_index _unsafe_masked_index_put_accumulate

    alias_copy diagonal_copy expand_copy permute_copy split_with_sizes_copy t_copy
    squeeze_copy.default,dim,dims transpose_copy.int unfold_copy unsqueeze_copy

    upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d
    _upsample_nearest_exact2d _upsample_nearest_exact3d upsample_linear1d upsample_bilinear2d
    upsample_trilinear3d upsample_bicubic2d affine_grid_generator grid_sampler_2d
"""

# Those that optimisers and gradient clipping use.
_FOREACH = """
    abs neg sign sqrt rsqrt reciprocal exp zero copy norm.Scalar
    add.List,Scalar,ScalarList,Tensor sub.List,Scalar,ScalarList mul.List,Scalar,ScalarList,Tensor
    div.List,Scalar,ScalarList,Tensor pow.List,Scalar,ScalarList,ScalarAndTensor lerp.List,Scalar
    addcmul.Scalar,ScalarList addcdiv.Scalar,ScalarList maximum.List,Scalar minimum.List,Scalar
    clamp_min.List,Scalar clamp_max.List,Scalar
"""
_ON_ONE: dict[str, Callable[..., Any]] = {
    "addcmul": lambda x, y, z, value=1: torch.addcmul(x, y, z, value=value),
    "addcdiv": lambda x, y, z, value=1: torch.addcdiv(x, y, z, value=value),
    "maximum": torch.clamp_min,
    "minimum": torch.clamp_max,
    "norm": lambda x, ord=2, dtype=None: torch.linalg.vector_norm(x, ord, dtype=dtype),
    "zero": torch.zeros_like,
    "copy": torch.ops.aten.copy,
}


def _for_each(op: Any) -> Callable[..., Any]:
    name = op.overloadpacket.__name__.removeprefix("_foreach_")
    function = _ON_ONE.get(name) or getattr(torch, name)

    def decomposition(*args: Any, **kwargs: Any) -> list[Any]:
        count = next(len(a) for a in args if isinstance(a, list | tuple))
        columns = (a if isinstance(a, list | tuple) else [a] * count for a in args)
        return [function(*row, **kwargs) for row in zip(*columns, strict=True)]

    return decomposition


@functools.cache
def _table() -> dict[Any, Callable[..., Any]]:
    lists = overloads(" ".join(f"_foreach_{word}" for word in _FOREACH.split()))
    return {
        **get_decompositions(list(overloads(_STOCK))),
        **{op: _for_each(op) for op in lists},
        **dict.fromkeys(FORWARD_OF.values(), fix_head_shapes),
    }


def decompositions() -> dict[Any, Callable[..., Any]]:
    return dict(_table())
