/* Random elementwise ops, drawn from the op table. */
#include "ir/expand/expand.h"
#include "tests/random/generate.h"

static bool accepts(kg_op op, kgen_dtype dtype) {
  switch (kg_ops[op].types) {
  case KG_TYPES_NUMBER: return dtype != KGEN_I1;
  case KG_TYPES_FLOAT: return kg_is_float(dtype);
  case KG_TYPES_INTEGER: return kg_is_integer(dtype);
  case KG_TYPES_BITS: return !kg_is_float(dtype);
  default: return true;
  }
}

static kg_op any_op(generator *g, kg_op_class op_class, kgen_dtype dtype) {
  static const kg_op common[] = {KG_OP_ADD, KG_OP_SUB, KG_OP_MUL, KG_OP_DIV, KG_OP_MAX};
  for (;;) {
    kg_op op = one_in(&g->dice, 4) ? PICK(&g->dice, common) : (kg_op)roll(&g->dice, KG_OP_COUNT);
    if (kg_ops[op].op_class == op_class && accepts(op, dtype))
      return op;
  }
}

static kg_value apply(generator *g, kg_op op, kg_value x) {
  kg_value operands[3] = {0};
  int count = kg_ops[op].operand_count, place = (int)roll(&g->dice, count);
  for (int i = 0; i < count; i++)
    operands[i] = i == place ? x : operand_of_type(g, type_of(g, x));
  /* A result that is half NaN would hide what follows it. */
  bool wants_positive = op == KG_OP_SQRT || op == KG_OP_RSQRT || op == KG_OP_LOG ||
                        op == KG_OP_LOG1P || op == KG_OP_POW || op == KG_OP_ACOSH;
  if (wants_positive && !one_in(&g->dice, 6))
    operands[0] = add_unary(&g->at, KG_OP_ABS, operands[0]);
  return kg_make_node(&g->at, (kg_node){.op = op, .operand_count = count, .operands = operands});
}

kg_value grow_elementwise(generator *g, kg_value x) {
  return apply(g, any_op(g, KG_CLASS_MAP, type_of(g, x).dtype), x);
}

/* Compares two axes' indices, as a causal mask does. */
static kg_value add_mask(generator *g, kg_type type) {
  type.dtype = KGEN_I32;
  kg_value row = kg_make_iota(&g->at, type, (int)roll(&g->dice, type.rank));
  kg_value column = kg_make_iota(&g->at, type, (int)roll(&g->dice, type.rank));
  kg_value shift = add_splat(&g->at, type, (double)roll(&g->dice, 5));
  kg_op test = any_op(g, KG_CLASS_TEST, KGEN_I32);
  return kg_make_binary(&g->at, test, kg_make_binary(&g->at, KG_OP_ADD, row, shift), column);
}

kg_value grow_selection(generator *g, kg_value x) {
  kg_type type = type_of(g, x);
  kg_value condition = type.rank > 0 && one_in(&g->dice, 4)
                           ? add_mask(g, type)
                           : apply(g, any_op(g, KG_CLASS_TEST, type.dtype), x);
  if (one_in(&g->dice, 5))
    return condition;
  kg_value other = operand_of_type(g, type);
  return one_in(&g->dice, 2) ? kg_make_select(&g->at, condition, x, other)
                             : kg_make_select(&g->at, condition, other, x);
}

kg_value grow_conversion(generator *g, kg_value x) {
  kgen_dtype from = type_of(g, x).dtype, to = any_dtype(g);
  bool same_size = kg_dtype_bytes(from) == kg_dtype_bytes(to);
  if (same_size && from != KGEN_I1 && to != KGEN_I1 && one_in(&g->dice, 2))
    return kg_make_bitcast(&g->at, x, to);
  return kg_make_convert(&g->at, x, to);
}

kg_value grow_rounding(generator *g, kg_value x) {
  if (!kg_is_float(type_of(g, x).dtype))
    x = kg_make_convert(&g->at, x, KGEN_F32);
  int64_t exponent_bits = 2 + roll(&g->dice, 10), mantissa_bits = roll(&g->dice, 24);
  return kg_make_reduce_precision(&g->at, x, exponent_bits, mantissa_bits);
}

/* Drops elements at random, as dropout does. A generator is some hundreds of ops, so only a small
 * graph takes one. */
kg_value grow_noise(generator *g, kg_value x) {
  static const kgen_dtype dtypes[] = {KGEN_U8, KGEN_U16, KGEN_U32, KGEN_U32, KGEN_U64};
  if (g->depth || g->at.function->nodes.count > 40)
    return grow_selection(g, x);
  kg_type type = type_of(g, x), drawn = type;
  drawn.dtype = PICK(&g->dice, dtypes);
  kg_generator kind = one_in(&g->dice, 2) ? KG_PHILOX : KG_THREE_FRY;
  shape words = {1, {number(g, kind == KG_PHILOX && one_in(&g->dice, 2) ? 3 : 2)}};
  kg_random_bits made =
      kg_make_random_bits(&g->at, kind, add_argument(g, typed(&words, KGEN_U64), 0), drawn);
  add_result(g, made.state);
  kg_value low = kg_make_binary(&g->at, KG_OP_AND, made.bits, add_splat(&g->at, drawn, 7));
  kg_value kept = kg_make_binary(&g->at, KG_OP_GT, low, add_splat(&g->at, drawn, 1));
  return kg_make_select(&g->at, kept, x, add_splat(&g->at, type, 0));
}
