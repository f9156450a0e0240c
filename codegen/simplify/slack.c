/* Finds the products and exponentials whose errors no user can tell from a sum's own. */
#include "codegen/simplify/slack.h"

#include "codegen/constant.h"
#include "codegen/simplify/rewrite.h"

#include <math.h>
#include <string.h>

/* A value that a larger tensor repeats, and the axes of that tensor along which it varies. */
typedef struct spread {
  kg_value value;
  int count, axes[KGEN_MAX_RANK];
} spread;

static int long_axes(kg_type type, kg_axes except, int *axes) {
  int count = 0;
  for (int axis = 0; axis < type.rank; axis++)
    if (!kg_equals(type.dims[axis], 1) && !kg_has_axis(except, axis))
      axes[count++] = axis;
  return count;
}

/* Steps to the operand of a broadcast, or of a reshape that only adds and drops axes of length 1.
 */
static bool peel_view(const kg_function *f, spread *s) {
  const kg_node *node = kg_node_of(f, s->value);
  if (node->op != KG_OP_BROADCAST && node->op != KG_OP_RESHAPE)
    return false;
  kg_type inner = kg_node_of(f, node->operands[0])->type;
  int from[KGEN_MAX_RANK], to[KGEN_MAX_RANK], places[KGEN_MAX_RANK] = {0};
  int count = long_axes(node->type, (kg_axes){0}, to);
  spread peeled = {node->operands[0], long_axes(inner, (kg_axes){0}, from)};
  for (int i = 0; i < count; i++)
    places[to[i]] = s->axes[i];
  for (int i = 0; i < peeled.count; i++) {
    if (node->op == KG_OP_RESHAPE && (i >= count || inner.dims[from[i]] != node->type.dims[to[i]]))
      return false;
    peeled.axes[i] =
        places[node->op == KG_OP_RESHAPE ? to[i] : node->attributes.axes.items[from[i]]];
  }
  *s = peeled;
  return true;
}

static spread peel_views(const kg_function *f, spread s) {
  while (peel_view(f, &s))
    continue;
  return s;
}

static spread spread_of(const kg_function *f, kg_value value) {
  spread s = {value};
  s.count = long_axes(kg_node_of(f, value)->type, (kg_axes){0}, s.axes);
  return peel_views(f, s);
}

static spread operand_of(const kg_function *f, spread s, int operand) {
  s.value = kg_node_of(f, s.value)->operands[operand];
  return peel_views(f, s);
}

static bool is_reduction(const kg_node *node, kg_op op) {
  return node->op == KG_OP_REDUCE && !node->attributes.reduce.body &&
         node->attributes.reduce.combiner == op;
}

/* Whether each element is the fold by `op` of its own part of `source`, and of nothing else. */
static bool folds_own_row(const kg_function *f, spread s, kg_op op, kg_value source) {
  const kg_node *node = kg_node_of(f, s.value);
  uint64_t initial = 0, identity = 0;
  if (!is_reduction(node, op) || node->operands[0] != source ||
      !kg_splat_bits(kg_node_of(f, node->operands[1]), &initial) ||
      !kg_identity_bits(op, node->type.dtype, &identity))
    return false;
  int kept[KGEN_MAX_RANK];
  int count = long_axes(kg_node_of(f, source)->type, node->attributes.reduce.axes, kept);
  return (initial == identity || (op == KG_OP_ADD && !initial)) && count == s.count &&
         !memcmp(kept, s.axes, (size_t)count * sizeof *kept);
}

/* What an exponential has if its users allow, and the maximum that it is taken against. A maximum
 * that is replaced where it is not finite leaves the sum exact, but not the argument negative. */
static kg_slack slack_of_argument(const kg_function *f, const kg_node *exp, const kg_node **most) {
  const kg_node *difference = kg_node_of(f, exp->operands[0]);
  if (difference->op != KG_OP_SUB)
    return KG_SLACK_NONE;
  spread shift = spread_of(f, difference->operands[1]);
  const kg_node *choice = kg_node_of(f, shift.value);
  const kg_node *test = choice->op == KG_OP_SELECT ? kg_node_of(f, choice->operands[0]) : NULL;
  bool guarded = test && test->op == KG_OP_IS_FINITE && test->operands[0] == choice->operands[1];
  if (guarded)
    shift = operand_of(f, shift, 1);
  if (!folds_own_row(f, shift, KG_OP_MAX, difference->operands[0]))
    return KG_SLACK_NONE;
  *most = kg_node_of(f, shift.value);
  return guarded ? KG_SLACK_SUMMED : KG_SLACK_NORMALISED;
}

