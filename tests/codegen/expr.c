/* Integer expressions keep their value, range and divisibility through every simplification. */
#include "ir/expr_form.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { VARIABLES = 5, SAMPLES = 24, STEPS = 14 };

typedef struct sample {
  kg_expr e;
  int64_t values[SAMPLES];
} sample;

static uint64_t seed = 1;

static int64_t below(int64_t bound) {
  seed = seed * 6364136223846793005U + 1442695040888963407U;
  return (int64_t)(seed >> 33) % bound;
}

static sample constant(kg_exprs *pool, int64_t value) {
  sample s = {.e = kg_const(pool, value)};
  for (int i = 0; i < SAMPLES; i++)
    s.values[i] = value;
  return s;
}

static sample apply(kg_exprs *pool, int op, const sample *a, const sample *b) {
  static kg_expr (*const make[])(kg_exprs *, kg_expr, kg_expr) = {kg_add, kg_sub, kg_mul, kg_div,
                                                                  kg_mod, kg_min, kg_max, kg_less};
  sample s = {.e = make[op](pool, a->e, b->e)};
  for (int i = 0; i < SAMPLES; i++) {
    int64_t x = a->values[i], y = b->values[i], d = y < 1 ? 1 : y, rest = (x % d + d) % d;
    int64_t results[] = {x + y, x - y,         x * y,         (x - rest) / d,
                         rest,  x < y ? x : y, x > y ? x : y, x < y};
    s.values[i] = results[op];
  }
  return s;
}

static void check_random_expressions(void *arena) {
  kg_exprs *pool = kg_exprs_create(arena, NULL);
  int64_t points[SAMPLES][VARIABLES], extent = 1 + below(70);
  sample known[VARIABLES + STEPS];
  known[0].e = kg_variable(pool, 0, 1, INT64_MAX, 1);
  known[1].e = kg_variable(pool, 1, 4, 64, 4);
  known[2].e = kg_axis(pool, 2, known[0].e, 1);
  known[3].e = kg_axis(pool, 3, kg_const(pool, extent), 2);
  known[4].e = kg_axis(pool, 4, kg_const(pool, 4), 4);
  for (int i = 0; i < SAMPLES; i++) {
    points[i][0] = 1 + below(9);
    points[i][1] = 4 + 4 * below(16);
    points[i][2] = below(points[i][0]);
    points[i][3] = below(extent);
    points[i][4] = below(4);
    for (int v = 0; v < VARIABLES; v++)
      known[v].values[i] = points[i][v];
  }
  for (int n = VARIABLES; n < VARIABLES + STEPS; n++) {
    static const int64_t numbers[] = {2, 3, 4, 4, 6, 8, 12, 16, -1, -4};
    static const int ops[] = {0, 0, 0, 0, 1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7};
    int op = ops[below(KG_COUNT(ops))];
    sample b = known[below(op >= 2 && op <= 4 ? 2 : n)];
    if (below(op >= 2 && op <= 4 ? 4 : 1) || !below(4))
      b = constant(pool, numbers[below(KG_COUNT(numbers))]);
    known[n] = apply(pool, op, &known[below(2) ? below(n) : n - 1], &b);
    const sample *other = &known[below(n)];
    bool proved = kg_proves_at_most(pool, known[n].e, other->e);
    for (int i = 0; i < SAMPLES; i++) {
      int64_t value = known[n].values[i];
      assert_int_equal(kg_expr_evaluate(known[n].e, points[i]), value);
      assert_true(known[n].e->low <= value && value <= known[n].e->high);
      assert_true(known[n].e->multiple ? value % known[n].e->multiple == 0 : value == 0);
      assert_true(!proved || value <= other->values[i]);
    }
  }
}

static void check_digits(void *arena) {
  kg_exprs *p = kg_exprs_create(arena, NULL);
  kg_expr n = kg_variable(p, 0, 0, INT64_MAX, 1), m = kg_variable(p, 1, 0, INT64_MAX, 4);
  kg_expr lane = kg_axis(p, 2, kg_const(p, 4), 1), k = kg_axis(p, 3, kg_const(p, 1 << 20), 2);
  kg_expr flat = kg_add(p, kg_scale(p, k, 4), lane);
  kg_expr sizes[] = {kg_const(p, 3), kg_const(p, 6), kg_const(p, 64), n, m};
  for (size_t a = 0; a < KG_COUNT(sizes); a++)
    for (size_t b = 0; b < KG_COUNT(sizes); b++) {
      kg_expr upper = kg_div(p, flat, sizes[a]);
      kg_expr rows =
          kg_add(p, kg_mul(p, kg_div(p, upper, sizes[b]), sizes[b]), kg_mod(p, upper, sizes[b]));
      assert_ptr_equal(kg_add(p, kg_mul(p, rows, sizes[a]), kg_mod(p, flat, sizes[a])), flat);
    }
  kg_expr odd = kg_mod(p, n, sizes[0]), thirds = kg_div(p, n, sizes[0]);
  assert_ptr_equal(kg_sub(p, kg_sub(p, m, kg_scale(p, thirds, 3)), odd), kg_sub(p, m, n));
  kg_expr column = kg_axis(p, 4, n, 4), element = kg_add(p, kg_mul(p, k, n), column);
  assert_ptr_equal(kg_div(p, element, n), k);
  assert_ptr_equal(kg_mod(p, element, n), column);
  assert_int_equal(kg_less(p, flat, m)->uses, k->uses);
  assert_int_equal(kg_div(p, flat, kg_const(p, 64))->uses, k->uses);
}

static void run(void (*check)(void *), int times) {
  kg_arena arena = {0};
  for (int i = 0; i < times; i++) {
    assert_int_equal(kg_try(check, &arena), KGEN_OK);
    kg_arena_reset(&arena);
  }
  kg_arena_free(&arena);
}

static void simplification_keeps_values(void **state) {
  (void)state;
  run(check_random_expressions, 30000);
}

static void digits_split_and_join(void **state) {
  (void)state;
  run(check_digits, 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(simplification_keeps_values),
                                     cmocka_unit_test(digits_split_and_join)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
