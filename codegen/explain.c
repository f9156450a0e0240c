/* kgen_explain: a plan, restated for its caller. */
#include "base/api.h"
#include "base/memory.h"
#include "codegen/report.h"
#include "codegen/tune/record.h"
#include "kgen/tune.h"
#include "runtime/cache/cache.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static int by_place(const void *left, const void *right) {
  const kgen_location *a = left, *b = right;
  if (a->line != b->line)
    return a->line < b->line ? -1 : 1;
  return (a->column > b->column) - (a->column < b->column);
}

static void list_locations(kg_arena *arena, const kg_plan_launch *launch,
                           kgen_kernel_report *report) {
  KG_ARRAY(kgen_location) places = {0};
  if (launch->node && launch->node->location.line)
    KG_PUSH(arena, places, launch->node->location);
  for (int i = 0; i < launch->nests.count; i++) {
    const kg_kernel *kernel = launch->nests.items[i]->kernel;
    for (int j = 0; j < kernel->computed.count; j++) {
      const kg_node *node = kg_node_of(kernel->function, kernel->computed.items[j]);
      if (node->location.line && node->op != KG_OP_CONSTANT)
        KG_PUSH(arena, places, node->location);
    }
  }
  if (places.count)
    qsort(places.items, (size_t)places.count, sizeof *places.items, by_place);
  for (int i = 0; i < places.count; i++)
    if (i == 0 || by_place(&places.items[report->location_count - 1], &places.items[i]))
      places.items[report->location_count++] = places.items[i];
  report->locations = places.items;
}

typedef struct op_count {
  const char *title;
  int count;
  kg_value first;
} op_count;

typedef KG_ARRAY(op_count) op_counts;

static int by_first(const void *a, const void *b) {
  return ((const op_count *)a)->first - ((const op_count *)b)->first;
}

/* What only names or repeats its operand is left out, and so is a dot's product. */
static void count_ops(kg_arena *arena, const kg_kernel *kernel, kg_map *seen, op_counts *ops) {
  for (int i = 0; i < kernel->computed.count; i++) {
    const kg_node *node = kg_node_of(kernel->function, kernel->computed.items[i]);
    if (node->op == KG_OP_REDUCE && strcmp(kg_op_title(kernel->function, node), "dot") == 0)
      kg_map_slot(seen, node->operands, sizeof(kg_value))->number = 1;
  }
  for (int i = 0; i < kernel->computed.count; i++) {
    kg_value value = kernel->computed.items[i];
    const kg_node *node = kg_node_of(kernel->function, value);
    if (node->op == KG_OP_CONSTANT || node->op == KG_OP_PARAMETER || node->op == KG_OP_RESULT ||
        node->op == KG_OP_BROADCAST || node->op == KG_OP_RESHAPE ||
        kg_map_slot(seen, &value, sizeof value)->number++)
      continue;
    const char *title = kg_op_title(kernel->function, node);
    int at = 0;
    while (at < ops->count && strcmp(ops->items[at].title, title) != 0)
      at++;
    if (at == ops->count)
      KG_PUSH(arena, *ops, (op_count){title, 0, value});
    ops->items[at].count++;
    ops->items[at].first = value < ops->items[at].first ? value : ops->items[at].first;
  }
}

static const char *list_ops(const kg_explainer *e, const kg_plan_launch *launch) {
  kg_map seen = {.arena = e->plan->arena};
  op_counts ops = {0};
  for (int i = 0; i < launch->nests.count; i++)
    count_ops(e->plan->arena, launch->nests.items[i]->kernel, &seen, &ops);
  if (!ops.count)
    return launch->action == KG_DO_KERNEL && launch->node ? kg_ops[launch->node->op].name : "";
  qsort(ops.items, (size_t)ops.count, sizeof *ops.items, by_first);
  kg_text text = {.arena = &e->report->arena};
  for (int i = 0; i < ops.count; i++) {
    kg_print(&text, "%s", i ? ", " : "");
    if (ops.items[i].count > 1)
      kg_print(&text, "%d ", ops.items[i].count);
    kg_print(&text, "%s", ops.items[i].title);
  }
  return text.data;
}

static void add_once(size_t *items, size_t *count, int item) {
  for (size_t i = 0; i < *count; i++)
    if (items[i] == (size_t)item)
      return;
  items[(*count)++] = (size_t)item;
}

/* A loop's first round reads an argument under another name, and a copy that is left out passes one
 * on. */
