/* Finding the devices, and launching between guard bands. */
#include "tests/programs/harness.h"

#include "base/cpu.h"
#include "base/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The poison is a NaN in every float type, so that a stray read shows as well as a stray write. */
enum { GUARD_BYTES = 1024, POISON = 0xff };

static int run_in(place where, const struct CMUnitTest *tests, size_t count) {
  if (kgen_device_open(where.name, NULL, &where.device) != KGEN_OK) {
    print_error("%s: %s\n", where.name, kgen_error_message());
    return 1;
  }
  struct CMUnitTest *placed = calloc(count, sizeof *placed);
  for (size_t i = 0; placed && i < count; i++) {
    placed[i] = tests[i];
    placed[i].initial_state = &where;
  }
  print_message("On %s, for %s:\n", where.name, where.target);
  int failures = placed ? _cmocka_run_group_tests(where.name, placed, count, NULL, NULL) : 1;
  free(placed);
  kgen_device_release(where.device);
  return failures;
}

static bool has_avx2(void) {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
  return false;
#endif
}

static bool is_wanted(const kgen_device_info *info, const char *only) {
  if (info->unusable)
    return false;
  if (only)
    return strcmp(only, info->name) == 0 || strcmp(only, info->driver) == 0;
  if (getenv("KGEN_TEST_NO_OPENCL") && strcmp(info->driver, "opencl") == 0)
    return false;
  /* The rig's HIP device computes nothing without an outside emulator, and its XPU is the OpenCL
   * device again. */
  return !strstr(info->description, "Simulated") || strcmp(info->driver, "cuda") == 0;
}

int run_in_every_place(const struct CMUnitTest *tests, size_t count) {
  const char *only = getenv("KGEN_TEST_DEVICE");
  int failures = 0, places = 0;
  bool has_opencl = false;
  bool is_hosts_own = strcmp(kg_host_target(), "x86-64-v3") == 0;
  if (has_avx2() && (only ? strcmp(only, "x86-64-v3") == 0 : !is_hosts_own)) {
    failures += run_in((place){"cpu", "x86-64-v3", .is_cpu = true}, tests, count);
    places++;
  }
  for (size_t i = 0; i < kgen_device_count(); i++) {
    const kgen_device_info *info = kgen_device_at(i);
    if (!is_wanted(info, only))
      continue;
    place where = {info->name, info->target, NULL, (int)i + 1, strcmp(info->driver, "cpu") == 0};
    failures += run_in(where, tests, count);
    has_opencl |= strcmp(info->driver, "opencl") == 0;
    places++;
  }
  if (!only && getenv("CI") && !has_opencl && !getenv("KGEN_TEST_NO_OPENCL")) {
    print_error("CI needs an OpenCL device: run the tests under scripts/with-rig\n");
    return 1;
  }
  if (places == 0)
    print_error("no usable device matches KGEN_TEST_DEVICE\n");
  return failures > 0 || places == 0;
}

kgen_status load_program(const place *where, const kgen_graph *graph, kgen_compile_options options,
                         kgen_program **program) {
  kgen_blob *bundle = NULL;
  options.struct_size = sizeof options;
  options.targets = where->target;
  KG_RETURN_IF_FAILED(kgen_compile(graph, &options, &bundle));
  kgen_status status =
      kgen_program_load(where->device, kgen_blob_data(bundle), kgen_blob_size(bundle), program);
  kgen_blob_release(bundle);
  return status;
}

const char *source_folder(void) {
  const char *moved = getenv("KGEN_SOURCE_DIR");
  return moved ? moved : KGEN_SOURCE_DIR;
}

size_t tensor_bytes(const kgen_tensor *tensor) {
  size_t bytes = kgen_dtype_size(tensor->dtype);
  for (int axis = 0; axis < tensor->rank; axis++)
    bytes *= (size_t)tensor->shape[axis];
  return bytes;
}

/* `elements` is null for a result. */
static kgen_status place_tensor(const place *where, kgen_tensor *tensor, const void *elements,
                                kgen_buffer **buffer) {
  static const unsigned char poison = POISON;
  size_t bytes = tensor_bytes(tensor), whole = GUARD_BYTES + bytes + GUARD_BYTES;
  KG_RETURN_IF_FAILED(kgen_buffer_allocate(where->device, NULL, whole, buffer));
  KG_RETURN_IF_FAILED(kgen_buffer_fill(NULL, *buffer, 0, whole, &poison, 1));
  tensor->data = (char *)kgen_buffer_address(*buffer) + GUARD_BYTES;
  return elements ? kgen_buffer_write(NULL, *buffer, GUARD_BYTES, elements, bytes) : KGEN_OK;
}

