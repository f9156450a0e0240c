"""CUDA, ROCm and XPU tensors, with stand-ins for PyTorch's side over the rig's drivers."""

import ctypes
import math
import os
import types

import kgen
import numpy as np
import pytest
import torch
from backend_support import fresh  # noqa: F401
from kgen.torch import compiler, devices, statistics
from kgen.torch.options import Options
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx

GPU = torch.device("cuda", 0)


class GpuTensor:
    """What the back end asks of a dense tensor, in memory that the driver gave out."""

    def __init__(self, device, values):
        self.array = kgen.put(values.numpy(), device)
        self.shape, self.stride, self.dtype = values.shape, values.stride, values.dtype
        device.synchronize(self.array._stream)

    def data_ptr(self):
        return self.array._view.address


def open_rig(name):
    try:
        return kgen.open_device(name)
    except kgen.UnavailableError as error:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(error))


def create_stream(device):
    """One of the vendor's, which kgen.torch has to be told about."""
    library, stream = kgen._library.library, ctypes.c_void_p()
    assert not library.kgen_stream_create(ctypes.c_void_p(device.handle), ctypes.byref(stream))
    native = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(("kgen_stream_native", library))
    return native(stream)


def trace_on_gpu(function, *inputs):
    with FakeTensorMode():
        fakes = [
            torch.empty(x.shape, dtype=x.dtype, device=GPU if x.ndim else "cpu") for x in inputs
        ]
        return make_fx(function)(*fakes)


@pytest.mark.parametrize("driver", ["cuda", "hip"])
def test_a_graph_runs_on_the_current_stream_in_pytorchs_memory(driver, monkeypatch):
    def f(a, b, scale):
        return torch.ops.aten.mm(torch.ops.aten.mm(a, b).sin(), a).sum(0) * scale

    device = open_rig(f"{driver}:0")
    inputs = torch.randn(24, 600), torch.randn(600, 24), torch.tensor(0.5)
    module, expected, stream = trace_on_gpu(f, *inputs), f(*inputs), create_stream(device)
    allocated, launches = [], []

    def allocate(shape, *_strides, dtype, device, opened=device):
        assert device == GPU
        allocated.append(GpuTensor(opened, torch.zeros(shape, dtype=dtype)))
        return allocated[-1]

    def launch(program, *arguments, working=kgen.Program.launch):
        launches.append((program.device.name, *arguments[2:]))
        working(program, *arguments)

    monkeypatch.setattr(torch.version, "hip", "6.4" if driver == "hip" else None)
    monkeypatch.setattr(torch._C, "_cuda_getCurrentRawStream", {0: stream}.get, raising=False)
    monkeypatch.setattr(kgen.Program, "launch", launch)
    devices._open.cache_clear()
    call = compiler._compile_graph(module, [], name="inference", options=Options(fallback=False))
    a, b, scale = (GpuTensor(device, x) for x in inputs)
    scale.resolve_neg = scale.contiguous = lambda: scale
    on_host = types.SimpleNamespace(**vars(scale), to=lambda place, **_: {GPU: scale}[place])
    monkeypatch.setattr(torch, "empty", allocate)
    monkeypatch.setattr(torch, "empty_strided", allocate)
    held = device.memory().requests
    result = call([a, b, on_host])
    assert device.memory().requests - held == len(allocated) == 2
    workspace = allocated[1]
    assert launches == [(device.name, stream, workspace.data_ptr(), math.prod(workspace.shape))]
    assert statistics.kernels > 1
    device.synchronize(stream)
    if driver == "cuda":  # The rig's HIP checks a launch, but does not run it.
        np.testing.assert_allclose(result.array.numpy(), expected, rtol=1e-3, atol=1e-2)


def test_an_xpu_program_gets_sycls_context_and_command_list(monkeypatch):
    owner = open_rig("xpu:0")
    library = kgen._library.library
    query = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)
    context = query(("kgen_device_native_context", library))(owner.handle)
    commands = create_stream(owner)
    sycl = types.SimpleNamespace(context={0: context}.get, command_list={0: commands}.get)
    monkeypatch.setattr(devices, "_sycl", lambda: sycl)
    place = torch.device("xpu", 0)
    program = devices.compile_for(
        place, kgen.Graph("func f(x: f32[n]) { return x + 1 }"), Options()
    )
    x, y = GpuTensor(owner, torch.arange(5.0)), GpuTensor(owner, torch.zeros(5))
    devices.launcher(place, program)([x.data_ptr(), y.data_ptr()], (5,))
    program.device.synchronize(commands)
    assert y.array.numpy().tolist() == [1, 2, 3, 4, 5]