static void list_ports(const kg_explainer *e, int step, kgen_kernel_report *report) {
  const kg_plan_launch *launch = &e->plan->launches.items[step];
  size_t *arguments = KG_NEW(&e->report->arena, size_t, launch->bindings.count);
  size_t *results = KG_NEW(&e->report->arena, size_t, launch->bindings.count);
  for (int i = 0; i < launch->bindings.count; i++) {
    kg_plan_binding binding = launch->bindings.items[i];
    if (binding.holds && binding.holds->op == KG_OP_PARAMETER &&
        !(binding.writer && e->entries[binding.writer - 1]))
      add_once(arguments, &report->argument_count, binding.holds->attributes.index);
  }
  for (int i = 0; i < launch->bindings.count; i++) {
    const kg_buffer *buffer = launch->bindings.items[i].buffer;
    while (buffer->ends_in)
      buffer = buffer->ends_in;
    if (buffer->place == KG_PLACE_RESULT && launch->bindings.items[i].written)
      add_once(results, &report->result_count, buffer->index);
  }
  report->arguments = arguments;
  report->results = results;
}

/* A schedule ends with its grid, which for people has the dimensions' own names. */
static void print_with_names(kg_text *out, const kg_plan *plan, const kg_nest *nest) {
  kg_text whole = {.arena = out->arena}, grid = {.arena = out->arena};
  kg_print_schedule(&whole, nest);
  kg_expr_print(&grid, nest->grid, NULL);
  kg_append(out, whole.data, whole.size - grid.size);
  kg_expr_print(out, nest->grid, kg_dimension_names(out->arena, plan->graph));
}

static void describe_nests(kg_arena *arena, const kg_plan *plan, const kg_plan_launch *launch,
                           kgen_kernel_report *report) {
  kg_text schedule = {.arena = arena};
  for (int i = 0; i < launch->nests.count; i++) {
    const kg_nest *nest = launch->nests.items[i];
    kg_print(&schedule, "%s", i ? "; " : "");
    print_with_names(&schedule, plan, nest);
    report->bytes_read += kg_whole(nest->bytes_read);
    report->bytes_written += kg_whole(nest->bytes_written);
    report->flops += kg_whole(nest->flops);
    report->is_tuned |= nest->is_tuned;
  }
  report->schedule = schedule.data;
}

/* A routine or a copy moves its buffers, or as much of them as its work allows. */
static void describe_opaque(kg_arena *arena, const kg_plan *plan, const kg_plan_launch *launch,
                            kgen_kernel_report *report) {
  kg_text schedule = {.arena = arena};
  if (launch->action == KG_DO_COPY)
    kg_print(&schedule, "driver copy, bytes ");
  else
    kg_print(&schedule, "%s routine, grid ", kg_ops[launch->node->op].name);
  kg_expr_print(&schedule, launch->grid, kg_dimension_names(arena, plan->graph));
  report->schedule = schedule.data;
  for (int i = 0; i < launch->bindings.count; i++) {
    kg_plan_binding binding = launch->bindings.items[i];
    double bytes = kg_typical(binding.buffer->bytes);
    *(binding.written ? &report->bytes_written : &report->bytes_read) +=
        kg_whole(launch->work ? fmin(bytes, kg_typical(launch->work)) : bytes);
  }
}

/* The loops and branches around a step, and how often they run it. */
typedef struct nesting {
  const char *text;
  double runs;
} nesting;

static void add_entry(const kg_explainer *e, int step, nesting in) {
  kg_arena *arena = &e->report->arena;
  const kg_plan_launch *launch = &e->plan->launches.items[step];
  const kg_plan_binding *bindings = launch->bindings.items;
  bool copies = launch->action == KG_DO_COPY;
  if (copies && bindings[1].buffer->shares == bindings[0].buffer)
    return;
  kgen_kernel_report entry = {
      kg_format(arena, "%s", copies ? "copy" : e->plan->kernels.items[launch->kernel]->name),
      .within = in.text, .ops = list_ops(e, launch),
      .runs = in.runs < 0 ? KGEN_UNKNOWN_RUNS : kg_whole(in.runs)};
  if (launch->nests.count)
    describe_nests(arena, e->plan, launch, &entry);
  else
    describe_opaque(arena, e->plan, launch, &entry);
  size_t *dependencies = KG_NEW(arena, size_t, launch->dependencies.count);
  for (int i = 0; i < launch->dependencies.count; i++)
    if (e->entries[launch->dependencies.items[i]])
      dependencies[entry.dependency_count++] = e->entries[launch->dependencies.items[i]] - 1;
  entry.dependencies = dependencies;
  list_locations(arena, launch, &entry);
  list_ports(e, step, &entry);
  KG_PUSH(arena, e->report->kernels, entry);
  e->entries[step] = (size_t)e->report->kernels.count;
  kg_report_cuts(e, step);
}

