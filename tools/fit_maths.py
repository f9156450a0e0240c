"""Writes codegen/maths/coefficients.c, whose header says what each table approximates.

    python3 tools/fit_maths.py | clang-format-22 > codegen/maths/coefficients.c

It needs mpmath. Each fit's error, before the rounding errors of evaluating it, goes to stderr.
"""

import sys
from collections.abc import Iterable
from dataclasses import dataclass

from minimax import Function, Real, fit, mp, rounded

PRECISIONS = (24, 53)
LN2 = mp.log(2)
DIGAMMA_ZERO = mp.findroot(mp.digamma, 1.46)
PIECES = 32
PIECE_TERMS = 5


@dataclass(frozen=True)
class Polynomial:
    """One approximation. The weight turns its error into the function's relative error."""

    name: str
    target: Function
    weight: Function
    domain: tuple[Real, Real]
    terms: tuple[int, ...]  # For f32, and for f64 if that uses it.
    f64_domain: tuple[Real, Real] | None = None


def odd_series(name: str, function: Function, limit: Real, terms: tuple[int, ...]) -> Polynomial:
    """The p in function(x) = x + x^3 p(x^2), for |x| up to the limit."""
    return Polynomial(
        name,
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
        (0, limit**2),
        terms,
    )


def erfc_scaled(t: Real) -> Real:
    """e^(x^2) erfc(x) (x + 3/4), as a function of t = (x - 3) / (x + 3)."""
    x = 3 * (1 + t) / (1 - t)
    return mp.exp(x * x) * mp.erfc(x) * (x + 0.75)


def relative(name: str, target: Function, domain: tuple[Real, Real], *terms: int) -> Polynomial:
    """A polynomial that is a factor of its function."""
    return Polynomial(name, target, lambda x: 1 / abs(target(x)), domain, terms)


def erf_inv_ratio(w: Real) -> Real:
    """erf_inv(x) / x, as a function of w = -ln(1 - x^2)."""
    x = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(x) / x


def lgamma_factor(x: Real) -> Real:
    """lgamma without its two zeros."""
    return mp.loggamma(x) / ((x - 1) * (x - 2))


def stirling_rest(z: Real) -> Real:
    """x times what Stirling's formula lacks, as a function of z = 1 / x^2."""
    x = 1 / mp.sqrt(z)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def digamma_factor(x: Real) -> Real:
    """digamma without its zero and its first pole."""
    return mp.digamma(x) * x / (x - DIGAMMA_ZERO)


def digamma_rest(z: Real) -> Real:
    """x^2 (digamma(x) - ln x + 1 / 2x), as a function of z = 1 / x^2."""
    x = 1 / mp.sqrt(z)
    return (mp.digamma(x) - mp.log(x) + 0.5 / x) / z


def i1e(x: Real) -> Real:
    """The modified Bessel function of order 1, times e^-x."""
    return mp.besseli(1, x) * mp.exp(-x)


def i1e_scaled(t: Real) -> Real:
    """i1e(x) sqrt(x), as a function of t = 16 / (x + 4) - 1."""
    x = 16 / (t + 1) - 4
    return i1e(x) * mp.sqrt(x)


