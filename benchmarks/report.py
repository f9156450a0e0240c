"""What compare.py measured, as Markdown and SVG, and its place in the docs."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from pathlib import Path
from statistics import geometric_mean

MAIN_PEERS = ("XLA", "Inductor", "eager")


@dataclass(frozen=True)
class Row:
    """Times are medians in ms, by contender: kgen, and each peer that ran."""

    name: str
    group: str
    ms: dict[str, float]
    compile_ms: dict[str, float]
    bytes: int  # that kgen's kernels move
    flops: int
    extra_mb: float | None = None  # kgen's peak memory, less its tensors
    correct: bool = True

    @property
    def peers(self) -> dict[str, float]:
        return {peer: ms for peer, ms in self.ms.items() if peer != "kgen"}

    @property
    def speedup(self) -> float:
        return min(self.peers.values()) / self.ms["kgen"]


def figure(value: float | None) -> str:
    """To three digits, or the whole part."""
    return f"{value:.{max(2 - math.floor(math.log10(value)), 0)}f}" if value else ""


def table(header: list[str], lines: Iterable[list[str]]) -> str:
    first, *rest = (f"| {' | '.join(line)} |".replace("  ", " ") for line in [header, *lines])
    return "\n".join([first, "|---|" + "--:|" * (len(header) - 1), *rest])


def times_table(rows: list[Row]) -> str:
    peers = list(dict.fromkeys([*MAIN_PEERS, *(peer for row in rows for peer in row.peers)]))
    peers = [peer for peer in peers if any(peer in row.ms for row in rows)]
    compilers = [c for c in ("kgen", *MAIN_PEERS) if any(c in row.compile_ms for row in rows)]

    def cells(row: Row) -> list[str]:
        best, ms = min(row.peers, key=row.peers.__getitem__), row.ms["kgen"]
        return [
            f"`{row.name}`" + ("" if row.correct else " (wrong result)"),
            figure(ms),
            *(("**{}**" if p == best else "{}").format(figure(row.ms.get(p))) for p in peers),
            f"{row.speedup:.2f}",
            figure(row.bytes / ms / 1e6),
            figure(row.flops / ms / 1e6),
            " / ".join(figure(row.compile_ms.get(c)) or "-" for c in compilers),
        ]

    compiles = f"Cold compile, ms: {' / '.join(compilers)}"
    header = ["Workload", "kgen, ms", *peers, "Speed-up", "GB/s", "GFLOP/s", compiles]
    return table(header, map(cells, rows))


def means_table(rows: list[Row]) -> str:
    groups = {row.group: [r for r in rows if r.group == row.group] for row in rows}
    if len(groups) > 1:
        groups["all"] = rows

    def cells(group: str, members: list[Row]) -> list[str]:
        least = min(members, key=lambda row: row.speedup)
        timed = [row.compile_ms for row in members if "XLA" in row.compile_ms]
        return [
            f"{group} ({len(members)})",
            f"{geometric_mean(row.speedup for row in members):.2f}",
            f"{least.speedup:.2f} (`{least.name}`)",
            f"{geometric_mean(ms['kgen'] / ms['XLA'] for ms in timed):.2f}" if timed else "",
        ]

    header = ["Group", "Speed-up, geometric mean", "Least", "Compile time over XLA's"]
    return table(header, (cells(*item) for item in groups.items()))


def markdown(rows: list[Row], setting: str, chart_name: str | None) -> str:
    parts = [setting, means_table(rows)]
    if chart_name:
        parts.append(f"![kgen's speed-up over each peer]({chart_name})")
    parts.append(times_table(rows))
    losses = ", ".join(f"`{row.name}`" for row in rows if row.speedup < 1)
    notes = [f"A peer is faster on {losses}."] if losses else []
    for peer in MAIN_PEERS:
        missing = [f"`{row.name}`" for row in rows if peer not in row.ms]
        if 0 < len(missing) < len(rows):
            notes.append(f"{peer} failed on {', '.join(missing)}.")
    extra = [row.extra_mb for row in rows if row.extra_mb is not None and row.group == "memory"]
    if extra:
        notes.append(f"A memory workload holds at most {max(extra):.0f} MB beyond its tensors.")
    return "\n\n".join([*parts, " ".join(notes)] if notes else parts)


def chart(rows: list[Row], title: str) -> str:
    """A bar for the speed-up over the best peer and a dot for each peer, on a logarithmic axis."""
    left, top, width, line = 180, 62, 560, 20
    ratios = [ms / row.ms["kgen"] for row in rows for ms in row.peers.values()]
    low, high = min(math.floor(math.log2(min(ratios))), 0), math.ceil(math.log2(max(*ratios, 2)))
    bottom = top + line * len(rows)
    peers = list(dict.fromkeys(peer for row in rows for peer in row.peers))
    palette = ["#332288", "#cc6677", "#117733", "#999933", "#aa4499", "#44aa99"]
    colours = {peer: palette[i % len(palette)] for i, peer in enumerate(peers)}

    def x_of(ratio: float) -> float:
        return round(left + width * (math.log2(ratio) - low) / (high - low), 1)

    def text(x: float, y: float, words: str, anchor: str = "start") -> str:
        return f"<text x='{x}' y='{y}' text-anchor='{anchor}'>{escape(words)}</text>"

    def dot(x: float, y: float, peer: str) -> str:
        return f"<circle cx='{x}' cy='{y}' r='4' fill='{colours[peer]}'/>"

    shapes = [f"<g font-size='15'>{text(10, 22, title)}</g>"]
    for i, peer in enumerate(peers):
        shapes += [dot(left + 90 * i + 4, 43, peer), text(left + 90 * i + 13, 47, peer)]
    shapes.append(text(left + width + 60, 47, "best peer", "end"))
    for ratio in (2.0**power for power in range(low, high + 1)):
        shade = "#222" if ratio == 1 else "#ddd"
        shapes.append(f"<path d='M{x_of(ratio)} {top - 4}V{bottom}' stroke='{shade}'/>")
        shapes.append(text(x_of(ratio), bottom + 16, f"{ratio:g}", "middle"))
    for i, row in enumerate(rows):
        y, (start, end) = top + line * i + line // 2, sorted([x_of(1), x_of(row.speedup)])
        fill = "#a6d4ea" if row.speedup >= 1 else "#f3b9a8"
        if i and row.group != rows[i - 1].group:
            shapes.append(f"<path d='M10 {y - line // 2}H{left + width + 60}' stroke='#bbb'/>")
        shapes += [
            text(left - 10, y + 4, row.name, "end"),
            f"<path d='M{start} {y}H{end}' stroke='{fill}' stroke-width='14'/>",
            *(dot(x_of(ms / row.ms["kgen"]), y, peer) for peer, ms in row.peers.items()),
            text(left + width + 60, y + 4, f"{row.speedup:.2f}", "end"),
        ]
    shapes.append(text(left + width / 2, bottom + 36, "The peer's time over kgen's", "middle"))
    size = (left + width + 70, bottom + 46)
    head = (
        f"<svg xmlns='http://www.w3.org/2000/svg' width='{size[0]}' height='{size[1]}' "
        f"viewBox='0 0 {size[0]} {size[1]}' font-family='sans-serif' font-size='12' fill='#222'>"
    )
    return "\n".join([head, "<rect width='100%' height='100%' fill='#fff'/>", *shapes, "</svg>\n"])


def replace_section(page: Path, section: str, text: str) -> None:
    """Rewrites what stands between `<!-- SECTION -->` and the next `<!-- end -->`."""
    pattern = re.compile(rf"(<!-- {re.escape(section)} -->\n).*?(<!-- end -->)", re.DOTALL)
    new, count = pattern.subn(lambda m: f"{m[1]}{text}\n{m[2]}", page.read_text(encoding="utf-8"))
    if count != 1:
        raise LookupError(f"{page} must have one section marked <!-- {section} -->")
    page.write_text(new, encoding="utf-8")
