/* The named reductions, built as JAX builds them so that the compiler meets one form of each. */
#include "ir/infer.h"
#include "ir/term.h"

#include <math.h>

static uint64_t extreme(kgen_dtype dtype, bool highest) {
  if (kg_is_float(dtype))
    return kg_float_to_bits(dtype, highest ? INFINITY : -INFINITY);
  uint64_t ones = UINT64_MAX >> (64 - kg_element_bits(dtype));
  if (kg_is_signed(dtype))
    return ones / 2 + !highest;
  return highest ? ones : 0;
}

static kg_value identity(const kg_cursor *cursor, kg_op op, kgen_dtype dtype) {
  uint64_t bits = 0;
  if (op == KG_OP_MAX || op == KG_OP_MIN || op == KG_OP_AND)
    bits = extreme(dtype, op != KG_OP_MAX);
  else if (op == KG_OP_MUL)
    bits = kg_number_bits(kg_integer_number(1), dtype, cursor->at);
  return kg_make_splat(cursor, (kg_type){.dtype = dtype}, bits);
}

kg_cursor kg_begin_combiner(const kg_cursor *cursor, const kg_value *inputs, int count) {
  kg_cursor body = kg_make_body(cursor);
  for (int i = 0; i < 2 * count; i++)
    kg_make_parameter(&body, (kg_type){.dtype = kg_type_at(cursor, inputs[i % count]).dtype});
  return body;
}

/* Keeps the pair whose value `beats` the other's or is NaN; of equal values, the first. */
static const kg_function *winner_body(const kg_cursor *cursor, const kg_value *inputs,
                                      kg_op beats) {
  enum { VALUE, INDEX, NEXT_VALUE, NEXT_INDEX };
  kg_cursor body = kg_begin_combiner(cursor, inputs, 2);
  kg_value better = kg_make_binary(&body, beats, VALUE, NEXT_VALUE);
  kg_value is_nan = kg_make_binary(&body, KG_OP_NE, VALUE, VALUE);
  kg_value keep_value = kg_make_binary(&body, KG_OP_OR, better, is_nan);
  kg_value equal = kg_make_binary(&body, KG_OP_EQ, VALUE, NEXT_VALUE);
  kg_value earlier = kg_make_binary(&body, KG_OP_LT, INDEX, NEXT_INDEX);
  kg_value wins_tie = kg_make_binary(&body, KG_OP_AND, equal, earlier);
  kg_value keep_index = kg_make_binary(&body, KG_OP_OR, keep_value, wins_tie);
  kg_make_result(&body, NULL, kg_make_select(&body, keep_value, VALUE, NEXT_VALUE));
  kg_make_result(&body, NULL, kg_make_select(&body, keep_index, INDEX, NEXT_INDEX));
  return body.function;
}

static kg_value position_of_extreme(const kg_cursor *cursor, kg_value x, kg_axes axes,
                                    bool highest) {
  static const int first_axis = 0;
  kg_exprs *exprs = cursor->function->exprs;
  if (axes.count != 1) {
    if (axes.count != kg_type_at(cursor, x).rank)
      KG_REFUSE(cursor, "argmax and argmin reduce one axis, or all");
    kg_expr count = kg_element_count(exprs, kg_type_at(cursor, x));
    x = kg_make_reshape(cursor, x, (kg_type){.rank = 1, .dims = &count});
    axes = (kg_axes){1, &first_axis};
  }
  kg_type type = kg_type_at(cursor, x);
  kg_expr length = type.dims[axes.items[0]], most = kg_const(exprs, (int64_t)INT32_MAX + 1);
  kgen_dtype index = length->low > most->value ? KGEN_I64 : KGEN_I32;
  kg_require_at_most(cursor->function, kg_const(exprs, 1), length,
                     "argmax or argmin has an empty axis", cursor->at);
  if (index == KGEN_I32)
    kg_require_at_most(cursor->function, length, most,
                       "the axis of argmax or argmin is too long for an i32 index", cursor->at);
  kg_value operands[4] = {x};
  operands[1] = kg_make_iota(cursor, (kg_type){index, type.rank, type.dims}, axes.items[0]);
  operands[2] = identity(cursor, highest ? KG_OP_MAX : KG_OP_MIN, type.dtype);
  operands[3] = identity(cursor, KG_OP_ADD, index);
  const kg_function *body = winner_body(cursor, operands, highest ? KG_OP_GT : KG_OP_LT);
  return kg_make_reduce(cursor, operands, 2, axes, KG_OP_COUNT, body) + 1;
}

