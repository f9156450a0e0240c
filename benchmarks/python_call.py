"""Time a Python call of a one-kernel program, and print it in Markdown beside the library's own op.

usage: python_call.py [--seconds S]
"""

import argparse
import statistics
import timeit
from collections.abc import Callable
from typing import Any

import jax
import kgen
import numpy as np
import torch

FIXED = "func add(x: f32[64], y: f32[64]) { return x + y }"
SYMBOLIC = FIXED.replace("64", "n")
BATCH = 200


def microseconds(call: Callable[[], object], seconds: float) -> str:
    """The median of batches."""
    timer = timeit.Timer(call)
    timer.timeit(BATCH)
    batches = max(5, int(seconds / timer.timeit(BATCH)))
    return f"{statistics.median(timer.repeat(batches, BATCH)) / BATCH * 1e6:.1f}"


def calls(x: Any, fixed: kgen.Program, symbolic: kgen.Program) -> list[Callable[[], object] | None]:
    y, out = x + x, x + x
    assert fixed(x, y).tolist() == symbolic(x, y).tolist() == (x + y).tolist()
    if isinstance(x, jax.Array):
        add = jax.jit(lambda x, y: x + y)
        return [
            lambda: fixed(x, y),
            lambda: symbolic(x, y),
            None,
            lambda: add(x, y).block_until_ready(),
        ]
    return [
        lambda: fixed(x, y),
        lambda: symbolic(x, y),
        lambda: fixed(x, y, out=out),
        lambda: x + y,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each figure")
    seconds = parser.parse_args().seconds
    fixed, symbolic = kgen.compile(FIXED), kgen.compile(SYMBOLIC)
    assert fixed.kernel_count == symbolic.kernel_count == 1
    x = np.arange(64, dtype=np.float32)
    print("| µs a call | Fixed size | Symbolic size | With `out=` | The library's own `x + y` |")
    print("|---|---|---|---|---|")
    for name, array in {"NumPy": x, "PyTorch": torch.tensor(x), "JAX": jax.device_put(x)}.items():
        times = (
            microseconds(call, seconds) if call else "" for call in calls(array, fixed, symbolic)
        )
        print(f"| {name} | {' | '.join(times)} |")


if __name__ == "__main__":
    main()
