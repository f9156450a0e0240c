"""Convolutions of any rank. A transposed one is the gradient of a plain one by its input."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...builder import Value, Window
from ...values import Length, Shape
from .common import along, each_axis, fitted, is_fixed, opmath, widened
from .table import Call, lowers


@dataclass
class Geometry:
    """A plain convolution from a fine grid to a coarse one, and its two transposes. Tensors have
    the batch and the channels first, and each method gives f32 for 16-bit floats."""

    stride: Sequence[int]
    padding: Sequence[Length]
    dilation: Sequence[int]
    groups: int

    def _overhang(self, fine: Shape, coarse: Shape, kernel: Shape) -> list[Length]:
        """How far the last window reaches past the fine grid, if at all."""
        axes = zip(fine, coarse, kernel, self.stride, self.padding, self.dilation, strict=True)
        return [(m - 1) * s + (k - 1) * d + 1 - p - n for n, m, k, s, p, d in axes]

    def coarse(self, x: Value, kernel: Value, shape: Shape | None = None) -> Value:
        """`shape`, if given, may leave out the last windows."""
        high = self._overhang(x.shape[2:], shape[2:], kernel.shape[2:]) if shape else self.padding
        window = Window(low=self.padding, high=high, stride=self.stride, dilation=self.dilation)
        return x.builder.convolve(x, kernel, window, groups=self.groups, dtype=opmath(x.dtype))

    def fine(self, y: Value, kernel: Value, shape: Shape) -> Value:
        outer, inner, *taps = kernel.shape
        kernel = kernel.reshape([self.groups, outer // self.groups, inner, *taps])
        kernel = kernel.transpose([0, 2, 1, *range(3, kernel.rank)])
        kernel = kernel.reshape([self.groups * inner, outer // self.groups, *taps])
        for axis in range(2, kernel.rank):
            kernel = kernel.reverse(axis)
        reach = [(k - 1) * d for k, d in zip(taps, self.dilation, strict=True)]
        overhang = self._overhang(shape[2:], y.shape[2:], taps)
        window = Window(
            low=[r - p for r, p in zip(reach, self.padding, strict=True)],
            high=[r - o for r, o in zip(reach, overhang, strict=True)],
            dilation=self.dilation,
            input_dilation=self.stride,
        )
        return y.builder.convolve(y, kernel, window, groups=self.groups, dtype=opmath(y.dtype))

    def kernel(self, x: Value, y: Value, shape: Shape) -> Value:
        """Sums over the batch, with the coarse grid `y` as the window."""
        high = self._overhang(x.shape[2:], y.shape[2:], shape[2:])
        window = Window(low=self.padding, high=high, stride=self.dilation, dilation=self.stride)
        space = "DEFGHJKLMPQRST"[: x.rank - 2]
        layout = f"CN{space},IO{space}->CN{space}"
        return x.builder.convolve(
            x, y, window, layout=layout, batch_groups=self.groups, dtype=opmath(x.dtype)
        )


def _geometry(kernel: Value, stride: Any, padding: Any, dilation: Any, groups: int) -> Geometry:
    stride, padding, dilation = (each_axis(e, kernel.rank - 2) for e in (stride, padding, dilation))
    return Geometry(stride, padding, dilation, groups)


def _is_regular(x: Any, kernel: Any, stride: Any, _: Any, dilation: Any, *rest: Any) -> bool:
    return is_fixed(stride, dilation, rest[2]) and x.dim() == kernel.dim()


@lowers("convolution", when=lambda x, kernel, bias, *rest: _is_regular(x, kernel, *rest))
def _convolution(c: Call, x: Value, kernel: Value, bias: Value | None, *rest: Any) -> Value:
    stride, padding, dilation, transposed, _, groups = rest
    geometry = _geometry(kernel, stride, padding, dilation, groups)
    y = geometry.fine(x, kernel, c.shape) if transposed else geometry.coarse(x, kernel)
    return (
        y
        if bias is None
        else y.reshape(c.shape) + fitted(along(bias, 1, y.rank), c.shape).convert(y.dtype)
    )


@lowers("convolution_backward", when=lambda g, x, kernel, _, *rest: _is_regular(x, kernel, *rest))
def _backward(c: Call, grad: Value, x: Value, kernel: Value, _: Any, *rest: Any) -> list[Any]:
    stride, padding, dilation, transposed, _, groups, wanted = rest
    geometry = _geometry(kernel, stride, padding, dilation, groups)
    results: list[Any] = [None] * 3
    if wanted[0]:
        results[0] = (geometry.coarse if transposed else geometry.fine)(grad, kernel, x.shape)
    if wanted[1]:
        results[1] = geometry.kernel(*((grad, x) if transposed else (x, grad)), kernel.shape)
    if wanted[2]:
        results[2] = widened(grad).sum([0, *range(2, grad.rank)])
    return results
