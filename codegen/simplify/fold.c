/* Rules that replace a node by something simpler with the same bits. */
#include "codegen/constant.h"
#include "codegen/simplify/rewrite.h"

#include <math.h>
#include <string.h>

/* Longer concatenations become trees, so that one kernel never has too many inputs. */
enum { WIDEST_CONCATENATION = 16 };

static bool is_empty(kg_type type) {
  for (int i = 0; i < type.rank; i++)
    if (kg_equals(type.dims[i], 0))
      return true;
  return false;
}

static bool is_splat_of(const kg_rewriter *r, kg_value value, uint64_t wanted) {
  uint64_t bits = 0;
  return kg_splat_bits(kg_node_of(r->new, value), &bits) && bits == wanted;
}

static kg_value emit_view(kg_rewriter *r, kg_op op, kg_value of, kg_type type, kg_axes axes) {
  return kg_emit(
      r, (kg_node){
             .op = op, .operand_count = 1, .operands = &of, .type = type, .attributes.axes = axes});
}

static kg_value fold_constant(kg_rewriter *r, const kg_node *node) {
  const char *data = node->attributes.constant.data;
  size_t size = kgen_dtype_size(node->type.dtype);
  if (node->attributes.constant.splat)
    return KG_NO_VALUE;
  size_t count = (size_t)kg_element_count(r->new->exprs, node->type)->value;
  if (memcmp(data, data + size, (count - 1) * size) != 0)
    return kg_fold_ramp(r, node);
  uint64_t bits = 0;
  memcpy(&bits, data, size);
  return kg_emit_splat(r, node->type, bits);
}

/* Whether a broadcast or transpose keeps the elements and their order: it moves only axes of 1. */
static bool keeps_order(kg_rewriter *r, const kg_node *node, kg_type from) {
  kg_axes axes = node->attributes.axes;
  const kg_expr *dims = node->op == KG_OP_BROADCAST ? from.dims : node->type.dims;
  int previous = -1;
  for (int i = 0; i < axes.count; i++) {
    if (kg_equals(dims[i], 1))
      continue;
    if (axes.items[i] < previous)
      return false;
    previous = axes.items[i];
  }
  return kg_element_count(r->new->exprs, from) == kg_element_count(r->new->exprs, node->type);
}

static kg_value fold_permutation(kg_rewriter *r, const kg_node *node, const kg_node *inner) {
  if (keeps_order(r, node, inner->type))
    return emit_view(r, KG_OP_RESHAPE, node->operands[0], node->type, (kg_axes){0});
  if (inner->op != node->op)
    return KG_NO_VALUE;
  bool broadcast = node->op == KG_OP_BROADCAST;
  kg_axes first = (broadcast ? inner : node)->attributes.axes;
  kg_axes second = (broadcast ? node : inner)->attributes.axes;
  int composed[KGEN_MAX_RANK];
  for (int i = 0; i < first.count; i++)
    composed[i] = second.items[first.items[i]];
  return emit_view(r, node->op, inner->operands[0], node->type, (kg_axes){first.count, composed});
}

static kg_value fold_view(kg_rewriter *r, const kg_node *node) {
  kg_node inner = kg_new_node(r, node->operands[0]);
  uint64_t bits = 0;
  if (kg_splat_bits(&inner, &bits))
    return kg_emit_splat(r, node->type, bits);
  if (node->op == KG_OP_BROADCAST || node->op == KG_OP_TRANSPOSE)
    return fold_permutation(r, node, &inner);
  if (node->op == KG_OP_REVERSE)
    return node->attributes.axes.count ? KG_NO_VALUE : node->operands[0];
  if (kg_same_shape(node->type, inner.type))
    return node->operands[0];
  if (node->op == KG_OP_RESHAPE && inner.op == KG_OP_RESHAPE)
    return emit_view(r, KG_OP_RESHAPE, inner.operands[0], node->type, (kg_axes){0});
  return KG_NO_VALUE;
}

static kg_value concatenate(kg_rewriter *r, const kg_node *like, const kg_value *pieces,
                            int count) {
  kg_expr dims[KGEN_MAX_RANK];
  int axis = like->attributes.index;
  memcpy((void *)dims, (const void *)like->type.dims, (size_t)like->type.rank * sizeof(kg_expr));
  dims[axis] = kg_const(r->new->exprs, 0);
  for (int i = 0; i < count; i++)
    dims[axis] = kg_add(r->new->exprs, dims[axis], kg_new_node(r, pieces[i]).type.dims[axis]);
  kg_node node = *like;
  node.operands = pieces;
  node.operand_count = count;
  node.type.dims = dims;
  return kg_emit(r, node);
}

static kg_value fold_concatenate(kg_rewriter *r, const kg_node *node) {
  kg_value *pieces = KG_NEW(r->new->arena, kg_value, node->operand_count);
  int count = 0;
  for (int i = 0; i < node->operand_count; i++)
    if (!is_empty(kg_new_node(r, node->operands[i]).type))
      pieces[count++] = node->operands[i];
  if (count == 1)
    return pieces[0];
  if (count > WIDEST_CONCATENATION) {
    int groups = 0;
    for (int i = 0; i < count; i += WIDEST_CONCATENATION, groups++)
      pieces[groups] = concatenate(
          r, node, pieces + i, count - i < WIDEST_CONCATENATION ? count - i : WIDEST_CONCATENATION);
    count = groups;
  }
  return count == node->operand_count ? KG_NO_VALUE : concatenate(r, node, pieces, count);
}

