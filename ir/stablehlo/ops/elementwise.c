/* Constants, and the ops that work on each element alone. */
#include "ir/number.h"
#include "ir/stablehlo/ops/site.h"

#include <math.h>

static void lower_plain(kg_hlo_site *site) {
  kg_hlo_match_shapes(&site->cursor, site->operands, site->op->operands.count, -1);
  kg_hlo_finish(site, result_type(site), (kg_attributes){0});
}

/* The same for each inlining of a constant, and for each mention of a resource with one type. */
static kg_map_value *entry_of_constant(const kg_hlo_site *site) {
  kg_map *constants = &site->reader->constants;
  kg_scanner value = kg_hlo_attribute_of(site, "value", NULL);
  if (!kg_hlo_accept(&value, "dense_resource<"))
    return kg_map_slot(constants, &(uintptr_t){(uintptr_t)value.next}, sizeof(uintptr_t));
  kg_span name = kg_hlo_name(&value, "a resource's name");
  kg_hlo_expect(&value, ">");
  kg_hlo_expect(&value, ":");
  kg_hlo_spend(site->reader->context.module, site->op->text_size, site->cursor.at);
  kg_text key = {.arena = scratch_of(site)};
  kg_print(&key, "resource %s ",
           kg_hlo_type_text(site->cursor.function,
                            kg_hlo_read_fixed_type(&site->reader->context, &value)));
  kg_append(&key, name.data, name.size);
  return kg_map_slot(constants, key.data, key.size);
}

/* However often they are used, a constant's elements are read and stored once. */
static void lower_constant(kg_hlo_site *site) {
  kg_function *function = site->cursor.function;
  kg_map_value *known = entry_of_constant(site);
  kg_value value = known->constant ? kg_append_node(function, known->constant) : kg_hlo_value(site);
  if (!known->constant)
    known->constant = KG_COPY(scratch_of(site), kg_node, kg_node_of(function, value), 1);
  if (function == site->reader->context.graph->main)
    KG_PUSH(scratch_of(site), site->reader->literals, value);
  site->results[0] = value;
}

static void lower_constant_like(kg_hlo_site *site) {
  kg_type type = operand_type(site, 0);
  type.dtype = result_type(site).dtype;
  kg_scanner value = kg_hlo_attribute_of(site, "value", NULL);
  site->results[0] = kg_make_splat(&site->cursor, type, kg_hlo_read_element(&value, type.dtype));
}

static void lower_compare(kg_hlo_site *site) {
  static const struct {
    const char *name;
    kg_op op;
  } directions[] = {{"EQ", KG_OP_EQ}, {"NE", KG_OP_NE}, {"LT", KG_OP_LT},
                    {"LE", KG_OP_LE}, {"GT", KG_OP_GT}, {"GE", KG_OP_GE}};
  kg_span direction = kg_hlo_enumerator(kg_hlo_attribute_of(site, "comparison_direction", NULL));
  size_t found = 0;
  while (found < KG_COUNT(directions) && !kg_span_is(direction, directions[found].name))
    found++;
  if (found == KG_COUNT(directions))
    KG_REFUSE(&site->cursor, "a comparison is EQ, NE, LT, LE, GT or GE, not '%.*s'",
              KG_SPAN(direction));
  kg_span kind = has(site, "compare_type")
                     ? kg_hlo_enumerator(kg_hlo_attribute_of(site, "compare_type", NULL))
                     : kg_span_of("NOTYPE");
  kgen_dtype dtype = operand_type(site, 0).dtype;
  const char *natural = kg_is_signed(dtype) ? "SIGNED" : "UNSIGNED";
  kg_hlo_match_shapes(&site->cursor, site->operands, 2, -1);
  if (kg_is_float(dtype) && dtype == operand_type(site, 1).dtype && kg_span_is(kind, "TOTALORDER"))
    for (int i = 0; i < 2; i++)
      site->operands[i] = kg_make_total_order(&site->cursor, site->operands[i]);
  else if (!kg_span_is(kind, "NOTYPE") && !kg_span_is(kind, kg_is_float(dtype) ? "FLOAT" : natural))
    KG_REFUSE(&site->cursor, "a %.*s comparison does not apply to these operands", KG_SPAN(kind));
  site->results[0] =
      kg_make_binary(&site->cursor, directions[found].op, site->operands[0], site->operands[1]);
}

