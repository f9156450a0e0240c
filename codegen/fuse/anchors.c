/* Choosing the first anchors, and keeping track of which reads which. */
#include "codegen/fuse/groups.h"
#include "codegen/simplify/control.h"

#include <string.h>

/* The largest tree of nodes that is inlined before the cost model has been asked. */
enum { HEAVIEST_TREE = 96 };
/* The same under a view that repeats elements, so that it is never the one to be stored. */
enum { HEAVIEST_REPEATED = 46 };
/* The cost of a formula in positions, such as a mask, that is never worth storing. */
enum { COSTLIEST_FORMULA = 128, FLOAT_COST = 6 };

int kg_list_find(const kg_list *list, int item) {
  int low = 0, high = list->count;
  while (low < high) {
    int middle = (low + high) / 2;
    if (list->items[middle] < item)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

void kg_list_insert(kg_arena *arena, kg_list *list, int item) {
  int at = kg_list_find(list, item);
  if (at < list->count && list->items[at] == item)
    return;
  KG_PUSH(arena, *list, item);
  memmove(list->items + at + 1, list->items + at, (size_t)(list->count - 1 - at) * sizeof(int));
  list->items[at] = item;
}

static void list_remove(kg_list *list, int item) {
  int at = kg_list_find(list, item);
  if (at < list->count && list->items[at] == item)
    memmove(list->items + at, list->items + at + 1, (size_t)(--list->count - at) * sizeof(int));
}

/* Storing such a node could save nothing over storing its operand. */
static bool is_free(const kg_function *function, const kg_node *node) {
  if (node->op == KG_OP_CONVERT)
    return kg_dtype_bytes(node->type.dtype) >
           kg_dtype_bytes(kg_node_of(function, node->operands[0])->type.dtype);
  kg_op_class op_class = kg_ops[node->op].op_class;
  return op_class == KG_CLASS_VIEW || op_class == KG_CLASS_SOURCE || node->op == KG_OP_BITCAST;
}

static bool repeats_elements(const kg_node *node) {
  return node->op == KG_OP_BROADCAST || node->op == KG_OP_WINDOWS;
}

/* What an element costs if it reads no memory, and else more than any formula. */
static int formula_cost(const kg_node *node, const int *costs) {
  kg_op_class op_class = kg_ops[node->op].op_class;
  bool computes = kg_is_elementwise(node->op) || op_class == KG_CLASS_VIEW ||
                  (op_class == KG_CLASS_SOURCE && !kg_is_input(node));
  /* Even a remainder is cheaper than a mask that takes quadratic memory. */
  int cost = kg_is_float(node->type.dtype) ? 1 + FLOAT_COST * kg_ops[node->op].cost : 1;
  for (int i = 0; i < node->operand_count && computes; i++)
    cost += costs[node->operands[i]];
  return computes && cost <= COSTLIEST_FORMULA ? cost : COSTLIEST_FORMULA + 1;
}

/* A gather may take an element many times, but costs little if it takes few of them. */
static bool gathers_much(const kg_function *function, const kg_node *node, int operand) {
  enum { SPARSE = 16 };
  if (node->op != KG_OP_GATHER)
    return false;
  kg_type table = kg_node_of(function, node->operands[0])->type;
  return operand > 0 || SPARSE * kg_typical(kg_element_count(function->exprs, node->type)) >
                            kg_typical(kg_element_count(function->exprs, table));
}

/* How often each node would be computed for one element of its users: 0, 1, or 2 for more. */
static const int *count_uses(const kg_groups *g) {
  const kg_function *function = g->function;
  int *uses = KG_NEW(g->arena, int, function->nodes.count);
  for (kg_value v = function->nodes.count - 1; v >= 0; v--) {
    const kg_node *node = kg_node_of(function, v);
    if (!uses[v] && !g->roles[v])
      continue;
    /* What is padded may then be stored by its own producer, and the padding by nobody. */
    bool passes = is_free(function, node) || node->op == KG_OP_PAD;
    int passed = passes && !g->roles[v] ? uses[v] : 1;
    for (int i = 0; i < node->operand_count; i++) {
      bool repeats = repeats_elements(node) || gathers_much(function, node, i);
      if (i == 0 || node->operands[i] != node->operands[0] || !kg_is_elementwise(node->op))
        uses[node->operands[i]] = uses[node->operands[i]] + passed + repeats > 1 ? 2 : 1;
    }
    uses[v] += !uses[v];
  }
  return uses;
}

bool kg_is_opaque(const kg_function *function, kg_value value) {
  const kg_node *node = kg_node_of(function, value);
  if (node->op == KG_OP_RESULT)
    node = kg_node_of(function, node->operands[0]);
  kg_op_class op_class = kg_ops[node->op].op_class;
  return op_class == KG_CLASS_ROUTINE || op_class == KG_CLASS_CONTROL;
}

static void anchor(kg_groups *g, kg_value value) {
  const kg_node *node = kg_node_of(g->function, value);
  bool joint = kg_is_fold(g->function, value) || g->roles[value] == KG_ROLE_OPAQUE;
  int group = node->op == KG_OP_RESULT && joint ? node->operands[0] : value;
  g->owner[value] = group;
  g->groups[group].rank = group;
  KG_PUSH(g->arena, g->groups[group].anchors, value);
}

/* The nodes whose elements `value` is computed from. A further result of a reduction repeats it. */
static const kg_node *source_of(const kg_groups *g, kg_value value) {
  const kg_node *node = kg_node_of(g->function, value);
  bool repeats = node->op == KG_OP_RESULT && g->roles[value] != KG_ROLE_OPAQUE;
  return repeats ? kg_node_of(g->function, node->operands[0]) : node;
}

/* Anchors the heaviest operands of `value` until its tree is light enough, and returns its weight.
 */
static int lighten(kg_groups *g, kg_value value, int *weights) {
  const kg_node *node = source_of(g, value);
  int repeats = node->op == KG_OP_REDUCE ? kg_unrolled_length(g->function, node) : 1;
  for (;;) {
    int64_t weight = 1;
    kg_value heaviest = 0;
    for (int i = 0; i < node->operand_count; i++) {
      weight += (int64_t)weights[node->operands[i]] * (repeats > 1 ? repeats : 1);
      if (i == 0 || weights[node->operands[i]] > weights[heaviest])
        heaviest = node->operands[i];
    }
    if (weight <= (repeats_elements(node) ? HEAVIEST_REPEATED : HEAVIEST_TREE) ||
        weights[heaviest] == 1)
      return weight <= HEAVIEST_TREE ? (int)weight : HEAVIEST_TREE;
    anchor(g, heaviest);
    weights[heaviest] = 1;
  }
}

static void collect_reads(kg_groups *g, kg_value reader, kg_value value) {
  const kg_node *node = source_of(g, value);
  for (int i = 0; i < node->operand_count; i++) {
    kg_value operand = node->operands[i];
    if (g->owner[operand] == KG_INLINED && !kg_is_input(kg_node_of(g->function, operand))) {
      collect_reads(g, reader, operand);
    } else {
      kg_list_insert(g->arena, &g->reads[reader], operand);
      kg_list_insert(g->arena, &g->readers[operand], reader);
    }
  }
}

/* Whatever overwrites the source of a saved slice is taken to read the slice. So it runs later, and
 * the slice joins no group that must follow it. */
static void await_saved_slices(kg_groups *g, kg_value writer) {
  const kg_node *node = kg_node_of(g->function, writer);
  if (g->roles[writer] != KG_ROLE_PATCH && node->op != KG_OP_SCATTER)
    return;
  for (int i = 0; i < kg_result_count(node); i++) {
    const kg_list *readers = &g->readers[kg_unreshaped(g->function, node->operands[i])];
    for (int j = 0; j < readers->count && readers->items[j] < writer; j++)
      if (g->roles[readers->items[j]] == KG_ROLE_SAVED) {
        kg_list_insert(g->arena, &g->reads[writer], readers->items[j]);
        kg_list_insert(g->arena, &g->readers[readers->items[j]], writer);
      }
  }
}

kg_groups kg_find_anchors(const kg_function *function, const kg_role *roles, bool fine) {
  kg_arena *arena = function->arena;
  int count = function->nodes.count, *weights = KG_NEW(arena, int, count);
  kg_groups g = {function,
                 arena,
                 KG_NEW(arena, int, count),
                 roles,
                 KG_NEW(arena, kg_list, count),
                 KG_NEW(arena, kg_list, count),
                 KG_NEW(arena, kg_group, count)};
  const int *uses = count_uses(&g);
  int *costs = KG_NEW(arena, int, count);
  for (kg_value v = 0; v < count; v++) {
    const kg_node *node = kg_node_of(function, v);
    g.owner[v] = KG_INLINED;
    costs[v] = formula_cost(node, costs);
    bool is_formula = costs[v] <= COSTLIEST_FORMULA;
    weights[v] = uses[v] && roles[v] != KG_ROLE_OPAQUE && !is_formula ? lighten(&g, v, weights) : 1;
    bool moves = node->operand_count && !kg_is_elementwise(node->op) && !repeats_elements(node);
    if (uses[v] && (roles[v] || kg_is_fold(function, v) || (fine && moves) ||
                    (uses[v] > 1 && !is_free(function, node) && !is_formula))) {
      anchor(&g, v);
      weights[v] = 1;
    }
  }
  for (kg_value v = 0; v < count; v++)
    if (g.owner[v] != KG_INLINED) {
      collect_reads(&g, v, v);
      await_saved_slices(&g, v);
    }
  return g;
}

void kg_dissolve_anchor(kg_groups *g, kg_value anchor) {
  const kg_list *reads = &g->reads[anchor], *readers = &g->readers[anchor];
  for (int i = 0; i < reads->count; i++)
    list_remove(&g->readers[reads->items[i]], anchor);
  for (int r = 0; r < readers->count; r++) {
    kg_value reader = readers->items[r];
    list_remove(&g->reads[reader], anchor);
    for (int i = 0; i < reads->count; i++) {
      kg_list_insert(g->arena, &g->reads[reader], reads->items[i]);
      kg_list_insert(g->arena, &g->readers[reads->items[i]], reader);
    }
  }
  list_remove(&g->groups[g->owner[anchor]].anchors, anchor);
  g->owner[anchor] = KG_INLINED;
}
