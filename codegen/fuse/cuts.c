/* Asks the search's own questions again about the groups that it ended with, and keeps the answers.
 */
#include "codegen/fuse/cuts.h"

#include "codegen/fuse/moves.h"

#include <math.h>

typedef struct inquiry {
  kg_groups *g;
  kg_pricer *pricer;
  kg_arena *arena;
  kg_map merges, dissolvings; /* What was found for a pair of groups, and for an anchor. */
} inquiry;

const char *kg_op_title(const kg_function *function, const kg_node *node) {
  if (function && node->op == KG_OP_RESULT)
    node = kg_node_of(function, node->operands[0]);
  if (node->op != KG_OP_REDUCE || node->attributes.reduce.body)
    return node->op == KG_OP_PARAMETER ? "argument" : kg_ops[node->op].name;
  kg_op combiner = node->attributes.reduce.combiner;
  if (combiner == KG_OP_ADD)
    return function && kg_repeated_factors(function, node) == 2 ? "dot" : "sum";
  return combiner == KG_OP_MUL   ? "prod"
         : combiner == KG_OP_MAX ? "max"
         : combiner == KG_OP_MIN ? "min"
                                 : kg_ops[combiner].name;
}

static const char *group_text(const inquiry *q, int group, kgen_location *at) {
  const kg_group *found = &q->g->groups[group];
  bool is_led = q->g->roles[group] != KG_ROLE_OPAQUE;
  const kg_node *node = kg_node_of(q->g->function, is_led ? found->leader : group);
  const char *title = kg_op_title(q->g->function, node);
  *at = node->location;
  return at->line ? kg_format(q->arena, "the %s at line %u", title, (unsigned)at->line)
                  : kg_format(q->arena, "a %s", title);
}

/* Says what came of a move that is not barred. `changed` is what the kernels would then be. */
static kg_bar weigh(const inquiry *q, kg_move *m, const char *changed, kgen_cut_report *cut) {
  kg_refusal refusal = {{.arena = q->arena}};
  q->pricer->refusal = &refusal;
  kg_bar bar = kg_price_move(q->g, q->pricer, m);
  q->pricer->refusal = NULL;
  if (bar)
    return bar;
  if (!isfinite(m->saving)) {
    *cut = (kgen_cut_report){.cause = KGEN_CUT_REFUSED,
                             .reason = kg_format(q->arena, "%s, %s", changed, refusal.text.data),
                             .reason_location = refusal.location};
    return bar;
  }
  *cut = (kgen_cut_report){.cause = m->saving > 0 ? KGEN_CUT_LIMIT : KGEN_CUT_COST};
  for (int i = 0; i < m->changed.count; i++)
    cut->apart_ns += q->g->groups[m->changed.groups[i]].nanoseconds;
  cut->fused_ns = cut->apart_ns - m->saving;
  /* In whole numbers, which no locale changes, and enough of them to show the difference. */
  bool is_fine = fabs(m->saving) < 1e4;
  const char *unit = is_fine ? "ns" : "us";
  double scale = is_fine ? 1 : 1e3;
  cut->reason = kg_format(q->arena, "%s, the model gives %.0f %s against %.0f %s now%s", changed,
                          cut->fused_ns / scale, unit, cut->apart_ns / scale, unit,
                          m->saving > 0 ? ", but the search is bounded and never tried that" : "");
  return bar;
}

static kgen_cut_report explain_merge(const inquiry *q, int writer, int reader) {
  kg_groups *g = q->g;
  if (kg_never_merges(g, writer) || kg_never_merges(g, reader))
    return (kgen_cut_report){
        .cause = KGEN_CUT_UPDATE,
        .reason = "an update in place stores only the new elements, in a kernel of its own"};
  kg_move m = {{2, {writer, reader}}, -1};
  if (!kg_complete_merger(g, &m.changed))
    return (kgen_cut_report){
        .cause = m.changed.count > 2 ? KGEN_CUT_CYCLE : KGEN_CUT_LIMIT,
        .reason = m.changed.count > 2
                      ? kg_format(q->arena,
                                  "more than %d kernels must run between the two, which is more "
                                  "than fusion merges at once",
                                  KG_MOST_MERGED - 2)
                      : "the two lie further apart than fusion looks for paths between them"};
  kgen_cut_report cut = {.cause = KGEN_CUT_LIMIT};
  kg_bar bar = weigh(q, &m, m.changed.count > 2 ? "with all in one kernel" : "as one kernel", &cut);
  if (bar == KG_BAR_ANCHORS)
    cut.reason = kg_format(q->arena,
                           "one kernel would have more than %d reductions, results and "
                           "shared values",
                           KG_MOST_ANCHORS);
  if (m.changed.count == 2)
    return cut;
  int between = m.changed.groups[2];
  for (int i = 2; i < m.changed.count; i++)
    between = kg_never_merges(g, m.changed.groups[i]) ? m.changed.groups[i] : between;
  const char *name = group_text(q, between, &cut.reason_location);
  cut.reason = kg_format(q->arena, "%s must run between the two, and %s", name,
                         bar == KG_BAR_LONER ? "fuses with nothing" : cut.reason);
  /* Where all would gain by merging, the cycle is not what stood in the way. */
  cut.cause = bar == KG_BAR_NONE && cut.cause == KGEN_CUT_LIMIT ? KGEN_CUT_LIMIT : KGEN_CUT_CYCLE;
  return cut;
}

