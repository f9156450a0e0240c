"""Graphs made by kgen.Builder, against NumPy."""

import re
from pathlib import Path

import kgen
import numpy as np
import pytest
from kgen import _builder_abi as abi
from kgen.builder import size_max, size_min

ROOT = Path(__file__).parents[2]
X = np.random.default_rng(0).standard_normal((4, 6), np.float32)


def check(b, arrays, pairs):
    """Each pair is a value and what it should hold."""
    for value, _ in pairs:
        b.result(value)
    results = kgen.compile(b.finish())(*arrays)
    for i, (_, wanted) in enumerate(pairs):
        actual = results[i] if len(pairs) > 1 else results
        assert actual.shape == np.shape(wanted), i
        np.testing.assert_allclose(actual, wanted, rtol=1e-5, atol=1e-6, err_msg=str(i))


@pytest.fixture
def b():
    return kgen.Builder("test")


def test_softmax_over_any_number_of_rows(b):
    x = b.argument("x", "f32", [b.dimension("rows"), 6])
    e = (x - x.max(-1, keepdims=True)).exp()
    b.result(e / e.sum(-1, keepdims=True), "y")
    assert repr(e) == "Value(f32[rows, 6])"
    softmax = kgen.compile(b.finish())
    for rows in (X, X[:1]):
        np.testing.assert_allclose(softmax(rows), np.exp(rows) / np.exp(rows).sum(1)[:, None], 1e-5)