/* The op of a reduction that is only a fold. `operands` receives its input and its identity. */
static kg_op fold_of(const kg_cursor *cursor, kgen_reduction reduction, kg_value x,
                     kg_value *operands) {
  static const kg_op ops[] = {[KGEN_REDUCE_SUM] = KG_OP_ADD, [KGEN_REDUCE_PROD] = KG_OP_MUL,
                              [KGEN_REDUCE_MAX] = KG_OP_MAX, [KGEN_REDUCE_MIN] = KG_OP_MIN,
                              [KGEN_REDUCE_ANY] = KG_OP_OR,  [KGEN_REDUCE_ALL] = KG_OP_AND};
  if ((unsigned)reduction >= KG_COUNT(ops))
    KG_REFUSE(cursor, "%d is not a reduction that this op takes", (int)reduction);
  kg_op op = ops[reduction];
  kgen_dtype dtype = op == KG_OP_OR || op == KG_OP_AND ? KGEN_I1 : kg_type_at(cursor, x).dtype;
  if (op == KG_OP_ADD && dtype == KGEN_I1)
    dtype = KGEN_I32;
  operands[0] = kg_make_convert(cursor, x, dtype);
  operands[1] = identity(cursor, op, dtype);
  return op;
}

static kg_value fold(const kg_cursor *cursor, kgen_reduction reduction, kg_value x, kg_axes axes) {
  kg_value operands[2];
  kg_op op = fold_of(cursor, reduction, x, operands);
  return kg_make_reduce(cursor, operands, 1, axes, op, NULL);
}

/* The sum and the count of 16-bit floats may overflow where their quotient does not. */
static kg_value widen_for_mean(const kg_cursor *cursor, kg_value x) {
  bool is_wide = kg_dtype_bytes(kg_type_at(cursor, x).dtype) == 8;
  return kg_make_convert(cursor, x, is_wide ? KGEN_F64 : KGEN_F32);
}

static kg_value finish_mean(const kg_cursor *cursor, kg_value sum, kg_expr count,
                            kgen_dtype dtype) {
  kg_term terms[] = {kg_tensor_term(sum), kg_size_term(count)};
  kg_value quotient = kg_apply(cursor, KGEN_OP_DIV, terms, 2);
  return kg_is_half(dtype) ? kg_make_convert(cursor, quotient, dtype) : quotient;
}

static kg_value reduce(const kg_cursor *cursor, kgen_reduction reduction, kg_value x,
                       kg_axes axes) {
  if (reduction == KGEN_REDUCE_ARGMAX || reduction == KGEN_REDUCE_ARGMIN)
    return position_of_extreme(cursor, x, axes, reduction == KGEN_REDUCE_ARGMAX);
  if (reduction != KGEN_REDUCE_MEAN)
    return fold(cursor, reduction, x, axes);
  kg_type type = kg_type_at(cursor, x);
  kg_expr count = kg_const(cursor->function->exprs, 1);
  for (int i = 0; i < axes.count; i++)
    count = kg_mul(cursor->function->exprs, count, type.dims[axes.items[i]]);
  kg_value sum = fold(cursor, KGEN_REDUCE_SUM, widen_for_mean(cursor, x), axes);
  return finish_mean(cursor, sum, count, type.dtype);
}

kg_value kg_apply_cumulative(const kg_cursor *cursor, kgen_reduction reduction, kg_value x,
                             int axis, bool reverse) {
  kg_value operands[2];
  kg_op op = fold_of(cursor, reduction, x, operands);
  return kg_make_scan(cursor, operands, 1, axis, reverse, op, NULL);
}

static kg_value fold_windows(const kg_cursor *cursor, kgen_reduction reduction, kg_value x,
                             const kg_slide *slides) {
  kg_value operands[2];
  kg_op op = fold_of(cursor, reduction, x, operands);
  return kg_make_reduce_window(cursor, operands, 1, slides, op, NULL);
}

kg_value kg_apply_pool(const kg_cursor *cursor, kgen_reduction reduction, kg_value x,
                       const kg_slide *slides) {
  if (reduction != KGEN_REDUCE_MEAN)
    return fold_windows(cursor, reduction, x, slides);
  kg_type type = kg_type_at(cursor, x);
  kg_value sum = fold_windows(cursor, KGEN_REDUCE_SUM, widen_for_mean(cursor, x), slides);
  kg_expr count = kg_const(cursor->function->exprs, 1);
  for (int i = 0; i < type.rank; i++)
    count = slides[i].size ? kg_mul(cursor->function->exprs, count, slides[i].size) : count;
  return finish_mean(cursor, sum, count, type.dtype);
}

kg_value kg_restore_axes(const kg_cursor *cursor, kg_value reduced, kg_type shape, kg_axes axes) {
  kg_expr dims[KGEN_MAX_RANK];
  int kept[KGEN_MAX_RANK], count = 0;
  for (int i = 0; i < shape.rank; i++) {
    dims[i] = kg_has_axis(axes, i) ? kg_const(cursor->function->exprs, 1) : shape.dims[i];
    if (!kg_has_axis(axes, i))
      kept[count++] = i;
  }
  shape.dims = dims;
  return kg_make_broadcast(cursor, reduced, shape, (kg_axes){count, kept});
}

kg_value kg_apply_reduction(const kg_cursor *cursor, kgen_reduction reduction, kg_value x,
                            kg_axes axes, bool keep_axes) {
  kg_type type = kg_type_at(cursor, x);
  kg_check_axes(axes, type.rank, "reduce", cursor->at);
  kg_value reduced = reduce(cursor, reduction, x, axes);
  return keep_axes ? kg_restore_axes(cursor, reduced, type, axes) : reduced;
}
