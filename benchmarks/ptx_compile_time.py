"""Time kgen and Triton from the source of a one-kernel program to its PTX, in Markdown.

usage: ptx_compile_time.py [--runs N] [NAME...]

Both have compiled something before, and neither has a cache. Triton's time ends with its PTX stage,
so it leaves out ptxas.
"""

import argparse
import statistics
import tempfile
import time

from ptx.cases import CASES, Case
from ptx.machine import ptx_of
from triton import knobs


def kgen_ms(case: Case) -> float:
    start = time.perf_counter()
    ptx_of(case.program.full)
    return (time.perf_counter() - start) * 1e3


def triton_ms(case: Case) -> float:
    heard = []
    knobs.compilation.listener = lambda times, **_: heard.append(times)
    with tempfile.TemporaryDirectory() as knobs.cache.dir:
        case.compile_triton(case.tunings[0])
    stages = dict(heard[0].lowering_stages)
    return (heard[0].ir_initialization + sum(stages.values()) - stages["cubin"]) / 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="the median counts")
    parser.add_argument("names", nargs="*", help=f"of {', '.join(CASES)} (the first four)")
    options = parser.parse_args()
    if unknown := set(options.names) - set(CASES):
        parser.error(f"no program is called {min(unknown)}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    print("| Program | kgen, ms | Triton, ms | Ratio |")
    print("|---|--:|--:|--:|")
    for name in options.names or list(CASES)[:4]:
        _, *turns = [
            (kgen_ms(CASES[name]), triton_ms(CASES[name])) for _ in range(options.runs + 1)
        ]
        ours, theirs = map(statistics.median, zip(*turns, strict=True))
        print(f"| `{name}` | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