/* `position` is the step's among those of its own body. */
static nesting enter(const kg_explainer *e, const kg_plan_launch *step, int position, nesting in) {
  kg_text text = {.arena = &e->report->arena};
  if (step->action == KG_DO_CASE)
    return in;
  kg_print(&text, "%s%s", in.text, *in.text ? "; " : "");
  if (step->action == KG_DO_BRANCH)
    kg_print(&text, "branch %d", position);
  else
    kg_print(&text, "%s", step->action == KG_DO_REPEAT ? "counted loop" : "loop on data");
  if (step->node->location.line)
    kg_print(&text, " at line %u", (unsigned)step->node->location.line);
  if (step->action != KG_DO_REPEAT)
    return (nesting){text.data, -1};
  if (kg_is_const(step->grid))
    kg_print(&text, ", %" PRId64 " rounds", step->grid->value);
  return (nesting){text.data, in.runs < 0 ? -1 : fmin(in.runs * kg_typical(step->grid), 9e18)};
}

static void add_entries(const kg_explainer *e, int first, int count, nesting in) {
  const kg_plan_launch *steps = e->plan->launches.items;
  for (int i = first, position = 0; i < first + count; i += 1 + steps[i].body, position++)
    if (steps[i].action <= KG_DO_COPY)
      add_entry(e, i, in);
    else if (steps[i].body)
      add_entries(e, i + 1, steps[i].body, enter(e, &steps[i], position, in));
}

static void report_plan(kg_compilation *c) {
  kgen_report *report = c->output;
  c->cuts = KG_COPY(&c->arena, kg_cuts, &(kg_cuts){{.arena = &c->arena}}, 1);
  kg_plan plan = kg_plan_for(c, kg_only_target(c, "explain"));
  kg_explainer e = {report, &plan, c->cuts, KG_NEW(&c->arena, size_t, plan.launches.count)};
  add_entries(&e, 0, plan.launches.count, (nesting){"", 1});
  for (int i = 0; i < plan.in_place.count; i++) {
    int result = plan.in_place.items[i];
    KG_PUSH(&report->arena, report->in_place,
            (kgen_in_place_report){(size_t)result,
                                   (size_t)c->graph->main->results.items[result].alias - 1});
  }
  report->tuned_on = c->records ? kg_format(&report->arena, "%s", c->records->device) : NULL;
  report->workspace_bytes = kg_whole(kg_typical(plan.workspace_bytes));
}

static void explain(kg_compilation *c) { kg_prefer_tuned(c, report_plan); }

kgen_status kgen_explain(const kgen_graph *graph, const kgen_compile_options *options,
                         kgen_report **report) {
  KG_REQUIRE_OUTPUT(report);
  KG_REQUIRE(graph);
  kgen_compile_options own;
  KG_RETURN_IF_FAILED(kg_begin_compiling(options, &own));
  kgen_report *made = kg_calloc(1, sizeof *made);
  kgen_status status =
      made ? kg_run_compilation(graph, &own, explain, made) : KGEN_ERROR_OUT_OF_MEMORY;
  kg_cache_end(own.cache);
  if (status == KGEN_OK)
    *report = made;
  else
    kgen_report_release(made);
  return status;
}

size_t kgen_report_kernel_count(const kgen_report *report) {
  return report ? (size_t)report->kernels.count : 0;
}

const kgen_kernel_report *kgen_report_kernel(const kgen_report *report, size_t index) {
  return index < kgen_report_kernel_count(report) ? &report->kernels.items[index] : NULL;
}

int64_t kgen_report_workspace_bytes(const kgen_report *report) {
  return report ? report->workspace_bytes : 0;
}

size_t kgen_report_in_place_count(const kgen_report *report) {
  return report ? (size_t)report->in_place.count : 0;
}

const kgen_in_place_report *kgen_report_in_place(const kgen_report *report, size_t index) {
  return index < kgen_report_in_place_count(report) ? &report->in_place.items[index] : NULL;
}

const char *kgen_report_tuned_on(const kgen_report *report) {
  return report ? report->tuned_on : NULL;
}

void kgen_report_release(kgen_report *report) {
  if (report)
    kg_arena_free(&report->arena);
  kg_free(report);
}
