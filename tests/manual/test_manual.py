"""Runs the examples of the README and the manual on an installed kgen, and follows their links.

A block's language says how: `kir` is checked, `sh` is run, `c` goes into PAGE.c.in from this
folder, and `cmake` is built. `text` is output or a synopsis, and tests/python runs `python`.

Usage: test_manual.py BUILD_FOLDER LIBRARY_FOLDER
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD, LIB = sys.argv[1:]
HERE = Path(__file__).parent
ROOT = HERE.parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)

# These build kgen or need the peers, so other tests run them. Each is known by how it starts.
ELSEWHERE = {
    "scripts/run     #": ".ci/run",
    "cmake -B build": "install_examples",
    "/* Builds, compiles and runs": "install_examples",
    "tar xf": "package",
    "python3 kgen-": "bench_outputs",
    "KGEN_ALL_SAMPLES=1": "tests/torch/test_operators.py",
    "KGEN_CACHE_DIR=/shared/kgen torchrun": "tests/torch/test_training.py",
}
# What a reader would put in, and less time.
EDITS = {
    "/team/kgen": "team",
    "--budget 60": "--budget 1",
    "64:16384": "64:256",
    "rows=4096": "rows=64",
    "scripts/run ": "kgen ",
    "kgen bench ": "kgen bench --time 5 ",
    "scripts/with-rig build/bin/": "",
}


def run(script):
    command = ["timeout", "120", "bash", "-ec", script]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{script}\ngave {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


def install():
    run(f"cmake --install '{BUILD}' --prefix prefix")
    prefix = Path("prefix").resolve()
    for name, folder in [("PATH", "bin"), ("LD_LIBRARY_PATH", LIB)]:
        os.environ[name] = os.pathsep.join(filter(None, [str(prefix / folder), os.getenv(name)]))
    os.environ.update(
        PKG_CONFIG_PATH=f"{prefix}/{LIB}/pkgconfig",
        CMAKE_PREFIX_PATH=str(prefix),
        KGEN_CACHE_DIR=str(Path("kernels").resolve()),
    )
    os.environ.pop("KGEN_CACHE", None)


def enter_folder(folder):
    """A page's examples share a folder, with the files that they take for granted."""
    folder.mkdir()
    os.chdir(folder)
    for name in ["examples", "benchmarks"]:
        Path(name).symlink_to(ROOT / name)
    shutil.copy(ROOT / "examples/softmax.c", ".")
    Path("layer.kir").write_text("func layer(x: f32[rows, 64]) { return tanh(x) }")
    Path("model.mlir").write_text(
        "func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {\n"
        "  %y = stablehlo.negate %x : tensor<8xf32>\n  return %y : tensor<8xf32>\n}"
    )


def try_kir(page, text):
    name = re.findall(r"^func (\w+)", text, re.MULTILINE)[-1]
    Path(f"{name}.kir").write_text(text)
    assert run(f"kgen check {name}.kir --device cpu").endswith("1 passed, 0 failed, 0 skipped\n")


def try_sh(page, text):
    for old, new in EDITS.items():
        text = text.replace(old, new)
    run(text)


def try_c(page, text):
    functions, end, statements = text.rpartition("\n}\n")
    Path("functions.inc").write_text(functions + end)
    Path("statements.inc").write_text(statements)
    run(
        f"cc -std=c11 -Wall -Werror -fopenmp -I. -I'{HERE}' -x c '{HERE / page.stem}.c.in' "
        "$(pkg-config --cflags --libs kgen) && ./a.out"
    )


def try_cmake(page, text):
    project = Path(shutil.copytree(ROOT / "examples/deploy", "project"))
    head = "cmake_minimum_required(VERSION 3.25)\nproject(example C)\n"
    (project / "CMakeLists.txt").write_text(head + text)
    assert "point 0 is 5" in run("cmake project -B out -G Ninja && ninja -C out && out/deploy cpu")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def follow_links(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text()))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), f"{page.name} links to {path}"
        assert not anchor or anchor in anchors(target), f"{page.name} links to {path}#{anchor}"


def compare_explanation():
    shown = dict(BLOCK.findall((ROOT / "docs/tuning.md").read_text()))["text"]
    assert shown in run("kgen explain scores.kir --target sm_90"), "tuning.md's output is stale"


def main():
    ways = {"kir": try_kir, "sh": try_sh, "c": try_c, "cmake": try_cmake}
    unused = set(ELSEWHERE)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        install()
        for page in PAGES:
            follow_links(page)
            assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text(), page.name
            enter_folder(Path(scratch) / page.stem)
            for language, text in BLOCK.findall(page.read_text()):
                print(f"{page.name}: {text.splitlines()[0]}", flush=True)
                assert language in [*ways, "text", "python"], "a block must name its language"
                excuses = set(filter(text.startswith, ELSEWHERE))
                unused -= excuses
                if language in ways and not excuses:
                    ways[language](page, text)
        os.chdir(Path(scratch) / "tuning")
        compare_explanation()
    assert not unused, unused


main()
