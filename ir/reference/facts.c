/* Finds each value's last use, and the sums before and after it. */
#include "ir/reference/facts.h"

#include <limits.h>

static bool reduces(const kg_node *node) {
  return node->op == KG_OP_REDUCE || node->op == KG_OP_DOT;
}

static bool is_float_sum(const kg_node *node) {
  return reduces(node) && kg_is_float(node->type.dtype) &&
         (node->op == KG_OP_DOT ||
          (!node->attributes.reduce.body && node->attributes.reduce.combiner == KG_OP_ADD));
}

static void look_ahead(const kg_function *function, kg_facts *all) {
  for (int i = 0; i < function->results.count; i++)
    all[function->results.items[i].value].last_use = INT_MAX;
  for (kg_value value = function->nodes.count - 1; value >= 0; value--) {
    const kg_node *node = kg_node_of(function, value);
    bool adds = node->op == KG_OP_ADD || node->op == KG_OP_SUB || reduces(node);
    for (int i = 0; all[value].last_use && i < node->operand_count; i++) {
      kg_facts *operand = &all[node->operands[i]];
      operand->last_use = operand->last_use ? operand->last_use : value;
      operand->feeds_addition |= adds || all[value].feeds_addition;
      operand->feeds_sum |= is_float_sum(node) || all[value].feeds_sum;
      operand->is_summand |=
          node->op == KG_OP_REDUCE
              ? is_float_sum(node)
              : all[value].is_summand && kg_ops[node->op].op_class == KG_CLASS_VIEW;
    }
  }
}

static bool keeps_weights(const kg_node *node) {
  kg_op op = node->op;
  return kg_is_float(node->type.dtype) &&
         (kg_ops[op].op_class == KG_CLASS_VIEW || op == KG_OP_CONVERT || op == KG_OP_MUL ||
          op == KG_OP_DIV || op == KG_OP_SELECT);
}

static kgen_dtype coarser(kgen_dtype a, kgen_dtype b) {
  return kg_float_formats[a].epsilon > kg_float_formats[b].epsilon ? a : b;
}

static void look_back(const kg_function *function, kg_facts *all) {
  for (kg_value value = 0; value < function->nodes.count; value++) {
    const kg_node *node = kg_node_of(function, value);
    for (int i = 0; i < node->operand_count; i++) {
      const kg_node *operand = kg_node_of(function, node->operands[i]);
      const kg_facts *before = &all[node->operands[i]];
      all[value].follows_reduction |= reduces(operand) || before->follows_reduction;
      all[value].follows_sum |= is_float_sum(operand) || before->follows_sum;
      if (before->weight != KGEN_I1 && keeps_weights(node))
        all[value].weight = coarser(all[value].weight, coarser(before->weight, node->type.dtype));
    }
    if (node->op == KG_OP_EXP)
      all[value].weight = node->type.dtype;
  }
}

kg_facts *kg_gather_facts(kg_arena *arena, const kg_function *function) {
  kg_facts *all = KG_NEW(arena, kg_facts, function->nodes.count);
  look_ahead(function, all);
  look_back(function, all);
  return all;
}

kg_liberties kg_liberties_of(const kg_facts *known, bool strict) {
  if (strict)
    return (kg_liberties){0};
  return (kg_liberties){.keeps_precision = true,
                        .contracts = known->feeds_addition,
                        .reciprocal = known->follows_sum,
                        .merged = known->follows_reduction || known->feeds_sum};
}