/* For an operand that may be a scalar in place of the shape of operand 1. */
static void spread(const kg_hlo_site *site, int index) {
  if (!operand_type(site, index).rank)
    site->operands[index] =
        kg_make_expand(&site->cursor, site->operands[index], operand_type(site, 1));
}

static void lower_select(kg_hlo_site *site) {
  spread(site, 0);
  lower_plain(site);
}

static void lower_clamp(kg_hlo_site *site) {
  spread(site, 0);
  spread(site, 2);
  kg_hlo_match_shapes(&site->cursor, site->operands, 3, -1);
  kg_value raised = kg_make_binary(&site->cursor, KG_OP_MAX, site->operands[1], site->operands[0]);
  site->results[0] = kg_make_binary(&site->cursor, KG_OP_MIN, raised, site->operands[2]);
}

static void lower_bitcast(kg_hlo_site *site) {
  site->results[0] = kg_make_bitcast(&site->cursor, site->operands[0], result_type(site).dtype);
}

/* Pretty syntax says `format = e5m10`. */
static void lower_reduce_precision(kg_hlo_site *site) {
  kg_scanner exponent = kg_hlo_attribute_of(site, "exponent_bits", "format");
  kg_scanner mantissa = kg_hlo_attribute_of(site, "mantissa_bits", "format");
  if (kg_peek(&exponent, 0) == 'e' && exponent.next == mantissa.next) {
    mantissa.next = ++exponent.next;
    while (kg_is_digit(kg_peek(&mantissa, 0)))
      mantissa.next++;
    exponent.end = mantissa.next;
    if (kg_peek(&mantissa, 0) != 'm')
      kg_scan_expected(&mantissa, "a format such as e5m10");
    mantissa.next++;
  }
  int64_t exponent_bits = kg_hlo_integer(&exponent);
  site->results[0] = kg_make_reduce_precision(&site->cursor, site->operands[0], exponent_bits,
                                              kg_hlo_integer(&mantissa));
}

static void lower_real(kg_hlo_site *site) { site->results[0] = site->operands[0]; }

static void lower_imag(kg_hlo_site *site) {
  site->results[0] = kg_hlo_float_like(&site->cursor, site->operands[0], 0);
}

static void test_for(kg_hlo_site *site, kg_value x, double infinity) {
  site->results[0] =
      kg_make_binary(&site->cursor, KG_OP_EQ, x, kg_hlo_float_like(&site->cursor, x, infinity));
}

static void lower_is_pos_inf(kg_hlo_site *site) { test_for(site, site->operands[0], INFINITY); }
static void lower_is_neg_inf(kg_hlo_site *site) { test_for(site, site->operands[0], -INFINITY); }
static void lower_is_inf(kg_hlo_site *site) {
  test_for(site, kg_make_from(&site->cursor, site->operands[0], (kg_node){.op = KG_OP_ABS}),
           INFINITY);
}

/* The high half of a product of two u64, from their 32-bit digits. */
static kg_value high_product(const kg_cursor *cursor, const kg_value *factors) {
  kg_value digits[2][2], carry = kg_make_splat(cursor, kg_type_at(cursor, factors[0]), 0), top = 0;
  for (int i = 0; i < 2; i++) {
    digits[i][0] = kg_make_with_constant(cursor, KG_OP_AND, factors[i], UINT32_MAX);
    digits[i][1] = kg_make_with_constant(cursor, KG_OP_SHR_LOGICAL, factors[i], 32);
  }
  for (int i = 0; i < 2; i++) {
    kg_value low = kg_make_binary(cursor, KG_OP_MUL, digits[0][0], digits[1][i]);
    low = kg_make_binary(cursor, KG_OP_ADD, low, carry);
    kg_value high = kg_make_binary(cursor, KG_OP_MUL, digits[0][1], digits[1][i]);
    high = kg_make_binary(cursor, KG_OP_ADD, high,
                          kg_make_with_constant(cursor, KG_OP_SHR_LOGICAL, low, 32));
    carry = kg_make_with_constant(cursor, KG_OP_AND, high, UINT32_MAX);
    top = i ? kg_make_binary(cursor, KG_OP_ADD, top, high)
            : kg_make_with_constant(cursor, KG_OP_SHR_LOGICAL, high, 32);
  }
  return top;
}

