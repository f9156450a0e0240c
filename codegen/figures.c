/* The bytes and arithmetic of a step, as sums of sizes, so that a trace can give them for any
 * launch. Each is the cost model's figure at typical sizes, and grows as the elements that it
 * counts do. */
#include "codegen/package.h"
#include "codegen/schedule/survey.h"
#include "codegen/targets/units.h"

#include <math.h>

typedef struct counter {
  kg_package *package;
  const kg_plan *plan;
  kg_launch *launch;
} counter;

/* A size in the bundle, and its typical value. */
typedef struct amount {
  kg_size size;
  double typical;
} amount;

static amount amount_of(const counter *c, kg_expr e) {
  return (amount){kg_add_size(c->package, e), kg_typical(e)};
}

static amount combine(const counter *c, kg_size_op op, amount a, amount b) {
  double typical = op == KG_SIZE_ADD ? a.typical + b.typical : a.typical * b.typical;
  return (amount){kg_add_size_step(c->package, op, a.size, b.size),
                  op == KG_SIZE_MIN ? fmin(a.typical, b.typical) : typical};
}

static amount number(const counter *c, int64_t value) {
  return (amount){kg_add_size_step(c->package, KG_SIZE_CONST, value, 0), (double)value};
}

/* Adds a figure that is `typical` where `like` is typical. */
static void add_share(const counter *c, kg_figure figure, double typical, amount like) {
  if (typical <= 0 || like.typical <= 0)
    return;
  for (int i = 0; i < c->launch->shares.count; i++) {
    kg_share *share = &c->launch->shares.items[i];
    if (share->figure == figure && share->size == like.size) {
      share->factor += typical / like.typical;
      return;
    }
  }
  KG_PUSH(c->package->arena, c->launch->shares,
          (kg_share){figure, like.size, typical / like.typical});
}

static amount points_of(const counter *c, const kg_kernel *kernel, uint64_t uses) {
  amount points = number(c, 1);
  for (int tag = 0; tag < KGEN_MAX_RANK; tag++)
    if (uses >> tag & 1 && kg_find_axis(kernel, tag))
      points = combine(c, KG_SIZE_MUL, points, amount_of(c, kg_find_axis(kernel, tag)->extent));
  return points;
}

/* The elements of one buffer that the loads, or else the stores, reach. */
static amount elements_reached(const counter *c, const kg_survey *s, int first) {
  const kg_access *accesses = s->accesses.items;
  amount reached = number(c, 0);
  for (int i = first; i < s->accesses.count; i++)
    if (accesses[i].buffer == accesses[first].buffer && !accesses[i].load == !accesses[first].load)
      reached = combine(c, KG_SIZE_ADD, reached, points_of(c, s->kernel, accesses[i].index->uses));
  kg_type type = kg_node_of(s->kernel->function, accesses[first].buffer)->type;
  amount held = number(c, 1);
  for (int i = 0; i < type.rank; i++)
    held = combine(c, KG_SIZE_MUL, held, amount_of(c, type.dims[i]));
  return combine(c, KG_SIZE_MIN, reached, held);
}

static amount bytes_reached(const counter *c, const kg_survey *s, bool written) {
  amount bytes = number(c, 0);
  kg_map seen = {.arena = c->package->arena};
  for (int i = 0; i < s->accesses.count; i++) {
    const kg_access *access = &s->accesses.items[i];
    if (!access->load == written &&
        !kg_map_slot(&seen, &access->buffer, sizeof access->buffer)->number++)
      bytes = combine(
          c, KG_SIZE_ADD, bytes,
          combine(c, KG_SIZE_MUL, elements_reached(c, s, i), number(c, access->element_bytes)));
  }
  return bytes;
}

/* A routine or a copy moves its buffers, or as much of them as its work allows. */
static amount bytes_bound(const counter *c, const kg_plan_launch *step, bool written) {
  amount bytes = number(c, 0);
  for (int i = 0; i < step->bindings.count; i++) {
    if (step->bindings.items[i].written != written)
      continue;
    amount whole = amount_of(c, step->bindings.items[i].buffer->bytes);
    bytes = combine(c, KG_SIZE_ADD, bytes,
                    step->work ? combine(c, KG_SIZE_MIN, whole, amount_of(c, step->work)) : whole);
  }
  return bytes;
}

static void count_nest(const counter *c, const kg_plan_launch *step, const kg_nest *nest) {
  amount read = number(c, 1), written = read, points = read;
  if (c->plan->graph->dimensions.count) {
    kg_survey s = {(kg_kernel *)nest->kernel, c->plan->target};
    kg_survey_kernel(&s);
    /* Partial states are buffers of the step, and no accesses of the kernel. */
    bool combines = nest->phase == KG_PHASE_COMBINE;
    read = combines ? bytes_bound(c, step, false) : bytes_reached(c, &s, false);
    written =
        nest->phase == KG_PHASE_PARTIAL ? bytes_bound(c, step, true) : bytes_reached(c, &s, true);
    points = combines ? read : points_of(c, nest->kernel, UINT64_MAX);
  }
  add_share(c, KG_BYTES_READ, nest->bytes_read, read);
  add_share(c, KG_BYTES_WRITTEN, nest->bytes_written, written);
  add_share(c, KG_FLOPS, nest->flops, points);
}

static void find_type(const counter *c, const kg_nest *nest) {
  kg_launch *launch = c->launch;
  if (nest->contraction && nest->phase != KG_PHASE_COMBINE) {
    const kg_matmul *product = &nest->contraction->products[0];
    launch->dtype = kg_narrow_factor(product->right)->dtype;
    if (product->left && !nest->contraction->score &&
        kg_narrow_factor(product->left)->dtype != launch->dtype)
      launch->dtype = nest->contraction->dtype;
    const kg_unit *unit = kg_unit_at(nest->schedule.unit);
    launch->tf32 = !kg_is_cpu(c->plan->target) && unit->needs & KG_MAY_USE_TF32;
    return;
  }
  kg_terms terms = kg_live_terms(nest->kernel);
  for (int i = 0; i < terms.count && launch->dtype != KGEN_F64; i++)
    if (kg_is_float(terms.items[i]->dtype))
      launch->dtype = terms.items[i]->dtype == KGEN_F64 ? KGEN_F64 : KGEN_F32;
}

void kg_add_figures(kg_package *package, const kg_plan *plan, const kg_plan_launch *step,
                    kg_launch *launch) {
  counter c = {package, plan, launch};
  if (step->action > KG_DO_COPY)
    return;
  launch->dtype = KGEN_I32;
  for (int i = 0; i < step->nests.count; i++) {
    count_nest(&c, step, step->nests.items[i]);
    find_type(&c, step->nests.items[i]);
  }
  for (int written = 0; written < 2 && !step->nests.count; written++) {
    amount bytes = bytes_bound(&c, step, written);
    add_share(&c, written ? KG_BYTES_WRITTEN : KG_BYTES_READ, bytes.typical, bytes);
  }
}
