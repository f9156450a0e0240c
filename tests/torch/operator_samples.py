"""The calls of claimed operators that PyTorch's OpInfo samples make, forward and backward."""

import contextlib
import random
import warnings

import torch
from kgen.torch import ops
from operator_harness import CLAIMED, Call, aten
from torch.testing._internal.common_device_type import precisionOverride, toleranceOverride
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode


def _functional(op, args, kwargs):
    """The call as AOTAutograd would hand it to a back end."""
    if op in (aten.native_batch_norm.default, aten._native_batch_norm_legit.default):
        if args[3] is None:
            return aten._native_batch_norm_legit.no_stats, (*args[:3], *args[5:]), kwargs
        if args[5]:
            return aten._native_batch_norm_legit_functional.default, args, kwargs
        return aten._native_batch_norm_legit_no_training.default, (*args[:5], *args[6:]), kwargs
    name = op.overloadpacket.__name__
    if name.endswith("_") and not name.endswith("__"):
        packet = getattr(aten, "normal_functional" if name == "normal_" else name[:-1], None)
        return getattr(packet, op._overloadname, None), args, kwargs
    return op, args, kwargs


def _snapshot(x):
    """A copy that keeps the strides and the offset."""
    storage = x.untyped_storage().clone()
    return x.new_empty(0).set_(storage, x.storage_offset(), x.shape, x.stride())


def _is_plain(x):
    if isinstance(x, torch.Tensor):
        return x.layout == torch.strided and x.dtype in ops.DTYPES and not x._is_zerotensor()
    return not isinstance(x, complex | torch.Generator) and x not in _COMPLEX


_COMPLEX = (torch.complex32, torch.complex64, torch.complex128)


class _Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls, self.foreign = [], False

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        claimed, *given = _functional(op, args, kwargs)
        call = None
        if claimed in CLAIMED and all(map(_is_plain, pytree.tree_leaves(given))):
            call = Call(claimed, *pytree.tree_map_only(torch.Tensor, _snapshot, given))
        elif op is not aten._local_scalar_dense.default:
            self.foreign = True
        result = op(*args, **kwargs)
        self.calls += [call] if call else []
        return result


def _calls_of(info, sample):
    """Of a sample that also needs other operators, none: theirs is the only news in it."""
    with _Recorder() as forward:
        result = info.op(sample.input, *sample.args, **sample.kwargs)
    if forward.foreign:
        return []
    outputs = [y for y in pytree.tree_leaves(result) if getattr(y, "requires_grad", False)]
    grads = [torch.randn_like(y) for y in outputs]
    with _Recorder() as backward, contextlib.suppress(RuntimeError):  # If it has no gradient.
        torch.autograd.backward(outputs, grads)
    return forward.calls + [call for call in backward.calls if "backward" in str(call.op)]


def _tolerances(info, dtype):
    """The loosest that PyTorch's own tests on a CPU give this operator."""
    found = []
    for rule in info.decorators:
        for decorator in getattr(rule, "decorators", [rule]):
            if getattr(rule, "device_type", None) not in (None, "cpu"):
                continue
            if isinstance(decorator, toleranceOverride) and dtype in decorator.d:
                found.append(decorator.d[dtype])
            if isinstance(decorator, precisionOverride) and dtype in decorator.d:
                found.append((decorator.d[dtype], 0))
    if not found or not dtype.is_floating_point:
        return {}
    rtol, atol = torch.testing._comparison.default_tolerances(dtype)
    return {"atol": max(atol, *(t[0] for t in found)), "rtol": max(rtol, *(t[1] for t in found))}


def _kind(call):
    """Calls of one kind differ only in the elements of their tensors."""
    shapes = ((x.dtype, x.shape, x.stride()) if torch.is_tensor(x) else x for x in call.leaves)
    return call.op, repr([*shapes])


def spread(items, most):
    """At most that many, evenly spaced, and ending with the last, which is seldom trivial."""
    if most is None or len(items) <= most:
        return items
    return [items[(i + 1) * len(items) // most - 1] for i in range(most)]


def opinfo_calls(dtype=torch.float32, names=None, most=None):
    """Each OpInfo's calls, from at most `most` of its samples.

    A call whose kind came up already is left out, unless its operator is the OpInfo's own.
    """
    calls, seen = [], set()
    for info in op_db:
        runs = dtype in info.supported_dtypes("cpu") and "jiterator" not in info.name
        if not runs or (names and info.name not in names):
            continue
        torch.default_generator.manual_seed(0)
        random.seed(0)
        differentiable = info.supports_autograd and dtype in info.supported_backward_dtypes("cpu")
        tolerances = _tolerances(info, dtype)
        with warnings.catch_warnings(action="ignore"):
            # `sample_inputs` would also walk the stack for each sample, which is slow.
            samples = [*info.sample_inputs_func(info, "cpu", dtype, differentiable)]
            for sample in spread(samples, most):
                for call in _calls_of(info, sample):
                    call.origin, call.tolerances = info.full_name, tolerances
                    if _kind(call) not in seen or call.op.overloadpacket.__name__ == info.aten_name:
                        calls.append(call)
                    seen.add(_kind(call))
    return calls
