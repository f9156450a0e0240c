/* The two rewrites that trade a rounding for speed: fused multiply-adds, and reciprocals. */
#include "codegen/simplify/rewrite.h"
#include "codegen/simplify/slack.h"

#include <math.h>

static bool is_lone_product(const kg_rewriter *r, kg_value old) {
  return kg_node_of(r->old, old)->op == KG_OP_MUL && r->use_count[old] == 1 &&
         kg_new_node(r, r->mapped[old]).op == KG_OP_MUL;
}

static kg_value contract_sum(kg_rewriter *r, kg_value old, const kg_node *node) {
  for (int side = 0; side < 2; side++) {
    if (!is_lone_product(r, kg_node_of(r->old, old)->operands[side]))
      continue;
    const kg_value *factors = kg_new_node(r, node->operands[side]).operands;
    kg_value first = factors[0], addend = node->operands[1 - side];
    if (node->op == KG_OP_SUB && side == 0)
      addend = kg_emit_map(r, KG_OP_NEG, addend, 0, 0);
    else if (node->op == KG_OP_SUB)
      first = kg_emit_map(r, KG_OP_NEG, first, 0, 0);
    return kg_emit_map(r, KG_OP_FMA, first, factors[1], addend);
  }
  return kg_emit(r, *node);
}

static kg_value emit_power_of_two(kg_rewriter *r, kg_type type, int exponent) {
  return kg_emit_splat(r, type, kg_float_to_bits(type.dtype, ldexp(1, exponent)));
}

static kg_value emit_like(kg_rewriter *r, kg_node view, kg_value operand) {
  view.operands = &operand;
  return kg_emit(r, view);
}

/* x / s becomes (x k) (1 / (s k)), where the power of two k keeps the reciprocal normal. A
 * softmax's sum is `moderate`, and needs none. */
static kg_value multiply_by_reciprocal(kg_rewriter *r, kg_value x, kg_node broadcast,
                                       bool moderate) {
  kg_value s = broadcast.operands[0], magnitude = kg_emit_map(r, KG_OP_ABS, s, 0, 0);
  kg_type type = kg_new_node(r, s).type;
  kg_value one = emit_power_of_two(r, type, 0), k = one;
  int edge = type.dtype == KGEN_F64 ? 1022 : 126;
  for (int sign = -1; sign <= 1 && !moderate; sign += 2) {
    kg_value limit = emit_power_of_two(r, type, sign * edge);
    kg_value beyond = kg_emit_map(r, sign < 0 ? KG_OP_LT : KG_OP_GT, magnitude, limit, 0);
    k = kg_emit_map(r, KG_OP_SELECT, beyond, emit_power_of_two(r, type, -sign * 64), k);
  }
  kg_value reciprocal = kg_emit_map(r, KG_OP_DIV, one, kg_emit_map(r, KG_OP_MUL, s, k, 0), 0);
  kg_value scaled = kg_emit_map(r, KG_OP_MUL, x, emit_like(r, broadcast, k), 0);
  return kg_emit_map(r, KG_OP_MUL, scaled, emit_like(r, broadcast, reciprocal), 0);
}

/* Whether a value is computed from a float sum, which is inexact already. Other divisors stay, so
 * that x / max(x) reaches 1 and 49 / 49 is 1. */
static bool is_from_sum(const bool *from_sum, const kg_node *old) {
  if (old->op == KG_OP_REDUCE)
    return !old->attributes.reduce.body && old->attributes.reduce.combiner == KG_OP_ADD &&
           kg_is_float(old->type.dtype);
  bool found = false;
  for (int i = 0; i < old->operand_count; i++)
    found |= from_sum[old->operands[i]];
  return found && (kg_ops[old->op].op_class == KG_CLASS_MAP || old->op == KG_OP_CONVERT ||
                   old->op == KG_OP_RESHAPE);
}

/* By old value. */
typedef struct facts {
  bool *from_sum;
  const kg_slack *slack;
} facts;

static kg_value contract(kg_rewriter *r, kg_value old, kg_node *node) {
  bool *from_sum = ((facts *)r->pass)->from_sum;
  const kg_slack *slack = ((facts *)r->pass)->slack;
  const kg_node *source = kg_node_of(r->old, old);
  from_sum[old] = is_from_sum(from_sum, source);
  if (r->strict || !kg_is_float(node->type.dtype))
    return kg_emit(r, *node);
  if (slack[old])
    node->attributes.index = (int)slack[old];
  if (node->op == KG_OP_ADD || node->op == KG_OP_SUB)
    return contract_sum(r, old, node);
  if (node->op == KG_OP_DIV) {
    const kg_node *divisor = kg_node_of(r->old, source->operands[1]);
    kg_node broadcast = kg_new_node(r, node->operands[1]);
    if (divisor->op == KG_OP_BROADCAST && from_sum[divisor->operands[0]] &&
        broadcast.op == KG_OP_BROADCAST)
      return multiply_by_reciprocal(r, node->operands[0], broadcast,
                                    slack[source->operands[0]] == KG_SLACK_NORMALISED);
  }
  return kg_emit(r, *node);
}

kg_function *kg_contract(kg_rewriter *r) {
  facts known = {KG_NEW(r->new->arena, bool, r->old->nodes.count), kg_find_slack(r)};
  r->pass = &known;
  return kg_rewrite(r, contract);
}