static void lower_mulhi(kg_hlo_site *site) {
  const kg_cursor *cursor = &site->cursor;
  kgen_dtype dtype = operand_type(site, 0).dtype;
  if (!kg_is_integer(dtype) || dtype != operand_type(site, 1).dtype)
    KG_REFUSE(cursor, "mulhi takes integers of one type");
  kg_hlo_match_shapes(cursor, site->operands, 2, -1);
  int bits = kg_element_bits(dtype);
  kg_value wide[2];
  for (int i = 0; i < 2; i++)
    wide[i] = kg_make_convert(cursor, site->operands[i], KGEN_U64);
  kg_value high = bits == 64
                      ? high_product(cursor, wide)
                      : kg_make_with_constant(cursor, KG_OP_SHR_LOGICAL,
                                              kg_make_binary(cursor, KG_OP_MUL, wide[0], wide[1]),
                                              (uint64_t)bits);
  /* Read as unsigned, a negative factor is 2^64 too large. */
  for (int i = 0; i < 2 && dtype == KGEN_I64; i++) {
    kg_value negative = kg_make_with_constant(cursor, KG_OP_SHR_ARITHMETIC, wide[i], 63);
    high = kg_make_binary(cursor, KG_OP_SUB, high,
                          kg_make_binary(cursor, KG_OP_AND, negative, wide[1 - i]));
  }
  site->results[0] = kg_make_convert(cursor, high, dtype);
}

static void generate(kg_hlo_site *site, kg_type type) {
  kg_span name = kg_hlo_enumerator(kg_hlo_attribute_of(site, "rng_algorithm", "algorithm"));
  bool is_three_fry = kg_span_is(name, "THREE_FRY");
  if (!is_three_fry && !kg_span_is(name, "PHILOX") && !kg_span_is(name, "DEFAULT"))
    KG_REFUSE(&site->cursor, "an algorithm is DEFAULT, THREE_FRY or PHILOX, not '%.*s'",
              KG_SPAN(name));
  kg_random_bits drawn = kg_make_random_bits(&site->cursor, is_three_fry ? KG_THREE_FRY : KG_PHILOX,
                                             site->operands[0], type);
  site->results[0] = drawn.state;
  site->results[1] = drawn.bits;
}

static void lower_random(kg_hlo_site *site) { generate(site, kg_hlo_fixed_result(site, 1)); }

static void lower_dynamic_random(kg_hlo_site *site) {
  generate(site, kg_hlo_operand_shape(site, 1, site->op->result_types.items[1].dtype));
}

const kg_hlo_row kg_hlo_elementwise_rows[] = {
    ROW("stablehlo.constant", lower_constant, 0, 1, .op = KG_OP_CONSTANT, .unnamed = {"value"}),
    ROW("chlo.constant", lower_constant, 0, 1, .unnamed = {"value"}),
    ROW("chlo.constant_like", lower_constant_like, 1, 1, ),
    ROW("stablehlo.compare", lower_compare, 2, 1,
        .unnamed = {"comparison_direction", "compare_type"}),
    ROW("stablehlo.select", lower_select, 3, 1, .op = KG_OP_SELECT),
    ROW("stablehlo.clamp", lower_clamp, 3, 1, ),
    ROW("stablehlo.bitcast_convert", lower_bitcast, 1, 1, ),
    ROW("stablehlo.reduce_precision", lower_reduce_precision, 1, 1, ),
    ROW("stablehlo.real", lower_real, 1, 1, ),
    ROW("stablehlo.imag", lower_imag, 1, 1, ),
    ROW("stablehlo.rng_bit_generator", lower_random, 1, 2, ),
    ROW("@stablehlo.dynamic_rng_bit_generator", lower_dynamic_random, 2, 2, ),
    ROW("chlo.conj", lower_real, 1, 1, ),
    ROW("chlo.is_inf", lower_is_inf, 1, 1, ),
    ROW("chlo.is_pos_inf", lower_is_pos_inf, 1, 1, ),
    ROW("chlo.is_neg_inf", lower_is_neg_inf, 1, 1, ),
    ROW("chlo.mulhi", lower_mulhi, 2, 1, ),
    ROW("chlo.tan", lower_plain, 1, 1, .op = KG_OP_TAN),
    ROW("@mhlo.tan", lower_plain, 1, 1, .op = KG_OP_TAN),
    ROW("@mhlo.erf", lower_plain, 1, 1, .op = KG_OP_ERF),
#define KG_OP(id, kir, stablehlo, operands, ...)                                                   \
  ROW(stablehlo, lower_plain, operands, 1, .op = KG_OP_##id),
#include "ir/ops.def"
    {0},
};
