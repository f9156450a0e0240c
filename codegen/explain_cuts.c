/* The values that pass between a plan's steps. Fusion has said why for those between its groups,
 * and for the rest the steps themselves tell. */
#include "codegen/report.h"

const char *kgen_cut_cause_name(kgen_cut_cause cause) {
  static const char *const names[] = {"refused", "cost",  "cycle", "opaque",
                                      "update",  "split", "limit"};
  return (size_t)cause < KG_COUNT(names) ? names[cause] : "";
}

/* Null unless the step's nests store the node. */
static const kg_function *function_of(const kg_plan_launch *step, const kg_node *node) {
  for (int i = 0; i < step->nests.count; i++) {
    const kg_kernel *kernel = step->nests.items[i]->kernel;
    for (int j = 0; j < kernel->stores.count; j++)
      if (kg_node_of(kernel->function, kernel->stores.items[j].buffer) == node)
        return kernel->function;
  }
  return NULL;
}

static const char *describe_value(const kg_explainer *e, const kg_plan_launch *writer,
                                  const kg_node *node) {
  if (!node)
    return writer->nests.count ? "partial states" : "temporaries";
  kg_text text = {.arena = &e->report->arena};
  const kg_node *named = writer->action == KG_DO_KERNEL && writer->node ? writer->node : node;
  kg_print(&text, "%s %s", kg_op_title(function_of(writer, node), named),
           kgen_dtype_name(node->type.dtype));
  kg_print_shape(&text, node->type.dims, node->type.rank,
                 kg_dimension_names(e->plan->arena, e->plan->graph));
  return text.data;
}

static kgen_cut_report because(kgen_cut_cause cause, const char *reason, const kg_node *culprit) {
  return (kgen_cut_report){.cause = cause,
                           .reason = reason,
                           .reason_location = culprit ? culprit->location : (kgen_location){0},
                           .not_recomputed = ""};
}

static kgen_cut_report explain_copy(const kg_plan_launch *copy) {
  return because(KGEN_CUT_UPDATE,
                 copy->node ? "it is copied to be written over, as the original must stay"
                            : "it is copied, as a result needs memory of its own",
                 copy->node);
}

static kgen_cut_report explain_split(const kg_nest *nest) {
  bool sums_rows = nest->schedule.family == KG_ROWS && nest->schedule.tile;
  return because(KGEN_CUT_SPLIT,
                 sums_rows ? "each block reduces down its own rows, and no atomics merge them"
                 : nest->is_tuned ? "the tuned schedule splits the reduction among blocks"
                                  : "the reduction is split among blocks, to fill the machine",
                 NULL);
}

/* Its reason is null for a buffer that the reader only writes anew. */
static kgen_cut_report explain(const kg_explainer *e, const kg_plan_launch *writer,
                               const kg_plan_launch *reader, kg_plan_binding binding) {
  for (int i = 0; i < reader->nests.count; i++) {
    const kgen_cut_report *cut =
        kg_find_cut(e->cuts, binding.holds, reader->nests.items[i]->kernel);
    if (cut)
      return *cut;
  }
  bool overwrites = reader->action == KG_DO_KERNEL && reader->node
                        ? reader->node->op == KG_OP_SCATTER && binding.holds
                        : false;
  for (int i = 0; i < reader->nests.count; i++) {
    const kg_kernel *kernel = reader->nests.items[i]->kernel;
    overwrites |= kg_node_of(kernel->function, kernel->stores.items[0].buffer)->op == KG_OP_UPDATE;
  }
  if (binding.written && !overwrites)
    return (kgen_cut_report){0};
  if (reader->action == KG_DO_COPY || writer->action == KG_DO_COPY)
    return explain_copy(reader->action == KG_DO_COPY ? reader : writer);
  const kg_node *routine = reader->node ? reader->node : writer->node;
  if (routine)
    return because(KGEN_CUT_OPAQUE,
                   kg_format(e->plan->arena,
                             reader->node == writer->node
                                 ? "%s is a routine that takes several launches"
                                 : "%s is a routine, whose operands and results are in memory",
                             kg_ops[routine->op].name),
                   routine);
  if (!binding.holds)
    return explain_split(writer->nests.items[0]);
  return because(KGEN_CUT_OPAQUE,
                 "it passes into, out of or around a loop or a branch, through memory", NULL);
}

/* The states of one reduction, or a routine's temporaries, count as one value. */
static kgen_cut_report *find_same(const kg_explainer *e, int first, const kgen_cut_report *cut) {
  kgen_cut_report *cuts = e->report->cuts.items;
  for (int i = first; i < e->report->cuts.count; i++)
    if (cuts[i].writer == cut->writer && cuts[i].value == cut->value)
      return &cuts[i];
  return NULL;
}

static bool is_repeat(const kg_plan_launch *step, int position) {
  for (int i = 0; i < position; i++)
    if (step->bindings.items[i].buffer == step->bindings.items[position].buffer &&
        !step->bindings.items[i].written)
      return true;
  return false;
}

void kg_report_cuts(const kg_explainer *e, int step) {
  kg_arena *arena = &e->report->arena;
  const kg_plan_launch *reader = &e->plan->launches.items[step];
  for (int i = 0, first = e->report->cuts.count; i < reader->bindings.count; i++) {
    kg_plan_binding binding = reader->bindings.items[i];
    if (!binding.writer || binding.writer - 1 == step || !e->entries[binding.writer - 1] ||
        is_repeat(reader, i))
      continue;
    const kg_plan_launch *writer = &e->plan->launches.items[binding.writer - 1];
    kgen_cut_report cut = explain(e, writer, reader, binding);
    if (!cut.reason)
      continue;
    cut.writer = e->entries[binding.writer - 1] - 1;
    cut.reader = e->entries[step] - 1;
    cut.value = describe_value(e, writer, binding.holds);
    cut.location = binding.holds ? binding.holds->location : (kgen_location){0};
    cut.bytes = kg_whole(kg_typical(binding.buffer->bytes));
    cut.reason = kg_format(arena, "%s", cut.reason);
    cut.not_recomputed = kg_format(arena, "%s", cut.not_recomputed);
    kgen_cut_report *same = find_same(e, first, &cut);
    if (same)
      same->bytes = kg_whole((double)same->bytes + (double)cut.bytes);
    else
      KG_PUSH(arena, e->report->cuts, cut);
  }
}

size_t kgen_report_cut_count(const kgen_report *report) {
  return report ? (size_t)report->cuts.count : 0;
}

const kgen_cut_report *kgen_report_cut(const kgen_report *report, size_t index) {
  return index < kgen_report_cut_count(report) ? &report->cuts.items[index] : NULL;
}
