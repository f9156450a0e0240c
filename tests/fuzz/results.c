/* Fuzzes the answers: a small program runs on the CPU, and must agree with the reference. */
#include "base/hash.h"
#include "ir/expr_form.h"
#include "ir/graph.h"
#include "ir/number.h"
#include "ir/scan.h"
#include "kgen/reference.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

enum { MOST_NODES = 100, MOST_ELEMENTS = 1 << 13, MARGIN = 64, UNWRITTEN = 0xa5 };

typedef struct trial {
  kg_arena *arena;
  const kgen_graph *graph;
  const char *text;
  int64_t *dims;
  uint64_t random;
  kgen_tensor *tensors; /* The arguments, then the results. */
  size_t *bytes;
  kgen_reference *reference;
  kgen_program *program;
} trial;

static uint64_t below(trial *t, uint64_t count) {
  t->random = kg_hash(&t->random, sizeof t->random);
  return t->random % count;
}

/* Such an op may rightly give anything, or never end, unless the program keeps a promise. */
static bool takes_a_promise(const trial *t, const kg_node *node) {
  switch (node->op) {
  case KG_OP_WHILE: return true;
  case KG_OP_SORT: return strstr(t->text, "by") != NULL;
  case KG_OP_SCAN: return node->attributes.scan.body != NULL;
  case KG_OP_SCATTER:
    return node->attributes.scatter->unique_indices || node->attributes.scatter->indices_are_sorted;
  default: return false;
  }
}

static bool suits(const trial *t, const kg_function *function) {
  for (kg_value value = 0; value < function->nodes.count; value++) {
    const kg_node *node = kg_node_of(function, value);
    double elements = 1;
    for (int axis = 0; axis < node->type.rank; axis++)
      elements *= (double)kg_greatest(kg_expr_evaluate(node->type.dims[axis], t->dims), 1);
    if (value == MOST_NODES || elements > MOST_ELEMENTS || takes_a_promise(t, node))
      return false;
    for (int i = 0; kg_inner_function(node, i); i++)
      if (!suits(t, kg_inner_function(node, i)))
        return false;
  }
  return true;
}

/* Raises if the program does not suit. */
static void choose_dims(void *context) {
  static const int64_t sizes[] = {0, 1, 2, 3, 5, 8, 17, 35, 70};
  trial *t = context;
  t->dims = KG_NEW(t->arena, int64_t, t->graph->dimensions.count);
  for (int i = 0; i < t->graph->dimensions.count; i++) {
    const kgen_dimension_info *dim = &t->graph->dimension_infos[i];
    int64_t size = kg_least(sizes[below(t, KG_COUNT(sizes))], dim->max);
    t->dims[i] = kg_greatest(size - size % dim->multiple, dim->min);
  }
  kg_check_dimensions(t->graph, t->dims);
  if (!suits(t, t->graph->main))
    kg_raise(KGEN_ERROR_LIMIT, "the program is too large, or rests on a promise");
}

static void fill(trial *t, const kgen_tensor *tensor, size_t count) {
  for (size_t i = 0; i < count; i++) {
    int64_t number = (int64_t)below(t, 25) - 8;
    kg_store_element(tensor->data, tensor->dtype, i,
                     kg_is_float(tensor->dtype)
                         ? kg_float_to_bits(tensor->dtype, (double)number / 4)
                     : tensor->dtype == KGEN_I1 ? (uint64_t)number & 1
                                                : (uint64_t)number);
  }
}

static void make_tensor(trial *t, int position, kg_port port, bool is_argument) {
  kg_type type = kg_node_of(t->graph->main, port.value)->type;
  kgen_tensor *tensor = &t->tensors[position];
  *tensor = (kgen_tensor){.dtype = type.dtype, type.rank};
  size_t count = 1;
  for (int axis = 0; axis < type.rank; axis++)
    count *= (size_t)(tensor->shape[axis] = kg_expr_evaluate(type.dims[axis], t->dims));
  size_t bytes = t->bytes[position] = count * kgen_dtype_size(type.dtype);
  char *room = memset(kg_alloc(t->arena, bytes + 3 * (size_t)MARGIN, 1), UNWRITTEN,
                      bytes + 3 * (size_t)MARGIN);
  tensor->data = room + MARGIN + (0 - (uintptr_t)room) % MARGIN;
  fill(t, tensor, is_argument ? count : 0);
}

static void expect_agreement(const trial *t, size_t result, size_t position) {
  const unsigned char *data = t->tensors[position].data;
  kgen_agreement agreement = {sizeof agreement};
  EXPECT(kgen_reference_compare(t->reference, result, data, t->bytes[position], &agreement) ==
         KGEN_OK);
  if (agreement.mismatches)
    kg_raise(KGEN_ERROR_INTERNAL, "result %zu is wrong: %s", result, agreement.first_mismatch);
  for (size_t i = 0; i < MARGIN; i++)
    EXPECT(data[t->bytes[position] + i] == UNWRITTEN && (data - MARGIN)[i] == UNWRITTEN);
}

static bool agrees(trial *t, const kgen_compile_options *options) {
  static kgen_device *device;
  EXPECT(device || kgen_device_open("cpu", NULL, &device) == KGEN_OK);
  const kg_function *entry = t->graph->main;
  int arguments = entry->parameters.count, results = entry->results.count;
  t->tensors = KG_NEW(t->arena, kgen_tensor, arguments + results);
  t->bytes = KG_NEW(t->arena, size_t, arguments + results);
  const void **elements = KG_NEW(t->arena, const void *, arguments);
  for (int i = 0; i < arguments; i++) {
    make_tensor(t, i, entry->parameters.items[i], true);
    elements[i] = t->tensors[i].data;
  }
  for (int i = 0; i < results; i++)
    make_tensor(t, arguments + i, entry->results.items[i], false);
  kgen_reference_options exactness = {sizeof exactness, options->strict};
  kgen_launch_options sizes = {sizeof sizes, t->dims};
  if (!is_accepted(
          kgen_reference_evaluate(t->graph, t->dims, elements, &exactness, &t->reference)) ||
      !is_accepted(kgen_program_compile(device, t->graph, options, &t->program)))
    return false;
  EXPECT(kgen_launch(t->program, NULL, t->tensors, (size_t)arguments, t->tensors + arguments,
                     (size_t)results, &sizes) == KGEN_OK);
  for (size_t i = 0; i < (size_t)results; i++)
    expect_agreement(t, i, (size_t)arguments + i);
  return true;
}

static bool run(kg_arena *arena, kg_bytes input) {
  settings chosen = read_settings(arena, &input);
  kgen_graph *graph = parse_input(input);
  trial t = {arena, graph, kg_span_copy(arena, (kg_span){input.data, input.size}),
             .random = kg_hash(chosen.line, strlen(chosen.line))};
  chosen.options.targets = NULL;
  bool accepted = graph && is_accepted(kg_try(choose_dims, &t)) && agrees(&t, &chosen.options);
  kgen_program_release(t.program);
  kgen_reference_release(t.reference);
  kgen_graph_release(graph);
  return accepted;
}

static void make_seeds(seeds *out) { add_sources_with_settings(out, KIR); }

const fuzz_target fuzz_results = {"results", run, make_seeds, KIR, true};
