/* Elementwise ops over terms: literals get a type, and operands broadcast to one shape. */
#include "ir/term.h"

#include "ir/infer.h"

enum { MAX_ARITY = 3 };

typedef kg_value expansion(const kg_cursor *cursor, const kg_value *operands);
static expansion floor_div, floor_mod, clamp;

#define SAME(id) [KGEN_OP_##id] = {.op = KG_OP_##id}

/* An op is one node, or an expansion whose operand types are those of `op`. Gaps are PARAMETER. */
static const struct {
  kg_op op;
  const char *name;
  expansion *expand;
} elementwise[KG_ELEMENTWISE_END] = {
    // clang-format off
    SAME(ABS), SAME(NEG), SAME(SIGN), SAME(SQUARE), SAME(NOT), SAME(POPCOUNT), SAME(CLZ),
    SAME(FLOOR), SAME(CEIL), SAME(ROUND), SAME(ROUND_EVEN), SAME(SQRT), SAME(RSQRT), SAME(CBRT),
    SAME(EXP), SAME(EXPM1), SAME(LOG), SAME(LOG1P), SAME(LOGISTIC), SAME(TANH), SAME(SIN),
    SAME(COS), SAME(TAN), SAME(ERF), SAME(ERFC), SAME(IS_FINITE), SAME(ASIN), SAME(ACOS),
    SAME(ATAN), SAME(SINH), SAME(COSH), SAME(ASINH), SAME(ACOSH), SAME(ATANH), SAME(ERF_INV),
    SAME(LGAMMA), SAME(DIGAMMA), SAME(BESSEL_I1E),
    SAME(ADD), SAME(SUB), SAME(MUL), SAME(DIV), SAME(REM), SAME(POW), SAME(ATAN2), SAME(MAX),
    SAME(MIN), SAME(AND), SAME(OR), SAME(XOR), SAME(SHL), SAME(SHR_LOGICAL), SAME(SHR_ARITHMETIC),
    SAME(EQ), SAME(NE), SAME(LT), SAME(LE), SAME(GT), SAME(GE), SAME(NEXT_AFTER), SAME(ZETA),
    SAME(POLYGAMMA), SAME(SELECT), SAME(FMA),
    // clang-format on
    [KGEN_OP_FLOOR_DIV] = {KG_OP_DIV, "floordiv", floor_div},
    [KGEN_OP_FLOOR_MOD] = {KG_OP_REM, "mod", floor_mod},
    [KGEN_OP_CLAMP] = {KG_OP_MAX, "clamp", clamp},
};

const char *kg_elementwise_name(int op) {
  if (op < 0 || op >= KG_ELEMENTWISE_END || elementwise[op].op == KG_OP_PARAMETER)
    return NULL;
  return elementwise[op].name ? elementwise[op].name : kg_ops[elementwise[op].op].name;
}

int kg_elementwise_arity(kgen_op op) { return 1 + (op >= KGEN_OP_ADD) + (op >= KGEN_OP_SELECT); }

kg_op kg_elementwise_op(kgen_op op) { return elementwise[op].op; }

kg_term kg_size_term(kg_expr size) {
  if (kg_is_const(size))
    return kg_number_term(kg_integer_number(size->value));
  return (kg_term){.kind = KG_TERM_SIZE, .size = size};
}

static kgen_dtype default_dtype(kg_term term) {
  if (term.kind == KG_TERM_SIZE)
    return KGEN_I64;
  if (term.number.kind == KG_NUMBER_REAL)
    return KGEN_F32;
  if (term.number.kind == KG_NUMBER_BOOLEAN)
    return KGEN_I1;
  return term.number.magnitude <= (uint64_t)INT32_MAX + term.number.negative ? KGEN_I32 : KGEN_I64;
}

kgen_dtype kg_common_dtype(const kg_cursor *cursor, const kg_term *terms, int count) {
  kgen_dtype widest = KGEN_I1;
  for (int i = 0; i < count; i++) {
    if (terms[i].kind == KG_TERM_TENSOR)
      return kg_type_at(cursor, terms[i].value).dtype;
    if (default_dtype(terms[i]) > widest)
      widest = default_dtype(terms[i]);
  }
  return widest;
}

