"""The matrix workloads at odd sizes, and in other layouts and spellings. They have no files."""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import torch
import torch.nn.functional as F
from workloads import BF16, WORKLOADS, Arg, Tensor, Workload, weight


def resized(name: str, sizes: dict[int, int]) -> Workload:
    """That workload, with each length of its arguments that is a key replaced by the value."""
    work = WORKLOADS[name]
    shapes = [tuple(sizes.get(n, n) for n in arg.shape) for arg in work.args]
    return replace(work.reshaped(shapes), group="odd")


def product(left: Arg, right: Arg, formula: str) -> Workload:
    return Workload(
        "spelling",
        (left, right),
        lambda a, b: jnp.einsum(formula, a, b),
        lambda a, b: torch.einsum(formula, a, b),
    )


def convolution(x: Arg, w: Arg, stride: int = 1, groups: int = 1) -> Workload:
    """In PyTorch's layout, with channels first."""
    pad = w.shape[-1] // 2
    return Workload(
        "spelling",
        (x, w),
        lambda x, w: jax.lax.conv_general_dilated(
            x, w, (stride, stride), [(pad, pad)] * 2, feature_group_count=groups
        ),
        lambda x, w: F.conv2d(x, w, stride=stride, padding=pad, groups=groups),
    )


def library_attention(q: Arg, kv: Arg, window: int | None = None) -> Workload:
    """Causal, over [batch, position, head, channel], as each framework's own function has it."""
    length = q.shape[1]
    mask: dict[str, Any] = {"is_causal": True}
    if window:
        mask = {"attn_mask": torch.ones(length, length, dtype=torch.bool).tril().triu(-window)}

    def in_torch(*operands: Tensor) -> Tensor:
        heads_first = (operand.swapaxes(1, 2) for operand in operands)
        return F.scaled_dot_product_attention(*heads_first, enable_gqa=True, **mask).swapaxes(1, 2)

    def in_jax(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        sides = (window, 0) if window else None
        return jax.nn.dot_product_attention(q, k, v, is_causal=True, local_window_size=sides)

    return Workload("spelling", (q, kv, kv), in_jax, in_torch)


VARIANTS = {
    "matmul_odd": resized("matmul", {2048: 2039}),
    "matmul_bf16_odd": resized("matmul_bf16", {2048: 2039}),
    "linear_gelu_odd": resized("linear_gelu", {1024: 1021, 768: 769, 3072: 3079}),
    "gemv_bf16_odd": resized("gemv_bf16", {4096: 4099, 14336: 14327}),
    "attention_causal_odd": resized("attention_causal", {2048: 2039, 12: 11}),
    "attention_decode_odd": resized("attention_decode", {4096: 4099, 4: 3}),
    "conv_bn_relu_odd": resized("conv_bn_relu", {8: 7, 56: 57, 64: 63}),
    "gpt2_block_odd": resized("gpt2_block", {1024: 1021, 3072: 3079}),
    "llama_block_odd": resized("llama_block", {512: 509, 2816: 2819}),
    "linear": product(Arg((1024, 1024)), weight(4096, 1024), "mk,nk->mn"),
    "linear_few_rows": product(Arg((8, 4096)), weight(4096, 4096), "mk,nk->mn"),
    "matmul_few_rows": product(Arg((8, 4096)), weight(4096, 4096), "mk,kn->mn"),
    "weight_gradient": product(Arg((4096, 1024)), Arg((4096, 1024)), "km,kn->mn"),
    "matmul_batched": product(Arg((256, 128, 64)), Arg((256, 64, 128)), "bmk,bkn->bmn"),
    "conv_channels_first": convolution(Arg((8, 128, 28, 28)), weight(128, 128, 3, 3)),
    "conv_stem": convolution(Arg((8, 3, 224, 224)), weight(64, 3, 7, 7), stride=2),
    "conv_pointwise": convolution(Arg((8, 256, 28, 28)), weight(512, 256, 1, 1)),
    "conv_depthwise": convolution(Arg((8, 144, 56, 56)), weight(144, 1, 3, 3), groups=144),
    "attention_grouped_bf16": library_attention(
        Arg((1, 1024, 16, 128), BF16), Arg((1, 1024, 4, 128), BF16)
    ),
    "attention_window": library_attention(Arg((1, 4096, 8, 64)), Arg((1, 4096, 8, 64)), 256),
}
