"""Sources, signatures, bundles, reports, options, the cache and the command."""

import ast
import importlib.metadata
import json
import pickle
import subprocess
import sys
from pathlib import Path

import kgen
import ml_dtypes
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
SUBTRACT = "func subtract(a: f32[n], b: f32[n]) -> (difference) { return a - b }"
A, B = np.array([5, 7], np.float32), np.array([1, 2], np.float32)


@pytest.fixture(scope="module")
def subtract():
    return kgen.compile(SUBTRACT)


def test_a_source_is_text_bytes_a_path_or_a_graph(tmp_path):
    path = tmp_path / "süb.kir"
    path.write_text(SUBTRACT, encoding="utf-16")
    with kgen.Cache(mode="memory") as cache:
        for source in [SUBTRACT, SUBTRACT.encode(), path, str(path), kgen.Graph(SUBTRACT)]:
            assert kgen.compile(source, cache=cache)(A, B).tolist() == [4, 5]
    with pytest.raises(FileNotFoundError):
        kgen.compile("missing.kir")
    with pytest.raises(TypeError, match="text or path"):
        kgen.compile(3)
    with pytest.raises(kgen.InvalidError):
        kgen.compile("")


def test_a_workload_in_stablehlo():
    softmax = kgen.compile(ROOT / "benchmarks/workloads/softmax.mlir")
    x = np.random.default_rng(0).random(softmax.signature.arguments[0].shape, np.float32)
    e = np.exp(x[::97].astype(np.float64))
    np.testing.assert_allclose(softmax(arg0=x)[::97], e / e.sum(1, keepdims=True), rtol=1e-5)


def test_an_error_shows_its_place(tmp_path):
    path = tmp_path / "bad.kir"
    path.write_text("func f(x: f32[2]) {\n  return x + nothing\n}")
    with pytest.raises(kgen.InvalidError) as caught:
        kgen.compile(path)
    head, line, caret = str(caught.value).split("\n")
    assert head.startswith(f"{path}:2:14: ")
    assert line.index("nothing") == caret.index("^")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.line, copy.column, str(copy)) == (2, 14, str(caught.value))


def test_arguments_by_name(subtract):
    assert subtract(b=B, a=A).tolist() == subtract(A, b=B).tolist() == [4, 5]
    for arguments, named, message in [
        ((A,), {}, "lacks its argument 'b'"),
        ((A, B, B), {}, "takes 2 arguments, but got 3"),
        ((A,), {"a": A}, "got 'a' twice"),
        ((A, B), {"c": A}, "has no argument 'c'"),
    ]:
        with pytest.raises(TypeError, match=message):
            subtract(*arguments, **named)
    with pytest.raises(kgen.InvalidError, match=r"'b' has shape \[1\], but must have \[2\]"):
        subtract(A, B[:1])


def test_dimensions_that_no_argument_gives():
    count = kgen.compile("dim n\nfunc count() { return iota(i32[n]) }")
    assert count(dims={"n": 3}).tolist() == [0, 1, 2]
    assert count(out=np.empty(2, np.int32)).tolist() == [0, 1]
    for dims, message in [(None, "must be given"), ({"m": 1}, "no dimension"), ({"n": -1}, "neg")]:
        with pytest.raises(kgen.InvalidError, match=message):
            count(dims=dims)


def test_the_signature():
    program = kgen.compile(
        "func f(x: f32[n, 2], k: i32) -> (y replaces x, flat) { return x, reshape(x, [2 * n]) }"
    )
    assert str(program.signature) == (
        "f(x: f32[n, 2], k: i32) -> (y: f32[n, 2] replaces x, flat: f32[?])"
    )
    assert [dimension.name for dimension in program.signature.dimensions] == ["n"]
    assert program.shapes([3])[0] == ((3, 2), (6,))
    loaded = kgen.load(program.bundle()).signature
    assert loaded.results[0] == kgen.Port("y", "f32", (None, 2), "x")
    assert loaded.dimensions == program.signature.dimensions


def test_a_launch_over_addresses(subtract):
    out = np.zeros(2, np.float32)
    subtract.launch([each.ctypes.data for each in (A, B, out)], [2])
    assert out.tolist() == [4, 5]
    with pytest.raises(TypeError, match="expected 3 addresses, but got 1"):
        subtract.launch([A.ctypes.data], [2])
    with pytest.raises(kgen.InvalidError, match="has no data"):
        subtract.launch([0, 0, 0], [2])


def test_bundles(subtract, tmp_path):
    path = tmp_path / "{subtract}.kgb"
    subtract.save(path, "host,sm_80")
    with pytest.raises(kgen.Error, match="sm_1"):
        subtract.save(path, "sm_1")
    for loaded in [kgen.load(str(path)), kgen.load(path.read_bytes()), kgen.compile(path)]:
        assert loaded(b=B, a=A).tolist() == [4, 5]
    assert [each.name for each in tmp_path.iterdir()] == [path.name]
    with pytest.raises(kgen.InvalidError):
        kgen.load(path.read_bytes()[:-1])
    with pytest.raises(kgen.UnsupportedError, match="has code for sm_80"):
        kgen.load(subtract.bundle("sm_80"), "cpu")
    with pytest.raises(kgen.UnsupportedError, match="source"):
        kgen.load(path).explain()
    with pytest.raises(FileNotFoundError, match=r"nowhere/x\.kgb"):
        kgen.load(path).save(tmp_path / "nowhere/x.kgb")


