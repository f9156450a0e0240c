"""Runs calls of ATen operators through kgen, many to a program, and compares them with eager.

A call is traced and lowered node by node, so there is no PyTorch to fall back to.
"""

import collections
import dataclasses
import enum
import operator
import types
from collections.abc import Callable

import kgen
import torch
from kgen.torch import ops
from kgen.torch.sizes import Sizes
from torch._dispatch.python import enable_python_dispatcher
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.fx.node import map_arg
from torch.utils import _pytree as pytree

aten = torch.ops.aten
DECOMPOSITIONS = ops.decompositions()
CLAIMED = ops.LOWERINGS.keys() | DECOMPOSITIONS.keys()
BATCH = 40
_FAKE = FakeTensorMode(shape_env=ShapeEnv(), static_shapes=True)


class Declined(Exception):
    """`supports` refused a node."""


@dataclasses.dataclass
class Call:
    op: Callable
    args: tuple
    kwargs: dict = dataclasses.field(default_factory=dict)
    origin: str = "own"
    tolerances: dict = dataclasses.field(default_factory=dict)
    reference: Callable | None = None  # In place of `op`, where that does not run on a CPU.

    def __post_init__(self):
        self.leaves, self.tree = pytree.tree_flatten((self.args, self.kwargs))
        self.tensors = [x for x in self.leaves if isinstance(x, torch.Tensor)]

    def arguments(self, tensors):
        rest = iter(tensors)
        leaves = [next(rest) if isinstance(x, torch.Tensor) else x for x in self.leaves]
        return pytree.tree_unflatten(leaves, self.tree)

    def applied(self, function, tensors):
        args, kwargs = self.arguments(tensors)
        return pytree.tree_leaves(function(*args, **kwargs))

    def eager(self, widen=False):
        tensors = [x.double() if widen and x.is_floating_point() else x for x in self.tensors]
        return self.applied(self.reference or self.op, tensors)

    def trace(self, mode):
        def function(*tensors):
            return self.applied(self.op, tensors)

        # Two arguments that are one tensor would share a placeholder.
        distinct = [x.detach() for x in self.tensors]
        return make_fx(function, DECOMPOSITIONS, tracing_mode=mode)(*distinct)

    def as_one_node(self):
        """What tracing gives for an operator that is lowered whole, in a fraction of the time."""
        graph = torch.fx.Graph()
        inputs = [graph.placeholder(f"x{i}") for i in range(len(self.tensors))]
        for node, tensor in zip(inputs, self.tensors, strict=True):
            node.meta["val"] = _FAKE.from_tensor(tensor.detach())
        node = graph.call_function(self.op, *self.arguments(inputs))
        args, kwargs = self.arguments([x.meta["val"] for x in inputs])
        with _FAKE, enable_python_dispatcher():
            node.meta["val"] = self.op(*args, **kwargs)
        graph.output([node])
        return types.SimpleNamespace(graph=graph)

    def __str__(self):
        def brief(x):
            return f"{str(x.dtype)[6:]}{list(x.shape)}" if isinstance(x, torch.Tensor) else x

        args, kwargs = pytree.tree_map(brief, (self.args, self.kwargs))
        return f"{self.op}{args}{kwargs or ''} from {self.origin}"


