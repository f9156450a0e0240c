"""What the tests of the torch.compile back end share."""

import copy

import pytest
import torch
from kgen.torch import statistics
from torch.utils._pytree import tree_leaves


@pytest.fixture(autouse=True)
def fresh():
    torch.compiler.reset()
    statistics.reset()
    torch.manual_seed(0)


def compiled(function, dynamic=False, **options):
    """Unless told otherwise, an op left to PyTorch is an error."""
    options = {"fallback": False, **options}
    return torch.compile(function, backend="kgen", fullgraph=True, dynamic=dynamic, options=options)


def assert_same(actual, expected, **tolerances):
    """Values, types and strides."""
    torch.testing.assert_close(actual, expected, **tolerances)
    for ours, theirs in zip(tree_leaves(actual), tree_leaves(expected), strict=True):
        if isinstance(theirs, torch.Tensor) and theirs.numel():
            moving = [axis for axis, length in enumerate(theirs.shape) if length > 1]
            assert [ours.stride(a) for a in moving] == [theirs.stride(a) for a in moving]


def agree(function, *inputs, subject=None, **tolerances):
    """Both run on copies of the inputs, which must also end the same. Returns kgen's results."""
    ours, theirs = copy.deepcopy(inputs), copy.deepcopy(inputs)
    actual = (subject or compiled(function))(*ours)
    assert_same(actual, function(*theirs), **tolerances)
    assert_same(ours, theirs, **tolerances)
    return actual


def agree_in_gradients(function, *inputs, subject=None, weights=(), **tolerances):
    leaves = [x for x in (*inputs, *weights) if isinstance(x, torch.Tensor) and x.requires_grad]
    actual, expected = (subject or compiled(function))(*inputs), function(*inputs)
    assert_same(actual, expected, **tolerances)
    tangent = torch.randn_like(expected)
    ours, theirs = (torch.autograd.grad(y, leaves, tangent) for y in (actual, expected))
    torch.testing.assert_close(ours, theirs, **tolerances)