kg_value kg_term_as(const kg_cursor *cursor, kg_term term, kgen_dtype dtype) {
  if (term.kind == KG_TERM_TENSOR)
    return term.value;
  if (term.kind == KG_TERM_SIZE)
    return kg_make_convert(cursor, kg_make_size(cursor, KGEN_I64, term.size), dtype);
  return kg_make_splat(cursor, (kg_type){.dtype = dtype},
                       kg_number_bits(term.number, dtype, cursor->at));
}

kg_value kg_term_value(const kg_cursor *cursor, kg_term term) {
  return kg_term_as(cursor, term, kg_common_dtype(cursor, &term, 1));
}

/* Writes a dimension as its multiple times a new variable. */
static kg_expr in_units(void *exprs, kg_expr dimension) {
  int64_t unit = dimension->multiple;
  int64_t most = dimension->high == INT64_MAX ? INT64_MAX : dimension->high / unit;
  return kg_scale(exprs, kg_variable(exprs, dimension->value, dimension->low / unit, most, 1),
                  unit);
}

/* Divisibility can make different formulas equal, as n // 2 and n - n // 2 are for an even n. */
static bool same_length(const kg_cursor *cursor, kg_expr a, kg_expr b) {
  if (a == b)
    return true;
  kg_exprs *exprs = cursor->function->exprs;
  kg_map memo = {.arena = cursor->function->arena};
  return kg_equals(kg_substitute(exprs, kg_sub(exprs, a, b), in_units, exprs, &memo), 0);
}

/* Broadcasts `x` to `shape`, whose formulas it first adopts where its own are spelled otherwise. */
static kg_value conform(const kg_cursor *cursor, kg_value x, kg_type shape) {
  kg_type type = kg_type_at(cursor, x);
  kg_expr dims[KGEN_MAX_RANK];
  for (int i = 0; i < type.rank; i++)
    dims[i] = kg_equals(type.dims[i], 1) ? type.dims[i] : shape.dims[shape.rank - type.rank + i];
  kg_type adopted = {type.dtype, type.rank, dims};
  if (!kg_same_shape(type, adopted))
    x = kg_make_reshape(cursor, x, adopted);
  return kg_make_expand(cursor, x, shape);
}

static void broadcast_together(const kg_cursor *cursor, kg_value *values, int count) {
  kg_expr dims[KGEN_MAX_RANK], *end = dims + KGEN_MAX_RANK;
  kg_value givers[KGEN_MAX_RANK];
  int rank = 0;
  for (int i = 0; i < count; i++) {
    kg_type type = kg_type_at(cursor, values[i]);
    for (int back = 0; back < type.rank; back++) {
      kg_expr length = type.dims[type.rank - 1 - back], *common = end - 1 - back;
      if (back >= rank || kg_equals(*common, 1)) {
        *common = length;
        givers[back] = values[i];
      } else if (!kg_equals(length, 1) && !same_length(cursor, length, *common)) {
        KG_REFUSE(cursor, "%s and %s do not broadcast together: %s is not %s",
                  kg_type_text(cursor->function, kg_type_at(cursor, givers[back])),
                  kg_type_text(cursor->function, type), kg_size_text(cursor->function, *common),
                  kg_size_text(cursor->function, length));
      }
    }
    rank = type.rank > rank ? type.rank : rank;
  }
  for (int i = 0; i < count; i++)
    values[i] = conform(cursor, values[i], (kg_type){.rank = rank, .dims = end - rank});
}

/* Where the remainder of a truncating division has the wrong sign for a flooring one. */
static kg_value truncated_upward(const kg_cursor *cursor, kg_value remainder, kg_value divisor) {
  kg_value zero = kg_make_splat(cursor, kg_type_at(cursor, remainder), 0);
  kg_value inexact = kg_make_binary(cursor, KG_OP_NE, remainder, zero);
  kg_value left_negative = kg_make_binary(cursor, KG_OP_LT, remainder, zero);
  kg_value by_negative = kg_make_binary(cursor, KG_OP_LT, divisor, zero);
  return kg_make_binary(cursor, KG_OP_AND, inexact,
                        kg_make_binary(cursor, KG_OP_XOR, left_negative, by_negative));
}

