"""kgen's side of a comparison: the command, on a workload's file and on the peers' inputs."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import peers
from safetensors.torch import load_file, save_file
from suite import KGEN
from workloads import Tensor

# Compiled first, to start the worker, as the peers compile one small program first. While it is
# timed, OpenMP's threads also stop spinning after the peers' turn.
WARM_UP = "func warm_up() { return sum(exp(iota(f32[64, 64]) / 64), axis=0) }"


def command(*words: object, prefix: tuple[str, ...] = ()) -> subprocess.CompletedProcess[str]:
    """With default schedules, an empty cache, and none of the peers' settings."""
    environment = {key: value for key, value in os.environ.items() if key not in peers.FAIR}
    environment.pop("KGEN_CACHE_READ_DIRS", None)
    with tempfile.TemporaryDirectory() as cache:
        environment |= {"KGEN_CACHE": "on", "KGEN_CACHE_DIR": cache, "KGEN_TUNING": "off"}
        environment["CUDA_CACHE_DISABLE"] = "1"
        line = [*prefix, str(KGEN), *map(str, words)]
        done = subprocess.run(line, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(done.stderr.strip() or f"kgen ended with status {done.returncode}")
    return done


def usable_devices() -> list[dict[str, Any]]:
    return [one for one in json.loads(command("devices", "--json").stdout) if one["available"]]


class Ours:
    def __init__(self, text: str, tensors: list[Tensor], device: str, folder: Path) -> None:
        self.folder, self.source = folder, folder / "workload.mlir"
        self.source.write_text(text)
        (folder / "warm_up.kir").write_text(WARM_UP)
        save_file({f"arg{i}": t.cpu() for i, t in enumerate(tensors)}, folder / "in.safetensors")
        self.flags = ("--device", device, "--inputs", folder / "in.safetensors")

    def results(self) -> list[Tensor]:
        command("run", self.source, *self.flags, "--output", self.folder / "out.safetensors")
        got = load_file(self.folder / "out.safetensors")
        return [got[f"result{i}"] for i in range(len(got))]

    def time(self, total_ms: int) -> dict[str, Any]:
        """The line of `kgen bench --json`, with `peak_mb` where GNU time can tell it."""
        watcher = ("time", "-f", "%M") if shutil.which("time") else ()
        # The peers reuse their buffers, so kgen does too.
        timing = ("--time", total_ms, "--no-rotate", "--no-roofline", "--json")
        files = (self.folder / "warm_up.kir", self.source)
        done = command("bench", *files, *timing, *self.flags, prefix=watcher)
        peak_mb = int(done.stderr.split()[-1]) * 1024 / 1e6 if watcher else None
        return json.loads(done.stdout.splitlines()[-1]) | {"peak_mb": peak_mb}
