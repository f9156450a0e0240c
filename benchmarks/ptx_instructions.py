"""Count the PTX instructions that kgen's and Triton's kernels execute on the rig, in Markdown.

usage: ptx_instructions.py [--check] [NAME...]

A count is for each element of the input, and an error is the worst in ULP against f64. Triton's
count is that of its best tuning, with libdevice's exponential and then with its own.
"""

import argparse
import math
import random
import sys
from array import array

from ptx.cases import CASES, ROWS, Case, Row
from ptx.machine import Device

FRACTION_BITS = {"f32": 23, "bf16": 7}
EQUAL_ERROR = 1.1  # Worst errors within this ratio count as equal.
SPREAD = 3  # The standard deviation of the inputs.


def decode(kind: str, data: bytes) -> Row:
    if kind == "bf16":
        data = array("I", (half << 16 for half in array("H", data))).tobytes()
    return list(array("i" if kind == "i32" else "f", data))


def count_of(case: Case, reach: str) -> int:
    return {"element": ROWS * case.length, "column": case.length, "row": ROWS}[reach]


def draw(case: Case, kind: str, reach: str, rng: random.Random) -> bytes:
    count = count_of(case, reach)
    if kind == "i32":
        return array("i", rng.choices(range(case.length), k=count)).tobytes()
    data = array("f", (rng.gauss(0, SPREAD) for _ in range(count))).tobytes()
    return array("H", data)[1::2].tobytes() if kind == "bf16" else data


def exact_result(case: Case, arguments: list[bytes]) -> Row:
    rows = []
    for (kind, reach), data in zip(case.arguments, arguments, strict=True):
        values = decode(kind, data) * (ROWS if reach == "column" else 1)
        width = len(values) // ROWS
        rows.append([values[at : at + width] for at in range(0, len(values), width)])
    return [value for row in zip(*rows, strict=True) for value in case.exact(*row)]


def measure(device: Device, case: Case) -> list[tuple[float, float]]:
    """The count and the error of kgen, and of each kind of Triton's kernel."""
    rng = random.Random(0)
    arguments = [draw(case, kind, reach, rng) for kind, reach in case.arguments]
    exact, kind = exact_result(case, arguments), case.results[-1][0]
    sizes = [count_of(case, reach) * (2 if k == "bf16" else 4) for k, reach in case.results]

    def outcome(tensors: list[bytes]) -> tuple[float, float]:
        errors = [
            abs(got - wanted) / math.ldexp(1, math.frexp(wanted)[1] - 1 - FRACTION_BITS[kind])
            for got, wanted in zip(decode(kind, tensors[-1]), exact, strict=True)
        ]
        worst = math.nan if any(map(math.isnan, errors)) else max(errors)
        return 32 * device.counted["instructions"] / count_of(case, "element"), worst

    def triton(tuning: dict[str, int], quick: bool) -> tuple[float, float]:
        kernel = case.compile_triton(tuning, quick)
        return outcome(device.run_triton(kernel, case.blocks(tuning), arguments, sizes))

    kinds = [False, True] if "QUICK" in case.kernel.arg_names else [False]
    return [
        outcome(device.run(case.program, arguments)),
        *(min(triton(tuning, quick) for tuning in case.tunings) for quick in kinds),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the first Triton wins")
    parser.add_argument("names", nargs="*", help=f"of {', '.join(CASES)}")
    options = parser.parse_args()
    if unknown := set(options.names) - set(CASES):
        parser.error(f"no program is called {min(unknown)}")
    device, lost = Device(), []
    print("| Program | kgen | Error | Triton | Error | With `tl.exp` | Error |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in options.names or CASES:
        found = measure(device, CASES[name])
        cells = [f"{count:.1f} | {error:.1f}" for count, error in found]
        print(f"| `{name}` | {' | '.join([*cells, '|'][:3])} |", flush=True)
        (count, error), (their_count, their_error) = found[:2]
        if not (count <= their_count and error <= EQUAL_ERROR * their_error):
            lost.append(name)
    if options.check and lost:
        sys.exit(f"Triton is shorter or more accurate for {', '.join(lost)}")


if __name__ == "__main__":
    main()
