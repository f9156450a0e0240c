/* The cost model for matrix products and attention. */
#include "codegen/schedule/survey.h"

#include "codegen/targets/units.h"

#include <math.h>

/* A multiply-add in a tile, against an elementwise operation with its share of loads and loops. */
static const double CPU_PRODUCT_COST = 0.25;
static const double GPU_PRODUCT_COST = 1.2; /* Before its unit's speed. */
/* A byte that another block has fetched, against one from memory. */
static const double SHARED_COST = 0.1;
/* On each of a GPU's multiprocessors, to keep enough loads in flight. */
static const double BLOCKS_FOR_BANDWIDTH = 1.5;

enum { EXPONENTIAL_COST = 20, GATHER_COST = 12 };

static double extent_of(const kg_kernel *kernel, uint64_t uses) {
  double extent = 1;
  for (int tag = 0; tag < KGEN_MAX_RANK; tag++)
    if (uses >> tag & 1)
      extent *= kg_typical(kg_find_axis(kernel, tag)->extent);
  return extent;
}

/* How often the blocks compute a term: as part of the epilogue, a score, or a staged factor. */
static double evaluations(const kg_survey *s, const kg_nest *nest, uint64_t uses) {
  const kg_kernel *kernel = s->kernel;
  uint64_t rows = kg_span_uses(&nest->rows), columns = kg_span_uses(&nest->columns);
  uint64_t folded = kg_span_uses(&kernel->inner) | kg_span_uses(&kernel->nested);
  double row_tiles = kg_typical(nest->row_tiles);
  double times = extent_of(kernel, uses | kg_span_uses(&nest->batch));
  if (!(uses & folded))
    return uses & columns ? s->outer : s->outer / (double)nest->schedule.tile;
  const kg_patch *patch = nest->contraction->patch;
  if (uses & rows && patch)
    return kg_typical(nest->grid) *
           (double)(kg_patch_length(patch, nest->schedule.rows) * patch->channel_count);
  if (uses & rows)
    return extent_of(kernel, uses | rows | kg_span_uses(&nest->batch)) * kg_typical(nest->tiles) /
           row_tiles;
  /* A CPU's thread keeps a dot's right factor from one block to the next. */
  return kg_is_cpu(s->target) && !nest->contraction->score ? times : times * row_tiles;
}

static bool is_gathered(const kg_nest *nest, const kg_access *access) {
  const kg_span *spans[] = {&nest->columns, &nest->rows, &nest->minor, &nest->kernel->nested};
  bool folded = access->index->uses & (kg_span_uses(spans[2]) | kg_span_uses(spans[3]));
  bool strided = false;
  for (int i = 0; i < (folded ? 4 : 1 + nest->contraction->turned); i++) {
    double stride = fabs(kg_stride(access->index, kg_last_axis(spans[i])));
    if (stride == 1)
      return false;
    strided |= stride > 1;
  }
  return strided;
}

static double count_accesses(const kg_survey *s, kg_nest *nest) {
  double traffic = 0;
  for (int i = 0; i < s->accesses.count; i++) {
    const kg_access *access = &s->accesses.items[i];
    double times = evaluations(s, nest, access->index->uses);
    if (!access->load && nest->phase == KG_PHASE_PARTIAL)
      continue;
    *(access->load ? &nest->bytes_read : &nest->bytes_written) += access->bytes;
    traffic += access->bytes + fmax(times * access->element_bytes - access->bytes, 0) * SHARED_COST;
    /* A load for each score must be turned, and hides a mask that a formula would show. */
    bool by_score = nest->contraction->scores.fold &&
                    access->index->uses & kg_span_uses(&nest->rows) &&
                    access->index->uses & kg_span_uses(&nest->minor);
    nest->operations += times * (by_score || is_gathered(nest, access) ? GATHER_COST : 1);
  }
  if (nest->phase == KG_PHASE_PARTIAL) {
    double bytes = s->outer * s->state_count * kg_typical(nest->segments) *
                   kg_dtype_bytes(nest->contraction->dtype);
    nest->bytes_written += bytes;
    traffic += bytes;
  }
  return traffic;
}

static double product_cost(const kg_target *target, const kg_schedule *schedule) {
  if (!kg_is_cpu(target))
    return GPU_PRODUCT_COST / kg_unit_at(schedule->unit)->speed;
  return CPU_PRODUCT_COST / (schedule->amx ? KG_AMX_SPEED : schedule->paired ? KG_PAIRED_SPEED : 1);
}

void kg_estimate_tiles(const kg_survey *s, kg_nest *nest) {
  const kg_target *target = s->target;
  const kg_contraction *c = nest->contraction;
  double products = 0;
  for (int i = 0; i < s->terms.count; i++) {
    const kg_term *term = s->terms.items[i];
    bool summand = c->scores.fold && term == c->scores.fold->args[0];
    for (int j = 0; j < c->count; j++)
      summand |= term == c->products[j].fold->args[0] && !c->score;
    if (summand) {
      products += term->uses & kg_span_uses(&s->kernel->nested) ? extent_of(s->kernel, term->uses)
                                                                : s->outer * s->inner;
    } else if (term->kind == KG_TERM_OP && term->uses) {
      nest->operations += kg_ops[term->op].cost * evaluations(s, nest, term->uses);
      nest->flops += extent_of(s->kernel, term->uses) * (term->op == KG_OP_FMA ? 2 : 1);
    }
  }
  if (c->score) {
    products += s->outer * s->inner;
    nest->operations += EXPONENTIAL_COST * s->inner * s->outer / (double)nest->schedule.tile;
  }
  nest->flops += 2 * products;
  nest->operations += products * product_cost(target, &nest->schedule);
  double moving = count_accesses(s, nest) / target->bytes_per_ns;
  /* Many a CPU has fewer cores than the typical one, so a small grid is only half a fault. */
  double busy = kg_typical(nest->grid) / target->compute_units + (kg_is_cpu(target) ? 0.5 : 0.01);
  if (!kg_is_cpu(target))
    moving /= fmin(1, busy / BLOCKS_FOR_BANDWIDTH);
  double computing = nest->operations / target->ops_per_ns / fmin(1, busy);
  nest->nanoseconds = target->launch_ns + fmax(moving, computing) + 0.25 * fmin(moving, computing);
}
