/* Structs that start with their size, from callers built against older and newer headers. */
#include "tests/runtime/support.h"

#include <string.h>

enum { NEWER = 16, UNTOUCHED = 0x5a };

static kgen_device *cpu;
static kgen_graph *graph;
static kgen_program *program;
static kgen_reference *reference;
static float x = 2, y = 4;

static kgen_status open_a_device(void *options) {
  kgen_device *device = NULL;
  kgen_status status = kgen_device_open("cpu", options, &device);
  kgen_device_release(device);
  return status;
}

static kgen_status open_a_cache(void *options) {
  kgen_cache *cache = NULL;
  KG_RETURN_IF_FAILED(kgen_cache_open(options, &cache));
  return kgen_cache_close(cache);
}

static kgen_status compile(void *options) {
  kgen_blob *blob = NULL;
  kgen_status status = kgen_compile(graph, options, &blob);
  kgen_blob_release(blob);
  return status;
}

static kgen_status launch(void *options) {
  return kgen_launch(program, NULL, &(kgen_tensor){&x, KGEN_F32}, 1, &(kgen_tensor){&y, KGEN_F32},
                     1, options);
}

static kgen_status evaluate(void *options) {
  kgen_reference *made = NULL;
  kgen_status status = kgen_reference_evaluate(graph, NULL, (const void *[]){&x}, options, &made);
  kgen_reference_release(made);
  return status;
}

static kgen_status multiply(void *options) {
  kgen_builder *b = kgen_builder_create(NULL);
  kgen_value a = kgen_argument(b, NULL, KGEN_F32, 1, (kgen_size[]){2});
  kgen_dot(b, a, a, options, KGEN_F32);
  kgen_status status = kgen_builder_status(b);
  kgen_builder_release(b);
  return status;
}

static kgen_status convolve(void *options) {
  kgen_builder *b = kgen_builder_create(NULL);
  kgen_value a = kgen_argument(b, NULL, KGEN_F32, 3, (kgen_size[]){1, 1, 2});
  kgen_convolve(b, a, a, options, KGEN_F32);
  kgen_status status = kgen_builder_status(b);
  kgen_builder_release(b);
  return status;
}

static kgen_status slide(void *window) {
  return convolve(&(kgen_convolution_options){sizeof(kgen_convolution_options), .window = window});
}

static kgen_status ask_memory(void *stats) { return kgen_device_memory_stats(cpu, stats); }
static kgen_status ask_cache(void *info) { return kgen_cache_get_info(NULL, info); }
static kgen_status compare(void *agreement) {
  return kgen_reference_compare(reference, 0, &y, sizeof y, agreement);
}

typedef struct use {
  kgen_status (*call)(void *given);
  size_t size;
} use;

/* Zeros as far as the caller's struct goes, and then whatever else lies in its memory. */
static unsigned char *given_with(size_t struct_size) {
  static _Alignas(size_t) unsigned char memory[1024];
  memset(memory, UNTOUCHED, sizeof memory);
  memset(memory, 0, struct_size);
  memcpy(memory, &struct_size, sizeof struct_size);
  return memory;
}

static void options_are_read_as_far_as_both_versions_go(void **state) {
  (void)state;
  static const use uses[] = {
      {open_a_device, sizeof(kgen_device_options)}, {open_a_cache, sizeof(kgen_cache_options)},
      {compile, sizeof(kgen_compile_options)},      {launch, sizeof(kgen_launch_options)},
      {evaluate, sizeof(kgen_reference_options)},   {multiply, sizeof(kgen_dot_options)},
      {convolve, sizeof(kgen_convolution_options)}, {slide, sizeof(kgen_window)}};
  for (const use *u = uses; u < uses + KG_COUNT(uses); u++) {
    FAILS(INVALID, "struct_size", u->call(given_with(0)));
    for (size_t size = sizeof size; size <= u->size + NEWER; size += sizeof size)
      OK(u->call(given_with(size)));
    unsigned char *newer = given_with(u->size + NEWER);
    newer[u->size + NEWER - 1] = 1;
    FAILS(UNSUPPORTED, "newer than this version", u->call(newer));
  }
}

static void an_older_callers_fields_still_count(void **state) {
  (void)state;
  kgen_compile_options older = {offsetof(kgen_compile_options, emit), "sm_999", "kir"};
  FAILS(INVALID, "sm_999", compile(&older));
}

static void answers_are_written_as_far_as_both_versions_go(void **state) {
  (void)state;
  static const use uses[] = {{ask_memory, sizeof(kgen_memory_stats)},
                             {ask_cache, sizeof(kgen_cache_info)},
                             {compare, sizeof(kgen_agreement)}};
  for (const use *u = uses; u < uses + KG_COUNT(uses); u++) {
    FAILS(INVALID, "struct_size", u->call(given_with(0)));
    for (size_t size = sizeof size; size <= u->size + NEWER; size += sizeof size) {
      size_t common = size < u->size ? size : u->size;
      unsigned char *answer = given_with(size);
      answer[common] = UNTOUCHED;
      OK(u->call(answer));
      assert_memory_equal(answer, &common, sizeof common);
      assert_int_equal(answer[common], UNTOUCHED);
    }
  }
  kgen_agreement older = {offsetof(kgen_agreement, mismatches)};
  OK(compare(&older));
  assert_int_equal(older.elements, 1);
}

static int set_up(void **state) {
  (void)state;
  static const char text[] = "func twice(x: f32) { return x + x }";
  cpu = open_device("cpu", 0);
  OK(kgen_graph_parse(text, strlen(text), &graph));
  OK(kgen_program_compile(cpu, graph, NULL, &program));
  OK(kgen_reference_evaluate(graph, NULL, (const void *[]){&x}, NULL, &reference));
  return 0;
}

static int tear_down(void **state) {
  (void)state;
  kgen_reference_release(reference);
  kgen_program_release(program);
  kgen_graph_release(graph);
  kgen_device_release(cpu);
  return 0;
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(options_are_read_as_far_as_both_versions_go),
      cmocka_unit_test(an_older_callers_fields_still_count),
      cmocka_unit_test(answers_are_written_as_far_as_both_versions_go)};
  return cmocka_run_group_tests(tests, set_up, tear_down);
}
