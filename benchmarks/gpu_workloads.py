"""The suite at a GPU's sizes and in bf16, and the library calls that a GPU's users have for it.

A memory workload moves about 1 GB, so that neither a cache nor Python's overhead is what is timed.
"""

from collections.abc import Callable

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from workloads import BF16, F32, WORKLOADS, Function, Tensor, Workload

Shapes = list[tuple[int, ...]]


def like_on_cpu(name: str, *first: tuple[int, ...]) -> Shapes:
    return [*first, *(arg.shape for arg in WORKLOADS[name].args[len(first) :])]


def llama_shapes(tokens: int) -> Shapes:
    d, kv, hidden = 4096, 1024, 14336
    attention: Shapes = [(tokens, 64), (tokens, 64), (d,), (d, d), (d, kv), (d, kv), (d, d)]
    return [(2, tokens, d), *attention, (d,), (d, hidden), (d, hidden), (hidden, d)]


# The arguments' shapes as a function of one length, and that length.
SHAPES: dict[str, tuple[Callable[[int], Shapes], int]] = {
    "softmax": (lambda n: [(n, 4096)], 65536),
    "softmax_long": (lambda n: [(n, 262144)], 1024),
    "add_rms_norm_bf16": (lambda n: [(n, 4096), (n, 4096), (4096,)], 32768),
    "layer_norm": (lambda n: [(n, 4096), (4096,), (4096,)], 65536),
    "layer_norm_backward": (lambda n: [(n, 4096), (4096,), (n, 4096)], 32768),
    "bias_gelu": (lambda n: [(n, 16384), (16384,)], 16384),
    "swiglu_bf16": (lambda n: [(n, 14336)] * 2, 16384),
    "rope": (lambda n: [(16, 32, n, 128), (n, 128), (n, 128)], 4096),
    "cross_entropy": (lambda n: [(n, 50257), (n,)], 8192),
    "adam": (lambda n: [(n,)] * 4, 1 << 25),
    "transpose_add": (lambda n: [(n, n)] * 2, 12288),
    "column_variance": (lambda n: [(n, 1000)], 524288),
    "matmul": (lambda n: [(n, n)] * 2, 4096),
    "matmul_bf16": (lambda n: [(n, n)] * 2, 8192),
    "linear_gelu": (lambda n: [(n, 4096), (4096, 16384), (16384,)], 8192),
    "gemv_bf16": (lambda n: [(1, 8192), (n, 8192)], 57344),
    "attention_causal": (lambda n: [(2, 32, n, 128)] * 3, 4096),
    "attention_decode": (lambda n: [(32, 32, 1, 128), *[(32, 8, n, 128)] * 2], 4096),
    "conv_bn_relu": (lambda n: [(n, 56, 56, 128), (128, 3, 3, 128), (128,), (128,)], 256),
    "gpt2_block": (lambda n: like_on_cpu("gpt2_block", (16, n, 768)), 1024),
    "llama_block": (llama_shapes, 2048),
}


def gpu_sized(name: str, shrink: int = 1) -> Workload:
    shapes, length = SHAPES[name]
    # An optimiser keeps its state in f32.
    floats = F32 if name == "adam" else BF16
    return WORKLOADS[name].reshaped(shapes(max(length // shrink, 1)), floats)


def only_with(backend: SDPBackend, function: Function) -> Function:
    def call(*tensors: Tensor) -> Tensor:
        with sdpa_kernel(backend):
            return function(*tensors)

    return call


def libraries_for(name: str) -> dict[str, Function]:
    """By the peer's name. Each is one call into the library, epilogue and all."""
    if name.startswith("attention"):
        backends = {"flash": SDPBackend.FLASH_ATTENTION, "cuDNN": SDPBackend.CUDNN_ATTENTION}
        return {peer: only_with(way, WORKLOADS[name].in_torch) for peer, way in backends.items()}
    products: dict[str, Function] = {
        "matmul": torch.mm,
        "matmul_bf16": torch.mm,
        "gemv_bf16": lambda x, w: torch.mv(w, x[0])[None],
        "linear_gelu": lambda x, w, b: torch._addmm_activation(b, x, w, use_gelu=True),
    }
    return {"cuBLAS" if torch.version.cuda else "BLAS": products[name]} if name in products else {}
