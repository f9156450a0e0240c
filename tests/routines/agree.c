/* The programs of this folder against the evaluator, on every device. A seed gives their small
 * inputs the methods and the many passes that large ones get. */
#include "ir/graph.h"
#include "tests/programs/values.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const names[] = {"sort_keys",
                                    "sort_long",
                                    "sort_opaque",
                                    "sort_symbolic",
                                    "top_k",
                                    "top_k_symbolic",
                                    "scan",
                                    "scan_bodies",
                                    "scan_drift",
                                    "scan_symbolic",
                                    "scatter_rows",
                                    "scatter_scalars",
                                    "scatter_windows",
                                    "scatter_symbolic",
                                    "scatter_products"};

enum { LONGEST_TEXT = 4096, MOST_DIMS = 4 };

static uint64_t first_seed, last_seed;
static const char *only;

static void read_text(const char *name, char *text) {
  (void)snprintf(text, LONGEST_TEXT, "%s/tests/routines/programs/%s.kir", source_folder(), name);
  FILE *file = fopen(text, "rb");
  if (!file) {
    fail_msg("cannot open %s", text);
    return;
  }
  text[fread(text, 1, LONGEST_TEXT - 1, file)] = 0;
  assert_int_equal(fclose(file), 0);
}

/* Floats are eighths, with many ties. An argument whose name starts with "wild" also has zeros,
 * infinities and subnormals of both signs, and one that starts with "nans" has NaNs as well. */
static uint64_t draw(kgen_dtype dtype, const char *name, uint64_t *state) {
  static const double specials[] = {0.0, -0.0, INFINITY, -INFINITY, 1e-40, -1e-40};
  bool nans = strncmp(name, "nans", 4) == 0, wild = nans || strncmp(name, "wild", 4) == 0;
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  uint64_t bits = *state ^ *state >> 32;
  if (!kg_is_float(dtype))
    return dtype == KGEN_I1 ? bits % 16 != 0 : bits;
  double value = (double)(bits >> 8 & (wild ? 1023 : 15)) / 8 - (wild ? 64 : 1);
  if (wild && bits % 8 == 0)
    value = nans && bits % 64 == 0 ? copysign(NAN, value) : specials[(bits >> 20) % 6];
  else if (wild && bits % 2)
    value *= 1 + (double)(bits >> 40) * 0x1p-24;
  return kg_float_to_bits(dtype, value);
}

static void *make_argument(const kgen_graph *graph, int position, const int64_t *dims) {
  kg_port port = graph->main->parameters.items[position];
  kg_type type = kg_node_of(graph->main, port.value)->type;
  size_t size = kgen_dtype_size(type.dtype), count = 1;
  for (int i = 0; i < type.rank; i++)
    count *= (size_t)kg_expr_evaluate(type.dims[i], dims);
  char *elements = test_malloc(count * size + 1);
  uint64_t state = (uint64_t)position;
  for (size_t i = 0; i < count; i++) {
    uint64_t bits = draw(type.dtype, port.name, &state);
    memcpy(elements + i * size, &bits, size);
  }
  return elements;
}

static kgen_reference *evaluate(const kgen_graph *graph, const int64_t *dims,
                                const void **arguments) {
  kgen_reference *reference = NULL;
  for (int i = 0; i < graph->main->parameters.count; i++)
    arguments[i] = make_argument(graph, i, dims);
  assert_ok(kgen_reference_evaluate(graph, dims, arguments, NULL, &reference));
  return reference;
}

/* The evaluator must be sure of every element. */
static void check(const place *where, const char *label, const kgen_graph *graph,
                  kgen_program *program, const int64_t *dims) {
  const void *arguments[MOST_TENSORS];
  void *results[MOST_TENSORS];
  size_t sizes[MOST_TENSORS];
  kgen_reference *reference = evaluate(graph, dims, arguments);
  if (run_guarded(where, program, graph->dimensions.count ? dims : NULL, arguments, results, sizes))
    fail_msg("%s: %s", label, kgen_error_message());
  for (size_t i = 0; i < kgen_graph_result_count(graph); i++) {
    kgen_agreement found = {.struct_size = sizeof found};
    assert_ok(kgen_reference_compare(reference, i, results[i], sizes[i], &found));
    if (found.mismatches || found.unchecked)
      fail_msg("%s at %d, %d, %d: result %d has %d wrong and %d unchecked. %s", label, (int)dims[0],
               (int)dims[1], (int)dims[2], (int)i, (int)found.mismatches, (int)found.unchecked,
               found.first_mismatch);
    free(results[i]);
  }
  kgen_reference_release(reference);
  free_arguments(graph, arguments);
}

/* A symbolic program opens with its dimensions' values, "# sizes: 2 3, 5 8", and compiles once. */
static void check_program(const place *where, const char *name, uint64_t seed) {
  char text[LONGEST_TEXT], label[64];
  read_text(name, text);
  (void)snprintf(label, sizeof label, "%s with seed %d", name, (int)seed);
  kgen_graph *graph = parse_program(text);
  kgen_program *program = NULL;
  assert_true(graph->dimensions.count <= MOST_DIMS);
  if (load_program(where, graph, (kgen_compile_options){.schedule_seed = seed}, &program))
    fail_msg("%s: %s", label, kgen_error_message());
  char *next = graph->dimensions.count ? strchr(text, ':') : text;
  do {
    int64_t dims[MOST_DIMS] = {0};
    for (int d = 0; d < graph->dimensions.count; d++)
      dims[d] = strtoll(next + 1, &next, 10);
    check(where, label, graph, program, dims);
  } while (*next == ',');
  kgen_program_release(program);
  kgen_graph_release(graph);
}

static void programs_agree(void **state) {
  int checked = 0;
  for (size_t i = 0; i < KG_COUNT(names); i++)
    for (uint64_t seed = first_seed; seed <= last_seed; seed++, checked++) {
      if (only && strcmp(names[i], only) != 0)
        break;
      check_program(*state, names[i], seed);
    }
  assert_true(checked > 0);
}

/* Usage: test_routines_agree [FIRST_SEED LAST_SEED [NAME]] */
int main(int count, char **arguments) {
  if (count > 2) {
    first_seed = strtoull(arguments[1], NULL, 10);
    last_seed = strtoull(arguments[2], NULL, 10);
    only = arguments[3];
  }
  const struct CMUnitTest tests[] = {cmocka_unit_test(programs_agree)};
  return run_in_every_place(tests, KG_COUNT(tests));
}
