"""Triton kernels as an expert would write them, for sizes that are known when they are compiled.

QUICK takes Triton's own exponential, whose error grows with the argument, in place of libdevice's,
and with it Triton's approximate division.
"""
# mypy: disable-error-code="no-untyped-def, no-untyped-call"

import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def exp(x, QUICK: tl.constexpr):
    return tl.exp(x) if QUICK else libdevice.exp(x)


@triton.jit
def softmax(x, y, N: tl.constexpr, BLOCK: tl.constexpr, QUICK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    start = tl.program_id(0) * N
    v = tl.load(x + start + at) if N == BLOCK else tl.load(x + start + at, at < N, -float("inf"))
    e = exp(v - tl.max(v), QUICK)
    tl.store(y + start + at, e * (1 / tl.sum(e)), None if N == BLOCK else at < N)


@triton.jit
def normalise(v, g, y, N: tl.constexpr):
    wide = v.to(tl.float32)
    scale = tl.rsqrt(tl.sum(wide * wide) * (1 / N) + 1e-6)
    tl.store(y, (wide * scale).to(v.dtype) * tl.load(g + tl.arange(0, N)))


@triton.jit
def rms_norm(x, g, y, N: tl.constexpr):
    at = tl.program_id(0) * N + tl.arange(0, N)
    normalise(tl.load(x + at), g, y + at, N)


@triton.jit
def add_rms_norm(x, r, g, total, y, N: tl.constexpr):
    at = tl.program_id(0) * N + tl.arange(0, N)
    v = tl.load(x + at) + tl.load(r + at)
    tl.store(total + at, v)
    normalise(v, g, y + at, N)


@triton.jit
def absorb(most, total, v, QUICK: tl.constexpr):
    """Each thread keeps its own maximum and sum, so that the loop has no shuffle or barrier."""
    v = v.to(tl.float32)
    new = tl.maximum(most, tl.max(tl.max(v, 2), 0))
    added = tl.sum(tl.sum(exp(v - new[None, :, None], QUICK), 2), 0)
    return new, total * exp(most - new, QUICK) + added


@triton.jit
def cross_entropy(
    x,
    labels,
    y,
    N: tl.constexpr,
    THREADS: tl.constexpr,
    LANES: tl.constexpr,
    STEPS: tl.constexpr,
    QUICK: tl.constexpr,
):
    """One pass, in aligned vectors whatever the length. Only a row's two ends are masked."""
    row = tl.program_id(0)
    start = row * N
    thread = tl.arange(0, THREADS)
    step = thread[None, :, None] * LANES + tl.arange(0, LANES)[None, None, :]
    chunk = tl.arange(0, STEPS)[:, None, None] * (THREADS * LANES) + step
    most = tl.full([THREADS], -3e38, tl.float32)
    total = tl.zeros([THREADS], tl.float32)
    first = tl.multiple_of((start + LANES - 1) // LANES * LANES, LANES)
    last = tl.multiple_of((start + N) // LANES * LANES, LANES)
    CHUNK: tl.constexpr = STEPS * THREADS * LANES
    WHOLE: tl.constexpr = (N - 2 * LANES * (N % LANES != 0)) // CHUNK * CHUNK
    for offset in range(0, WHOLE, CHUNK):
        most, total = absorb(most, total, tl.load(x + first + offset + chunk), QUICK)
    for offset in range(WHOLE, N, THREADS * LANES):
        at = first + offset + step
        most, total = absorb(most, total, tl.load(x + at, at < last, -float("inf")), QUICK)
    if N % LANES != 0:
        end = tl.where(thread < first - start, start + thread, last + thread - (first - start))
        v = tl.load(x + end, end < start + N, -float("inf")).to(tl.float32)
        new = tl.maximum(most, v)
        most, total = new, total * exp(most - new, QUICK) + exp(v - new, QUICK)
    top = tl.max(most)
    loss = tl.log(tl.sum(total * exp(most - top, QUICK))) + top
    tl.store(y + row, loss - tl.load(x + start + tl.load(labels + row)).to(tl.float32))


@triton.jit
def swiglu(a, b, y, BLOCK: tl.constexpr, QUICK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(a + at).to(tl.float32)
    gate = tl.sigmoid(v) if QUICK else tl.div_rn(1.0, 1 + libdevice.exp(-v))
    tl.store(y + at, v * gate * tl.load(b + at).to(tl.float32))