POLYNOMIALS = [
    Polynomial(
        "exp_wide",
        lambda r: mp.expm1(r) / r,
        lambda r: abs(r) / mp.exp(r),
        (-0.694, 0.694),
        (7, 13),
    ),
    Polynomial(
        "exp_narrow",
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r * r / abs(mp.expm1(r)),
        (-0.347, 0.347),
        (5, 10),
    ),
    Polynomial(
        "exp_short",
        lambda r: mp.expm1(r) / r,
        lambda r: abs(r) * (0.5 if r > 0 else 1),  # In ULP, since it has little to spare.
        (-0.3466, 0.3466),
        (5,),
    ),
    Polynomial("exp_fine", lambda r: mp.expm1(r) / r, abs, (-0.01085, 0.01085), (2,)),
    Polynomial(
        "log1p",
        lambda f: (mp.log1p(f) - f) / f**2,
        lambda f: f * f / abs(mp.log1p(f)),
        (-0.293, 0.4143),
        (8, 20),
    ),
    Polynomial(
        "atanh_rest",
        lambda z: (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2 - 2 * z / 3) / z**2,
        lambda z: z * z / 2,
        (0, 0.02945),
        (3, 8),
    ),
    odd_series("tanh_small", mp.tanh, 0.2601, (3, 7)),
    odd_series("tanh_medium", mp.tanh, 1.25, (8,)),
    odd_series("sin", mp.sin, 0.84, (3, 7)),
    Polynomial(
        "cos",
        lambda z: (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2,
        lambda z: z * z / mp.cos(mp.sqrt(z)),
        (0, 0.84**2),
        (3, 6),
    ),
    odd_series("atan", mp.atan, 1, (9, 20)),
    Polynomial("inverse_cbrt", lambda x: 1 / mp.cbrt(x), mp.cbrt, (0.35, 2.83), (5, 5)),
    Polynomial(
        "erf_small",
        lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
        lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)),
        (0, 1),
        (7, 12),
    ),
    Polynomial(
        "erf_tail",
        lambda x: mp.erfc(x) ** 0.25,
        lambda x: 4 * x * mp.erfc(x) ** 0.75,  # The x makes the far end round to exactly 1.
        (1, 4),
        (8, 22),
        f64_domain=(1, 6),
    ),
    Polynomial("erfc", erfc_scaled, lambda t: 1 / erfc_scaled(t), (-0.715, 0.807), (11, 23)),
    odd_series("asin", mp.asin, 0.5, (5, 12)),
    Polynomial(
        "erf_inv_centre",
        lambda w: erf_inv_ratio(w) - 1,
        lambda w: 1 / erf_inv_ratio(w),
        (0, 4),
        (9, 20),
    ),
    Polynomial(
        "erf_inv_tail",
        lambda d: erf_inv_ratio((d + 3.5) ** 2) - (d + 3.5),
        lambda d: 1 / (d + 3.5),
        (-1.5, 0.5),
        (10, 34),
        f64_domain=(-1.5, 2.51),
    ),
    odd_series("sin_pi", lambda x: mp.sinpi(x) / mp.pi, 0.5, (4, 8)),
    Polynomial(
        "cot_pi",
        lambda z: mp.pi * mp.cot(mp.pi * mp.sqrt(z)) / mp.sqrt(z) - 1 / z,
        lambda z: mp.sqrt(z) / 2,
        (0, 0.25),
        (7, 14),
    ),
    relative("lgamma_one", lambda d: lgamma_factor(1 + d), (-0.5, 0.5), 13, 28),
    relative("lgamma_two", lambda d: lgamma_factor(2.75 + d), (-1.25, 1.25), 12, 26),
    Polynomial("stirling", stirling_rest, mp.sqrt, (0, 1 / 16), (3, 9)),
    relative("digamma_low", lambda d: digamma_factor(0.75 + d), (-0.75, 0.75), 12, 26),
    relative("digamma_high", lambda d: digamma_factor(2.75 + d), (-1.25, 1.25), 10, 21),
    Polynomial("digamma_rest", digamma_rest, abs, (0, 1 / 16), (3, 9)),
    Polynomial(
        "i1e_near",
        lambda d: 1 / i1e(2 + d) - 2 / (2 + d),
        lambda d: i1e(2 + d),
        (-2, 2),
        (11, 25),
    ),
    relative("i1e_far", i1e_scaled, (-1, 1), 12, 33),
]


def braces(items: Iterable[str]) -> str:
    """A C initialiser."""
    return "{" + ", ".join(items) + "}"


def literals(values: Iterable[Real], suffix: str = "") -> str:
    """An initialiser of exact hexadecimal literals."""
    halves = (float(value).hex().split("p") for value in values)
    return braces(f"{digits.rstrip('0').rstrip('.')}p{power}{suffix}" for digits, power in halves)


def series(name: str, rows: list[list[Real]]) -> str:
    """A kg_series for each precision."""
    body = braces(braces([str(len(row)), literals(row)]) for row in rows)
    return f"const kg_series kg_{name}_series[{len(rows)}] = {body};"


def polynomial(spec: Polynomial) -> str:
    """Fits one polynomial in each of its precisions."""
    rows = []
    domains = (spec.domain, spec.f64_domain or spec.domain)
    for terms, bits, domain in zip(spec.terms, PRECISIONS, domains, strict=False):
        coefficients, error = fit(spec.target, spec.weight, domain, terms, bits)
        sys.stderr.write(f"{spec.name}: {error * 2**bits:.3f} x 2^-{bits}\n")
        rows.append(coefficients)
    return series(spec.name, rows)


