/* e^x and the functions built on it.
 *
 * Each writes x as n ln 2 + r, takes e^r from a polynomial, and builds 2^n from bits. x86 takes a
 * microcode assist for a result near the subnormals, but none for one far below them, so very
 * negative arguments are clamped far below. */
#include "codegen/maths/functions.h"
#include "codegen/maths/maths.h"

#include <math.h>

#define LOG2_E 1.4426950408889634

/* e^x is far below the subnormals at the first, and overflows at the second. */
static double vanishing(kg_term x) { return kg_is_f32(x) ? -130 : -1040; }
static double overflowing(kg_term x) { return kg_is_f32(x) ? 89 : 710; }

/* e^-x is below half the last place of 1, in f64 too. */
static const double negligible = 40;

static kg_term clamp(kg_term x, double low, double high) { return AT_MOST(AT_LEAST(x, low), high); }

/* x = n ln 2 + r */
typedef struct reduction {
  kg_term n;
  kg_term word;   /* Its low bits hold n / step + bias. */
  kg_term exact;  /* x less n times the first part of ln 2. */
  double ln2_low; /* The rest of ln 2. */
  kg_term r;
} reduction;

/* n is the nearest multiple of `step`, a power of two. */
static reduction reduce(kg_term x, double step, int bias) {
  double rounder = (kg_format_of(x)->rounder + bias) * step;
  reduction out = {.word = FMA(x, LOG2_E, rounder), .ln2_low = kg_series_term(kg_ln2_series, x, 1)};
  out.n = SUB(out.word, rounder);
  out.exact = FMA(out.n, -kg_series_term(kg_ln2_series, x, 0), x);
  out.r = FMA(out.n, -out.ln2_low, out.exact);
  return out;
}

/* No clamps: however wrong r is for a huge x, the quadratic stays positive and SCALE overflows. */
static kg_term exp_by_table(kg_term x) {
  reduction parts = reduce(x, 1.0 / KG_PIECES, 0);
  kg_term step = kg_look_up(kg_exp2_steps, parts.word);
  kg_term mantissa = FMA(MUL(step, parts.r), kg_polynomial(kg_exp_fine_series, parts.r), step);
  return SELECT(LT(x, -104), 0, BINARY(SCALE, mantissa, parts.n));
}

kg_term kg_emit_exp(kg_term x) {
  if (kg_has_tables(x))
    return exp_by_table(x);
  /* 2^n may be out of range. An even n makes it a square, for one more polynomial term. */
  reduction parts = reduce(clamp(x, vanishing(x), overflowing(x)), 2, kg_format_of(x)->bias);
  kg_term root = kg_power_of_two(parts.word);
  return MUL(FMA(MUL(root, parts.r), kg_polynomial(kg_exp_wide_series, parts.r), root), root);
}

/* e^x = 2^n (1 + r), where n is any float near x / ln 2, so that r is tiny. 2^x flushes subnormals,
 * so it takes a lifted n, and n is then what that sum kept of it. */
static kg_term exp_of_nonpositive(kg_term x) {
  enum { LIFT = 32 };
  x = AT_LEAST(x, -105);
  kg_term lifted = ADD(MUL(x, LOG2_E), LIFT);
  kg_term r = FMA(SUB(lifted, LIFT), -1 / LOG2_E, x), power = UNARY(EXP2_APPROX, lifted);
  return MUL(FMA(power, r, power), ldexp(1, -LIFT));
}

/* With no subnormal results, one power of two is enough: half of 2^n, which may itself overflow.
 * The sign and the factor of 2 go into the constants. */