class Program:
    """One kgen graph that makes several calls. With `symbolic`, their lengths are dimensions."""

    def __init__(self, symbolic=False, seed=1):
        self.builder, self.symbolic = kgen.Builder(), symbolic
        self.inputs, self.dims, self.result_count = [], {}, 0
        self._argument(torch.zeros(()), [])  # It makes the results PyTorch's.
        self.context = ops.Context(
            self.builder, None, lambda: self._argument(torch.tensor(seed), []), self._require
        )

    def _argument(self, tensor, shape):
        self.inputs.append(tensor.detach().contiguous())
        return self.builder.argument(None, ops.DTYPES[tensor.dtype], shape)

    def _require(self, holds, message):
        self.valid = holds.all() & self.valid

    def _result(self, value):
        if not isinstance(value, kgen.Value):
            return None
        self.builder.result(value)
        self.result_count += 1
        return self.result_count - 1

    def _size(self, number):
        return number

    def add(self, module, tensors):
        """The positions of the call's results, after that of whether its indices were valid."""
        self.valid, self.context.size = self.builder.scalar(1, "i1"), self._size
        if self.symbolic:
            self.context.size = Sizes(_Renaming(self.builder, len(self.inputs)))
        values, tensors, size = {}, iter(tensors), self.context.size
        for node in module.graph.nodes:
            args, kwargs = map_arg((node.args, node.kwargs), values.get)
            example = node.meta.get("val")
            if node.op == "output":
                positions = [
                    self._result(value) for value in (self.valid, *pytree.tree_leaves(args))
                ]
            elif node.op in ("placeholder", "get_attr"):
                tensor = next(tensors) if node.op == "placeholder" else getattr(module, node.target)
                values[node] = self._argument(tensor, [size(n) for n in example.shape])
                environment = example.fake_mode.shape_env
            elif node.target is operator.getitem:
                values[node] = args[0][args[1]]
            elif isinstance(example, torch.SymInt | int):
                values[node] = size(example)
            elif isinstance(example, torch.SymFloat):
                values[node] = self._argument(torch.tensor(example.node.hint, dtype=float), [])
            elif not isinstance(example, torch.SymBool):
                values[node] = ops.lower(self.context, node, args, kwargs)
        for name, formula in size.formulas.items() if self.symbolic else ():
            self.dims[size._builder.renamed(name)] = int(environment.size_hint(formula))
        return positions

    def run(self):
        program = kgen.compile(self.builder.finish(), device="cpu")
        results = program(*self.inputs, dims=self.dims)
        results = results if isinstance(results, tuple) else (results,)
        return [torch.as_tensor(result) for result in results]


@dataclasses.dataclass
class _Renaming:
    """Keeps the dimensions of different calls apart."""

    builder: kgen.Builder
    number: int

    def renamed(self, name):
        return f"{name}_{self.number}"

    def dimension(self, name, **bounds):
        return self.builder.dimension(self.renamed(name), **bounds)


def traced(call, symbolic=False):
    whole = call.op in ops.LOWERINGS and not symbolic
    module = call.as_one_node() if whole else call.trace("symbolic" if symbolic else "fake")
    for node in module.graph.nodes:
        is_op = isinstance(node.target, torch._ops.OpOverload)
        is_size = isinstance(node.meta.get("val"), torch.SymInt | int)
        if is_op and not is_size and not ops.supports(node):
            raise Declined(str(node.target))
    return module


def run_together(calls, modules, symbolic=False, seed=1):
    """For each call, whether its indices were valid and then its results."""
    program = Program(symbolic, seed)
    places = [program.add(m, call.tensors) for call, m in zip(calls, modules, strict=True)]
    results = program.run()
    return [[None if i is None else results[i] for i in positions] for positions in places]


def run(call, symbolic=False, seed=1):
    return run_together([call], [traced(call, symbolic)], symbolic, seed)[0]


def is_random(op):
    return (
        op in CLAIMED and torch.Tag.nondeterministic_seeded in op.tags and "_scaled" not in str(op)
    )


def _error(x, exact):
    return (x.double() - exact).abs().nan_to_num(0).max()


class Grade(enum.IntEnum):
    CLOSE = 0  # To eager, by PyTorch's tolerance for the type or the operator.
    AS_EXACT = 1  # No further from an f64 run than eager is.
    RANDOM = 2  # Of the right type and shape.


class NearMiss(AssertionError):
    """A failure of the size of rounding: at most four times as far from an f64 run as eager."""


