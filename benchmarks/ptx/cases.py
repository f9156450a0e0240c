"""The programs that kgen and Triton both compile, each with its arguments and its exact result."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import triton
from ptx import triton_kernels
from ptx.machine import Program, square_rows, workload

ROWS = 8
Row = list[float]


@dataclass(frozen=True)
class Case:
    program: Program
    length: int  # Of a row.
    # Each is a type, and whether it has a value for each "element", "column" or "row".
    arguments: list[tuple[str, str]]
    results: list[tuple[str, str]]
    exact: Callable[..., Row]  # A row of the last result.
    kernel: Any
    # Constants and `num_warps`, to try in turn.
    tunings: list[dict[str, int]]

    def blocks(self, tuning: dict[str, int]) -> int:
        return ROWS if "N" in tuning else ROWS * self.length // tuning["BLOCK"]

    def compile_triton(self, tuning: dict[str, int], quick: bool = False) -> Any:
        """With every pointer known to be aligned, as a launch would find it."""
        constants = {k: v for k, v in tuning.items() if k != "num_warps"}
        if "QUICK" in self.kernel.arg_names:
            constants["QUICK"] = quick
        pointers = ["*" + kind.replace("f32", "fp32") for kind, _ in self.arguments + self.results]
        types = pointers + ["constexpr"] * len(constants)
        source = triton.compiler.ASTSource(
            self.kernel,
            dict(zip(self.kernel.arg_names, types, strict=True)),
            constants,
            {(i,): [["tt.divisibility", 16]] for i in range(len(pointers))},
        )
        target = triton.backends.compiler.GPUTarget("cuda", 90, 32)
        return triton.compile(source, target, {"num_warps": tuning["num_warps"]})


def written(text: str, rows: int = 4096) -> Program:
    return Program(text.replace("ROWS", str(rows)), text.replace("ROWS", str(ROWS)))


def row_warps(block: int) -> list[int]:
    """Those that give a thread 16 or 32 elements."""
    return [block // 32 // each for each in (16, 32)]


def softmax(length: int, program: Program | None = None) -> Case:
    text = f"""func f(x: f32[ROWS, {length}]) {{
      e = exp(x - max(x, axis=1, keepdims=true))
      return e / sum(e, axis=1, keepdims=true) }}"""

    def exact(x: Row) -> Row:
        total = math.fsum(map(math.exp, x))
        return [math.exp(v) / total for v in x]

    block, tensors = triton.next_power_of_2(length), [("f32", "element")]
    tunings = [{"N": length, "BLOCK": block, "num_warps": n} for n in row_warps(block)]
    program = program or written(text, 16384)
    return Case(program, length, tensors, tensors, exact, triton_kernels.softmax, tunings)


def rms_norm(kind: str, length: int, program: Program | None = None) -> Case:
    """A given program first adds a residual, and returns that sum too."""
    text = f"""func f(x: {kind}[ROWS, {length}], g: {kind}[{length}]) {{
      w = f32(x)
      return {kind}(w * rsqrt(mean(w * w, axis=1, keepdims=true) + 1e-6)) * g }}"""

    def exact(*rows: Row) -> Row:
        x = list(map(sum, zip(*rows[:-1], strict=True)))
        size = math.sqrt(math.fsum(v * v for v in x) / length + 1e-6)
        return [v / size * g for v, g in zip(x, rows[-1], strict=True)]

    tensors = [(kind, "element")] * (2 if program else 1)
    kernel = triton_kernels.add_rms_norm if program else triton_kernels.rms_norm
    tunings = [{"N": length, "num_warps": n} for n in row_warps(length)]
    program = program or written(text)
    return Case(program, length, [*tensors, (kind, "column")], tensors, exact, kernel, tunings)


def cross_entropy(kind: str, length: int, program: Program | None = None) -> Case:
    text = f"""func f(x: {kind}[ROWS, {length}], labels: i32[ROWS]) {{
      m = max(f32(x), axis=1, keepdims=true)
      chosen = take(reshape(x, [-1]), iota(i32[ROWS]) * {length} + labels, axis=0)
      return log(sum(exp(f32(x) - m), axis=1)) + reshape(m, [ROWS]) - f32(chosen) }}"""

    def exact(x: Row, label: Row) -> Row:
        return [math.log(math.fsum(map(math.exp, x))) - x[int(label[0])]]

    lanes = 4 if kind == "f32" else 8
    tunings = [
        {"N": length, "THREADS": 32 * n, "LANES": lanes, "STEPS": each // lanes, "num_warps": n}
        for n, each in [(8, 16), (8, 32), (16, 32)]
    ]
    arguments, kernel = [(kind, "element"), ("i32", "row")], triton_kernels.cross_entropy
    program = program or written(text)
    return Case(program, length, arguments, [("f32", "row")], exact, kernel, tunings)


def swiglu(kind: str, program: Program | None = None) -> Case:
    text = f"func f(a: {kind}[ROWS, 4096], b: {kind}[ROWS, 4096]) {{ return a * logistic(a) * b }}"

    def exact(a: Row, b: Row) -> Row:
        return [v / (1 + math.exp(-v)) * w for v, w in zip(a, b, strict=True)]

    tensor = [(kind, "element")]
    tunings = [{"BLOCK": block, "num_warps": 4} for block in (1024, 2048)]
    program = program or written(text)
    return Case(program, 4096, tensor * 2, tensor, exact, triton_kernels.swiglu, tunings)


CASES = {
    "softmax": softmax(4096, workload("softmax", *square_rows(ROWS))),
    "add_rms_norm_bf16": rms_norm("bf16", 4096, workload("add_rms_norm_bf16", *square_rows(ROWS))),
    "cross_entropy": cross_entropy("f32", 50257, workload("cross_entropy", ("<512x", f"<{ROWS}x"))),
    "swiglu_bf16": swiglu("bf16", workload("swiglu_bf16", *square_rows(ROWS))),
    "softmax_1024": softmax(1024),
    "softmax_3000": softmax(3000),
    "rms_norm_bf16_8192": rms_norm("bf16", 8192),
    "rms_norm_2048": rms_norm("f32", 2048),
    "cross_entropy_bf16_32000": cross_entropy("bf16", 32000),
    "swiglu_logistic_bf16": swiglu("bf16"),
    "swiglu_logistic": swiglu("f32"),
}
