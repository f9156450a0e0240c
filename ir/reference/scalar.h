/* What each elementwise op does to ranges. */
#ifndef KG_IR_REFERENCE_SCALAR_H
#define KG_IR_REFERENCE_SCALAR_H

#include "ir/op.h"
#include "ir/reference/range.h"

enum { KG_MOST_SCALAR_OPERANDS = 3 };

/* The ways in which compiled code may depart from rounding one op correctly. */
typedef struct kg_liberties {
  bool keeps_precision; /* An f16 or bf16 result may stay in f32. */
  bool contracts;       /* A product may go unrounded into an addition. */
  bool reciprocal;      /* A quotient may be a product with the divisor's reciprocal. */
  bool regrouped;       /* Arithmetic in a reduction's body may meet other partial results. */
  bool merged;          /* A sum may share a loop with another, by rescaling or by moments. */
  bool typical;         /* No liberty: a sum errs as much as it is likely to, and not as it may. */
  bool follows_nans;    /* No liberty: a bitcast takes a NaN's bits as they stand. */
} kg_liberties;

typedef struct kg_scalar_op {
  kg_op op;
  kgen_dtype operand, result; /* `operand` is the last operand's type. */
  kg_liberties liberties;
  bool with_itself; /* The first and the last operand are one value. */
} kg_scalar_op;

typedef kg_range kg_scalar_function(const kg_scalar_op *op, const kg_range *operands);

/* The function that evaluates `op`. */
kg_scalar_function *kg_scalar_function_for(const kg_scalar_op *op);

/* Those for the class MAP. */
kg_scalar_function kg_map_floats, kg_map_integers;

/* Turns a result in the working type into one of the op's own type. */
kg_range kg_narrow_result(const kg_scalar_op *op, kg_range r);

/* An elementary or special function, with its error bound. */
kg_range kg_map_function(kg_op op, kgen_dtype working, const kg_range *operands);

/* In the operands' own type, halves included. Neither is NaN. */
kg_range kg_next_after(kgen_dtype dtype, kg_range from, kg_range toward);

/* The hull of a function's values at the corners of its arguments' ranges. */
static inline kg_range kg_corners(double (*function)(double, double), kg_range a, kg_range b) {
  kg_range r = kg_one_float(function(a.low, b.low));
  if (!kg_is_known(a))
    r = kg_float_hull(r, kg_one_float(function(a.high, b.low)));
  if (!kg_is_known(b))
    r = kg_float_hull(r, kg_one_float(function(a.low, b.high)));
  if (!kg_is_known(a) && !kg_is_known(b))
    r = kg_float_hull(r, kg_one_float(function(a.high, b.high)));
  return r;
}

/* The image of a range under a function that only rises or only falls. */
static inline kg_range kg_monotonic(double (*function)(double), kg_range a) {
  double low = function(a.low);
  if (kg_is_known(a))
    return kg_one_float(low);
  double high = function(a.high);
  if (isnan(low) || isnan(high))
    return kg_float_hull(kg_one_float(low), kg_one_float(high));
  return low <= high ? kg_floats(low, high) : kg_floats(high, low);
}

static inline bool kg_spans_zero(kg_range r) { return signbit(r.low) && !signbit(r.high); }

#endif