/* floor(a / b) would be wrong for floats whose quotient rounds up to an integer. */
static kg_value floor_div(const kg_cursor *cursor, const kg_value *operands) {
  kg_value a = operands[0], b = operands[1];
  kgen_dtype dtype = kg_type_at(cursor, a).dtype;
  if (kg_is_unsigned(dtype))
    return kg_make_binary(cursor, KG_OP_DIV, a, b);
  kg_value remainder = kg_make_binary(cursor, KG_OP_REM, a, b);
  kg_value dividend = kg_is_float(dtype) ? kg_make_binary(cursor, KG_OP_SUB, a, remainder) : a;
  kg_value quotient = kg_make_binary(cursor, KG_OP_DIV, dividend, b);
  if (kg_is_float(dtype))
    quotient = kg_make_from(cursor, quotient, (kg_node){.op = KG_OP_ROUND_EVEN});
  kg_value excess = kg_make_convert(cursor, truncated_upward(cursor, remainder, b), dtype);
  return kg_make_binary(cursor, KG_OP_SUB, quotient, excess);
}

static kg_value floor_mod(const kg_cursor *cursor, const kg_value *operands) {
  kg_value remainder = kg_make_binary(cursor, KG_OP_REM, operands[0], operands[1]);
  if (kg_is_unsigned(kg_type_at(cursor, remainder).dtype))
    return remainder;
  kg_value wrong = truncated_upward(cursor, remainder, operands[1]);
  return kg_make_select(cursor, wrong, kg_make_binary(cursor, KG_OP_ADD, remainder, operands[1]),
                        remainder);
}

static kg_value clamp(const kg_cursor *cursor, const kg_value *operands) {
  return kg_make_binary(cursor, KG_OP_MIN,
                        kg_make_binary(cursor, KG_OP_MAX, operands[0], operands[1]), operands[2]);
}

static kgen_dtype operand_dtype(const kg_cursor *cursor, kgen_op op, const kg_term *terms,
                                int count) {
  kgen_dtype dtype = kg_common_dtype(cursor, terms, count);
  bool all_literals = true;
  for (int i = 0; i < count; i++) {
    if (terms[i].kind != KG_TERM_TENSOR)
      continue;
    all_literals = false;
    kgen_dtype other = kg_type_at(cursor, terms[i].value).dtype;
    if (other != dtype)
      KG_REFUSE(cursor, "%s needs operands of one element type, but has %s and %s; convert one",
                kg_elementwise_name((int)op), kgen_dtype_name(dtype), kgen_dtype_name(other));
  }
  return all_literals && kg_ops[elementwise[op].op].types == KG_TYPES_FLOAT ? KGEN_F32 : dtype;
}

kg_value kg_apply(const kg_cursor *cursor, kgen_op op, const kg_term *terms, int count) {
  if (!kg_elementwise_name((int)op) || count != kg_elementwise_arity(op))
    KG_REFUSE(cursor, "op %d is not an elementwise op of %d operand%s", (int)op, count,
              count == 1 ? "" : "s");
  int conditions = op == KGEN_OP_SELECT;
  kgen_dtype dtype = operand_dtype(cursor, op, terms + conditions, count - conditions);
  kg_value values[MAX_ARITY];
  for (int i = 0; i < count; i++)
    values[i] = kg_term_as(cursor, terms[i], i < conditions ? KGEN_I1 : dtype);
  broadcast_together(cursor, values, count);
  if (elementwise[op].expand)
    return elementwise[op].expand(cursor, values);
  return kg_make_node(
      cursor, (kg_node){.op = elementwise[op].op, .operand_count = count, .operands = values});
}

kg_expr kg_apply_to_sizes(const kg_cursor *cursor, kgen_op op, kg_expr a, kg_expr b) {
  kg_exprs *exprs = cursor->function->exprs;
  if (op == KGEN_OP_FLOOR_DIV || op == KGEN_OP_FLOOR_MOD)
    kg_require_at_most(cursor->function, kg_const(exprs, 1), b, "a size's divisor is not positive",
                       cursor->at);
  kg_expr result = NULL;
  switch (op) {
  case KGEN_OP_ADD: result = kg_add(exprs, a, b); break;
  case KGEN_OP_SUB: result = kg_sub(exprs, a, b); break;
  case KGEN_OP_MUL: result = kg_mul(exprs, a, b); break;
  case KGEN_OP_FLOOR_DIV: result = kg_div(exprs, a, b); break;
  case KGEN_OP_FLOOR_MOD: result = kg_mod(exprs, a, b); break;
  case KGEN_OP_MIN: result = kg_min(exprs, a, b); break;
  case KGEN_OP_MAX: result = kg_max(exprs, a, b); break;
  default: return NULL;
  }
  kg_check_formula(result, cursor->at);
  return result;
}
