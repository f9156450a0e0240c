"""The operators that PyTorch's own decompositions rewrite into those of the table.

Tracing a decomposition takes far longer than a lowering does, so common operators are not here.
"""

import functools
from collections.abc import Callable
from typing import Any

from torch._decomp import get_decompositions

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

    block_diag channel_shuffle col2im im2col diag_embed pixel_shuffle pixel_unshuffle rot90 take
    unfold_backward linspace logspace tril_indices triu_indices bucketize.Tensor
    max_unpool2d max_unpool3d _unsafe_masked_index _unsafe_masked_index_put_accumulate

    alias_copy diagonal_copy expand_copy permute_copy split_with_sizes_copy t_copy
    squeeze_copy.default,dim,dims transpose_copy.int unfold_copy unsqueeze_copy

    upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d
    _upsample_nearest_exact2d _upsample_nearest_exact3d upsample_linear1d upsample_bilinear2d
    upsample_trilinear3d upsample_bicubic2d affine_grid_generator grid_sampler_2d
"""


@functools.cache
def _table() -> dict[Any, Callable[..., Any]]:
    return get_decompositions(list(overloads(_STOCK)))


def decompositions() -> dict[Any, Callable[..., Any]]:
    return dict(_table())
