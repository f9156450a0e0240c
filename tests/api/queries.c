/* What the library says that it supports is what it takes. */
#include "base/dtype.h"
#include "codegen/targets/target.h"
#include "tests/runtime/support.h"

#include <string.h>

static kgen_status build(kgen_op op, kgen_dtype dtype) {
  kgen_builder *b = kgen_builder_create(NULL);
  kgen_value x = kgen_argument(b, NULL, dtype, 0, NULL);
  kgen_value first = op == KGEN_OP_SELECT ? kgen_argument(b, NULL, KGEN_I1, 0, NULL) : x;
  switch (kgen_op_operand_count(op)) {
  case 1: kgen_unary(b, op, x); break;
  case 2: kgen_binary(b, op, x, x); break;
  default: kgen_ternary(b, op, first, x, x);
  }
  kgen_status status = kgen_builder_status(b);
  kgen_builder_release(b);
  return status;
}

static void ops_take_the_types_that_they_claim(void **state) {
  (void)state;
  size_t listed = 0;
  for (int value = -1; value < 2 * KGEN_OP_CLAMP; value++) {
    kgen_op op = (kgen_op)value;
    if (kgen_op_name(op))
      assert_int_equal(kgen_op_at(listed++), op);
    else
      assert_int_equal(kgen_op_operand_count(op), 0);
    for (int dtype = 0; dtype <= KG_DTYPE_COUNT; dtype++)
      assert_int_equal(kgen_op_supports(op, (kgen_dtype)dtype),
                       build(op, (kgen_dtype)dtype) == KGEN_OK);
  }
  assert_int_equal(kgen_op_count(), listed);
  assert_string_equal(kgen_op_name(KGEN_OP_FLOOR_DIV), "floordiv");
  assert_true(kgen_op_supports(KGEN_OP_EXP, KGEN_BF16));
  assert_false(kgen_op_supports(KGEN_OP_EXP, KGEN_I32));
}

static void stablehlo_ops_are_known_by_name(void **state) {
  (void)state;
  assert_true(kgen_stablehlo_supports("stablehlo.add"));
  assert_true(kgen_stablehlo_supports("stablehlo.convolution"));
  assert_true(kgen_stablehlo_supports("@mhlo.erf"));
  assert_false(kgen_stablehlo_supports("stablehlo.fft"));
  assert_false(kgen_stablehlo_supports(""));
  assert_false(kgen_stablehlo_supports(NULL));
}

static void targets_are_listed_and_found(void **state) {
  (void)state;
  size_t count = kgen_target_count();
  for (size_t i = 0; i < count; i++)
    assert_ptr_equal(kgen_target_find(kg_target_at((int)i)->name), kgen_target_at(i));
  assert_non_null(kgen_target_at(count - 1));
  assert_null(kgen_target_at(count));
  assert_null(kgen_target_at(SIZE_MAX));
  assert_string_equal(kgen_target_find("sm_80+ptx84")->emit, "ptx");
  assert_string_equal(kgen_target_find("gfx942")->driver, "hip");
  assert_int_equal(kgen_target_find("gfx942")->warp, 64);
  assert_null(kgen_target_find(NULL));
  assert_null(kgen_target_find("sm_999"));
  assert_non_null(strstr(kgen_error_message(), "unknown target 'sm_999'"));

  kgen_device *cpu = open_device("cpu", 0);
  assert_string_equal(kgen_target_find("host")->name, kgen_device_target(cpu));
  assert_true(kgen_device_supports(cpu, KGEN_F64));
  assert_false(kgen_device_supports(cpu, (kgen_dtype)KG_DTYPE_COUNT));
  assert_false(kgen_device_supports(NULL, KGEN_F32));
  kgen_device_release(cpu);
}

static void a_front_ends_error_is_kept_like_any_other(void **state) {
  (void)state;
  kgen_builder *b = kgen_builder_create(NULL);
  kgen_builder_locate(b, 7, 3);
  kgen_builder_fail(b, "100%s wrong");
  kgen_builder_locate(b, 8, 1);
  kgen_builder_fail(b, NULL);
  kgen_graph *graph = NULL;
  FAILS(INVALID, "100%s wrong", kgen_builder_finish(b, &graph));
  assert_int_equal(kgen_error_location().line, 7);
  assert_int_equal(kgen_error_location().column, 3);
  assert_null(kgen_graph_name(graph));
  assert_null(kgen_graph_argument(graph, 0));
  assert_null(kgen_graph_result(graph, 0));
  assert_null(kgen_graph_dimension(graph, 0));
  kgen_builder_release(b);
}

static void a_kernel_names_the_front_ends_places(void **state) {
  (void)state;
  kgen_builder *b = kgen_builder_create(NULL);
  kgen_value x = kgen_argument(b, NULL, KGEN_F32, 1, (kgen_size[]){64});
  kgen_builder_locate(b, 41, 5);
  kgen_result(b, NULL, kgen_unary(b, KGEN_OP_EXP, x));
  kgen_graph *graph = NULL;
  kgen_report *report = NULL;
  OK(kgen_builder_finish(b, &graph));
  OK(kgen_explain(graph, NULL, &report));
  const kgen_kernel_report *kernel = kgen_report_kernel(report, 0);
  assert_int_equal(kernel->location_count, 1);
  assert_int_equal(kernel->locations[0].line, 41);
  kgen_report_release(report);
  kgen_graph_release(graph);
  kgen_builder_release(b);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(ops_take_the_types_that_they_claim),
                                     cmocka_unit_test(stablehlo_ops_are_known_by_name),
                                     cmocka_unit_test(targets_are_listed_and_found),
                                     cmocka_unit_test(a_front_ends_error_is_kept_like_any_other),
                                     cmocka_unit_test(a_kernel_names_the_front_ends_places)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
