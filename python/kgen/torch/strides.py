"""Strided tensors as views of the dense arrays that kgen reads and writes."""

from collections.abc import Sequence
from typing import Any

import sympy
import torch
from torch.utils._sympy import functions

from kgen.builder import Builder, Value
from kgen.torch.ops import DTYPES
from kgen.torch.sizes import Sizes, formula


def _same(stride: Any, product: Any) -> bool:
    """PyTorch writes max(1, n) for a length n in a stride, which matters only without elements."""
    if stride == product or (isinstance(stride, int) and isinstance(product, int)):
        return stride == product
    difference = sympy.sympify(stride - product).replace(
        lambda e: isinstance(e, functions.Max) and len(e.args) == 2 and e.args[0] == 1,
        lambda e: e.args[1],
    )
    return sympy.expand(difference) == 0


def dense_order(tensor: torch.Tensor, axes: Sequence[int] | None = None) -> list[int] | None:
    """The axes from the outermost in memory, or None if they leave gaps or overlap."""
    axes = range(tensor.ndim) if axes is None else axes
    shape, strides = [*map(formula, tensor.shape)], [*map(formula, tensor.stride())]
    if 0 in shape:
        return list(axes)
    left, order, product = [axis for axis in axes if shape[axis] != 1], [], 1
    while left:
        inner = next((axis for axis in reversed(left) if _same(strides[axis], product)), None)
        if inner is None:
            return None
        left.remove(inner)
        order.append(inner)
        product *= shape[inner]
    return [axis if shape[axis] == 1 else order.pop() for axis in axes]


def permuted(value: Value, order: Sequence[int]) -> Value:
    return value if list(order) == sorted(order) else value.transpose(list(order))


def inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def _moving_axes(tensor: torch.Tensor) -> list[int]:
    return [axis for axis, stride in enumerate(tensor.stride()) if formula(stride) != 0]


def is_readable(tensor: torch.Tensor) -> bool:
    """Whether `read` can describe it. Gaps of a size that is chosen at launch take a copy."""
    return not tensor.is_neg() and (
        all(isinstance(formula(stride), int) for stride in tensor.stride())
        or dense_order(tensor, _moving_axes(tensor)) is not None
    )


def read(builder: Builder, size: Sizes, name: str, tensor: torch.Tensor) -> tuple[Value, Value]:
    """The memory under `tensor` as a new argument, and the tensor as a view of that."""
    dtype, shape = DTYPES[tensor.dtype], [size(n) for n in tensor.shape]
    moving = list(range(tensor.ndim)) if 0 in shape else _moving_axes(tensor)
    order = dense_order(tensor, moving)
    if order is not None:
        value = memory = builder.argument(name, dtype, [shape[axis] for axis in order])
    else:
        strides = [formula(stride) for stride in tensor.stride()]
        order = sorted(moving, key=lambda axis: -strides[axis])
        span: Any = 1 + sum((shape[axis] - 1) * strides[axis] for axis in order)
        value = memory = builder.argument(name, dtype, [span])
        for axis in order:
            span -= (shape[axis] - 1) * strides[axis]
            value = value.windows(-1, span, strides[axis])
        value = value.reshape([shape[axis] for axis in order])
    value = permuted(value, inverse(order))
    if len(moving) < tensor.ndim:
        value = value.reshape([n if axis in moving else 1 for axis, n in enumerate(shape)])
        value = value.broadcast(shape)
    return memory, value


def conform(
    tensor: torch.Tensor,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    dtype: torch.dtype,
    what: str,
    written: bool = False,
) -> torch.Tensor:
    """Gives a tensor the strides that tracing expected. Kernels see only its address."""
    if tensor.shape != shape or tensor.dtype != dtype:
        raise RuntimeError(
            f"{what} is {tensor.dtype} {list(tensor.shape)}, but was traced as"
            f" {dtype} {list(shape)}"
        )
    axes = list(zip(shape, strides, tensor.stride(), strict=True))
    if 0 in shape or all(n == 1 or wanted == actual for n, wanted, actual in axes):
        return tensor
    if written:
        raise RuntimeError(f"{what} has strides {tensor.stride()}, but was traced with {strides}")
    copy = torch.empty_strided(shape, strides, dtype=dtype, device=tensor.device)
    once = tuple(slice(None) if stride else slice(1) for stride in strides)
    copy[once] = tensor[once]
    return copy
