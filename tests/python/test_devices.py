"""Calls on the rig's devices. Its work runs only when awaited, so a missing wait leaves NaNs."""

import gc
import os

import kgen
import numpy as np
import pytest

try:
    import stand_in
except (OSError, AttributeError):
    if os.environ.get("CI") == "true":
        raise
    pytest.skip("it needs the rig's CUDA", allow_module_level=True)

from stand_in import OTHER_STREAM, STREAM, Exchanging, Plain, count

AXPY = "func axpy(a: f32, x: f32[n], y: f32[n]) -> (z) { return a * x + y }"
X = np.arange(6, dtype=np.float32)


@pytest.fixture(scope="module")
def axpy():
    return kgen.compile(AXPY)


@pytest.fixture(autouse=True)
def _no_faults():
    yield
    stand_in.call("cuCtxSynchronize")
    assert count("faults") == 0


def test_a_program_runs_where_the_arrays_are(axpy):
    launches = count("launches")
    z = axpy(2, Plain([1, 2]), Plain([10, 20]))
    # The library's stream is unknown, so the call has waited.
    assert (count("launches"), count("pending")) == (launches + 1, 0)
    assert (z.device.name, z.numpy().tolist()) == ("cuda:0", [12, 24])
    assert axpy(2, X, X).tolist() == (3 * X).tolist()
    assert count("launches") == launches + 1
    assert kgen.load(axpy.bundle())(1, z, z).numpy().tolist() == [24, 48]


def test_it_queues_on_the_current_stream_and_neither_waits_nor_copies(axpy):
    axpy(2, Plain([0]), Plain([0]))
    a, x, out = Exchanging(2), Exchanging([1, 2]), Exchanging([0, 0])
    names = ("cuStreamSynchronize", "cuStreamWaitEvent", "cuMemcpyDtoDAsync", "cuMemAlloc")
    before = [count(name) for name in names]
    assert axpy(a, x, x, out=out) is out
    assert [count(name) for name in names] == before
    assert count("pending") > 0
    assert out.read(STREAM) == [3, 6]


def test_a_pending_result_is_ready_for_a_borrower_on_another_stream(axpy):
    x = Exchanging([1, 2])
    z = axpy(2, x, x)
    z.__dlpack__(stream=STREAM.value)
    assert count("pending") > 0
    z.__dlpack__(stream=OTHER_STREAM.value)
    assert count("pending") == 0
    assert z.numpy().tolist() == [3, 6]


@pytest.mark.parametrize("kind", [Plain, Exchanging])
def test_a_given_stream_follows_the_producers(axpy, kind):
    x, out = kind([1, 2]), kind([0, 0])
    axpy(3, x, x, out=out, stream=OTHER_STREAM.value)
    assert count("pending") > 0
    assert out.read(OTHER_STREAM) == [4, 8]


@pytest.mark.parametrize("kinds", [(Plain, Exchanging), (Exchanging, Plain)])
def test_two_libraries_in_one_call(axpy, kinds):
    arrays = [kind([1, 2]) for kind in kinds]
    z = axpy(2, *arrays)
    assert count("pending") == 0
    assert z.numpy().tolist() == [3, 6]


def test_results_are_adopted_by_the_arrays_namespace(axpy):
    class Standard(Plain):
        from_dlpack = staticmethod(lambda result: result.numpy().tolist())

        def __array_namespace__(self):
            return self

    assert axpy(2, Standard([1]), Plain([1])) == [3]


def test_arrays_in_the_wrong_place_are_refused(axpy):
    x = Plain(X)
    with pytest.raises(kgen.InvalidError, match="'y' is on cpu, but the call runs on cuda:0"):
        axpy(1, x, X)
    with pytest.raises(kgen.InvalidError, match="'y' is on cuda:1, but"):
        axpy(1, x, Plain(X, (2, 1)))
    with pytest.raises(kgen.InvalidError, match="'x' is on cuda:0, but the call runs on cpu"):
        kgen.compile(AXPY, "cpu")(1, x, x)
    with pytest.raises(kgen.UnsupportedError, match="device type 8"):
        axpy(1, Plain(X, (8, 0)), x)
    with pytest.raises(kgen.UnsupportedError, match="native_context"):
        axpy(1, Plain(X, (14, 0)), x)


@pytest.mark.parametrize("device", ["cuda", "opencl"])
def test_a_named_device_copies_the_hosts_arrays(device):
    program = kgen.compile(AXPY, device)
    gc.collect()
    used = program.device.memory().used_bytes
    assert program(2, X[::-1], X).tolist() == (2 * X[::-1] + X).tolist()
    assert program(2, X[:0], X[:0]).shape == (0,)
    whole = np.zeros(12, np.float32)
    program(1, kgen.put(X, device), X, out=whole[::2])
    assert whole.reshape(6, 2).T.tolist() == [(2 * X).tolist(), [0] * 6]
    x = kgen.put(X, device)
    assert program(1, program(1, x, x), x).numpy().tolist() == (3 * X).tolist()
    del x
    assert program.device.memory().used_bytes == used


def test_a_copied_out_is_treated_as_on_the_host():
    iota = kgen.compile("dim n\nfunc f() { return iota(f32[n]) }", "cuda")
    assert iota(out=np.empty(3, np.float32)).tolist() == [0, 1, 2]
    with pytest.raises(kgen.InvalidError, match="stride of 0"):
        iota(out=np.lib.stride_tricks.as_strided(X.copy(), strides=[0]))
    with pytest.raises(TypeError, match="as an integer"):
        iota(dims={"n": 1}, stream="default")


def test_a_bundle_for_a_gpu_alone_loads_there(axpy):
    program = kgen.load(axpy.bundle("sm_90"))
    assert (program.device.name, program(1, X, X).tolist()) == ("cuda:0", (2 * X).tolist())


def test_a_stream_can_be_forgotten_and_destroyed():
    program = kgen.compile(AXPY, "cuda")
    stream = stand_in.make("cuStreamCreate", stand_in.NON_BLOCKING)
    assert program(1, X, X, stream=stream.value).tolist() == (2 * X).tolist()
    program.device.forget_stream(stream.value)
    stand_in.call("cuStreamDestroy_v2", stream)
    del program  # Releasing it waits for every stream that the device knows.
