"""Where the benchmark scripts find the kgen command and the workloads."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
KGEN = Path(os.environ.get("KGEN_BUILD_DIR", ROOT / "build"), "bin", "kgen")
if ROOT.parts[-2:] == ("share", "kgen"):  # In the archive of scripts/package.
    KGEN = ROOT.parent.parent / "bin" / "kgen"


def source_of(name: str, gpu_sized: bool = False) -> Path:
    return ROOT / "benchmarks" / ("gpu_workloads" if gpu_sized else "workloads") / f"{name}.mlir"


def names_in(group: str) -> list[str]:
    from workloads import WORKLOADS  # It starts the peers, which not every script needs.

    return [name for name, work in WORKLOADS.items() if work.group == group]
