"""A launcher that has only the manifest and the PTX gets the bits that kgen's runtime does.

Usage: test_manifest.py KGEN LIBCUDA
"""

import json
import math
import os
import random
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from launcher import Cuda, Launcher

KGEN, LIBCUDA = sys.argv[1:]
EXAMPLES = Path(__file__).parents[2] / "examples"

NAMES = r"""func `a "b" \`(`x"\n`: f32[`行`, 33]) -> (`},{`) {
  centred = `x"\n`[1:] - mean(`x"\n`, axis=0) + take(f32([3, -1, 4, 1.5, 9]), i32(`x"\n`[1:] * 4))
  return centred / sum(abs(centred), axis=1, keepdims=true)
}"""
LOOPS = """dim n
func few(i, x) { return i < 17 }
func shift(i, x) { return i + 1, concatenate([x[1:], x[:1]]) * 2 }
func more(i, x) { return i < n }
func halve(x) { return x / 2 }
func centre(x) { return x - mean(x) }
func turn(i, x) {
  j, y = while_loop(few, shift, [0, x])
  return i + 1, case(i % 3 - 1, [halve, centre], [reverse(y)])
}
func main(x: f32[400 * n]) { return while_loop(more, turn, [0, x]) }"""
APPEND = """func append(cache: f32[n, 8], row: f32[1, 8]) -> (out replaces cache) {
  return update(cache, row, [2, 0])
}"""
SORT = "func f(x: f32[2, n]) { return sort(x), cumsum(x) }"
PRODUCT = "func f(a: bf16[m, 256], b: bf16[256, 256]) { return a @ b }"

CASES = [
    ("sm_75", NAMES, {"行": 70}),
    ("sm_80", (EXAMPLES / "newton.kir").read_text(), {"n": 50}),
    ("sm_80", (EXAMPLES / "layer_norm.kir").read_text(), {"rows": 0}),
    ("sm_80", LOOPS, {"n": 4}),
    ("sm_90", APPEND, {"n": 5}),
    ("sm_90", SORT, {"n": 2500}),
    ("sm_90a", PRODUCT, {"m": 9}),
]
# What the cases must use between them, so that no part of the format goes untried.
FEATURES = [
    *(f'"do": "{do}"' for do in ("kernel", "copy", "repeat", "while", "test", "case", "branch")),
    *(f'"kind": "{kind}"' for kind in ("constant", "workspace", "current", "next", "tensor_map")),
    '"kind": "size", "value": "s',
    '"offset": "s',
    '"in_place"',
    '"not_negative"',
]


def kgen(*arguments):
    return subprocess.run([KGEN, *arguments], check=True, stdout=subprocess.PIPE).stdout


def random_bytes(dtype, count):
    data = struct.pack(f"{count}f", *(random.uniform(-2, 2) for _ in range(count)))
    return data if dtype == "f32" else memoryview(data).cast("H")[1::2].tobytes()


def save(path, launcher, arguments):
    head, at = {}, 0
    for tensor, data in zip(launcher.manifest["arguments"], arguments, strict=True):
        about = {"dtype": tensor["dtype"].upper(), "shape": launcher.shape(tensor)}
        head[tensor["name"]] = about | {"data_offsets": [at, at := at + len(data)]}
    text = json.dumps(head).encode()
    Path(path).write_bytes(struct.pack("Q", len(text)) + text + b"".join(arguments))


def load(path, launcher):
    data = Path(path).read_bytes()
    start = 8 + struct.unpack_from("Q", data)[0]
    head = json.loads(data[8:start])
    for tensor in launcher.manifest["results"]:
        about = head[tensor["name"]]
        assert about["shape"] == launcher.shape(tensor)
        yield data[start:][slice(*about["data_offsets"])]


def check(cuda, target, source, dims):
    Path("f.kir").write_text(source, encoding="utf-8")
    text, ptx = (
        kgen("compile", "f.kir", "-t", target, "--emit", kind, "-o", "-")
        for kind in ("manifest", "ptx")
    )
    launcher = Launcher(cuda, json.loads(text), ptx, dims)
    arguments = [
        random_bytes(tensor["dtype"], math.prod(launcher.shape(tensor)))
        for tensor in launcher.manifest["arguments"]
    ]
    save("in.safetensors", launcher, arguments)
    kgen("run", "f.kir", "-d", "cuda", "-t", target, "-i", "in.safetensors", "-o", "y.safetensors")
    expected = list(load("y.safetensors", launcher))
    for in_place in {False, b'"in_place"' in text}:
        assert launcher.run(arguments, in_place) == expected, source
    return text.decode()


def main():
    os.environ.update(KGEN_PTXAS="none", LD_LIBRARY_PATH=os.path.dirname(LIBCUDA))
    random.seed(1)
    cuda = Cuda(LIBCUDA)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        manifests = "".join(check(cuda, *case) for case in CASES)
    assert not (missing := [feature for feature in FEATURES if feature not in manifests]), missing
    assert manifests.count('"dynamic_shared_bytes"') > manifests.count('"dynamic_shared_bytes": 0')


main()
