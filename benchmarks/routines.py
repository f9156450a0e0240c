"""Time sorts, top-k, cumulative sums and scatters of about a million elements against XLA.

usage: routines.py [--device D] [--keep FOLDER] [NAME...]

kgen runs the StableHLO that JAX exports, on the same inputs, and its results must be XLA's.
"""

import argparse
import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import peers  # isort: skip  # It sets the allocator up before JAX starts.
import jax
import jax.numpy as jnp
import numpy as np
from safetensors.numpy import load_file, save_file
from suite import KGEN

MILLION = 1 << 20
RANDOM = np.random.default_rng(0)


def normal(*shape: int) -> np.ndarray:
    return RANDOM.standard_normal(shape, np.float32)


def uniform(count: int, below: int) -> np.ndarray:
    return RANDOM.integers(0, below, count, np.int32)


def tokens(count: int, vocabulary: int) -> np.ndarray:
    """By Zipf's law, as words are."""
    return (vocabulary ** RANDOM.random(count)).astype(np.int32) - 1


def gradient(rows: int) -> Callable[..., Any]:
    return lambda at, updates: jnp.zeros((rows, *updates.shape[1:])).at[at].add(updates)


CASES: dict[str, tuple[Callable[..., Any], list[np.ndarray]]] = {
    "sort": (jnp.sort, [normal(MILLION)]),
    "argsort": (jnp.argsort, [normal(MILLION)]),
    "sort_two_keys": (
        lambda a, b: jax.lax.sort((a, b), num_keys=2),
        [uniform(MILLION, 1000), normal(MILLION)],
    ),
    "sort_rows_32768": (jnp.sort, [normal(32, 32768)]),
    "sort_rows_1024": (jnp.sort, [normal(1024, 1024)]),
    "sort_rows_16": (jnp.sort, [normal(65536, 16)]),
    "top_100": (lambda x: jax.lax.top_k(x, 100), [normal(MILLION)]),
    "top_50_of_32768": (lambda x: jax.lax.top_k(x, 50), [normal(32, 32768)]),
    "top_8_of_64": (lambda x: jax.lax.top_k(x, 8), [normal(16384, 64)]),
    "cumsum": (jnp.cumsum, [normal(MILLION)]),
    "cumsum_rows_1024": (lambda x: jnp.cumsum(x, 1), [normal(1024, 1024)]),
    "cumsum_rows_8": (lambda x: jnp.cumsum(x, 1), [normal(131072, 8)]),
    "cumsum_columns_1024": (lambda x: jnp.cumsum(x, 0), [normal(1024, 1024)]),
    "cumsum_columns_8": (lambda x: jnp.cumsum(x, 0), [normal(131072, 8)]),
    "embedding_gradient": (gradient(8192), [tokens(8192, 8192), normal(8192, 128)]),
    "embedding_gradient_16": (gradient(32768), [tokens(65536, 32768), normal(65536, 16)]),
    "scatter_add": (gradient(65536), [uniform(MILLION, 65536), normal(MILLION)]),
}


def kgen(*arguments: object) -> bytes:
    environment = {key: value for key, value in os.environ.items() if key not in peers.FAIR}
    return subprocess.check_output([KGEN, *map(str, arguments)], env=environment)


def measure(name: str, device: str, folder: Path) -> tuple[float, float]:
    function, inputs = CASES[name]
    arrays = [jax.device_put(array) for array in inputs]
    lowered = jax.jit(function).lower(*arrays)
    source, given, results = (folder / f"{name}.{kind}" for kind in ("mlir", "in", "out"))
    given, results = Path(f"{given}.safetensors"), Path(f"{results}.safetensors")
    source.write_text(lowered.as_text())
    save_file({f"arg{i}": array for i, array in enumerate(inputs)}, given)
    flags = [source, "--device", device, "--inputs", given]
    kgen("run", *flags, "--output", results)
    xla = lowered.compile()
    ours = list(load_file(results).items())
    for (_, got), expected in zip(sorted(ours), jax.tree.leaves(xla(*arrays)), strict=True):
        # Sums may be grouped differently; orders may not differ at all.
        slack = 0 if name.startswith(("sort", "argsort", "top")) else 1e-5 * abs(expected).max()
        np.testing.assert_allclose(got, expected, rtol=0, atol=slack, err_msg=name)
    ours_ms = json.loads(kgen("bench", *flags, "--json", "--no-roofline"))["median_ms"]
    return ours_ms, peers.median_ms(lambda: jax.block_until_ready(xla(*arrays)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--keep", type=Path, help="a folder to leave the programs and data in")
    parser.add_argument("names", nargs="*", default=list(CASES))
    options = parser.parse_args()
    print("| Case | kgen, ms | XLA, ms | Speed-up |")
    print("|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary:
        for name in options.names:
            ours, theirs = measure(name, options.device, Path(options.keep or temporary))
            print(f"| `{name}` | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