static kgen_status fetch_tensor(const kgen_buffer *buffer, size_t bytes, void **elements) {
  unsigned char *whole = *elements = malloc(kgen_buffer_size(buffer));
  assert_non_null(whole);
  KG_RETURN_IF_FAILED(kgen_buffer_read(NULL, buffer, 0, whole, GUARD_BYTES + bytes + GUARD_BYTES));
  for (size_t i = 0; i < GUARD_BYTES; i++)
    if (whole[i] != POISON || whole[GUARD_BYTES + bytes + i] != POISON)
      return kg_fail(KGEN_ERROR_INTERNAL, "the program wrote %s a tensor of %zu bytes",
                     whole[i] != POISON ? "before" : "after", bytes);
  memmove(whole, whole + GUARD_BYTES, bytes);
  return KGEN_OK;
}

static kgen_status check_argument(const kgen_buffer *buffer, size_t bytes, const void *original) {
  void *now = NULL;
  kgen_status status = fetch_tensor(buffer, bytes, &now);
  if (status == KGEN_OK && bytes > 0 && memcmp(now, original, bytes) != 0)
    status = kg_fail(KGEN_ERROR_INTERNAL, "the program changed an argument");
  free(now);
  return status;
}

static kgen_status launch_guarded(const place *where, kgen_program *program, const int64_t *dims,
                                  const void *const *arguments, kgen_tensor *tensors,
                                  kgen_buffer **buffers) {
  const kgen_signature *signature = kgen_program_signature(program);
  size_t inputs = signature->argument_count, outputs = signature->result_count;
  KG_RETURN_IF_FAILED(kgen_program_shapes(program, dims, tensors, tensors + inputs, NULL));
  for (size_t i = 0; i < inputs + outputs; i++)
    KG_RETURN_IF_FAILED(
        place_tensor(where, &tensors[i], i < inputs ? arguments[i] : NULL, &buffers[i]));
  kgen_launch_options options = {sizeof options, .dims = dims};
  KG_RETURN_IF_FAILED(
      kgen_launch(program, NULL, tensors, inputs, tensors + inputs, outputs, &options));
  for (size_t i = 0; i < inputs; i++)
    KG_RETURN_IF_FAILED(check_argument(buffers[i], tensor_bytes(&tensors[i]), arguments[i]));
  return KGEN_OK;
}

kgen_status run_guarded(const place *where, kgen_program *program, const int64_t *dims,
                        const void *const *arguments, void **results, size_t *sizes) {
  const kgen_signature *signature = kgen_program_signature(program);
  size_t inputs = signature->argument_count, outputs = signature->result_count;
  kgen_tensor tensors[MOST_TENSORS] = {0};
  kgen_buffer *buffers[MOST_TENSORS] = {0};
  assert_true(inputs + outputs <= MOST_TENSORS);
  kgen_status status = launch_guarded(where, program, dims, arguments, tensors, buffers);
  for (size_t i = 0; i < outputs && status == KGEN_OK; i++) {
    sizes[i] = tensor_bytes(&tensors[inputs + i]);
    status = fetch_tensor(buffers[inputs + i], sizes[i], &results[i]);
  }
  for (size_t i = 0; i < inputs + outputs; i++)
    kgen_buffer_release(buffers[i]);
  return status;
}

verdict run_and_compare(const place *where, const kgen_graph *graph, kgen_compile_options options,
                        const int64_t *dims, const void *const *arguments,
                        const kgen_reference *reference) {
  verdict found = {0};
  kgen_program *program = NULL;
  void *results[MOST_TENSORS] = {0};
  size_t sizes[MOST_TENSORS] = {0};
  kgen_status status = load_program(where, graph, options, &program);
  if (status == KGEN_OK)
    status = run_guarded(where, program, dims, arguments, results, sizes);
  for (size_t i = 0; i < kgen_graph_result_count(graph); i++) {
    kgen_agreement agreement = {.struct_size = sizeof agreement};
    if (status == KGEN_OK)
      status = kgen_reference_compare(reference, i, results[i], sizes[i], &agreement);
    if (agreement.mismatches > 0)
      status = kg_fail(KGEN_ERROR_INTERNAL, "result %zu differs in %lld of %lld elements, first %s",
                       i, (long long)agreement.mismatches, (long long)agreement.elements,
                       agreement.first_mismatch);
    found.elements += agreement.elements;
    found.unchecked += agreement.unchecked;
    free(results[i]);
  }
  if (status != KGEN_OK)
    (void)snprintf(found.failure, sizeof found.failure, "%s", kgen_error_message());
  kgen_program_release(program);
  return found;
}
