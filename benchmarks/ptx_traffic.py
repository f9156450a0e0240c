"""Count the DRAM bytes of the memory workloads on a simulated H100, and see how they fill one.

usage: ptx_traffic.py [--l2 MB] [NAME...]

It prints Markdown, and fails if a workload moves too much or leaves the GPU partly idle.
"""

import argparse
import math
import re
import sys

from ptx.machine import (
    Device,
    control,
    launches_of,
    ptx_of,
    resources_of,
    square_rows,
    workload,
)

# An H100 SXM, and the limits of each of its multiprocessors.
UNITS, L2_MB = 132, 50
MOST_BLOCKS, MOST_WARPS, REGISTERS, SHARED_BYTES = 32, 64, 65536, 228 << 10
QUARTERS, REGISTER_GRAIN, RESERVED_SHARED_BYTES = 4, 8, 1024
# Launches that move less than this share of a workload's bytes need not fill the GPU.
MINOR_SHARE = 0.05
ENOUGH_WARPS = 16

SCALE = 16
SQUARE = square_rows(4096 // SCALE)
EDITS = {
    "softmax": SQUARE,
    "softmax_long": [("<64x", "<4x")],
    "add_rms_norm_bf16": SQUARE,
    "layer_norm": [("16384x", "1024x")],
    "layer_norm_backward": [("16384x", "1024x")],
    "bias_gelu": SQUARE[:1],
    "swiglu_bf16": SQUARE,
    "rope": [("1024x", "64x"), ("0:1024", "0:64")],
    "cross_entropy": [("<512x", "<32x")],
    "adam": [("8388608x", "524288x")],
    "transpose_add": [("4096x4096", "1024x1024")],
    "column_variance": [("32768x", "2048x")],
}
# No cache holds its rows between the two passes.
MOST_TRAFFIC = {"softmax_long": 1.6}


def resident_blocks(warps: int, registers: int, shared_bytes: int) -> int:
    """How many blocks fit a multiprocessor, each quarter of which has its own registers."""
    warp_registers = 32 * math.ceil(registers / REGISTER_GRAIN) * REGISTER_GRAIN
    room = min(MOST_WARPS, REGISTERS // QUARTERS // warp_registers * QUARTERS)
    return min(MOST_BLOCKS, room // warps, SHARED_BYTES // (shared_bytes + RESERVED_SHARED_BYTES))


def filling(text: str) -> tuple[list[str], bool]:
    """The table's cells for the launches that matter, and whether they all fill the GPU."""
    ptx, launches = ptx_of(text), launches_of(text)
    resources, total = resources_of(ptx), sum(k.read + k.written for k in launches)
    rows, full = [], True
    for launch in launches:
        if launch.read + launch.written < MINOR_SHARE * total:
            continue
        name = launch.name.decode()
        grid = int(re.findall(r"grid (\d+)", launch.schedule.decode())[0])
        threads = int(re.findall(rf"(?s)\.entry {name}\(.*?\.reqntid (\d+)", ptx)[0])
        registers, shared_bytes, spilled = resources[name]
        warps = math.ceil(threads / 32)
        blocks = resident_blocks(warps, registers, shared_bytes)
        busy = min(blocks, grid // UNITS) * warps
        full &= busy >= ENOUGH_WARPS and not spilled
        rows.append([f"{grid} of {threads}", registers, busy, f"{grid / blocks / UNITS:.1f}"])
    return [", ".join(map(str, column)) for column in zip(*rows, strict=True)], full


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--l2", type=float, default=L2_MB, help="its size before scaling, in MB")
    parser.add_argument("names", nargs="*", help=f"of {', '.join(EDITS)}")
    options = parser.parse_args()
    if unknown := set(options.names) - set(EDITS):
        parser.error(f"no workload is called {min(unknown)}")
    if not options.l2 >= 1:
        parser.error("--l2 must be at least 1")
    device, failed = Device(), []
    control.set(b"l2_bytes", b"%d" % (options.l2 * 2**20 / SCALE))
    control.set(b"l2_threads", b"%d" % (UNITS * MOST_WARPS * 32 / SCALE))
    print("| Workload | DRAM bytes over the least | Blocks | Registers | Warps an SM | Waves |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in options.names or EDITS:
        program = workload(name, *EDITS[name])
        least = sum(map(len, device.run(program)))
        traffic = device.counted["dram_bytes"] / least
        cells, full = filling(program.full)
        print(f"| `{name}` | {traffic:.3f} | {' | '.join(cells)} |", flush=True)
        if not (full and 1 <= traffic <= MOST_TRAFFIC.get(name, 1.1)):
            failed.append(name)
    if failed:
        sys.exit(f"these fall short: {', '.join(failed)}")


if __name__ == "__main__":
    main()
