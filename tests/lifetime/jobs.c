/* The jobs: parsing, building, planning, evaluating, compiling, launching, tracing, timing and
 * tuning. */
#include "tests/lifetime/jobs.h"

#include "codegen/tune/tuner.h"

#include <string.h>

static const char rows[] = "func rows(x: f32[4, 8]) { return x - max(x, axis=1, keepdims=true) }";

static const char loop[] = "func unsettled(root, a) { return any(root * root > a) }\n"
                           "func halve(root, a) { return root / 2 }\n"
                           "func loop(x: f32[4, 8]) {\n"
                           "  return sort(while_loop(unsettled, halve, x * 9, using=x), axis=1)\n}";

static const char layer[] = "func layer(x: f16[n, 32], w: f16[32, 32]) {\n"
                            "  e = exp(x @ w)\n"
                            "  return e / sum(e, axis=1, keepdims=true)\n}";

static const char symbolic[] =
    "func.func public @main(%x: tensor<?xi32>) -> tensor<?xi32> {\n"
    "  %two = stablehlo.constant dense<2> : tensor<i32>\n"
    "  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xi32>) -> tensor<i32>\n"
    "  %b = stablehlo.divide %n, %two : tensor<i32>\n"
    "  %fits = stablehlo.compare GE, %b, %two : (tensor<i32>, tensor<i32>) -> tensor<i1>\n"
    "  stablehlo.custom_call @shape_assertion(%fits) {error_message = \"Using the following "
    "polymorphic shapes specifications: args[0].shape = (2*b,).\"} : (tensor<i1>) -> ()\n"
    "  %y = stablehlo.add %x, %x : tensor<?xi32>\n"
    "  return %y : tensor<?xi32>\n}";

static const char checked[] = "func.func @sums() {\n"
                              "  %a = stablehlo.constant dense<[1, 2]> : tensor<2xi32>\n"
                              "  %b = stablehlo.add %a, %a : tensor<2xi32>\n"
                              "  check.expect_eq_const %b, dense<[2, 4]> : tensor<2xi32>\n"
                              "  func.return\n}";

enum { ELEMENTS = 32 };
static float input[ELEMENTS];

static kgen_cache *warm_cache;

static kgen_status emit(const kgen_graph *graph, kgen_compile_options options) {
  kgen_blob *blob = NULL;
  options.struct_size = sizeof options;
  KG_RETURN_IF_FAILED(kgen_compile(graph, &options, &blob));
  note(kgen_blob_data(blob), kgen_blob_size(blob));
  kgen_blob_release(blob);
  return KGEN_OK;
}

static kgen_status parse_and_emit(const char *text, kgen_compile_options options) {
  kgen_graph *graph = NULL;
  KG_RETURN_IF_FAILED(kgen_graph_parse(text, strlen(text), &graph));
  kgen_status status = emit(graph, options);
  kgen_graph_release(graph);
  return status;
}

static kgen_status parse(const char *text) {
  return parse_and_emit(text, (kgen_compile_options){.emit = "kir"});
}

static kgen_status lower(const char *text) {
  return parse_and_emit(text, (kgen_compile_options){.targets = "sm_80", .emit = "tir"});
}

static kgen_status parse_checks(const char *text) {
  kgen_checks *checks = NULL;
  KG_RETURN_IF_FAILED(kgen_checks_parse(text, strlen(text), &checks));
  const kgen_check_case *only = kgen_checks_case(checks, 0);
  kgen_status status = only->status ? kg_fail(only->status, "%s", only->message)
                                    : emit(only->graph, (kgen_compile_options){.emit = "kir"});
  kgen_checks_release(checks);
  return status;
}

static kgen_status build(const char *name) {
  kgen_builder *b = kgen_builder_create(name);
  kgen_size shape[] = {kgen_dimension(b, "n", 0, INT64_MAX, 1), 8};
  kgen_value x = kgen_argument(b, "x", KGEN_F32, 2, shape);
  kgen_result(b, "y",
              kgen_binary(b, KGEN_OP_SUB, x, kgen_reduce_axis(b, KGEN_REDUCE_MAX, x, -1, true)));
  kgen_graph *graph = NULL;
  kgen_status status = kgen_builder_finish(b, &graph);
  kgen_builder_release(b);
  if (status == KGEN_OK)
    status = emit(graph, (kgen_compile_options){.emit = "kir"});
  kgen_graph_release(graph);
  return status;
}