kg_ref kg_emit_offset_exp(kg_tir *b, kg_ref addend, int sign, kg_ref argument) {
  kg_term x = kg_term_of(b, argument);
  const kg_series *series = kg_exp_short_series;
  double rounder = kg_format_of(x)->rounder + kg_format_of(x)->bias - 1;
  x = sign > 0 ? clamp(x, -86, overflowing(x)) : clamp(x, -overflowing(x), 86);
  kg_term word = FMA(x, sign * LOG2_E, rounder), n = SUB(word, rounder), r = x;
  for (int part = 0; part < 2; part++)
    r = FMA(n, -sign * kg_series_term(kg_ln2_series, x, part), r);
  kg_series twice = {series->count + 1, {2}};
  for (int i = 0; i < series->count; i++)
    twice.terms[i + 1] = (i % 2 ? 2 : 2 * sign) * series->terms[i];
  return FMA(kg_polynomial(&twice, r), kg_power_of_two(word), kg_term_of(b, addend)).ref;
}

/* At the lower clamp the bits of 2^n are those of 0. The upper one matters only to a sum that is
 * not finite anyway. */
static kg_term summed_exp_by_formula(kg_term x) {
  double rounder = kg_format_of(x)->rounder + kg_format_of(x)->bias;
  x = clamp(x, -88, overflowing(x));
  kg_term word = FMA(x, LOG2_E, rounder), r = FMA(SUB(word, rounder), -1 / LOG2_E, x);
  return MUL(FMA(r, kg_polynomial(kg_exp_short_series, r), 1), kg_power_of_two(word));
}

kg_ref kg_emit_slack_exp(kg_tir *b, kg_slack slack, kg_ref argument) {
  kg_term x = kg_term_of(b, argument);
  if (!slack || !kg_is_f32(x) || kg_has_tables(x))
    return kg_emit_exp(x).ref;
  if (slack == KG_SLACK_OFFSET)
    return kg_emit_offset_exp(b, kg_number_like(x, 0).ref, 1, argument);
  if (slack == KG_SLACK_SUMMED && kg_is_cpu(kg_tir_target(b)))
    return summed_exp_by_formula(x).ref;
  if (!kg_term_can(x, KG_CAN_APPROXIMATE))
    return kg_emit_exp(x).ref;
  if (slack == KG_SLACK_COARSE) {
    kg_term root = UNARY(EXP2_APPROX, MUL(x, LOG2_E / 2)); /* 2^x flushes; a product does not. */
    return MUL(root, root).ref;
  }
  return (slack == KG_SLACK_SUMMED ? UNARY(EXP2_APPROX, MUL(x, LOG2_E)) : exp_of_nonpositive(x))
      .ref;
}

/* e^r - 1 - parts.exact, where r = parts.exact + low. */
static kg_term exp_tail(reduction parts, kg_term low) {
  kg_term r = ADD(parts.exact, low);
  return FMA(MUL(r, r), kg_polynomial(kg_exp_narrow_series, r), low);
}

kg_term kg_emit_scaled_exp(kg_term factor, kg_pair x) {
  kg_term high = clamp(x.high, vanishing(x.high), overflowing(x.high));
  reduction parts = reduce(high, 1, 2 * kg_format_of(high)->bias);
  kg_term low = FMA(parts.n, -parts.ln2_low, SELECT(EQ(high, x.high), x.low, 0));
  kg_term mantissa = FMA(factor, ADD(parts.exact, exp_tail(parts, low)), factor);
  kg_term half = SHR(kg_as_unsigned(parts.word), 1);
  kg_term other_half = SUB(kg_as_unsigned(parts.word), half);
  return MUL(MUL(mantissa, kg_power_of_two(half)), kg_power_of_two(other_half));
}

kg_term kg_emit_expm1(kg_term x) {
  /* Half the result comes first, because 2^n may overflow when the result does not. */
  reduction parts = reduce(clamp(x, -negligible, overflowing(x)), 1, kg_format_of(x)->bias - 1);
  kg_term scale = kg_power_of_two(parts.word);
  kg_term head = FMA(scale, parts.exact, SUB(scale, 0.5));
  kg_term half = FMA(scale, exp_tail(parts, MUL(parts.n, -parts.ln2_low)), head);
  return SELECT(LT(ABS(x), 0x1p-60), x, ADD(half, half));
}

