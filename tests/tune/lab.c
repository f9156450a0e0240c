/* The clocks and arguments of the tuning tests. */
#include "tests/tune/lab.h"

#include "base/dtype.h"

#include <string.h>

enum { DIMENSION = 40, MOST_ARGUMENTS = 8 };

static double now_ms(void *context) { return ((lab *)context)->built * ((lab *)context)->build_ms; }

static double time_ms(void *context, const char *schedule) {
  lab *l = context;
  if (!strstr(schedule, ", tuned"))
    return l->time_ms(l, 0, schedule);
  int number = 1;
  while (number <= l->count && strcmp(l->schedules[number], schedule) != 0)
    number++;
  assert_true(number < MOST_SCHEDULES);
  if (number > l->count)
    l->schedules[++l->count] = kg_format(&arena, "%s", schedule);
  return l->time_ms(l, number, schedule);
}

static void alter(void *context, kg_plan *plan) {
  lab *l = context;
  if (l->built++ && l->spoil)
    l->spoil(l, plan);
}

static int watch(void *context, const kgen_tune_status *status) {
  lab *l = context;
  if (strstr(status->stage, "reference"))
    l->built_before_reference = l->built;
  return l->stop_after_kernels && status->tuned_kernels >= (size_t)l->stop_after_kernels;
}

double first_is_fastest(lab *l, int number, const char *schedule) {
  (void)l, (void)schedule;
  return number == 0 ? 1 : number == 1 ? 0.5 : 2;
}

static kgen_buffer *invent(kgen_device *device, kgen_tensor *tensor, uint64_t seed) {
  size_t count = 1, size = kgen_dtype_size(tensor->dtype);
  for (int axis = 0; axis < tensor->rank; axis++)
    count *= (size_t)tensor->shape[axis];
  char *elements = KG_NEW(&arena, char, count *size);
  for (size_t i = 0; i < count; i++) {
    double value = (double)(kg_hash((uint64_t[]){seed, i}, 16) >> 40) * 0x1p-24 - 0.5;
    memcpy(elements + i * size, &(uint64_t){kg_float_to_bits(tensor->dtype, value)}, size);
  }
  kgen_buffer *buffer = NULL;
  OK(kgen_buffer_allocate(device, NULL, count * size, &buffer));
  OK(kgen_buffer_write(NULL, buffer, 0, elements, count * size));
  tensor->data = kgen_buffer_address(buffer);
  return buffer;
}

kgen_tune_status tune_in(lab *l, const char *text) {
  kgen_graph *graph = parse(text);
  kgen_device *device = NULL;
  kgen_program *program = NULL;
  l->options.struct_size = sizeof l->options;
  l->build_ms = l->build_ms > 0 ? l->build_ms : 1000;
  l->options.cache = l->cache;
  OK(kgen_device_open(l->device ? l->device : "cpu", NULL, &device));
  OK(kgen_program_compile(device, graph, &l->options, &program));
  const int64_t dims[] = {DIMENSION, DIMENSION};
  size_t count = kgen_program_signature(program)->argument_count;
  kgen_tensor arguments[MOST_ARGUMENTS] = {0};
  kgen_buffer *buffers[MOST_ARGUMENTS];
  OK(kgen_program_shapes(program, dims, arguments, NULL, NULL));
  for (size_t i = 0; i < count; i++)
    buffers[i] = invent(device, &arguments[i], i);

  kgen_tune_options options = {sizeof options, &l->options,
                               .budget_ms = (l->builds + 1.9) * l->build_ms, .progress = watch,
                               .progress_context = l};
  kgen_tune_status status = {sizeof status};
  kgen_status outcome = kg_tune(device, graph, arguments, count, &options,
                                (kg_tune_hooks){l, now_ms, time_ms, alter}, &status);
  if (!l->may_fail || outcome != KGEN_ERROR_OUT_OF_MEMORY)
    OK(outcome);
  for (size_t i = 0; i < count; i++)
    kgen_buffer_release(buffers[i]);
  kgen_program_release(program);
  kgen_device_release(device);
  kgen_graph_release(graph);
  return status;
}

const char *explained(const char *text, kgen_compile_options options) {
  kgen_graph *graph = parse(text);
  kgen_report *report = NULL;
  options.struct_size = sizeof options;
  OK(kgen_explain(graph, &options, &report));
  kg_text lines = {.arena = &arena};
  for (size_t i = 0; i < kgen_report_kernel_count(report); i++) {
    const kgen_kernel_report *kernel = kgen_report_kernel(report, i);
    assert_int_equal(kernel->is_tuned, strstr(kernel->schedule, ", tuned") != NULL);
    kg_print(&lines, "%s\n", kernel->schedule);
  }
  kgen_report_release(report);
  kgen_graph_release(graph);
  return lines.data;
}