static bool same_axes(kg_axes a, kg_axes b) {
  return a.count == b.count &&
         (!a.count || !memcmp(a.items, b.items, (size_t)a.count * sizeof(int)));
}

/* Whether `user` divides that operand by its sum, or multiplies it by a constant over its sum. */
static bool normalises(const kg_function *f, const kg_node *user, int operand, kg_axes axes) {
  if (user->op != KG_OP_MUL && (user->op != KG_OP_DIV || operand != 0))
    return false;
  spread total = spread_of(f, user->operands[1 - operand]);
  if (user->op == KG_OP_MUL) {
    const kg_node *quotient = kg_node_of(f, total.value);
    uint64_t bits = 0;
    if (quotient->op != KG_OP_DIV || !kg_splat_bits(kg_node_of(f, quotient->operands[0]), &bits))
      return false;
    total = operand_of(f, total, 1);
  }
  return folds_own_row(f, total, KG_OP_ADD, user->operands[operand]) &&
         same_axes(kg_node_of(f, total.value)->attributes.reduce.axes, axes);
}

/* The users of an exponential that have been found to allow it slack. */
typedef struct users {
  int sums, quotients;
} users;

static void count_use(const kg_function *f, const kg_node *user, int operand, users *found) {
  const kg_node *exp = kg_node_of(f, user->operands[operand]), *most = NULL;
  kg_slack allowed = exp->op == KG_OP_EXP ? slack_of_argument(f, exp, &most) : KG_SLACK_NONE;
  if (!most)
    return;
  kg_axes axes = most->attributes.reduce.axes;
  found->sums += is_reduction(user, KG_OP_ADD) && same_axes(user->attributes.reduce.axes, axes);
  found->quotients += allowed == KG_SLACK_NORMALISED && normalises(f, user, operand, axes);
}

static bool adds_moderate_constant(const kg_function *f, const kg_node *node) {
  uint64_t bits = 0;
  if (node->op != KG_OP_ADD || (!kg_splat_bits(kg_node_of(f, node->operands[0]), &bits) &&
                                !kg_splat_bits(kg_node_of(f, node->operands[1]), &bits)))
    return false;
  double size = fabs(kg_float_from_bits(node->type.dtype, bits));
  return size >= 0x1p-60 && size <= 0x1p60;
}

static kg_slack slack_of(const kg_rewriter *r, kg_value old, users found) {
  const kg_node *node = kg_node_of(r->old, old);
  if (found.sums && found.sums + found.quotients == r->use_count[old])
    return found.quotients ? KG_SLACK_NORMALISED : KG_SLACK_SUMMED;
  if (!kg_is_float(node->type.dtype) || r->use_count[old] != 1 || r->user[old] == KG_NO_VALUE)
    return KG_SLACK_NONE;
  const kg_node *user = kg_node_of(r->old, r->user[old]);
  if (node->op == KG_OP_EXP && adds_moderate_constant(r->old, user))
    return KG_SLACK_OFFSET;
  return node->op == KG_OP_MUL && is_reduction(user, KG_OP_ADD) ? KG_SLACK_UNROUNDED
                                                                : KG_SLACK_NONE;
}

const kg_slack *kg_find_slack(const kg_rewriter *r) {
  int count = r->old->nodes.count;
  users *found = KG_NEW(r->new->arena, users, count);
  kg_slack *slack = KG_NEW(r->new->arena, kg_slack, count);
  for (kg_value v = count - 1; v >= 0 && !r->strict; v--) {
    const kg_node *node = kg_node_of(r->old, v);
    slack[v] = slack_of(r, v, found[v]);
    for (int i = 0; i < node->operand_count && r->use_count[v]; i++)
      count_use(r->old, node, i, &found[node->operands[i]]);
  }
  return slack;
}
