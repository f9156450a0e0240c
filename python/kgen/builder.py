"""Making a graph from Python, over include/kgen/builder.h, which gives each op's meaning."""

import ctypes
import math
import operator
from collections.abc import Callable, Sequence
from ctypes import c_int64
from dataclasses import dataclass
from typing import Any

from . import _builder_abi as abi
from ._library import c_string, check, release_with
from .errors import InvalidError
from .graph import Graph
from .values import (
    Axis,
    Length,
    Operand,
    Shape,
    Size,
    Value,
    _dtype,
    _int,
    _reduction,
    size_max,
    size_min,
)

__all__ = ["Builder", "Size", "Value", "Window", "size_max", "size_min"]

Values = Sequence[Value]
# Takes a scalar of each input, then another of each.
Combiner = Callable[[Values, Values], Sequence[Operand]]
Comparator = Callable[[Values, Values], Value]

_LOWEST_PLAIN_SIZE = -(1 << 62)


@dataclass(frozen=True)
class Window:
    """How a window moves, with an entry for each axis. The input is dilated and then padded."""

    size: Shape | None = None
    low: Shape | None = None
    high: Shape | None = None
    stride: Sequence[int] | None = None
    dilation: Sequence[int] | None = None
    input_dilation: Sequence[int] | None = None


