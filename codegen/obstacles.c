/* Judging products against the table of units. A target that has none is judged as any GPU would
 * be, so that a program gets the same advice wherever it is tried. */
#include "codegen/obstacles.h"

#include "codegen/schedule/tiler.h"

#include <math.h>

static double extent_of(const kg_kernel *kernel, uint64_t uses) {
  double extent = 1;
  for (int tag = 0; tag < KGEN_MAX_RANK; tag++)
    if (uses >> tag & 1)
      extent *= kg_typical(kg_find_axis(kernel, tag)->extent);
  return extent;
}

/* A kernel's first product, tiled or not. */
typedef struct product {
  kg_matmul terms;
  bool is_small;
} product;

static product find_product(const kg_nest *nest) {
  const kg_kernel *kernel = nest->kernel;
  if (nest->contraction && nest->contraction->score)
    return (product){nest->contraction->scores};
  uint64_t outer = kg_span_uses(&kernel->outer);
  kg_terms terms = kg_live_terms(kernel);
  for (int i = 0; i < terms.count; i++) {
    kg_term *fold = terms.items[i];
    if (fold->kind != KG_TERM_FOLD || fold->fold != KG_FOLD_PLAIN || fold->op != KG_OP_ADD ||
        fold->over_outer || fold->dtype == KGEN_I1 || !kg_is_op(fold->args[0], KG_OP_MUL))
      continue;
    kg_term *left = fold->args[0]->args[0], *right = fold->args[0]->args[1];
    uint64_t rows = outer & left->uses & ~right->uses, columns = outer & right->uses & ~left->uses;
    if (rows && columns)
      return (product){{fold, left, right},
                       extent_of(kernel, rows | columns) < KG_LEAST_AREA ||
                           extent_of(kernel, kg_span_uses(&kernel->inner)) < KG_LEAST_DEPTH};
  }
  return (product){0};
}

/* A unit that multiplies whole f32s is hardly faster than plain arithmetic. */
static bool is_fast(const kg_unit *unit, const kg_target *target) {
  return unit->instruction &&
         (unit->factor_dtype != KGEN_F32 || unit->needs & target->capabilities & KG_MAY_USE_TF32);
}

static bool takes(const kg_unit *unit, kg_matmul terms) {
  return unit->sum_dtype == terms.fold->dtype && kg_unit_takes(unit, terms.left) &&
         kg_unit_takes(unit, terms.right);
}

/* By the roofline: the units can save only what the arithmetic takes beyond the memory's time. */
static int percent_saved(const kg_nest *nest, const kg_target *target, int speed) {
  int present = nest->contraction ? kg_unit_at(nest->schedule.unit)->speed : 1;
  double moving = (nest->bytes_read + nest->bytes_written) / target->bytes_per_ns;
  double plain = nest->flops / 2 / target->ops_per_ns;
  double now = fmax(moving, plain / present), then = fmax(moving, plain / speed);
  return (int)(100 * fmax(now - then, 0) / (now + target->launch_ns));
}

static kgen_location locate(const kg_kernel *kernel) {
  for (int i = 0; i < kernel->computed.count; i++) {
    const kg_node *node = kg_node_of(kernel->function, kernel->computed.items[i]);
    if (node->op == KG_OP_REDUCE &&
        kg_node_of(kernel->function, node->operands[0])->op == KG_OP_MUL)
      return node->location;
  }
  return (kgen_location){0};
}

static kg_slow_product judge(const kg_plan *plan, const kg_nest *nest, product p) {
  const kg_target *target = plan->target;
  bool suits_any = false, suits_own = false;
  int speed = 0; /* Of the target's best unit for sums of this sort; 0 if it has none. */
  for (int i = 0; kg_unit_at(i); i++) {
    const kg_unit *unit = kg_unit_at(i);
    bool own = unit->instruction && (kg_has_unit(target, unit) || kg_has_group_unit(target, unit));
    suits_any |= is_fast(unit, target) && takes(unit, p.terms);
    suits_own |= own && takes(unit, p.terms);
    if (own && kg_is_float(unit->sum_dtype) == kg_is_float(p.terms.fold->dtype) &&
        unit->speed > speed)
      speed = unit->speed;
  }
  kg_obstacle obstacle = KG_OBSTACLE_NONE;
  if (p.is_small)
    obstacle = KG_OBSTACLE_SIZE;
  else if (!suits_any || (speed && !suits_own))
    obstacle = KG_OBSTACLE_TYPE;
  else if (plan->strict && kg_is_float(p.terms.fold->dtype))
    obstacle = KG_OBSTACLE_STRICT;
  else
    return (kg_slow_product){0};
  kgen_dtype left = kg_narrow_factor(p.terms.left)->dtype;
  return (kg_slow_product){
      obstacle, left == kg_narrow_factor(p.terms.right)->dtype ? left : p.terms.fold->dtype,
      speed ? percent_saved(nest, target, speed) : -1, locate(nest->kernel)};
}

kg_slow_product kg_find_obstacle(const kg_plan *plan, const kg_plan_launch *step) {
  kg_slow_product found = {0};
  for (int i = 0; i < step->nests.count && !found.obstacle; i++) {
    const kg_nest *nest = step->nests.items[i];
    product p = nest->phase != KG_PHASE_COMBINE && nest->kernel->inner.count ? find_product(nest)
                                                                             : (product){0};
    if (p.terms.fold)
      found = judge(plan, nest, p);
  }
  return found;
}

/* Positions */

typedef struct sums {
  kg_arena *arena;
  kg_map functions, positions; /* The second is by location: the first sum there, from 1. */
  KG_ARRAY(kgen_location) locations;
} sums;

static void list_sums(sums *all, const kg_function *function) {
  if (kg_map_slot(&all->functions, (const void *)&function, sizeof(void *))->number++)
    return;
  for (int i = 0; i < function->nodes.count; i++) {
    const kg_node *node = kg_node_of(function, i);
    for (int j = 0; kg_inner_function(node, j); j++)
      list_sums(all, kg_inner_function(node, j));
    if (node->op != KG_OP_DOT && node->op != KG_OP_REDUCE)
      continue;
    KG_PUSH(all->arena, all->locations, node->location);
    kg_map_value *first = kg_map_slot(&all->positions, &node->location, sizeof node->location);
    if (!first->number && node->location.line)
      first->number = all->locations.count;
  }
}

void kg_relocate_products(kg_arena *scratch, kg_bundle *bundle, const struct kgen_graph *graph,
                          bool to_positions) {
  sums all = {scratch, {scratch}, {scratch}};
  for (int i = 0; i < bundle->variants.count; i++)
    for (int j = 0; j < bundle->variants.items[i].launches.count; j++) {
      kgen_location *at = &bundle->variants.items[i].launches.items[j].product.location;
      if (!at->line)
        continue;
      list_sums(&all, graph->main);
      if (to_positions)
        *at = (kgen_location){(uint32_t)kg_map_slot(&all.positions, at, sizeof *at)->number};
      else
        *at = at->line <= (uint32_t)all.locations.count ? all.locations.items[at->line - 1]
                                                        : (kgen_location){0};
    }
}