static bool converts_exactly(kgen_dtype from, kgen_dtype to) {
  return kg_is_float(from) && kg_is_float(to) && kg_dtype_bytes(from) < kg_dtype_bytes(to);
}

/* Such a value could keep extra precision, but for the converts that follow it. */
static bool is_half_arithmetic(const kg_rewriter *r, kg_value value) {
  kg_node node = kg_new_node(r, value);
  while (kg_ops[node.op].op_class == KG_CLASS_VIEW)
    node = kg_new_node(r, node.operands[0]);
  return kg_is_half(node.type.dtype) && kg_ops[node.op].op_class == KG_CLASS_MAP;
}

static kg_value fold_cast(kg_rewriter *r, const kg_node *node) {
  kg_node inner = kg_new_node(r, node->operands[0]);
  if (inner.type.dtype == node->type.dtype)
    return node->operands[0];
  if (node->op != KG_OP_CONVERT || inner.op != KG_OP_CONVERT)
    return KG_NO_VALUE;
  kgen_dtype first = kg_new_node(r, inner.operands[0]).type.dtype;
  if (!converts_exactly(first, inner.type.dtype) ||
      (first == node->type.dtype && is_half_arithmetic(r, inner.operands[0])))
    return KG_NO_VALUE;
  return kg_emit_cast(r, node->type.dtype, inner.operands[0]);
}

/* Division by a power of two is multiplication by another, if that one is normal. */
static kg_value fold_divide(kg_rewriter *r, const kg_node *node) {
  kgen_dtype dtype = node->type.dtype;
  uint64_t bits = 0;
  int exponent = 0;
  if (!kg_is_float(dtype) || !kg_splat_bits(kg_node_of(r->new, node->operands[1]), &bits))
    return KG_NO_VALUE;
  double divisor = kg_float_from_bits(dtype, bits);
  if (fabs(frexp(divisor, &exponent)) != 0.5 ||
      fabs((double)exponent) > (dtype == KGEN_F16 ? 14 : 126))
    return KG_NO_VALUE;
  kg_value factor = kg_emit_splat(r, node->type, kg_float_to_bits(dtype, 1 / divisor));
  return kg_emit_map(r, KG_OP_MUL, node->operands[0], factor, 0);
}

static kg_value fold_identity(kg_rewriter *r, const kg_node *node) {
  uint64_t identity = 0;
  if (!kg_identity_bits(node->op, node->type.dtype, &identity))
    return KG_NO_VALUE;
  if (node->op == KG_OP_ADD && kg_is_float(node->type.dtype))
    identity = kg_float_to_bits(node->type.dtype, -0.0);
  for (int side = 0; side < 2; side++)
    if (is_splat_of(r, node->operands[side], identity))
      return node->operands[1 - side];
  return KG_NO_VALUE;
}

static kg_value fold_elementwise(kg_rewriter *r, const kg_node *node) {
  const kg_value *x = node->operands;
  kg_value constant = kg_fold_constants(r, node);
  if (constant != KG_NO_VALUE)
    return constant;
  switch (node->op) {
  case KG_OP_SQUARE: return kg_emit_map(r, KG_OP_MUL, x[0], x[0], 0);
  case KG_OP_CONVERT:
  case KG_OP_BITCAST: return fold_cast(r, node);
  case KG_OP_DIV: return fold_divide(r, node);
  case KG_OP_SUB: return is_splat_of(r, x[1], 0) ? x[0] : KG_NO_VALUE;
  case KG_OP_POW:
    if (is_splat_of(r, x[1], kg_whole_bits(node->type.dtype, 2)))
      return kg_emit_map(r, KG_OP_MUL, x[0], x[0], 0);
    return KG_NO_VALUE;
  case KG_OP_SELECT:
    if (is_splat_of(r, x[0], 0))
      return x[2];
    return is_splat_of(r, x[0], 1) || x[1] == x[2] ? x[1] : KG_NO_VALUE;
  default: return fold_identity(r, node);
  }
}

kg_value kg_fold(kg_rewriter *r, const kg_node *node) {
  /* A node with several results must stay, as the others are found from it. */
  if (is_empty(node->type) && kg_result_count(node) == 1 &&
      !(node->op == KG_OP_CONSTANT && node->attributes.constant.splat))
    return kg_emit_splat(r, node->type, 0);
  if (kg_is_elementwise(node->op))
    return fold_elementwise(r, node);
  if (kg_ops[node->op].op_class == KG_CLASS_VIEW)
    return fold_view(r, node);
  if (node->op == KG_OP_PAD && is_empty(kg_new_node(r, node->operands[0]).type))
    return emit_view(r, KG_OP_BROADCAST, node->operands[1], node->type, (kg_axes){0});
  if (node->op == KG_OP_CONCATENATE)
    return fold_concatenate(r, node);
  return node->op == KG_OP_CONSTANT ? fold_constant(r, node) : KG_NO_VALUE;
}