def _grade(call, position, actual, expected):
    """Raises if the result earns none."""
    try:
        torch.testing.assert_close(actual, expected, equal_nan=True, **call.tolerances)
    except AssertionError as error:
        alike = (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        if not (alike and actual.is_floating_point()):
            raise
        exact = call.eager(widen=True)[position].double()
        finite = actual.isfinite()
        if not torch.allclose(actual[~finite], expected[~finite], equal_nan=True):
            raise
        if not torch.equal(finite, exact.isfinite()):
            raise
        ours, theirs = _error(actual, exact), _error(expected, exact)
        if ours <= theirs:
            return Grade.AS_EXACT
        if ours <= 4 * theirs:
            raise NearMiss(error) from error
        raise
    return Grade.CLOSE


def compare(call, valid, *actual):
    assert valid, "an index was taken to be out of range"
    expected = call.eager()
    name = call.op.overloadpacket.__name__ if call.op in CLAIMED else ""
    if is_random(call.op):  # Their distributions have a test of their own.
        assert [(x.shape, x.dtype) for x in actual] == [(x.shape, x.dtype) for x in expected]
        return Grade.RANDOM
    if "batch_norm_legit" in name:  # Eager and tracing disagree on the types of halves' statistics.
        actual = [
            actual[0],
            *(x.to(y.dtype) for x, y in zip(actual[1:], expected[1:], strict=True)),
        ]
    if "empty" in name:
        expected = [torch.zeros_like(expected[0])]
    if name in ("topk", "sort") and expected[1].dim():
        # The order of ties is unspecified, and so is any order in an unsorted top-k.
        given = ops.table.in_order(call.op, call.args, call.kwargs)
        dim = given[1 if call.op is aten.sort.default else 2]
        torch.testing.assert_close(given[0].gather(dim, actual[1]), actual[0], equal_nan=True)
        assert (actual[1].sort(dim)[0].diff(dim=dim) > 0).all()
        if name == "topk":
            expected = [expected[0].sort(dim, descending=given[3])[0]]
        elif call.op is aten.sort.default or not given[1]:
            expected = expected[:1]
    grades = [
        _grade(call, position, actual[position], wanted)
        for position, wanted in enumerate(expected)
        if isinstance(wanted, torch.Tensor) and not _is_scratch(call, position)
    ]
    return max(grades, default=Grade.CLOSE)


def _is_scratch(call, position):
    """Whether this result only serves eager's own backward pass, or was not asked for."""
    if call.op is aten.convolution_backward.default:
        return not call.args[-1][position]
    if "_embedding_bag" in str(call.op):
        return position > 0
    scratch = (aten.log_sigmoid_forward.default, aten.multilabel_margin_loss_forward.default)
    return position == 1 and call.op in scratch


@dataclasses.dataclass
class Outcome:
    passed: list = dataclasses.field(default_factory=list)
    grades: collections.Counter = dataclasses.field(default_factory=collections.Counter)
    declined: list = dataclasses.field(default_factory=list)  # With the refused operator.
    failed: list = dataclasses.field(default_factory=list)  # With the error.
    missed: list = dataclasses.field(default_factory=list)  # Known failures.

    def check(self, calls, modules, symbolic):
        try:
            results = run_together(calls, modules, symbolic)
        except Exception as error:
            if len(calls) == 1:
                self.failed.append((calls[0], error))
                return
            half = len(calls) // 2
            self.check(calls[:half], modules[:half], symbolic)
            self.check(calls[half:], modules[half:], symbolic)
            return
        for call, actual in zip(calls, results, strict=True):
            try:
                self.grades[compare(call, *actual).name] += 1
                self.passed.append(call)
            except Exception as error:
                self.failed.append((call, error))

    def failures(self):
        return [f"{call}: {' '.join(repr(error).split())[:300]}" for call, error in self.failed]

    def take_near_misses(self, origins):
        """Removes the near misses among those OpInfos' calls from the failures, and lists them."""
        known = [isinstance(e, NearMiss) and call.origin in origins for call, e in self.failed]
        taken = [call for (call, _), is_known in zip(self.failed, known, strict=True) if is_known]
        self.failed = [f for f, is_known in zip(self.failed, known, strict=True) if not is_known]
        return taken


def check_all(calls, symbolic=False):
    outcome = Outcome()
    for start in range(0, len(calls), BATCH):
        batch = []
        for call in calls[start : start + BATCH]:
            try:
                batch.append((call, traced(call, symbolic)))
            except Declined as refusal:
                outcome.declined.append((call, str(refusal)))
            except Exception as error:
                outcome.failed.append((call, error))
        if batch:
            outcome.check(*zip(*batch, strict=True), symbolic)
    return outcome