def expansion(name: str, value: Real, count: int) -> str:
    """A constant as a sum of floats, largest first."""
    rows: list[list[Real]] = [[] for _ in PRECISIONS]
    for row, bits in zip(rows, PRECISIONS, strict=True):
        for _ in range(count):
            row.append(rounded(value - sum(row), bits))
    return series(name, rows)


def euler_maclaurin(*terms: int) -> str:
    """The Bernoulli numbers B(2j) over (2j)!, from j = 1."""
    rows = [
        [rounded(mp.bernoulli(2 * j) / mp.factorial(2 * j), bits) for j in range(1, count + 1)]
        for count, bits in zip(terms, PRECISIONS, strict=True)
    ]
    return series("euler_maclaurin", rows)


def piece(function: Function, low: Real, high: Real) -> tuple[list[Real], float]:
    """An interval's centre and then its coefficients, and their relative error."""
    if low == 0:  # No constant term, so that tiny arguments keep their relative accuracy.
        rest, error = fit(
            lambda x: function(x) / x, lambda x: x / function(x), (0, high), PIECE_TERMS - 1, 24
        )
        return [0, 0, *rest], error
    # Centre it where the function's value is nearly a float.
    candidates = (rounded(x, 24) for x in mp.linspace((3 * low + high) / 4, (low + high) / 2, 97))
    centre = min(candidates, key=lambda x: abs(function(x) - rounded(function(x), 24)))
    coefficients, error = fit(
        lambda d: function(centre + d),
        lambda d: 1 / function(centre + d),
        (low - centre, high - centre),
        PIECE_TERMS,
        24,
    )
    return [centre, *coefficients], error


def piecewise(name: str, function: Function, offset: float, limit: float) -> str:
    """A kg_pieces: eight intervals to each binade of x + offset."""
    rows: list[list[Real]] = [[]] * PIECES
    worst = 0.0
    start = mp.mpf(offset)
    for _ in range(PIECES):
        mantissa, exponent = mp.frexp(start)
        width = mp.ldexp(1, exponent - 4)
        row, error = piece(function, start - offset, start - offset + width)
        rows[(8 * (exponent + 126) + int(16 * mantissa) - 8) % PIECES] = row
        worst = max(worst, error)
        start += width
    sys.stderr.write(f"{name} in pieces: {worst * 2**24:.3f} x 2^-24\n")
    centres, *terms = (literals(column, "F") for column in zip(*rows, strict=True))
    body = braces([str(offset), str(limit), centres, braces(terms)])
    return f"const kg_pieces kg_{name}_pieces = {body};"


def two_over_pi(bits: int, count: int) -> str:
    """The bits of 2 / pi in words, after one word of zeros."""
    with mp.workprec(bits * count + 64):
        words = [int(mp.ldexp(2 / mp.pi, bits * i)) % 2**bits for i in range(count)]
    body = braces(f"{word:#0{bits // 4 + 2}x}" for word in words)
    return f"const uint{bits}_t kg_two_over_pi_{bits}[{count}] = {body};"


def main() -> None:
    """Prints the C file."""
    powers = literals((rounded(2 ** (mp.mpf(i) / PIECES), 24) for i in range(PIECES)), "F")
    parts = [
        "/* Written by tools/fit_maths.py; change that and run it again. */\n"
        '#include "codegen/maths/coefficients.h"',
        expansion("ln2", LN2, 2),
        expansion("half_pi", mp.pi / 2, 3),
        expansion("two_thirds", mp.mpf(2) / 3, 2),
        expansion("stirling_constant", (mp.log(2 * mp.pi) - 1) / 2, 2),
        expansion("digamma_zero", DIGAMMA_ZERO, 2),
        euler_maclaurin(4, 9),
        *map(polynomial, POLYNOMIALS),
        f"const float kg_exp2_steps[KG_PIECES] = {powers};",
        piecewise("tanh", mp.tanh, 0.625, 9.25),
        piecewise("erf", mp.erf, 0.28125, 4.0),
        two_over_pi(32, 8),
        two_over_pi(64, 20),
    ]
    sys.stdout.write("\n\n".join(parts) + "\n")


if __name__ == "__main__":
    main()