def test_programs_pickle(subtract):
    for program in [subtract, kgen.load(subtract.bundle(), "cpu")]:
        assert pickle.loads(pickle.dumps(program))(A, B).tolist() == [4, 5]


def test_the_report_is_the_commands():
    path = ROOT / "examples/decode_step.kir"
    command = [sys.executable, "-m", "kgen", "explain", path, "--target", "sm_90", "--json"]
    expected = json.loads(subprocess.check_output(command))
    report = kgen.Graph(path).explain("sm_90")
    assert report.workspace_bytes == expected["workspace_bytes"]
    for kernel, theirs in zip(report.kernels, expected["kernels"], strict=True):
        for field in ("name", "bytes_read", "bytes_written", "flops"):
            assert getattr(kernel, field) == theirs[field]
        assert kernel.lines and not kernel.is_tuned


def test_options():
    text, x = "func f(x: bf16[1]) { return f32(x + 256 - 256) }", np.ones(1, ml_dtypes.bfloat16)
    assert kgen.compile(text, strict=True)(x) == 0
    assert kgen.compile(text, untuned=True)(x) == 1
    product = kgen.Graph("func f(a: f32[128, 128]) { return matmul(a, a) }")
    assert b"tf32" in product.emit("ptx", "sm_80", tf32=True)
    assert b"tf32" not in product.emit("ptx", "sm_80")
    with pytest.raises(TypeError, match="no option 'fast'"):
        kgen.compile(text, fast=True)


def test_devices():
    cpu = next(info for info in kgen.devices() if info.name == "cpu")
    assert cpu == kgen.open_device("cpu").info
    assert (cpu.is_gpu, cpu.unusable, cpu.memory_bytes > 0) == (False, None, True)
    with pytest.raises(kgen.InvalidError, match="tpu"):
        kgen.compile(SUBTRACT, "tpu")
    with pytest.raises(kgen.UnavailableError, match="cuda"):
        kgen.compile(SUBTRACT, "cuda:99")
    small = kgen.compile(SUBTRACT, kgen.Device("cpu", memory_limit=1024))
    strided = np.ones(4096, np.float32)[::2]
    with pytest.raises(kgen.OutOfMemoryError):
        small(strided, strided)


def test_the_cache(tmp_path):
    with kgen.Cache(tmp_path / "a", max_bytes=1 << 20) as cache:
        assert [kgen.compile(SUBTRACT, cache=cache).was_cached for _ in "12"] == [False, True]
        info, (entry,) = cache.info(), cache.entries()
        assert (info.directory, info.max_bytes, info.entries) == (tmp_path / "a", 1 << 20, 1)
        assert (entry.kind, entry.bytes) == ("bundle", entry.path.stat().st_size)
        with kgen.Cache(tmp_path / "b", read_directories=[tmp_path / "a"]).make_default():
            assert kgen.compile(SUBTRACT).was_cached
        entry.path.write_bytes(entry.path.read_bytes()[:-1])
        assert cache.entries(verify=True)[0].fault
        assert (cache.prune(), cache.clear()) == (1, 0)
    assert kgen.default_cache.info().mode == "off"
    with pytest.raises(kgen.InvalidError, match="closed"):
        kgen.compile(SUBTRACT, cache=cache)


def test_a_program_outlives_its_fresh_cache(tmp_path):
    with kgen.Cache.fresh(tmp_path) as cache:
        program = kgen.compile(SUBTRACT, cache=cache)
    assert not any(tmp_path.iterdir())
    assert (program(A, B).tolist(), len(program.explain().kernels)) == ([4, 5], 1)


def test_a_cache_that_cannot_be_written_is_a_warning(tmp_path):
    (tmp_path / "file").touch()
    with kgen.Cache(tmp_path / "file/cache") as cache, pytest.warns(kgen.CacheWarning):
        assert kgen.compile(SUBTRACT, cache=cache)(A, B).tolist() == [4, 5]


def test_the_stub_declares_what_the_extension_has():
    def declared(scope):
        names = (
            node.target.id if hasattr(node, "target") else getattr(node, "name", "_")
            for node in scope.body
        )
        return {name for name in names if not name.startswith("_")}

    def present(scope):
        return {name for name in vars(scope) if not name.startswith("_")}

    folder = Path(kgen.__file__).parent
    stub = ast.parse((folder / "_core.pyi").read_text())
    assert (folder / "py.typed").exists()
    assert declared(stub) == present(kgen._core)
    for node in stub.body:
        if isinstance(node, ast.ClassDef):
            assert declared(node) == present(getattr(kgen._core, node.name))


def test_the_metadata_and_the_command():
    (entry,) = importlib.metadata.entry_points(group="torch_dynamo_backends", name="kgen")
    assert entry.value == "kgen.torch:backend"
    assert importlib.metadata.version("kgen") == kgen.__version__
    command = [sys.executable, "-m", "kgen"]
    assert (
        subprocess.check_output([*command, "--version"], text=True).split()[1] == kgen.__version__
    )
    assert subprocess.run([*command, "frob"], capture_output=True, check=False).returncode == 2
