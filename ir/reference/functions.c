/* Elementary and special functions on ranges: the C library's value, widened by the error that kgen
 * allows itself. */
#include "ir/reference/scalar.h"
#include "ir/reference/special.h"

static const double bessel_i1e_peak = 1.5451272579925426;

static double reciprocal_root(double x) { return 1 / sqrt(x); }
static double logistic(double x) { return x < 0 ? exp(x) / (1 + exp(x)) : 1 / (1 + exp(-x)); }

static const struct {
  double (*function)(double); /* Of one argument. */
  double ulps;
  double library_ulps; /* The C library's own error, which matters only to an f64 result. */
} functions[KG_OP_COUNT] = {
    [KG_OP_RSQRT] = {reciprocal_root, 2, 1.5},
    [KG_OP_CBRT] = {cbrt, 2, 4},
    [KG_OP_EXP] = {exp, 2, 1},
    [KG_OP_EXPM1] = {expm1, 2, 1},
    [KG_OP_LOG] = {log, 2, 1},
    [KG_OP_LOG1P] = {log1p, 2, 1},
    [KG_OP_LOGISTIC] = {logistic, 2, 3},
    [KG_OP_TANH] = {tanh, 2, 2.5},
    [KG_OP_SIN] = {sin, 2, 1},
    [KG_OP_COS] = {cos, 2, 1},
    [KG_OP_TAN] = {tan, 2, 1},
    [KG_OP_ERF] = {erf, 4, 1},
    [KG_OP_ERFC] = {erfc, 6, 5},
    [KG_OP_ASIN] = {asin, 2, 1},
    [KG_OP_ACOS] = {acos, 2, 1},
    [KG_OP_ATAN] = {atan, 2, 1},
    [KG_OP_SINH] = {sinh, 2, 2},
    [KG_OP_COSH] = {cosh, 2, 2},
    [KG_OP_ASINH] = {asinh, 2, 2},
    [KG_OP_ACOSH] = {acosh, 2, 2.5},
    [KG_OP_ATANH] = {atanh, 2, 2},
    [KG_OP_ERF_INV] = {kg_erf_inv, 4, 3},
    [KG_OP_LGAMMA] = {lgamma, 5, 5},
    [KG_OP_DIGAMMA] = {kg_digamma, 5, 6},
    [KG_OP_BESSEL_I1E] = {kg_bessel_i1e, 5, 12},
    [KG_OP_ZETA] = {NULL, 8, 8},
    [KG_OP_POLYGAMMA] = {NULL, 8, 8},
    [KG_OP_POW] = {NULL, 4, 1},
    [KG_OP_ATAN2] = {NULL, 2, 1},
};

/* Sine and cosine change no faster than their argument. */
static kg_range wave(double (*function)(double), kg_range a) {
  if (isinf(a.low) || isinf(a.high))
    return kg_is_known(a) ? kg_one_float(NAN) : kg_any_float();
  kg_range ends = kg_monotonic(function, a);
  double reach = (a.high - a.low) / 2;
  if (reach == 0)
    return ends;
  return kg_floats(kg_greater(ends.low - reach, -1), kg_lesser(ends.high + reach, 1));
}

static kg_range tangent(kg_range a) {
  bool spans_pole = !kg_is_known(a) && !(a.high - a.low < 1 && tan(a.low) <= tan(a.high));
  return spans_pole ? kg_any_float() : kg_monotonic(tan, a);
}

static kg_range power(kg_range base, kg_range exponent) {
  if (!signbit(base.low))
    return kg_corners(pow, base, exponent);
  /* A fractional power is NaN for a negative base, though not for -inf. */
  bool hides_nan =
      base.low == -INFINITY && !kg_is_known(base) && exponent.low != floor(exponent.low);
  if (!kg_is_known(exponent) || hides_nan)
    return kg_any_float();
  kg_range r = kg_corners(pow, base, exponent);
  if (kg_spans_zero(base))
    r = kg_float_hull(r, kg_corners(pow, kg_floats(-0.0, 0), exponent));
  return r;
}

static kg_range angle(kg_range y, kg_range x) {
  double pi = atan2(0, -1);
  return kg_spans_zero(y) && signbit(x.low) ? kg_floats(-pi, pi) : kg_corners(atan2, y, x);
}

/* For a function that is NaN outside [-1, 1]. */
static kg_range within_one(double (*function)(double), kg_range a) {
  return a.low < -1 && a.high > 1 ? kg_any_float() : kg_monotonic(function, a);
}

/* For a function that turns only at `turn` and at its negation. */
static kg_range turning(double (*function)(double), double turn, kg_range a) {
  kg_range r = kg_monotonic(function, a);
  for (int sign = -1; sign <= 1; sign += 2)
    if (a.low < sign * turn && sign * turn < a.high)
      r = kg_float_hull(r, kg_one_float(function(sign * turn)));
  return r;
}

static bool may_be_gamma_pole(kg_range a) {
  return !kg_is_known(a) && a.low <= 0 && ceil(a.low) <= a.high;
}