def test_sizes(b):
    n = b.dimension("n", min=2, max=100, multiple=2)
    assert (n + 3) - n == 3 and 2 * n == n + n and n != n + 1 and n % 2 == 0
    assert size_max(n, 1) == n and size_min(200, n) == n and size_min(3, 4) == 3
    x = b.argument("x", "f32", [n, 6])
    half = x.slice(0, n // 2, n)
    assert half.shape == (n - n // 2, 6)
    check(b, [X], [(half / n, X[2:] / 4), (b.scalar(10 - n, "i32"), 6), (n * x, 4 * X)])


def test_operators_and_views(b):
    x, n = b.argument(None, "f32", X.shape), b.iota("i32", [6]) - 3
    whole = np.arange(6) - 3
    pairs = [
        (2 - x * 3, 2 - X * 3),
        (1 / abs(x) ** 0.5, abs(X) ** -0.5),
        (b.where((x > 0) & ~(x >= 1) | (x == 0), -x, 7), np.where((X > 0) & (X < 1), -X, 7)),
        (n // 2 + 100 * (n % 2), whole // 2 + 100 * (whole % 2)),
        ((n >> 1) ^ (n << 2), (whole >> 1) ^ (whole << 2)),
        (b.apply("atan2", x, 2), np.arctan2(X, 2)),
        (x.bitcast("u8").slice(2, 3, 4), X.view(np.uint8).reshape(4, 6, 4)[..., 3:]),
        (x.reduce_precision(5, 10), X.astype(np.float16)),
        (x.transpose().reshape([-1, 8]).reverse(1), X.T.reshape(3, 8)[:, ::-1]),
        (n.broadcast([6, 2], [0]), np.stack([whole, whole], 1)),
        (x.pad(1, [1, 0], [0, -2]), np.pad(X[:, :4], [(1, 0), (0, 0)], constant_values=1)),
        (b.concatenate([x, x], 1), np.hstack([X, X])),
        (x.windows(1, 3, 3), X.reshape(4, 2, 3)),
        (b.constant("f32", [4, 6], X), X),
        (b.scalar(2**64 - 1, "u64") >> 60, 15),
    ]
    check(b, [X], pairs)


def test_products_and_windows(b):
    x = b.argument("x", "f32", X.shape)
    image, tiles = x.reshape([1, 4, 6, 1]), X.reshape(2, 2, 3, 2)
    window = kgen.Window(size=[2, 2], stride=[2, 2])
    kernel = b.scalar(1, "f32").broadcast([2, 2, 1, 1])
    summed = b.convolve(image, kernel, window, layout="NHWC,HWIO->NHWC").reshape([2, 3])
    [largest] = b.pool_with(lambda p, q: [p[0].maximum(q[0])], [x], [-np.inf], window)
    routed = b.select_and_scatter(
        lambda p, q: p[0] >= q[0], lambda p, q: [p[0] + q[0]], x, largest, 0, window
    )
    peaks = np.where(tiles == tiles.max((1, 3), keepdims=True), tiles, 0).reshape(4, 6)
    pairs = [
        (x @ x.transpose(), X @ X.T),
        (b.einsum("ki,kj->ij", x, x, "f64"), X.T @ X),
        (b.dot(x, x, ([1], [1]), ([0], [0])), (X * X).sum(1)),
        (summed, tiles.sum((1, 3))),
        (b.pool("mean", x, window), tiles.mean((1, 3))),
        (routed, peaks),
    ]
    check(b, [X], pairs)


def test_indexing_and_routines(b):
    x, rows = b.argument("x", "f32", X.shape), b.constant("i32", [3], np.int32([2, 0, 2]))
    added, replaced, patched = X.copy(), X.copy(), X.copy()
    np.add.at(added, [2, 0, 2], 1)
    replaced[[0, 2]], patched[1:3, 2:4] = 5, X[:2, :2]
    gathered = b.gather(
        x,
        rows,
        slice_sizes=[1, 2],
        start_index_map=[0],
        index_vector_dim=1,
        offset_dims=[1],
        collapsed_slice_dims=[0],
    )
    [scattered] = b.scatter(
        [x],
        rows,
        [b.scalar(1, "f32").broadcast([3, 6])],
        lambda old, new: [old[0] + new[0]],
        scatter_dims_to_operand_dims=[0],
        index_vector_dim=1,
        update_window_dims=[1],
        inserted_window_dims=[0],
    )
    low, high = b.reduce_with(
        lambda p, q: [p[0].minimum(q[0]), p[1].maximum(q[1])], [x, x], [np.inf, -np.inf], 0
    )
    pairs = [
        (x.take(rows), X[[2, 0, 2]]),
        (gathered, X[[2, 0, 2], :2]),
        (x.put(rows, 5), replaced),
        (x.put(rows, 1, combine="add"), added),
        (scattered, added),
        (x.update(x.dynamic_slice([0, 0], [2, 2]), [1, 2]), patched),
        (high - low, np.ptp(X, 0)),
        (x.reduce("argmax", 1), X.argmax(1)),
        (x.cumulative("sum"), X.cumsum(1)),
        (b.scan_with(lambda p, q: [p[0] * q[0]], [x], [1], 0)[0], X.cumprod(0)),
        (x.sort(), np.sort(X)),
        (x.argsort(0, descending=True), np.argsort(-X, 0)),
        (b.sort_with(lambda p, q: p[0] > q[0], [x])[0], -np.sort(-X)),
        (x.top_k(2)[1], np.argsort(-X)[:, :2]),
    ]
    check(b, [X], pairs)


def test_control_and_random_bits(b):
    x, zero = b.argument("x", "f32", X.shape), b.scalar(0, "i32")
    _, doubled = b.while_loop(lambda v: v[0] < 3, lambda v: [v[0] + 1, v[1] * 2], [zero, x])
    [chosen] = b.case(x.max() > 0, [lambda: [x], lambda: [-x]])
    state, bits = b.random_bits(b.scalar(0, "u64").broadcast([2]), "u32", [2])
    # Threefry's published answer for a key and a counter of zeros.
    pairs = [(doubled, 8 * X), (chosen, -X), (bits, [0x6B200159, 0x99BA4EFE]), (state, [0, 1])]
    check(b, [X], pairs)


def test_a_result_replaces_an_argument(b):
    x = b.argument("x", "f32", [3])
    b.result(x + 1, "next", replaces=x)
    assert "next: f32[3] replaces x" in str(b.finish())


def test_an_error_has_its_place_and_stays(b):
    x, y = b.argument("x", "f32", [3]), b.argument("y", "f32", [4])
    b.locate(12, 5)
    for attempt in (lambda: x + y, lambda: -x, b.finish):
        with pytest.raises(kgen.InvalidError, match=r"f32\[3\] and f32\[4\]") as caught:
            attempt()
        assert (caught.value.line, caught.value.column) == (12, 5)


def test_an_exception_crosses_a_combiner(b):
    x = b.argument("x", "f32", [3])
    for attempt in (lambda: b.reduce_with(lambda p, q: [1 / 0], [x], [0]), b.finish):
        with pytest.raises(ZeroDivisionError):
            attempt()


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda b, x: x.convert("float"), ValueError, "not an element type"),
        (lambda b, x: b.apply("expp", x), ValueError, "not an elementwise op"),
        (lambda b, x: b.apply("exp", x, x), TypeError, "takes 1 operand,"),
        (lambda b, x: x.transpose([0]), ValueError, "expected 2 entries"),
        (lambda b, x: x.pad(0, [1]), ValueError, "expected 2 entries"),
        (lambda b, x: x.reshape([2**64 + 6]), OverflowError, "does not fit"),
        (lambda b, x: x.reverse(2**32), OverflowError, "does not fit"),
        (lambda b, x: x.reshape([1.5]), TypeError, "integer"),
        (lambda b, x: b.constant("f32", [2], b"1234"), ValueError, "takes 8 bytes"),
        (lambda b, x: b.reduce_with(lambda p, q: [], [x], [0]), ValueError, "expected 1 values"),
        (lambda b, x: b.reduce_with(lambda p, q: [], [], []), ValueError, "one or more"),
        (lambda b, x: b.where(x > 0, x, "1"), TypeError, "not str"),
        (lambda b, x: x.convert("i32") / 2, TypeError, "takes floats"),
        (lambda b, x: bool(x > 0), TypeError, "no contents"),
        (lambda b, x: x + kgen.Builder().argument("x", "f32"), ValueError, "this builder"),
        (lambda b, x: (b.result(x), b.finish(), -x), ValueError, "already finished"),
    ],
)
def test_mistakes(b, mistake, error, message):
    with pytest.raises(error, match=message):
        mistake(b, b.argument("x", "f32", [2, 3]))


def test_the_binding_follows_the_header():
    header = (ROOT / "include" / "kgen" / "builder.h").read_text()
    declared = dict(re.findall(r"KGEN_API [^(]*?kgen_(\w+)\(([^)]*)\)", header))
    bound = abi.functions()
    assert declared.keys() - bound.keys() == {"reduce_axis", "builder_fail"}
    for name, function in bound.items():
        assert len(function.argtypes) == declared[name].count(",") + 1, name


def test_ops_have_their_names_in_kir():
    for name, code in abi.OPS.items():
        assert kgen._library.quick("kgen_op_name", abi.c_char_p, abi.c_int)(code).decode() in (
            name,
            {"where": "select"}.get(name),
        )
