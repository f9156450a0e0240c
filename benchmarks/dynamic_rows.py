"""Time each memory workload as it is, and as JAX exports it with a symbolic row count.

usage: dynamic_rows.py [--device D] [--turns N] [--keep FOLDER] [NAME...]
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import jax
from suite import KGEN, names_in, source_of
from workloads import WORKLOADS

# The axis that counts rows in each argument, where that is not the first axis of those whose shape
# begins as the first argument's does.
ROW_AXES: dict[str, tuple[int | None, ...]] = {
    "add_rms_norm_bf16": (0, 0, None),
    "bias_gelu": (0, None),
    "rope": (2, 0, 0),
    "transpose_add": (0, 1),
}


def export(name: str) -> tuple[str, int]:
    """The workload's StableHLO over a dimension `rows`, and the value that it stands for."""
    work = WORKLOADS[name]
    first = work.args[0].shape
    axes = ROW_AXES.get(name, tuple(0 if a.shape[0] == first[0] else None for a in work.args))
    (rows,) = jax.export.symbolic_shape("rows")
    shapes = [
        jax.ShapeDtypeStruct([rows if i == axis else n for i, n in enumerate(a.shape)], a.dtype)
        for a, axis in zip(work.args, axes, strict=True)
    ]
    return jax.export.export(jax.jit(work.in_jax))(*shapes).mlir_module(), first[axes[0] or 0]


def median_ms(source: Path, device: str, *flags: str) -> float:
    command = [
        str(KGEN),
        "bench",
        str(source),
        "--device",
        device,
        "--json",
        "--no-roofline",
        *flags,
    ]
    return json.loads(subprocess.check_output(command))["median_ms"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--turns", type=int, default=3, help="of each form; the fastest counts")
    parser.add_argument("--keep", type=Path, help="a folder to leave the exports in")
    parser.add_argument("names", nargs="*", default=names_in("memory"))
    options = parser.parse_args()
    print("| Workload | Rows | Static, ms | Dynamic, ms | Ratio |")
    print("|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary:
        for name in options.names:
            text, rows = export(name)
            source = Path(options.keep or temporary, f"{name}.mlir")
            source.write_text(text)
            turns = [
                (
                    median_ms(source_of(name), options.device),
                    median_ms(source, options.device, "--dim", f"rows={rows}"),
                )
                for _ in range(options.turns)
            ]
            static, dynamic = map(min, zip(*turns, strict=True))
            print(
                f"| `{name}` | {rows} | {static:.2f} | {dynamic:.2f} | {dynamic / static:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