/* Between its poles lgamma is convex, so it stays above its tangents. */
static kg_range log_gamma(kg_range a) {
  if (may_be_gamma_pole(a))
    return kg_any_float();
  if (a.low > 0 || kg_is_known(a))
    return turning(lgamma, KG_DIGAMMA_ZERO, a);
  kg_range r = kg_monotonic(lgamma, a);
  if (kg_digamma(a.low) < 0 && kg_digamma(a.high) > 0)
    r.low = fmin(r.low, lgamma(a.low) + (kg_digamma(a.low) * (a.high - a.low)));
  return r;
}

/* Zeta falls as a positive q rises, and as s does from q = 1 up. */
static kg_range hurwitz(kg_op op, kg_range s, kg_range q) {
  bool monotonic =
      kg_is_known(s) ? kg_is_known(q) || q.low > 0 : op == KG_OP_ZETA && s.low > 1 && q.low >= 1;
  return monotonic ? kg_corners(op == KG_OP_ZETA ? kg_zeta : kg_polygamma, s, q) : kg_any_float();
}

static kg_range image(kg_op op, const kg_range *x) {
  switch (op) {
  case KG_OP_SIN:
  case KG_OP_COS: return wave(functions[op].function, x[0]);
  case KG_OP_TAN: return tangent(x[0]);
  case KG_OP_RSQRT:
    return kg_spans_zero(x[0]) ? kg_any_float() : kg_monotonic(reciprocal_root, x[0]);
  case KG_OP_POW: return power(x[0], x[1]);
  case KG_OP_ATAN2: return angle(x[0], x[1]);
  case KG_OP_ASIN:
  case KG_OP_ACOS:
  case KG_OP_ATANH:
  case KG_OP_ERF_INV: return within_one(functions[op].function, x[0]);
  case KG_OP_COSH: return turning(cosh, 0, x[0]);
  case KG_OP_BESSEL_I1E: return turning(kg_bessel_i1e, bessel_i1e_peak, x[0]);
  case KG_OP_LGAMMA: return log_gamma(x[0]);
  case KG_OP_DIGAMMA:
    return may_be_gamma_pole(x[0]) ? kg_any_float() : kg_monotonic(kg_digamma, x[0]);
  case KG_OP_ZETA:
  case KG_OP_POLYGAMMA: return hurwitz(op, x[0], x[1]);
  default: return kg_monotonic(functions[op].function, x[0]);
  }
}

static bool is_special(kg_range a) {
  return a.low == a.high && (a.low == 0 || a.low == 1 || isinf(a.low));
}

static double allowed_ulps(kg_op op, kgen_dtype working, kg_range first) {
  double ulps = functions[op].ulps + (working == KGEN_F64 ? functions[op].library_ulps : 0);
  bool periodic = op == KG_OP_SIN || op == KG_OP_COS || op == KG_OP_TAN;
  /* glibc reduces a huge angle to about 2^-110, which shows right beside a multiple of pi/2. */
  if (periodic && working == KGEN_F64 && fabs(first.low) > 0x1p26 && isfinite(first.low))
    return ulps + (0x1p-56 / fabs(sin(first.low) * cos(first.low)));
  if (op != KG_OP_ZETA && op != KG_OP_POLYGAMMA)
    return ulps;
  /* A power multiplies its base's error, which is a whole rounding in kg_zeta and kg_polygamma. */
  double order = fmin(kg_magnitude(first), 0x1p40);
  if (op == KG_OP_ZETA)
    return ulps + (working == KGEN_F64 ? order : 0);
  return ulps + (order * (working == KGEN_F64 ? 3 + log1p(order) : 1.0 / 16));
}

kg_range kg_map_function(kg_op op, kgen_dtype working, const kg_range *operands) {
  kg_range r = image(op, operands);
  /* A zero that is no underflow, such as exp(-inf) or log(1), is exact. */
  if (r.low == 0 && r.high == 0 && is_special(operands[0]) && op != KG_OP_POLYGAMMA)
    return r;
  double ulps = allowed_ulps(op, working, operands[0]);
  double cancelled =
      kg_cancelled_size(op, operands[0].low, operands[kg_ops[op].operand_count - 1].low);
  kg_range widened = kg_widen_range(working, r, ulps);
  if (!(cancelled > 0) || kg_is_nan(r))
    return widened;
  if (cancelled > kg_float_formats[working].largest / 2)
    return kg_magnitude(r) >= cancelled / 2 ? kg_float_hull(widened, kg_one_float(r.low * INFINITY))
                                            : kg_any_float();
  double slack = ulps * kg_ulp(working, cancelled);
  return kg_float_hull(widened, kg_round_range(working, kg_floats(r.low - slack, r.high + slack)));
}

static double next_after(kgen_dtype dtype, double x, double y) {
  if (x == y)
    return y;
  if (x == 0)
    return copysign(kg_ulp(dtype, 0), y);
  uint64_t bits = kg_float_to_bits(dtype, x);
  return kg_float_from_bits(dtype, (x < y) == (x > 0) ? bits + 1 : bits - 1);
}

kg_range kg_next_after(kgen_dtype dtype, kg_range from, kg_range toward) {
  from = kg_round_range(dtype, from);
  toward = kg_round_range(dtype, toward);
  return kg_floats(next_after(dtype, from.low, toward.low),
                   next_after(dtype, from.high, toward.high));
}
