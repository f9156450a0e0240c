/* An elementwise op's result for ranges holds its result for any values within them. */
#include "base/hash.h"
#include "base/status.h"
#include "ir/reference/scalar.h"
#include "tests/programs/values.h"

enum { DRAWS = 20000 };

/* In rising order: the zeros, poles, turns and ends of domains, and values between them. */
static const double landmarks[] = {
    -INFINITY, -3e38, -200, -4,  -3.25, -3,  -2.5, -2, -1.5, -1, -0.5, -1e-30, -0.0, 0,
    1e-30,     0.25,  0.5,  1.0, 1.25,  1.5, 1.75, 2,  3,    4,  5,    200,    3e38, INFINITY};
enum { LANDMARKS = KG_COUNT(landmarks) };

static int draw(uint64_t *counter, int count) {
  ++*counter;
  return (int)(kg_hash(counter, sizeof *counter) % (uint64_t)count);
}

static kg_range landmark(kgen_dtype dtype, int index) {
  kg_scalar_op convert = {KG_OP_CONVERT, KGEN_F64, dtype};
  kg_range value = kg_one_float(dtype == KGEN_I1 ? index >= LANDMARKS / 2 : landmarks[index]);
  return kg_scalar_function_for(&convert)(&convert, &value);
}

static void draw_operand(uint64_t *counter, kgen_dtype dtype, kg_range *range, kg_range *point) {
  int at = draw(counter, LANDMARKS), reach = 1 << draw(counter, 6);
  int low = at - draw(counter, reach), high = at + draw(counter, reach);
  *point = landmark(dtype, at);
  *range = kg_hull(dtype, landmark(dtype, low < 0 ? 0 : low),
                   landmark(dtype, high < LANDMARKS ? high : LANDMARKS - 1));
  if (kg_is_float(dtype) && kg_is_any_float(*range) && draw(counter, 2))
    *point = kg_one_float(NAN);
}

/* A function's result for a point is itself widened, so the two need only meet. */
static bool meet(kgen_dtype dtype, kg_range whole, kg_range part) {
  if (!kg_is_float(dtype))
    return !kg_integer_below(dtype, part.least, whole.least) &&
           !kg_integer_below(dtype, whole.most, part.most);
  if (kg_is_any_float(whole) || kg_is_any_float(part))
    return true;
  if (kg_is_nan(whole) || kg_is_nan(part))
    return kg_is_nan(whole) && kg_is_nan(part);
  double low = kg_greater(whole.low, part.low), high = kg_lesser(whole.high, part.high);
  return low <= high && (signbit(low) || !signbit(high));
}

static void print_range(kgen_dtype dtype, kg_range r) {
  if (kg_is_float(dtype))
    print_message(" [%g, %g]", r.low, r.high);
  else
    print_message(" [%lld, %lld]", (long long)r.least, (long long)r.most);
}

static bool encloses(const kg_scalar_op *op) {
  kg_scalar_function *function = kg_scalar_function_for(op);
  int count = kg_ops[op->op].operand_count;
  uint64_t counter = 0;
  for (int i = 0; i < DRAWS; i++) {
    kg_range ranges[KG_MOST_SCALAR_OPERANDS], points[KG_MOST_SCALAR_OPERANDS];
    for (int k = 0; k < count; k++)
      draw_operand(&counter, op->operand, &ranges[k], &points[k]);
    if (meet(op->result, function(op, ranges), function(op, points)))
      continue;
    print_message("%s on %s:", kg_ops[op->op].name, kgen_dtype_name(op->operand));
    for (int side = 0; side < 2; side++) {
      const kg_range *operands = side ? points : ranges;
      for (int k = 0; k < count; k++)
        print_range(op->operand, operands[k]);
      print_message(" gives");
      print_range(op->result, function(op, operands));
      print_message("%s", side ? "\n" : ", but");
    }
    return false;
  }
  return true;
}

static void ranges_hold_their_points(void **state) {
  (void)state;
  static const kgen_dtype dtypes[] = {KGEN_I1, KGEN_I8, KGEN_U8, KGEN_F16, KGEN_F32, KGEN_F64};
  int faults = 0;
  for (size_t i = 0; i < KG_COUNT(dtypes); i++) {
    for (kg_op op = 0; op < KG_OP_COUNT; op++) {
      bool tests = kg_ops[op].op_class == KG_CLASS_TEST;
      if ((tests || kg_ops[op].op_class == KG_CLASS_MAP) && kg_op_takes(op, dtypes[i]))
        faults += !encloses(&(kg_scalar_op){op, dtypes[i], tests ? KGEN_I1 : dtypes[i]});
    }
    for (size_t k = 0; k < KG_COUNT(dtypes); k++)
      faults += !encloses(&(kg_scalar_op){KG_OP_CONVERT, dtypes[i], dtypes[k]});
  }
  assert_int_equal(faults, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(ranges_hold_their_points)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
