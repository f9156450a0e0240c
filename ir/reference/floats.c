/* Float arithmetic on ranges. Rounding never reorders values, so a correctly rounded op maps the
 * ends of its operands to the ends of its result; and an f32 op that is rounded first to f64 and
 * then to f32 is still correctly rounded. */
#include "ir/reference/scalar.h"

#include <float.h>

/* Any run of a reduction's elements is the difference of two of its prefixes, so in another
 * grouping each step errs by at most about twice what two steps err in index order. */
static const double regrouping_ulps = 2;

static double times(double a, double b) { return a * b; }
static double over(double a, double b) { return a / b; }
static double sign(double a) { return a == 0 ? a : copysign(1, a); }

static kg_range negate(kg_range a) { return kg_floats(-a.high, -a.low); }
static bool holds_zero(kg_range a) { return a.low <= 0 && a.high >= 0; }
static bool holds_infinity(kg_range a) { return isinf(a.low) || isinf(a.high); }

static kg_range absolute(kg_range a) {
  if (kg_spans_zero(a))
    return kg_floats(0, fabs(kg_magnitude(a)));
  return signbit(a.low) ? negate(a) : a;
}

static kg_range add(kg_range a, kg_range b) {
  if (isnan(a.low + b.high) || isnan(a.high + b.low))
    return a.low == a.high && b.low == b.high ? kg_one_float(NAN) : kg_any_float();
  return kg_floats(a.low + b.low, a.high + b.high);
}

static kg_range multiply(kg_range a, kg_range b) {
  kg_range r = kg_corners(times, a, b);
  bool maybe_nan = (holds_infinity(a) && holds_zero(b)) || (holds_infinity(b) && holds_zero(a));
  return maybe_nan && !kg_is_nan(r) ? kg_any_float() : r;
}

static bool is_exact_f64_product(kg_range a, kg_range b) {
  if (!kg_is_known(a) || !kg_is_known(b))
    return false;
  double product = a.low * b.low;
  if (a.low == 0 || b.low == 0)
    return true;
  /* Near underflow, the residual itself would round to zero. */
  return fabs(product) > DBL_MIN / DBL_EPSILON && fma(a.low, b.low, -product) == 0;
}

static double f32_at_least(double value) {
  double nearest = (float)value;
  if (isinf(nearest))
    return nearest < value ? -FLT_MAX : nearest;
  /* Half a gap on, the nearest value is the next one. */
  return (float)copysign(value + (nearest < value) * kg_ulp(KGEN_F32, value) / 2, value);
}

/* Holds the product both rounded to the working type and unrounded. */
static kg_range unrounded_product(kgen_dtype working, kg_range a, kg_range b) {
  kg_range r = multiply(a, b);
  if (working == KGEN_F32)
    return kg_floats(-f32_at_least(-r.low), f32_at_least(r.high));
  if (kg_is_nan(r) || is_exact_f64_product(a, b))
    return r;
  if (!holds_infinity(a) && !holds_infinity(b))
    r = kg_floats(kg_lesser(r.low, DBL_MAX), kg_greater(r.high, -DBL_MAX));
  return kg_widen_range(KGEN_F64, r, 1);
}

static kg_range product(const kg_scalar_op *op, kg_range a, kg_range b) {
  if (op->liberties.contracts)
    return unrounded_product(kg_working_dtype(op->result), a, b);
  return multiply(a, b);
}

static kg_range divide(kg_range a, kg_range b) {
  if (holds_zero(b) && (kg_spans_zero(b) || (holds_zero(a) && a.low != a.high)))
    return kg_any_float();
  return kg_corners(over, a, b);
}

static kg_range quotient(const kg_scalar_op *op, kg_range a, kg_range b) {
  kg_range r = divide(a, b);
  if (!op->liberties.reciprocal || kg_is_any_float(r))
    return r;
  kg_range reciprocal = kg_round_range(kg_working_dtype(op->result), divide(kg_one_float(1), b));
  return kg_float_hull(r, product(op, a, reciprocal));
}

static kg_range remainder_of(kg_range a, kg_range b) {
  if (kg_is_known(a) && kg_is_known(b))
    return kg_one_float(fmod(a.low, b.low));
  if (holds_zero(b) || holds_infinity(a))
    return kg_any_float();
  kg_range quotients = kg_monotonic(trunc, kg_widen_range(KGEN_F64, kg_corners(over, a, b), 1));
  if (quotients.low == quotients.high)
    return kg_corners(fmod, a, b);
  double limit = kg_magnitude(b);
  return kg_floats(signbit(a.low) ? -limit : 0, signbit(a.high) ? -0.0 : limit);
}