/* 2^n / (2^n + e^-r), whose numerator is exact. */
kg_term kg_emit_logistic(kg_term x) {
  int bias = kg_format_of(x)->bias;
  int headroom = (bias + 1) / 2;
  reduction parts = reduce(clamp(x, vanishing(x), negligible), 1, bias + headroom);
  kg_term scale = MUL(kg_power_of_two(parts.word), ldexp(1, -headroom));
  kg_term r = NEG(parts.r);
  kg_term slope = FMA(r, kg_polynomial(kg_exp_narrow_series, r), 1);
  return kg_divide_power(scale, ADD(FMA(r, slope, scale), 1));
}

/* (e^x + sign e^-x) / 2 for x >= 0. With u = 2^n and v = sign 2^-n, twice that is
 * (u + v) + (u - v) r and small terms. A quarter of it comes first, since u may overflow. */
static kg_term hyperbolic(kg_term x, double sign) {
  const kg_float_format *format = kg_format_of(x);
  reduction up = reduce(AT_MOST(x, overflowing(x) + 1), 1, format->bias - 3);
  reduction down = {.exact = NEG(up.exact)};
  kg_term u = kg_power_of_two(up.word);
  kg_term opposite = SUB(format->rounder + format->bias - 3, AT_MOST(up.n, negligible));
  kg_term v = MUL(kg_power_of_two(opposite), sign);
  kg_term low = MUL(up.n, -up.ln2_low);
  kg_pair level = kg_exact_ordered_sum(u, v);
  kg_term tail = FMA(u, exp_tail(up, low), FMA(v, exp_tail(down, NEG(low)), level.low));
  return MUL(ADD(FMA(SUB(u, v), up.exact, level.high), tail), 4);
}

kg_term kg_emit_sinh(kg_term x) {
  return SELECT(LT(ABS(x), 0x1p-30), x, COPYSIGN(hyperbolic(ABS(x), -1), x));
}

kg_term kg_emit_cosh(kg_term x) { return hyperbolic(ABS(x), 1); }

/* From 1.25 up, 2 / (e^2x + 1) is small enough to hide the hardware's 2 ULP in EXP2_APPROX and
 * 1 ULP in RCP_APPROX. */
static kg_term tanh_by_hardware(kg_term size) {
  kg_term growth = UNARY(EXP2_APPROX, MUL(size, 2 * LOG2_E));
  kg_term large = FMA(UNARY(RCP_APPROX, ADD(growth, 1)), -2, 1);
  return SELECT(LT(size, 1.25), kg_odd_polynomial(kg_tanh_medium_series, size), large);
}

/* With x = n ln(2) / 2 + r, u = 2^-n, b = 1 - u and t = tanh r, the rule for a sum gives
 *
 *   tanh x = b + u (t (3 - u) - b) / (t b + 1 + u).
 *
 * For n = 0 that is t, exactly. n rounds up only from 3/4, so that for n > 0 the second term is
 * smaller than the result. The worst error is where the two are nearest, just past x = 0.26. */
static kg_term tanh_by_formula(kg_term size) {
  double rounder = kg_format_of(size)->rounder + kg_format_of(size)->bias;
  kg_term capped = AT_MOST(size, negligible / 2);
  kg_term word = ADD(FMA(capped, -2 * LOG2_E, 0.25), rounder); /* It holds -n. */
  kg_term r = FMA(SUB(word, rounder), kg_series_term(kg_ln2_series, size, 0) / 2, capped);
  kg_term t = kg_odd_polynomial(kg_tanh_small_series, r);
  kg_term u = kg_power_of_two(word), b = SUB(1, u);
  return FMA(u, DIV(FMA(t, SUB(3, u), NEG(b)), FMA(t, b, ADD(u, 1))), b);
}

kg_term kg_emit_tanh(kg_term x) {
  if (kg_has_tables(x))
    return kg_odd_piecewise(&kg_tanh_pieces, x);
  bool by_hardware = kg_is_f32(x) && kg_term_can(x, KG_CAN_APPROXIMATE);
  return COPYSIGN(by_hardware ? tanh_by_hardware(ABS(x)) : tanh_by_formula(ABS(x)), x);
}
