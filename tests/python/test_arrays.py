"""Calls over NumPy's, PyTorch's and JAX's arrays on the host."""

import array
import gc
import sys
import weakref

import jax
import jax.numpy as jnp
import kgen
import ml_dtypes
import numpy as np
import pytest
import torch

NAMES = {
    "i1": "bool",
    "i8": "int8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
    "u8": "uint8",
    "u16": "uint16",
    "u32": "uint32",
    "u64": "uint64",
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
}
X = np.arange(24, dtype=np.float32).reshape(4, 6)


def to_torch(values):
    if values.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(values.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(values)


def to_jax(values):
    with jax.enable_x64(True):
        return jax.device_put(values)


LIBRARIES = {np.ndarray: np.asarray, torch.Tensor: to_torch, jax.Array: to_jax}


@pytest.fixture(scope="module")
def double():
    return kgen.compile("func double(x: f32[m, n]) -> (y) { return x + x }")


@pytest.fixture(scope="module")
def transposes():
    parameters = ", ".join(f"a{name}: {name}[2, 3]" for name in NAMES)
    results = ", ".join(f"transpose(a{name})" for name in NAMES)
    return kgen.compile(f"func f({parameters}) {{ return {results} }}")


@pytest.mark.parametrize("kind", LIBRARIES)
def test_every_type_comes_back_as_the_callers_kind(transposes, kind):
    values = np.array([[0, 1, -2], [3, 0, (1 << 40) + 5]])
    with np.errstate(over="ignore"):
        arrays = [values.astype(name) for name in NAMES.values()]
    given = [LIBRARIES[kind](each) for each in arrays]
    for result, argument, expected in zip(transposes(*given), given, arrays, strict=True):
        assert isinstance(result, kind)
        assert result.dtype == argument.dtype
        assert result.tolist() == expected.T.tolist()


@pytest.mark.parametrize("kind", LIBRARIES)
def test_nothing_is_copied(kind):
    device = kgen.Device("cpu")
    program = kgen.compile("func f(x: bf16[n, 4096]) { return x + x }", device)
    x = LIBRARIES[kind](np.ones((3, 4096), ml_dtypes.bfloat16))
    results = [program(x) for _ in range(8)]
    assert device.memory().requests == 0
    assert results[0].tolist() == [[2] * 4096] * 3


def test_views_lie_over_the_callers_memory():
    tensor, immutable = torch.ones(8)[2:], jax.device_put(X)
    for each, address in [
        (X[1:], X[1:].ctypes.data),
        (tensor, tensor.data_ptr()),
        (immutable, immutable.unsafe_buffer_pointer()),
    ]:
        assert kgen._kinds.KINDS[type(each)].view(each).address == address


@pytest.mark.parametrize(
    "x",
    [
        X.T,
        X[::-1, ::-2],
        X[1:, 1:],
        X[:0],
        np.broadcast_to(X[0], (3, 6)),
        np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1).reshape(4, 6),
        torch.from_numpy(X).T[1::2],
        torch.from_numpy(X)[1].expand(3, 6),
        torch.empty(0, 3),
    ],
)
def test_strided_unaligned_read_only_and_empty_arguments(double, x):
    y = double(x)
    assert (y.shape, y.tolist()) == (x.shape, (2 * x).tolist())


def test_plain_buffers_give_numpy_arrays(double):
    x = memoryview(array.array("f", [1, 2, 3, 4])).cast("B").cast("f", (2, 2))
    assert double(x).tolist() == [[2, 4], [6, 8]]


def test_the_first_array_picks_the_kind():
    axpy = kgen.compile("func f(a: f32, x: f32[n], y: f32[n]) { return a * x + y }")
    result = axpy(np.float32(2), torch.ones(2), jnp.ones(2))
    assert torch.equal(result, torch.tensor([3.0, 3.0]))
    assert isinstance(axpy(2, X[0], torch.ones(6)), np.ndarray)


def test_numbers_take_the_declared_type():
    program = kgen.compile("func f(a: bf16, b: u8, c: i1, d: f16) { return f32(a), b, c, d }")
    assert [each.item() for each in program(1.5, 255, True, 3)] == [1.5, 255, True, 3]
    # Rounding through f32 would make a tie of the first.
    for number, rounded in [(1 + 2**-8 + 2**-40, 1 + 2**-7), (1 + 2**-8, 1), (-np.inf, -np.inf)]:
        assert program(number, 0, 0, 0)[0] == rounded
    with pytest.raises(kgen.InvalidError, match=r"argument 'b'.*256"):
        program(0, 256, 0, 0)
    with pytest.raises(kgen.InvalidError, match="neither true nor false"):
        program(0, 0, 2, 0)
    with pytest.raises(TypeError, match=r"argument 'b'.*integer"):
        program(0, 1.5, 0, 0)


@pytest.mark.parametrize("convert", [np.asarray, to_torch])
def test_out_may_be_strided_or_the_argument(double, convert):
    whole = convert(np.zeros((4, 12), np.float32))
    out = whole[:, ::2]
    assert double(X, out=out) is out
    assert (out.tolist(), whole[:, 1::2].any()) == ((2 * X).tolist(), False)
    x = convert(X.copy())
    double(x, out=x)
    assert x.tolist() == (2 * X).tolist()