static kg_range fused_multiply_add(kgen_dtype working, const kg_range *x) {
  if (!kg_is_known(x[0]) || !kg_is_known(x[1]) || !kg_is_known(x[2])) {
    kg_range r = unrounded_product(working, x[0], x[1]);
    return kg_is_nan(r) || kg_is_any_float(r) ? r : add(r, x[2]);
  }
  if (working == KGEN_F64)
    return kg_one_float(fma(x[0].low, x[1].low, x[2].low));
  return kg_one_float(fmaf((float)x[0].low, (float)x[1].low, (float)x[2].low));
}

/* No operand is NaN or may be. */
static kg_range arithmetic(const kg_scalar_op *op, const kg_range *x) {
  kgen_dtype working = kg_working_dtype(op->result);
  switch (op->op) {
  case KG_OP_SQUARE: return product(op, absolute(x[0]), absolute(x[0]));
  case KG_OP_SQRT: return kg_monotonic(sqrt, x[0]);
  case KG_OP_ADD: return add(x[0], x[1]);
  case KG_OP_SUB: return add(x[0], negate(x[1]));
  case KG_OP_MUL: return product(op, x[0], x[1]);
  case KG_OP_DIV: return quotient(op, x[0], x[1]);
  case KG_OP_FMA: return fused_multiply_add(working, x);
  default: return kg_map_function(op->op, working, x);
  }
}

kg_range kg_narrow_result(const kg_scalar_op *op, kg_range r) {
  if (!kg_is_half(op->result))
    return r;
  kg_range rounded = kg_round_range(op->result, r);
  return op->liberties.keeps_precision ? kg_float_hull(r, rounded) : rounded;
}

static kg_range rounded_arithmetic(const kg_scalar_op *op, const kg_range *x) {
  kgen_dtype working = kg_working_dtype(op->result);
  kg_range r = arithmetic(op, x);
  if (op->liberties.regrouped && kg_magnitude(r) > 0)
    r = kg_widen_range(working, r, regrouping_ulps);
  return kg_narrow_result(op, kg_round_range(working, r));
}

/* pow(1, NaN) and pow(NaN, 0) are 1; every other op passes a NaN on. */
static bool may_absorb_nan(kg_op op, const kg_range *x) {
  return op == KG_OP_POW && ((x[0].low <= 1 && x[0].high >= 1) || holds_zero(x[1]));
}

kg_range kg_map_floats(const kg_scalar_op *op, const kg_range *x) {
  bool nan = false, anything = false;
  for (int i = 0; i < kg_ops[op->op].operand_count; i++) {
    nan |= kg_is_nan(x[i]);
    anything |= kg_is_any_float(x[i]);
  }
  if (nan && may_absorb_nan(op->op, x))
    return x[0].low == x[0].high || x[1].low == x[1].high ? kg_one_float(1) : kg_any_float();
  if (nan || anything)
    return nan ? kg_one_float(NAN) : kg_any_float();
  switch (op->op) {
  case KG_OP_ABS: return absolute(x[0]);
  case KG_OP_NEG: return negate(x[0]);
  case KG_OP_SIGN: return kg_monotonic(sign, x[0]);
  case KG_OP_FLOOR: return kg_monotonic(floor, x[0]);
  case KG_OP_CEIL: return kg_monotonic(ceil, x[0]);
  case KG_OP_ROUND: return kg_monotonic(round, x[0]);
  case KG_OP_ROUND_EVEN: return kg_monotonic(nearbyint, x[0]);
  case KG_OP_REM: return kg_narrow_result(op, remainder_of(x[0], x[1]));
  case KG_OP_NEXT_AFTER: return kg_next_after(op->result, x[0], x[1]);
  case KG_OP_MAX:
    return kg_floats(kg_greater(x[0].low, x[1].low), kg_greater(x[0].high, x[1].high));
  case KG_OP_MIN: return kg_floats(kg_lesser(x[0].low, x[1].low), kg_lesser(x[0].high, x[1].high));
  default: return rounded_arithmetic(op, x);
  }
}
