/* Comparing a device's results with the reference evaluator's, or with a file's own. */
#include "cli/verdict.h"

#include "cli/elements.h"
#include "kgen/reference.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Fills the results with a byte that is an unlikely value of every type, so that an element which
 * the program forgets cannot pass as a zero. */
static outcome launch_over_poison(session *s) {
  static const unsigned char poison = 0x7b;
  const tensor_memory *results = s->memory + s->signature->argument_count;
  for (size_t i = 0; i < s->signature->result_count; i++)
    TRY(report(s->file->name,
               kgen_buffer_fill(NULL, results[i].buffer, 0, results[i].bytes, &poison, 1)));
  return session_launch(s);
}

static outcome evaluate(session *s, const kgen_graph *graph, kgen_reference **reference) {
  size_t count = s->signature->argument_count;
  const void **arguments = (const void **)allocate(count, sizeof *arguments);
  kgen_reference_options settings = {sizeof settings, .strict = has_flag(s->given, FLAG_STRICT),
                                     .estimate = 1, .tf32 = has_flag(s->given, FLAG_TF32)};
  outcome result = SUCCEEDED;
  for (size_t i = 0; i < count && result == SUCCEEDED; i++)
    result = session_download(s, i, &arguments[i]);
  if (result == SUCCEEDED)
    result = source_report(
        s->file, kgen_reference_evaluate(graph, s->dims, arguments, &settings, reference));
  free((void *)arguments);
  return result;
}

typedef struct tally {
  long long elements, unchecked;
} tally;

static void print_pass(const session *s, const char *label, tally found) {
  size_t kernels = s->signature->kernel_count;
  long long checked = found.elements - found.unchecked;
  printf("pass  %s: %lld element%s agree%s on %s, from %zu kernel%s", label, checked,
         checked == 1 ? "" : "s", checked == 1 ? "s" : "", kgen_device_get_info(s->device)->name,
         kernels, kernels == 1 ? "" : "s");
  for (size_t i = 0; i < s->signature->dim_count; i++)
    printf("%s %s=%lld", i ? "" : ", at", s->signature->dims[i].name, (long long)s->dims[i]);
  if (found.unchecked > 0)
    printf("; %lld unchecked, since rounding could change them too much", found.unchecked);
  putchar('\n');
}

static outcome compare_results(session *s, const kgen_reference *reference, const char *label,
                               tally *found) {
  outcome verdict = SUCCEEDED;
  for (size_t i = 0; i < s->signature->result_count; i++) {
    size_t index = s->signature->argument_count + i;
    const void *actual = NULL;
    kgen_agreement agreement = {.struct_size = sizeof agreement};
    TRY(session_download(s, index, &actual));
    TRY(report(label,
               kgen_reference_compare(reference, i, actual, s->memory[index].bytes, &agreement)));
    found->elements += agreement.elements;
    found->unchecked += agreement.unchecked;
    if (agreement.mismatches > 0) {
      printf("FAIL  %s: %s differs in %lld of %lld elements, first %s\n", label,
             s->signature->results[i].name, (long long)agreement.mismatches,
             (long long)agreement.elements, agreement.first_mismatch);
      verdict = FAILED;
    }
  }
  return verdict;
}

static outcome run_and_compare(session *s, const kgen_graph *graph, const char *label,
                               tally *found) {
  /* Evaluated first, it cannot be misled by a kernel that overwrites an argument. */
  kgen_reference *reference = NULL;
  TRY(evaluate(s, graph, &reference));
  outcome result = launch_over_poison(s);
  if (result == SUCCEEDED)
    result = compare_results(s, reference, label, found);
  kgen_reference_release(reference);
  return result;
}

outcome judge_by_reference(session *s, const kgen_graph *graph, const char *label,
                           bool *proves_nothing) {
  tally found = {0}, again = {0};
  TRY(session_take_inputs(s));
  TRY(run_and_compare(s, graph, label, &found));
  if (found.unchecked > found.elements / 10 && !s->given->flags[FLAG_INPUTS].count) {
    TRY(session_invent_arguments(s, true));
    TRY(run_and_compare(s, graph, label, &again));
    found = again.unchecked < found.unchecked ? again : found;
  }
  *proves_nothing = found.elements > 0 && found.unchecked == found.elements;
  if (!*proves_nothing)
    print_pass(s, label, found);
  return SUCCEEDED;
}

/* How many representable values apart two finite floats are. */
static double ulp_distance(kgen_dtype dtype, uint64_t a, uint64_t b) {
  uint64_t sign = UINT64_C(1) << (8 * kgen_dtype_size(dtype) - 1);
  if ((a ^ b) & sign)
    return (double)((a & ~sign) + (b & ~sign));
  return (double)(a > b ? a - b : b - a);
}

static bool meets(const kgen_expectation *expectation, kgen_dtype dtype, const void *actual,
                  const void *expected, size_t i) {
  uint64_t got_bits = element_bits(dtype, actual, i),
           wanted_bits = element_bits(dtype, expected, i);
  if (!is_float_dtype(dtype))
    return got_bits == wanted_bits;
  double got = element_value(dtype, actual, i), wanted = element_value(dtype, expected, i);
  if (!isfinite(got) || !isfinite(wanted) || expectation->comparison == KGEN_COMPARE_EXACT)
    return got == wanted || (isnan(got) && isnan(wanted));
  if (expectation->comparison == KGEN_COMPARE_ABSOLUTE)
    return fabs(got - wanted) <= expectation->tolerance;
  double distance = ulp_distance(dtype, got_bits, wanted_bits);
  return distance >= expectation->min_ulp && distance <= expectation->tolerance;
}

static outcome test_expectation(session *s, const kgen_expectation *expectation, const char *label,
                                long long *elements) {
  size_t first_result = s->signature->argument_count, index = first_result + expectation->result;
  const kgen_tensor *tensor = &s->tensors[index];
  const void *actual = NULL, *expected = expectation->expected;
  TRY(session_download(s, index, &actual));
  if (!expected)
    TRY(session_download(s, first_result + expectation->expected_result, &expected));
  size_t count = s->memory[index].bytes / kgen_dtype_size(tensor->dtype);
  *elements += (long long)count;
  for (size_t i = 0; i < count; i++) {
    if (meets(expectation, tensor->dtype, actual, expected, i))
      continue;
    printf("FAIL  %s: the check on line %u, at %s: got %s, expected %s\n", label,
           (unsigned)expectation->location.line, index_text(tensor, i).text,
           element_text(tensor->dtype, actual, i).text,
           element_text(tensor->dtype, expected, i).text);
    return FAILED;
  }
  return SUCCEEDED;
}

outcome judge_by_expectations(session *s, const kgen_check_case *test, const char *label) {
  TRY(session_allocate(s));
  for (size_t i = 0; i < s->signature->argument_count; i++)
    TRY(report(label, kgen_buffer_write(NULL, s->memory[i].buffer, 0, test->arguments[i],
                                        s->memory[i].bytes)));
  TRY(launch_over_poison(s));
  outcome verdict = SUCCEEDED;
  long long elements = 0;
  for (size_t i = 0; i < test->expectation_count; i++)
    verdict = worse(verdict, test_expectation(s, test->expectations[i], label, &elements));
  if (verdict == SUCCEEDED)
    print_pass(s, label, (tally){elements, 0});
  return verdict;
}
