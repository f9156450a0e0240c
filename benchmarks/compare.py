"""Check and time the suite on kgen and its peers, in turn, and write the table and the chart.

A run of the whole suite, or of one group of variants, rewrites its part of docs/performance.md.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import peers  # isort: skip  # It sets the allocator up before the frameworks start.
import report
import torch
from gpu_workloads import gpu_sized, libraries_for
from ours import Ours, command, usable_devices
from suite import KGEN, ROOT, source_of
from workloads import WORKLOADS, Tensor, Workload, jax

# Of each element's error, as a share of its magnitude plus the tensor's root mean square.
TOLERANCE = {torch.float32: 1e-4, torch.bfloat16: 2**-6}
# Of the error's norm, for a peer. It only shows that the peer computes the same thing.
PEER_TOLERANCE = {torch.float32: 1e-4, torch.bfloat16: 2**-4}
# A peer that is so many times slower than another gets no more turns.
HOPELESS = 3
# One whose call takes this long, and this many times another's, is timed by that call alone.
# PyTorch needs a minute for a bf16 product on a processor without instructions for it.
TOO_LONG_MS, FAR_SLOWER = 10_000, 20
TORCH_DEVICES = {"cpu": "cpu", "cuda": "cuda", "hip": "cuda", "xpu": "xpu"}


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Judge:
    """The reference is eager PyTorch in f32. In bf16, kgen may err twice as much as eager does."""

    def __init__(self, plain: list[Tensor], reference: list[Tensor]) -> None:
        self.plain, self.reference = plain, reference

    @staticmethod
    def worst_error(got: Tensor, wanted: Tensor) -> float:
        scale = wanted.abs().add_(wanted.norm() / wanted.numel() ** 0.5)
        return float((got.to(wanted.device) - wanted).abs_().div_(scale).max())

    def accepts_ours(self, results: list[Tensor]) -> bool:
        return all(
            (got.shape, got.dtype) == (plain.shape, plain.dtype)
            and self.worst_error(got, wanted)
            <= max(TOLERANCE[got.dtype], 2 * self.worst_error(plain, wanted))
            for got, plain, wanted in zip(results, self.plain, self.reference, strict=True)
        )

    def accepts_peer(self, results: list[Tensor]) -> bool:
        return all(
            (got.to(wanted.device) - wanted).norm() <= PEER_TOLERANCE[plain.dtype] * wanted.norm()
            for got, plain, wanted in zip(results, self.plain, self.reference, strict=True)
        )


class Comparison:
    def __init__(self, options: argparse.Namespace, device: dict[str, Any]) -> None:
        self.options, self.device = options, device
        self.frameworks = peers.Frameworks(options.peer_device)

    def ready_peers(
        self, name: str, work: Workload, tensors: list[Tensor], judge: Judge, eager: peers.Peer
    ) -> dict[str, peers.Peer]:
        """Those that run the workload, and get it right."""
        using = self.frameworks
        makers: dict[str, Callable[[], peers.Peer]] = {}
        if using.jax_device:
            makers["XLA"] = partial(using.xla, work, tensors, self.options.turns)
        makers["Inductor"] = partial(using.inductor, work.in_torch, tensors)
        makers["eager"] = lambda: eager
        libraries = libraries_for(name) if self.options.sizes == "gpu" else {}
        for peer, function in libraries.items():
            makers[peer] = partial(using.eager, function, tensors)
        ready = {}
        for peer, make in makers.items():
            try:
                if not judge.accepts_peer((made := make()).results):
                    raise RuntimeError("its result is wrong")
                ready[peer] = made
            except RuntimeError as error:
                say(f"{name}: {peer} is left out: {' '.join(str(error).split())[:200]}")
        return ready

    def take_turns(
        self, ours: Ours, ready: dict[str, peers.Peer]
    ) -> tuple[list[dict[str, Any]], dict[str, list[float]]]:
        timer = peers.Peer.time_on_gpu if self.options.sizes == "gpu" else peers.Peer.time_on_cpu
        lines = []
        too_long = max(TOO_LONG_MS, FAR_SLOWER * min(made.once_ms for made in ready.values()))
        theirs = {p: [made.once_ms] if made.once_ms > too_long else [] for p, made in ready.items()}
        ready = {peer: made for peer, made in ready.items() if not theirs[peer]}
        for _ in range(self.options.turns):
            lines.append(ours.time(self.options.time))
            for peer, made in ready.items():
                theirs[peer].append(timer(made, self.options.time))
            best = min(map(min, theirs.values()))
            ready = {p: made for p, made in ready.items() if min(theirs[p]) < HOPELESS * best}
        return lines, theirs

    def measure(self, name: str, work: Workload, text: str, folder: Path) -> report.Row:
        tensors = work.tensors(self.options.peer_device, self.options.seed)
        widened = [t.float() if t.is_floating_point() else t for t in tensors]
        eager = self.frameworks.eager(work.in_torch, tensors)
        judge = Judge(eager.results, self.frameworks.eager(work.in_torch, widened).results)
        tensor_mb = sum(t.nbytes for t in [*tensors, *judge.plain]) / 1e6
        ours = Ours(text, tensors, self.device["name"], folder)
        correct = judge.accepts_ours(ours.results())
        ready = self.ready_peers(name, work, tensors, judge, eager)
        if not ready:
            raise RuntimeError("no peer ran it")
        del judge, widened
        lines, theirs = self.take_turns(ours, ready)
        peak_mb = None if self.device["is_gpu"] else lines[-1]["peak_mb"]
        return report.Row(
            name,
            work.group,
            {"kgen": median(line["median_ms"] for line in lines)}
            | {peer: median(times) for peer, times in theirs.items()},
            {"kgen": median(line["compile_ms"] for line in lines)}
            | {peer: made.compile_ms for peer, made in ready.items() if made.compile_ms},
            lines[-1]["bytes"],
            lines[-1]["flops"],
            peak_mb and peak_mb - tensor_mb,
            correct,
        )

    def row_for(self, name: str, work: Workload) -> report.Row | None:
        path = source_of(name, self.options.sizes == "gpu")
        text = path.read_text() if path.exists() and self.options.shrink == 1 else work.exported()
        try:
            with tempfile.TemporaryDirectory() as folder:
                row = self.measure(name, work, text, Path(folder))
        except RuntimeError as error:
            say(f"FAIL  {name}: {error}")
            return None
        finally:
            self.frameworks.release_memory()
        times = ", ".join(f"{who} {report.figure(ms)}" for who, ms in row.ms.items())
        say(f"{'pass' if row.correct else 'FAIL'}  {name}: {times} ms; speed-up {row.speedup:.2f}")
        return row

    def hardware(self) -> str:
        count = self.device["compute_units"]
        threads = "" if self.device["is_gpu"] else f", {count} thread{'s' * (count > 1)}"
        return f"{self.device['description'] or self.device['name']}{threads}"

    def setting(self) -> str:
        version = command("--version").stdout.strip()
        return (
            f"Measured on {self.hardware()} (`{self.device['target']}`), with {version} beside "
            f"{self.frameworks.versions()}."
        )


def torch_device_of(device: dict[str, Any]) -> str | None:
    kind, index = TORCH_DEVICES.get(device["driver"]), device["name"].partition(":")[2]
    if kind and kind != "cpu":
        return f"{kind}:{index}" if getattr(torch, kind).is_available() else None
    return kind


def choose_device(name: str | None) -> dict[str, Any]:
    """By default the first GPU that both kgen and PyTorch have, or else the CPU."""
    devices = usable_devices()
    if not name:
        return max(devices, key=lambda one: bool(one["is_gpu"] and torch_device_of(one)))
    for device in devices:
        if name in (device["name"], device["driver"]):
            return device
    sys.exit(f"'{name}' is not among kgen's devices: {', '.join(one['name'] for one in devices)}")


def choose_workloads(options: argparse.Namespace) -> dict[str, Workload]:
    known = WORKLOADS
    if options.sizes == "gpu":
        known = {name: gpu_sized(name, options.shrink) for name in WORKLOADS}
    elif options.names and jax:
        from variants import VARIANTS

        known = WORKLOADS | VARIANTS
    groups = dict.fromkeys(work.group for work in known.values())
    for name in options.names:
        if name not in known and name not in groups:
            sys.exit(f"'{name}' is no group or workload; they are {', '.join([*groups, *known])}")
    wanted = options.names or groups
    return {name: work for name, work in known.items() if name in wanted or work.group in wanted}


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is no whole number above 0")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help="workloads, or groups: memory, matrix, model, odd or spelling")
    add("--device", help="kgen's name for it (the first GPU that PyTorch has too, else cpu)")
    add("--turns", type=positive, default=3, help="of each contender; the median counts (3)")
    add("--time", type=positive, default=200, metavar="MS", help="to time in each turn (200)")
    add("--seed", type=int, default=0, help="of the inputs (0)")
    add("--output", type=Path, metavar="FOLDER", help="write there, and leave the docs alone")
    add("--sizes", choices=["cpu", "gpu"], help="whose shapes and peers to use (the device's)")
    add("--shrink", type=positive, default=1, metavar="N", help="divide a GPU's row counts by N")
    add("--peer-device", metavar="D", help="PyTorch's name for another device, as beside the rig")
    return parser.parse_args()


def publish(comparison: Comparison, rows: list[report.Row], section: str | None) -> None:
    setting, folder = comparison.setting(), comparison.options.output
    print(report.markdown(rows, setting, None), flush=True)
    chart = report.chart(rows, f"kgen beside its peers on {comparison.hardware()}")
    if folder:
        (folder / "compare.svg").write_text(chart, encoding="utf-8")
        page = report.markdown(rows, setting, "compare.svg")
        (folder / "compare.md").write_text(f"{page}\n", encoding="utf-8")
        (folder / "compare.json").write_text(json.dumps([asdict(row) for row in rows]))
    elif section:
        docs, chart_name = ROOT / "docs", f"performance-{section}.svg"
        has_chart = section in ("cpu", "gpu")
        page = report.markdown(rows, setting, chart_name if has_chart else None)
        report.replace_section(docs / "performance.md", f"compare {section}", page)
        if has_chart:
            (docs / chart_name).write_text(chart, encoding="utf-8")
        say(f"wrote {docs / 'performance.md'}")


def main() -> int:
    options = parse_options()
    if not KGEN.exists():
        sys.exit(f"there is no {KGEN}; scripts/bench builds it")
    device = choose_device(options.device)
    kind = "gpu" if device["is_gpu"] else "cpu"
    is_standard = options.sizes in (None, kind) and options.shrink == 1 and not options.peer_device
    options.sizes = options.sizes or kind
    options.peer_device = options.peer_device or torch_device_of(device)
    if not options.peer_device:
        sys.exit(f"this PyTorch cannot use {device['name']}; see --peer-device")
    if options.shrink > 1 and not (jax and options.sizes == "gpu"):
        sys.exit("--shrink applies to a GPU's sizes, and needs JAX to export them")
    chosen = choose_workloads(options)
    if options.output:
        options.output.mkdir(parents=True, exist_ok=True)

    comparison = Comparison(options, device)
    say(f"warming up {comparison.frameworks.versions()}")
    comparison.frameworks.warm_up()
    rows = [row for item in chosen.items() if (row := comparison.row_for(*item))]
    passed = sum(row.correct for row in rows)
    section = {(): kind, ("odd",): "odd", ("spelling",): "spelling"}.get(tuple(options.names))
    if rows:
        publish(comparison, rows, section if is_standard and passed == len(chosen) else None)
    say(f"{passed} passed, {len(chosen) - passed} failed")
    return 0 if passed == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