class Builder:
    """Builds one graph, on one thread at a time. Element types are named as in .kir.

    >>> b = Builder("softmax")
    >>> x = b.argument("x", "f32", [b.dimension("rows"), 4096])
    >>> e = (x - x.max(-1, keepdims=True)).exp()
    >>> b.result(e / e.sum(-1, keepdims=True))
    >>> graph = b.finish()

    An op that kgen refuses raises `kgen.Error`, and so does every later call.
    """

    def __init__(self, name: str | None = None) -> None:
        self._functions = abi.functions()
        self._pointer = self._functions["builder_create"](_name(name))
        release_with(self, self._functions["builder_release"], self._pointer)
        self._size_names: dict[int, str] = {}
        self._raised: BaseException | None = None
        self._check()

    def finish(self) -> Graph:
        graph = ctypes.c_void_p()
        self._check()
        check(self._functions["builder_finish"](self._pointer, ctypes.byref(graph)))
        return Graph.adopt(graph.value or 0)

    def locate(self, line: int, column: int = 1) -> None:
        """Sets the place, in your own source, that later ops and their errors carry."""
        self._functions["builder_locate"](self._pointer, _int(line), _int(column))

    def dimension(self, name: str, min: int = 0, max: int | None = None, multiple: int = 1) -> Size:
        """A size chosen at launch: a multiple of `multiple`, from `min` to `max` inclusive."""
        bounds = abi.array(c_int64, [min, (1 << 63) - 1 if max is None else max, multiple])
        size = Size(self, self._call("dimension", _name(name), *bounds))
        self._size_names[size.handle] = name
        return size

    def argument(self, name: str | None, dtype: str, shape: Shape = ()) -> Value:
        return self._make("argument", _name(name), _dtype(dtype), len(shape), self._sizes(shape))

    def result(self, x: Operand, name: str | None = None, replaces: Value | None = None) -> None:
        """The result may take over the memory of the argument that it `replaces`."""
        if replaces is None:
            self._call("result", _name(name), self._handle(x))
        else:
            self._call("result_in_place", _name(name), self._handle(x), self._handle(replaces))

    def scalar(self, x: Operand, dtype: str) -> Value:
        """A number or a size as a tensor of rank 0."""
        if dtype == "u64" and isinstance(x, int) and 1 << 63 <= x < 1 << 64:
            return self.scalar(x - (1 << 64), "i64").convert(dtype)
        return self._make("convert", self._handle(x), _dtype(dtype))

    def constant(self, dtype: str, shape: Sequence[int], elements: Any) -> Value:
        """`elements` is bytes, or anything with their buffer protocol, in row-major order."""
        code, data = _dtype(dtype), memoryview(elements).tobytes()
        wanted = math.prod(map(operator.index, shape)) * -(-int(dtype.lstrip("biuf")) // 8)
        if len(data) != wanted:
            raise InvalidError(f"{dtype}{list(shape)} takes {wanted} bytes, not {len(data)}")
        return self._make("constant", code, len(shape), self._sizes(shape), data)

    def iota(self, dtype: str, shape: Shape, axis: int = 0) -> Value:
        """Each element is its index along `axis`."""
        return self._make("iota", _dtype(dtype), len(shape), self._sizes(shape), _int(axis))

    def apply(self, op: str, *operands: Operand) -> Value:
        """Any elementwise function of .kir, by name, such as "erf" or "atan2"."""
        code = abi.look_up(abi.OPS, op, "an elementwise op")
        arity = code // 100 + 1
        if len(operands) != arity:
            raise TypeError(f"{op} takes {arity} operand{'s' * (arity > 1)}, not {len(operands)}")
        function = ("unary", "binary", "ternary")[arity - 1]
        return self._make(function, code, *map(self._handle, operands))

    def where(self, condition: Value, a: Operand, b: Operand) -> Value:
        return self.apply("where", condition, a, b)

    def concatenate(self, parts: Values, axis: int = 0) -> Value:
        return self._make("concatenate", len(parts), self._handles(parts), _int(axis))

    def matmul(self, a: Value, b: Value, dtype: str | None = None) -> Value:
        """NumPy's. `dtype`, here and below, is the result's, and by default the operands'."""
        return self._make("matmul", *self._handles([a, b]), _dtype(dtype or a.dtype))

    def einsum(self, formula: str, a: Value, b: Value, dtype: str | None = None) -> Value:
        operands = self._handles([a, b])
        return self._make("einsum", _name(formula), *operands, _dtype(dtype or a.dtype))

    def dot(
        self,
        a: Value,
        b: Value,
        contract: tuple[Sequence[int], Sequence[int]],
        batch: tuple[Sequence[int], Sequence[int]] = ((), ()),
        dtype: str | None = None,
    ) -> Value:
        """StableHLO's dot_general. Each pair lists axes of `a`, then of `b`."""
        options = abi.dot_options(*map(abi.axes, (*batch, *contract)))
        return self._make("dot", *self._handles([a, b]), options, _dtype(dtype or a.dtype))

    def convolve(
        self,
        x: Value,
        kernel: Value,
        window: Window | None = None,
        *,
        layout: str | None = None,
        groups: int = 1,
        batch_groups: int = 1,
        dtype: str | None = None,
    ) -> Value:
        """`layout` reads like "NHWC,HWIO->NHWC"; by default it is PyTorch's. `window` covers the
        spatial axes alone."""
        motion = self._window(window or Window(), x.rank - 2)
        counts = abi.array(c_int64, [groups, batch_groups])
        options = abi.convolution_options(
            _name(layout), ctypes.cast(motion, ctypes.c_void_p), *counts
        )
        operands = self._handles([x, kernel])
        return self._make("convolve", *operands, options, _dtype(dtype or x.dtype))

    def pool(self, reduction: str, x: Value, window: Window) -> Value:
        """A mean counts padding as zeros."""
        code = _reduction(reduction)
        return self._make("pool", code, self._handle(x), self._window(window, x.rank))

    def gather(
        self,
        x: Value,
        indices: Value,
        *,
        slice_sizes: Shape,
        start_index_map: Sequence[int],
        index_vector_dim: int,
        offset_dims: Sequence[int] = (),
        collapsed_slice_dims: Sequence[int] = (),
        operand_batching_dims: Sequence[int] = (),
        start_indices_batching_dims: Sequence[int] = (),
    ) -> Value:
        """StableHLO's, under its names."""
        axes = offset_dims, collapsed_slice_dims, start_index_map
        batching = operand_batching_dims, start_indices_batching_dims
        options = abi.gather_options(
            *map(abi.axes, axes + batching),
            _int(index_vector_dim),
            self._sizes(slice_sizes, x.rank),
        )
        return self._make("gather", *self._handles([x, indices]), options)

    def scatter(
        self,
        inputs: Values,
        indices: Value,
        updates: Sequence[Operand],
        combine: Combiner | None = None,
        *,
        scatter_dims_to_operand_dims: Sequence[int],
        index_vector_dim: int,
        update_window_dims: Sequence[int] = (),
        inserted_window_dims: Sequence[int] = (),
        input_batching_dims: Sequence[int] = (),
        scatter_indices_batching_dims: Sequence[int] = (),
        unique_indices: bool = False,
        indices_are_sorted: bool = False,
    ) -> list[Value]:
        """StableHLO's. `combine` takes the old values and the updates; without it they replace."""
        axes = update_window_dims, inserted_window_dims, scatter_dims_to_operand_dims
        batching = input_batching_dims, scatter_indices_batching_dims
        flags = _int(index_vector_dim), unique_indices, indices_are_sorted
        options = abi.scatter_options(*map(abi.axes, axes + batching), *flags)
        combiner = combine and self._combiner(combine, len(inputs))
        operands = self._handle(indices), self._handles(updates, len(inputs))
        return self._make_all("scatter", inputs, *operands, options, combiner)

    def reduce_with(
        self, combine: Combiner, inputs: Values, initial: Sequence[Operand], axis: Axis = None
    ) -> list[Value]:
        """Folds inputs of one shape together. `combine` is called once, to build an associative
        step from elementwise ops on scalars, and `initial` holds its identities."""
        axes = abi.axes(_first(inputs)._axes(axis))
        return self._fold("reduce_with", combine, inputs, initial, axes)

    def scan_with(
        self,
        combine: Combiner,
        inputs: Values,
        initial: Sequence[Operand],
        axis: int = -1,
        reverse: bool = False,
    ) -> list[Value]:
        return self._fold("scan_with", combine, inputs, initial, _int(axis), reverse)

    def pool_with(
        self, combine: Combiner, inputs: Values, initial: Sequence[Operand], window: Window
    ) -> list[Value]:
        motion = self._window(window, _first(inputs).rank)
        return self._fold("pool_with", combine, inputs, initial, motion)

    def select_and_scatter(
        self,
        select: Comparator,
        combine: Combiner,
        x: Value,
        source: Value,
        initial: Operand,
        window: Window,
    ) -> Value:
        """Pooling's gradient."""
        operands = self._handles([x, source, initial])
        functions = self._comparator(select, 1), self._combiner(combine, 1)
        motion = self._window(window, x.rank)
        return self._make("select_and_scatter", *operands, motion, *functions, None)

    def sort_with(self, before: Comparator, inputs: Values, axis: int = -1) -> list[Value]:
        """Reorders inputs of one shape alike, by a strict weak order."""
        comparator = self._comparator(before, len(inputs))
        return self._make_all("sort_with", inputs, _int(axis), comparator)

    def random_bits(
        self, state: Value, dtype: str, shape: Shape, generator: str = "threefry"
    ) -> tuple[Value, Value]:
        """The next state and XLA's bits, by "threefry" or "philox". `state` is a u64[2]."""
        code, after = abi.look_up(abi.GENERATORS, generator, "a generator"), self._handles([state])
        bits = self._make("random_bits", code, after, _dtype(dtype), len(shape), self._sizes(shape))
        return Value(self, after[0]), bits

    def while_loop(
        self,
        condition: Callable[[Values], Value],
        body: Callable[[Values], Sequence[Operand]],
        initial: Values,
    ) -> list[Value]:
        """Both functions are called once, and may use any value from outside."""
        count = len(initial)

        def test(carried: Any) -> int:
            return self._handle(condition(self._values(carried, count)))

        def step(carried: Any, following: Any) -> None:
            self._store(following, body(self._values(carried, count)), count)

        parts = self._callback(abi.Condition, test), self._callback(abi.Body, step)
        return self._make_all("while", initial, *parts)

    def case(
        self, index: Value, branches: Sequence[Callable[[], Sequence[Operand]]], count: int = 1
    ) -> list[Value]:
        """Runs the branch that a scalar i32 or i1 names, or else the last. Each gives `count`
        values."""
        branch = self._callback(abi.Branch, lambda i, out: self._store(out, branches[i](), count))
        results = (abi.Handle * count)()
        self._call("case", self._handle(index), len(branches), branch, None, count, results)
        return self._values(results, count)

    def _check(self) -> None:
        if self._raised:
            raise self._raised
        check(self._functions["builder_status"](self._pointer))

    def _call(self, function: str, *arguments: Any) -> Any:
        """Only a call that answers with nothing, or with zero, can have failed."""
        answer = self._functions[function](self._pointer, *arguments)
        if not answer or self._raised:
            self._check()
        return answer

    def _make(self, function: str, *arguments: Any) -> Value:
        return Value(self, self._call(function, *arguments))

    def _make_all(self, function: str, inputs: Values, *arguments: Any) -> list[Value]:
        results = (abi.Handle * len(inputs))()
        self._call(function, len(inputs), self._handles(inputs), *arguments, None, results)
        return self._values(results, len(inputs))

    def _fold(
        self, function: str, combine: Combiner, inputs: Values, initial: Any, *arguments: Any
    ) -> list[Value]:
        starts, combiner = self._handles(initial, len(inputs)), self._combiner(combine, len(inputs))
        return self._make_all(function, inputs, starts, *arguments, combiner)

    def _handle(self, x: Operand) -> int:
        if isinstance(x, Value):
            return x.handle
        if isinstance(x, Size):
            return self._call("size_value", x.handle)
        if isinstance(x, float):
            return self._call("float", x)
        if isinstance(x, int):
            return self._call("int", abi.fitting(x))
        raise TypeError(f"an operand is a Value, a Size or a number, not {type(x).__name__}")

    def _handles(self, values: Sequence[Operand], count: int | None = None) -> Any:
        if count is not None and len(values) != count:
            raise InvalidError(f"expected {count} values, but got {len(values)}")
        return abi.array(abi.Handle, [self._handle(x) for x in values])

    def _values(self, handles: Any, count: int) -> list[Value]:
        return [Value(self, handles[i]) for i in range(count)]

    def _store(self, handles: Any, values: Sequence[Operand], count: int) -> None:
        for i, handle in enumerate(self._handles(values, count)):
            handles[i] = handle

    def _size(self, handle: int) -> Length:
        return handle if handle >= _LOWEST_PLAIN_SIZE else Size(self, handle)

    def _sizes(self, shape: Shape | None, count: int | None = None) -> Any:
        if shape is None:
            return None
        sizes = [n.handle if isinstance(n, Size) else abi.fitting(n, 63) for n in shape]
        return abi.array(c_int64, sizes, count)

    def _size_apply(self, op: str, a: Length, b: Length) -> Length:
        return self._size(self._call("size_apply", abi.OPS[op], *self._sizes((a, b))))

    def _window(self, window: Window, rank: int) -> Any:
        return abi.window(*(self._sizes(entries, rank) for entries in vars(window).values()))

    def _callback(self, kind: Any, function: Callable[..., Any]) -> Any:
        """An exception cannot cross C's frames, so it waits until they have returned."""

        def guarded(_builder: int, *arguments: Any) -> Any:
            try:
                return function(*arguments[:-1])
            except BaseException as error:
                self._raised = self._raised or error
                return 0

        return kind(guarded)

    def _combiner(self, combine: Combiner, count: int) -> Any:
        def build(a: Any, b: Any, combined: Any) -> None:
            self._store(combined, combine(self._values(a, count), self._values(b, count)), count)

        return self._callback(abi.Combiner, build)

    def _comparator(self, compare: Comparator, count: int) -> Any:
        def build(a: Any, b: Any) -> int:
            return self._handle(compare(self._values(a, count), self._values(b, count)))

        return self._callback(abi.Comparator, build)


def _first(inputs: Values) -> Value:
    if not inputs:
        raise InvalidError("this op needs one or more inputs")
    return inputs[0]


def _name(text: str | None) -> bytes | None:
    return None if text is None else c_string(text)
