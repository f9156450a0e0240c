/* On a GPU, a value that is not finite reaches just the rows of attention that give its key weight.
 * The evaluator allows either outcome for a masked one, so the results are worked out here. */
#include "tests/matrix/examples.h"

#include "base/arena.h"
#include "base/dtype.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { HEADS, ROWS, KEYS, WIDTH };

/* Row r has the keys from r + from to r + to. */
typedef struct trial {
  const char *type, *scores; /* The second is made from `s` and `live`. */
  int from, to;
  int small[4], large[4];
  bool drops; /* Key r - 1 still counts, but a factor takes its weight away. */
} trial;

static const trial trials[] = {
    {"bf16", "where(live, s, -inf)", -999, 0, {2, 70, 72, 64}, {32, 4096, 4096, 64}},
    {"f16", "where(live, s, -1e9)", 66, 90, {2, 20, 136, 72}, {32, 4096, 4096, 80}},
    {"f32", "s + where(live, 0.0, -1e30)", 3, 40, {2, 40, 70, 32}, {32, 4096, 4096, 32}},
    {"bf16", "where(live, s, -inf)", -999, 0, {2, 20, 40, 32}, {32, 4096, 4096, 64}, true},
    /* Keys that several blocks share, with a few rows or only one. */
    {"f32", "where(live, s, -inf)", -999, 100, {2, 1, 300, 32}, {64, 1, 4096, 64}},
    {"bf16", "where(live, s, -1e9)", -999, 300, {2, 4, 600, 32}, {8, 4, 8192, 128}},
};

/* Each column is finite at most keys. Those that are not meet in every way. */
static double value_at(int key, int column) {
  static const double wild[] = {NAN, INFINITY, -INFINITY};
  return key % 67 == column * 5 % 67 && column % 4 != 3 ? wild[(column + key / 67) % 3] : column;
}

/* The scores are equal, so a row's result is the mean of its live values. */
static double result_at(const trial *t, int row, int column) {
  double sum = 0, count = 0;
  for (int key = 0; key < t->small[KEYS]; key++)
    if (key >= row + t->from && key <= row + t->to) {
      sum += t->drops && key == row - 1 ? 0 : value_at(key, column);
      count++;
    }
  return sum / count;
}

static void check(const place *where, const trial *t) {
  kg_arena arena = {0};
  example e = {.program = kg_format(&arena,
                                    "(q: %s[$0, $1, $3], k: %s[$0, $2, $3], v: %s[$0, $2, $3]) {\n"
                                    "  s = einsum(\"hqd,hkd->hqk\", q, k, f32)\n"
                                    "  ahead = iota(i32[$1, $2], 1) - iota(i32[$1, $2], 0)\n"
                                    "  live = (ahead >= %d) & (ahead <= %d)\n"
                                    "  return matmul(%s(softmax(%s)%s), v, f32) }",
                                    t->type, t->type, t->type, t->from, t->to, t->type, t->scores,
                                    t->drops ? " * f32(ahead != -1)" : "")};
  kgen_graph *graph = sized_graph(&e, t->small), *large = sized_graph(&e, t->large);
  kgen_dtype dtype = kgen_graph_argument(graph, 2)->dtype;
  size_t size = kgen_dtype_size(dtype), count = fixed_count(kgen_graph_argument(graph, 2)),
         bytes = 0;
  char *zeros = kg_alloc(&arena, count, size), *values = kg_alloc(&arena, count, size);
  int width = t->small[WIDTH];
  for (size_t i = 0; i < count; i++) {
    uint64_t bits =
        kg_float_to_bits(dtype, value_at((int)i / width % t->small[KEYS], (int)i % width));
    memcpy(values + i * size, &bits, size);
  }
  kgen_program *program = NULL;
  void *result = NULL;
  kgen_compile_options options = {.schedule_like = large};
  assert_ok(load_program(where, graph, options, &program));
  assert_ok(
      run_guarded(where, program, NULL, (const void *[]){zeros, zeros, values}, &result, &bytes));
  for (int i = 0; i < (int)(bytes / sizeof(float)); i++) {
    int row = i / width % t->small[ROWS], column = i % width;
    double got = ((const float *)result)[i], wanted = result_at(t, row, column);
    if (isnan(wanted) ? !isnan(got) : got != wanted && !(fabs(got - wanted) < 1e-3))
      fail_msg("%s in %s for %s: row %d, column %d is %g, not %g", t->scores, t->type,
               where->target, row, column, got, wanted);
  }
  free(result);
  kgen_program_release(program);
  kgen_graph_release(graph);
  kgen_graph_release(large);
  kg_arena_free(&arena);
}

static void values_reach_only_their_live_rows(void **state) {
  place where = *(const place *)*state;
  if (where.is_cpu)
    skip();
  for (const trial *t = trials; t < trials + KG_COUNT(trials); t++)
    check(&where, t);
  if (strncmp(where.target, "sm_", 3) != 0)
    return;
  where.target = "sm_75";
  for (const trial *t = trials; t < trials + KG_COUNT(trials); t++)
    check(&where, t);
}

/* Every key but the peak has the subnormal weight e^-88, and key 3 has the only values. */
static void check_faint_key(const place *where, int peak) {
  kg_arena arena = {0};
  example e = {.program =
                   kg_format(&arena,
                             "(q: bf16[$0, $1, $3], k: bf16[$0, $2, $3], v: bf16[$0, $2, $3]) {\n"
                             "  s = einsum(\"hqd,hkd->hqk\", q, k, f32)\n"
                             "  m = s + where(iota(i32[$2]) == %d, 0.0, -88.0)\n"
                             "  return matmul(bf16(softmax(m)), v, f32) }",
                             peak)};
  static const int small[] = {2, 20, 300, 32}, full[] = {32, 4096, 4096, 32};
  kgen_graph *graph = sized_graph(&e, small), *large = sized_graph(&e, full);
  size_t count = fixed_count(kgen_graph_argument(graph, 2)), bytes = 0;
  uint16_t *zeros = KG_NEW(&arena, uint16_t, count), *values = KG_NEW(&arena, uint16_t, count);
  uint16_t *faint = values + (size_t)3 * (size_t)small[WIDTH];
  faint[0] = (uint16_t)kg_float_to_bits(KGEN_BF16, -INFINITY);
  faint[1] = (uint16_t)kg_float_to_bits(KGEN_BF16, 0x1p127);
  kgen_program *program = NULL;
  void *result = NULL;
  assert_ok(load_program(where, graph, (kgen_compile_options){.schedule_like = large}, &program));
  assert_ok(
      run_guarded(where, program, NULL, (const void *[]){zeros, zeros, values}, &result, &bytes));
  const float *got = result;
  /* The weight has 7 bits in bf16. */
  if (got[0] != -INFINITY || !(fabs(got[1] - exp(-88) * 0x1p127) < 0x1p-6))
    fail_msg("with the peak at %d, the results are %g and %g", peak, got[0], got[1]);
  free(result);
  kgen_program_release(program);
  kgen_graph_release(graph);
  kgen_graph_release(large);
  kg_arena_free(&arena);
}

/* The peak is in the faint key's tile, and then in a later one, which rescales the sums. */
static void a_subnormal_weight_counts(void **state) {
  const place *where = *state;
  if (where->is_cpu)
    skip();
  check_faint_key(where, 5);
  check_faint_key(where, 290);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(values_reach_only_their_live_rows),
                                     cmocka_unit_test(a_subnormal_weight_counts)};
  return run_in_every_place(tests, KG_COUNT(tests));
}
