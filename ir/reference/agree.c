/* Reading the evaluator's results, and judging a device's by them. */
#include "ir/reference/evaluate.h"

#include "base/api.h"
#include "base/decimal.h"

#include <stdio.h>

/* A float is unchecked when its range is wider than this share of its own magnitude and the
 * result's mean one together. */
static const double widest_useful_range = 0.125;

static kgen_status check_buffer(const kgen_reference *reference, size_t result,
                                const void *elements, size_t bytes) {
  if (!reference || result >= reference->count)
    return kg_fail(KGEN_ERROR_INVALID, "the reference has no result %zu", result);
  const kg_ranges *tensor = &reference->results[result];
  size_t expected = (size_t)kg_count_placed(&tensor->view) * kgen_dtype_size(tensor->dtype);
  if (bytes != expected || (bytes > 0 && !elements))
    return kg_fail(KGEN_ERROR_INVALID, "result %zu takes %zu bytes, but %zu were given", result,
                   expected, elements ? bytes : 0);
  return KGEN_OK;
}

/* The next element's range, once it is stored in its own type. */
static kg_range next_stored(const kg_ranges *tensor, kg_walk *walk) {
  kg_range r = tensor->storage->elements[kg_advance(walk)];
  return kg_is_half(tensor->dtype) ? kg_round_range(tensor->dtype, r) : r;
}

static double middle(kg_range r) {
  if (r.low == r.high)
    return r.high;
  return r.low / 2 + r.high / 2;
}

kgen_status kgen_reference_read(const kgen_reference *reference, size_t result, void *elements,
                                size_t bytes) {
  KG_RETURN_IF_FAILED(check_buffer(reference, result, elements, bytes));
  const kg_ranges *tensor = &reference->results[result];
  kg_walk walk = kg_walk_over(&tensor->view);
  size_t size = kgen_dtype_size(tensor->dtype);
  for (size_t at = 0; at < bytes; at += size) {
    kg_range r = next_stored(tensor, &walk);
    uint64_t bits = kg_is_float(tensor->dtype) ? kg_float_to_bits(tensor->dtype, middle(r))
                                               : r.least + (r.most - r.least) / 2;
    for (size_t i = 0; i < size; i++)
      ((unsigned char *)elements)[at + i] = (unsigned char)(bits >> 8 * i);
  }
  return KGEN_OK;
}

double kg_mean_magnitude(const kg_ranges *tensor) {
  kg_walk walk = kg_walk_over(&tensor->view);
  int64_t count = kg_count_placed(&tensor->view);
  double mean = 0, weight = 1 / (double)count;
  for (int64_t i = 0; i < count; i++) {
    kg_range r = tensor->storage->elements[kg_advance(&walk)];
    /* Only what is certain counts, so that wide ranges cannot excuse each other. */
    double least = r.low > 0 ? r.low : -r.high;
    mean += least > 0 && isfinite(least) ? least * weight : 0;
  }
  return mean;
}

bool kg_is_wider(kgen_dtype dtype, kg_range r, double share, double mean) {
  double width = r.high - r.low;
  return width > kg_float_formats[dtype].least_normal &&
         (isinf(width) || width > share * (fabs(middle(r)) + mean));
}

static bool holds_float(kg_range r, double value) {
  if (isnan(value) || kg_is_nan(r))
    return kg_is_any_float(r) || (isnan(value) && kg_is_nan(r));
  kg_range with_value = kg_float_hull(r, kg_one_float(value));
  return with_value.least == r.least && with_value.most == r.most;
}

static bool holds_integer(kg_range r, uint64_t value) {
  return value - r.least <= r.most - r.least;
}

enum { NUMBER_LENGTH = 64 };

static void print_range(char *text, kgen_dtype dtype, kg_range r) {
  int digits = dtype == KGEN_F64 ? 17 : 9;
  if (kg_is_float(dtype) && (kg_is_known(r) || kg_is_nan(r) || r.low == r.high))
    (void)snprintf(text, NUMBER_LENGTH, "%s",
                   kg_spell_real(digits, kg_is_nan(r) ? NAN : r.high).text);
  else if (kg_is_float(dtype))
    (void)snprintf(text, NUMBER_LENGTH, "%s to %s", kg_spell_real(digits, r.low).text,
                   kg_spell_real(digits, r.high).text);
  else if (kg_is_signed(dtype))
    (void)snprintf(text, NUMBER_LENGTH, kg_is_known(r) ? "%lld" : "%lld to %lld",
                   (long long)r.least, (long long)r.most);
  else
    (void)snprintf(text, NUMBER_LENGTH, kg_is_known(r) ? "%llu" : "%llu to %llu",
                   (unsigned long long)r.least, (unsigned long long)r.most);
}

static void describe(kgen_agreement *agreement, const kg_ranges *tensor, int64_t position,
                     kg_range expected, kg_range actual) {
  char index[KGEN_MAX_RANK * 22] = "", wanted[NUMBER_LENGTH], got[NUMBER_LENGTH];
  kg_placement dense = tensor->view;
  kg_pack_densely(&dense);
  for (int axis = 0, length = 0; axis < dense.rank; axis++)
    length += snprintf(index + length, sizeof index - (size_t)length, "%s%lld", axis ? ", " : "",
                       (long long)(position / dense.strides[axis] % dense.dims[axis]));
  print_range(wanted, tensor->dtype, expected);
  print_range(got, tensor->dtype, actual);
  (void)snprintf(agreement->first_mismatch, sizeof agreement->first_mismatch,
                 "at [%s]: got %s, expected %s", index, got, wanted);
}

kgen_status kgen_reference_compare(const kgen_reference *reference, size_t result,
                                   const void *elements, size_t bytes, kgen_agreement *agreement) {
  KG_REQUIRE(agreement);
  KG_RETURN_IF_FAILED(check_buffer(reference, result, elements, bytes));
  const kg_ranges *tensor = &reference->results[result];
  kgen_dtype dtype = tensor->dtype;
  kgen_agreement found = {.elements = kg_count_placed(&tensor->view)};
  bool is_float = kg_is_float(dtype);
  double mean = is_float && bytes > 0 ? kg_mean_magnitude(tensor) : 0;
  kg_walk walk = kg_walk_over(&tensor->view);
  for (int64_t i = 0; i < found.elements; i++) {
    kg_range expected = next_stored(tensor, &walk);
    /* As a byte, a true that is not 1 shows. */
    kg_range actual = kg_range_of_element(dtype == KGEN_I1 ? KGEN_U8 : dtype, elements, i);
    bool holds =
        is_float ? holds_float(expected, actual.low) : holds_integer(expected, actual.least);
    if (!holds && found.mismatches++ == 0)
      describe(&found, tensor, i, expected, actual);
    found.unchecked +=
        is_float ? kg_is_wider(dtype, expected, widest_useful_range, mean) : !kg_is_known(expected);
  }
  return kg_write_answer(agreement, &found, sizeof found);
}