def test_out_may_give_only_some_results():
    program = kgen.compile("func f(x: f32[n]) -> (y replaces x, total) { return x + 1, sum(x) }")
    x = X[0].copy()
    y, total = program(x, out=(x, None))
    assert (y is x, x.tolist(), total) == (True, [1, 2, 3, 4, 5, 6], 15)
    y, total = program(jnp.ones(6), out=[x, None])
    assert (y is x, isinstance(total, jax.Array), total) == (True, True, 6)
    with pytest.raises(TypeError, match="2 results, but `out` holds 1"):
        program(x, out=x)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (np.broadcast_to(X, X.shape), "result 'y'.*read-only"),
        (jax.device_put(X), "cannot be written"),
        (np.zeros((4, 5), np.float32), r"result 'y' has shape \[4, 5\]"),
        (torch.zeros(6).expand(4, 6), "stride of 0"),
        (torch.zeros(4, 6, requires_grad=True), "requires a gradient"),
    ],
)
def test_a_wrong_out_is_refused(double, out, message):
    with pytest.raises(kgen.InvalidError, match=message):
        double(X, out=out)


@pytest.mark.parametrize(
    ("x", "error", "message"),
    [
        (X.astype(np.float64), ValueError, "has element type f64, but must have f32"),
        (X[0], ValueError, "has rank 1"),
        (X.astype(np.complex64), TypeError, "complex64"),
        (X.astype(">f4"), TypeError, ">f4"),
        (X.astype("datetime64[s]"), TypeError, "datetime64"),
        (np.zeros((2, 2), "f4,i1")["f0"], ValueError, "no whole number of elements"),
        (np.zeros((1,) * 17, np.float32), ValueError, "rank is 17"),
        (np.ma.masked_less(X, 3), TypeError, "mask"),
        ([[1.0]], TypeError, r"\(list\).*not an array"),
        (None, TypeError, "not an array"),
        (torch.ones(2, 2, dtype=torch.complex64), TypeError, "no element type"),
        (torch.ones(2, 2, requires_grad=True), ValueError, "requires a gradient"),
        (torch.ones(2, 2, dtype=torch.complex64).conj().imag, ValueError, "lazy negation"),
        (torch.ones(2, 2).to_sparse(), ValueError, "cannot be used"),
        (torch.ones(2, 2, device="meta"), ValueError, "cannot be used"),
    ],
)
def test_a_wrong_argument_is_named(double, x, error, message):
    with pytest.raises(error, match=f"argument 'x'.*{message}"):
        double(x)


@pytest.mark.parametrize("is_there", [True, False])
def test_jax_results_do_not_depend_on_its_private_wrapper(double, monkeypatch, is_there):
    x = jax.device_put(X)
    kind = kgen._kinds.Jax(jax)
    monkeypatch.setitem(kgen._kinds.KINDS, type(x), kind)
    if not is_there:
        monkeypatch.setitem(sys.modules, "jaxlib._jax", object())
    y = double(x)
    assert (kind.wrap is not None) == is_there
    assert (y.device, y.dtype, (y + x).tolist()) == (x.device, x.dtype, (3 * X).tolist())


def test_tensors_that_only_stand_for_data_are_refused(double):
    class Hollow(torch.Tensor):
        @classmethod
        def __torch_dispatch__(cls, *_):
            raise NotImplementedError

    with pytest.raises(TypeError, match="own __torch_dispatch__"):
        double(torch.Tensor._make_wrapper_subclass(Hollow, (2, 4), (4, 1), storage_offset=16))
    assert double(torch.nn.Parameter(torch.tensor(X), False)).tolist() == (2 * X).tolist()


def test_jax_tracers_and_deleted_arrays_are_refused(double):
    with pytest.raises(TypeError, match="tracer"):
        jax.jit(double)(X)
    x = jax.device_put(X.copy())
    x.delete()
    with pytest.raises(kgen.InvalidError, match="deleted"):
        double(x)


def test_parameters_are_taken_where_no_gradient_is_recorded(double):
    with torch.no_grad():
        y = double(torch.nn.Parameter(torch.ones(1, 1)))
    assert (type(y), y.item()) == (torch.Tensor, 2)


def test_tensors_of_inference_mode(double):
    with torch.inference_mode():
        x = torch.ones(1, 1)
        assert double(double(x), out=x).item() == 4


def test_autograd_notices_a_saved_tensor_that_was_overwritten(double):
    saved = torch.ones(4, 6)
    loss = (torch.ones(4, 6, requires_grad=True) * saved).sum()
    double(X, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("kind", LIBRARIES)
def test_calls_keep_no_reference(double, kind):
    x, wrong = LIBRARIES[kind](X.copy()), LIBRARIES[kind](X[0].copy())
    counts = sys.getrefcount(x), sys.getrefcount(wrong)
    result = weakref.ref(double(x))
    with pytest.raises(kgen.InvalidError):
        double(wrong)
    gc.collect()
    assert (result(), sys.getrefcount(x), sys.getrefcount(wrong)) == (None, *counts)


def test_a_loan_lasts_as_long_as_its_borrower():
    own = kgen.put(X.T, "cpu")
    borrowers = [np.from_dlpack(own), torch.from_dlpack(own.__dlpack__())]
    view = own._view
    lent = sys.getrefcount(view)
    own.__dlpack__(max_version=(1, 0))
    assert sys.getrefcount(view) == lent
    del own
    assert [each.tolist() for each in borrowers] == [X.T.tolist()] * 2
    del borrowers
    assert sys.getrefcount(view) == lent - 3


def test_kernels_can_share_the_threads_of_pytorch():
    program = kgen.compile(
        "func f(x: f32[n]) { return x + 1 }", kgen.Device("cpu", threads=3, openmp=True)
    )
    x = torch.arange(1 << 20, dtype=torch.float32)
    assert torch.equal(program(x), x + 1)