/* What the longer jobs hold. */
typedef struct held {
  kgen_graph *graph;
  kgen_report *report;
  kgen_reference *reference;
  kgen_cache *cache;
  kgen_device *device;
  kgen_program *program;
  kgen_buffer *buffer;
  kgen_trace *trace;
} held;

static kgen_status with_graph(const char *text, kgen_status (*use)(held *h)) {
  held h = {0};
  KG_RETURN_IF_FAILED(kgen_graph_parse(text, strlen(text), &h.graph));
  kgen_status status = use(&h);
  kgen_trace_release(h.trace);
  kgen_buffer_release(h.buffer);
  kgen_program_release(h.program);
  kgen_device_release(h.device);
  kgen_reference_release(h.reference);
  kgen_report_release(h.report);
  kgen_graph_release(h.graph);
  kgen_status closed = h.cache ? kgen_cache_close(h.cache) : KGEN_OK;
  return closed != KGEN_OK ? closed : status;
}

static kgen_status explain_graph(held *h) {
  KG_RETURN_IF_FAILED(kgen_explain(h->graph, NULL, &h->report));
  for (size_t i = 0; i < kgen_report_kernel_count(h->report); i++) {
    const char *schedule = kgen_report_kernel(h->report, i)->schedule;
    note(schedule, strlen(schedule));
  }
  return KGEN_OK;
}

static kgen_status evaluate_graph(held *h) {
  float output[ELEMENTS];
  kgen_reference_options options = {sizeof options, .estimate = 1};
  KG_RETURN_IF_FAILED(
      kgen_reference_evaluate(h->graph, NULL, (const void *[]){input}, &options, &h->reference));
  KG_RETURN_IF_FAILED(kgen_reference_read(h->reference, 0, output, sizeof output));
  note(output, sizeof output);
  return KGEN_OK;
}

/* The result lies over the argument, so the launch needs memory too. */
static kgen_status compile_and_launch(held *h) {
  float output[ELEMENTS];
  kgen_compile_options options = {sizeof options, .cache = h->cache};
  KG_RETURN_IF_FAILED(kgen_device_open("cpu", NULL, &h->device));
  KG_RETURN_IF_FAILED(kgen_program_compile(h->device, h->graph, &options, &h->program));
  KG_RETURN_IF_FAILED(kgen_buffer_allocate(h->device, NULL, 2 * MIB, &h->buffer));
  KG_RETURN_IF_FAILED(kgen_buffer_write(NULL, h->buffer, 0, input, sizeof input));
  kgen_tensor x = {kgen_buffer_address(h->buffer), KGEN_F32, 2, {4, 8}};
  KG_RETURN_IF_FAILED(kgen_launch(h->program, NULL, &x, 1, &x, 1, NULL));
  KG_RETURN_IF_FAILED(kgen_buffer_read(NULL, h->buffer, 0, output, sizeof output));
  note(output, sizeof output);
  return KGEN_OK;
}

/* A new handle has nothing in memory, so it goes to the disk. */
static kgen_status open_cache(held *h, bool is_warm) {
  static char directory[4096];
  if (!*directory) {
    kgen_cache_info info = {sizeof info};
    KG_RETURN_IF_FAILED(kgen_cache_get_info(warm_cache, &info));
    strncpy(directory, info.directory, sizeof directory - 1);
  }
  KG_RETURN_IF_FAILED(kgen_cache_open(
      &(kgen_cache_options){sizeof(kgen_cache_options), .directory = directory}, &h->cache));
  return is_warm ? KGEN_OK : kgen_cache_clear(h->cache, NULL);
}

static kgen_status run_cold_graph(held *h) {
  KG_RETURN_IF_FAILED(open_cache(h, false));
  return compile_and_launch(h);
}

static int discard(void *context, const char *text, size_t size) {
  (void)context, (void)text, (void)size;
  return 0;
}

static kgen_status trace_warm_graph(held *h) {
  static const char zeros[4096];
  KG_RETURN_IF_FAILED(open_cache(h, true));
  KG_RETURN_IF_FAILED(kgen_trace_start(NULL, &h->trace));
  KG_RETURN_IF_FAILED(compile_and_launch(h));
  KG_RETURN_IF_FAILED(kgen_buffer_write(NULL, h->buffer, 0, zeros, sizeof zeros));
  KG_RETURN_IF_FAILED(kgen_trace_stop(h->trace));
  KG_RETURN_IF_FAILED(kgen_trace_write(h->trace, KGEN_TRACE_REPORT, discard, NULL));
  note(&(bool){kgen_trace_dropped(h->trace) || kgen_trace_finding_count(h->trace) == 1},
       sizeof(bool));
  return kgen_trace_write(h->trace, KGEN_TRACE_JSON, discard, NULL);
}