static const char *explain_dissolving(const inquiry *q, kg_value anchor) {
  kg_move m;
  kgen_cut_report cut;
  switch (kg_begin_dissolving(q->g, anchor, &m)) {
  case KG_BAR_KEPT:
    return q->g->roles[anchor] == KG_ROLE_SAVED ? "its source is overwritten before then"
                                                : "it must be in memory in any case";
  case KG_BAR_FOLD: return "another schedule would round the reduction differently";
  case KG_BAR_READS:
    return kg_format(q->arena, "it is made from more than %d tensors", KG_MOST_REREAD);
  case KG_BAR_READERS:
    return kg_format(q->arena, "more than %d kernels read it", KG_MOST_MERGED - 1);
  case KG_BAR_NONE: break;
  default: return "a routine, a loop or a branch also reads it";
  }
  return weigh(q, &m, "if every reader did", &cut) ? "" : cut.reason;
}

static const kgen_cut_report *explain(inquiry *q, kg_value value, int reader) {
  int pair[] = {q->g->owner[value], reader};
  kg_map_value *merge = kg_map_slot(&q->merges, pair, sizeof pair);
  kg_map_value *dissolving = kg_map_slot(&q->dissolvings, &value, sizeof value);
  if (!merge->constant) {
    kgen_cut_report found = explain_merge(q, pair[0], pair[1]);
    merge->constant = KG_COPY(q->arena, kgen_cut_report, &found, 1);
  }
  if (!dissolving->constant)
    dissolving->constant = explain_dissolving(q, value);
  kgen_cut_report *cut = KG_COPY(q->arena, kgen_cut_report, merge->constant, 1);
  cut->not_recomputed = dissolving->constant;
  return cut;
}

static void note_reader(inquiry *q, kg_cuts *cuts, const kg_kernel *kernel) {
  const kg_groups *g = q->g;
  int reader = g->owner[kernel->stores.items[0].buffer];
  const kg_list *anchors = &g->groups[reader].anchors;
  for (int i = 0; i < anchors->count; i++)
    for (int j = 0; j < g->reads[anchors->items[i]].count; j++) {
      kg_value value = g->reads[anchors->items[i]].items[j];
      if (g->owner[value] == KG_INLINED || g->owner[value] == reader ||
          g->roles[value] == KG_ROLE_OPAQUE)
        continue;
      const void *key[] = {kg_node_of(kernel->function, value), kernel};
      kg_map_value *known = kg_map_slot(&cuts->known, (const void *)key, sizeof key);
      known->constant = known->constant ? known->constant : explain(q, value, reader);
    }
}

void kg_note_cuts(kg_groups *g, kg_pricer *pricer, kg_fused fused) {
  kg_cuts *cuts = pricer->fusion->options.cuts;
  kg_arena *arena = cuts->known.arena;
  inquiry q = {g, pricer, arena, {.arena = arena}, {.arena = arena}};
  for (int i = 0; i < fused.count; i++)
    if (fused.items[i].nests.count)
      note_reader(&q, cuts, fused.items[i].nests.items[0].kernel);
}

const kgen_cut_report *kg_find_cut(const kg_cuts *cuts, const kg_node *value,
                                   const kg_kernel *reader) {
  const void *key[] = {value, reader};
  const kg_map_value *known = kg_map_find(&cuts->known, (const void *)key, sizeof key);
  return known ? known->constant : NULL;
}