static void count_step(void *steps, const kgen_step_timing *step) {
  *(int *)steps += step->kernel + 1;
}

/* A trace that finds no room leaves the steps out. */
static kgen_status time_warm_graph(held *h) {
  KG_RETURN_IF_FAILED(open_cache(h, true));
  KG_RETURN_IF_FAILED(compile_and_launch(h));
  float *memory = kgen_buffer_address(h->buffer);
  kgen_tensor x = {memory, KGEN_F32, 2, {4, 8}}, y = {memory + MIB / 4, KGEN_F32, 2, {4, 8}};
  int steps = 0;
  kgen_timing_options options = {sizeof options, .warm_up_ms = -1,
                                 .runs = 3,      .rotation_bytes = 6 * sizeof input,
                                 count_step,     &steps};
  kgen_timing timing = {sizeof timing};
  KG_RETURN_IF_FAILED(kgen_time(h->program, &x, 1, &y, 1, &options, &timing));
  note((size_t[]){timing.runs, timing.copies, steps <= 1}, 3 * sizeof(size_t));
  return KGEN_OK;
}

static double count_builds(void *builds) { return 1000 * *(int *)builds; }

static double favour_tuned(void *builds, const char *schedule) {
  (void)builds;
  return strstr(schedule, ", tuned") ? 0.5 : 1;
}

static void add_build(void *builds, kg_plan *plan) {
  (void)plan;
  ++*(int *)builds;
}

static int stop_at_winner(void *context, const kgen_tune_status *status) {
  (void)context;
  return status->tuned_kernels || status->failed || status->unchecked;
}

/* A candidate that finds no memory is discarded, and the search goes on. */
static kgen_status tune_graph(held *h) {
  static float elements[64 * 512];
  for (size_t i = 0; i < KG_COUNT(elements); i++)
    elements[i] = 1 / (float)(1 + i % 97);
  KG_RETURN_IF_FAILED(open_cache(h, false));
  KG_RETURN_IF_FAILED(kgen_device_open("cpu", NULL, &h->device));
  int builds = 0;
  kgen_compile_options compile = {sizeof compile, .cache = h->cache};
  kgen_tune_options options = {sizeof options, &compile, .budget_ms = 3900,
                               .progress = stop_at_winner};
  kgen_tune_status found = {sizeof found};
  KG_RETURN_IF_FAILED(
      kg_tune(h->device, h->graph, &(kgen_tensor){elements, KGEN_F32, 2, {64, 512}}, 1, &options,
              (kg_tune_hooks){&builds, count_builds, favour_tuned, add_build}, &found));
  bool is_excused = strstr(found.first_failed, "memory") || strstr(found.first_unchecked, "memory");
  assert_true(found.tuned_kernels == 1 || is_excused);
  assert_int_equal(found.wrong, 0);
  return KGEN_OK;
}

static kgen_status explain(const char *text) { return with_graph(text, explain_graph); }
static kgen_status evaluate(const char *text) { return with_graph(text, evaluate_graph); }
static kgen_status run_cold(const char *text) { return with_graph(text, run_cold_graph); }
static kgen_status trace_warm(const char *text) { return with_graph(text, trace_warm_graph); }
static kgen_status time_warm(const char *text) { return with_graph(text, time_warm_graph); }
static kgen_status tune(const char *text) { return with_graph(text, tune_graph); }

const job jobs[] = {
    {"parsing kir", parse, loop},
    {"parsing stablehlo", parse, symbolic},
    {"parsing checks", parse_checks, checked},
    {"building", build, "built"},
    {"lowering a product", lower, layer},
    {"lowering a loop and a routine", lower, loop},
    {"explaining a product", explain, layer},
    {"explaining a loop", explain, loop},
    {"evaluating", evaluate, loop},
    {"compiling, storing and launching", run_cold, rows},
    {"tracing a cached program", trace_warm, rows},
    {"timing", time_warm, rows},
    {"tuning", tune, "func sums(x: f32[64, 512]) { return sum(x, axis=1) }", .rarity = 30},
};

int prepare_jobs(void **state) {
  (void)state;
  for (int i = 0; i < ELEMENTS; i++)
    input[i] = (float)(1 + i * 7 % 11);
  return (int)kgen_cache_open_fresh(NULL, &warm_cache);
}

int finish_jobs(void **state) {
  (void)state;
  return (int)kgen_cache_close(warm_cache);
}
