/* Runs the tests of traces on the device that its argument names. */
#include "tests/trace/trace.h"

#include <string.h>

kgen_device *device;
const rig_control *rig;
kgen_program *increment;
kgen_buffer *a, *b, *pinned;
kgen_stream *stream;
kgen_trace *trace;

kgen_program *compile(const char *text) {
  kgen_graph *graph = NULL;
  kgen_program *program = NULL;
  OK(kgen_graph_parse(text, strlen(text), &graph));
  OK(kgen_program_compile(device, graph, NULL, &program));
  kgen_graph_release(graph);
  return program;
}

void restart(kgen_trace_options options) {
  kgen_trace_release(trace);
  options.struct_size = sizeof options;
  OK(kgen_trace_start(&options, &trace));
}

float *varied(int seed) {
  static float values[SMALL];
  for (int i = 0; i < SMALL; i++)
    values[i] = (float)(2 * (seed * SMALL + i));
  return values;
}

kgen_tensor floats_in(const kgen_buffer *buffer, int64_t count) {
  return (kgen_tensor){kgen_buffer_address(buffer), KGEN_F32, 1, {count}};
}

kgen_status launch(kgen_stream *on, int64_t count) {
  kgen_tensor x = floats_in(a, count), y = floats_in(b, count);
  return kgen_launch(increment, on, &x, 1, &y, 1, NULL);
}

int set_up(void **state) {
  (void)state;
  if (rig)
    rig->reset();
  OK(kgen_stream_create(device, &stream));
  OK(kgen_buffer_allocate(device, stream, LARGE * sizeof(float), &a));
  OK(kgen_buffer_allocate(device, stream, LARGE * sizeof(float), &b));
  OK(kgen_buffer_allocate_pinned(device, SMALL_BYTES, &pinned));
  OK(kgen_buffer_fill(stream, a, 0, LARGE * sizeof(float), "", 1));
  OK(kgen_buffer_write(stream, a, 0, varied(100), SMALL_BYTES));
  OK(kgen_stream_synchronize(stream));
  restart((kgen_trace_options){0});
  return 0;
}

int tear_down(void **state) {
  (void)state;
  kgen_trace_label(NULL);
  kgen_buffer_release(pinned);
  kgen_buffer_release(a);
  kgen_buffer_release(b);
  kgen_stream_release(stream);
  kgen_trace_release(trace);
  trace = NULL;
  if (rig && rig->count("faults"))
    fail_msg("%s", rig->last_fault());
  return 0;
}

int main(int count, char **arguments) {
  if (kgen_device_open(count > 1 ? arguments[1] : "cpu", NULL, &device) != KGEN_OK)
    return exit_for_lack(kgen_error_message());
  rig = stand_in(kgen_device_get_info(device)->driver);
  increment = compile("func increment(x: f32[n]) { return x + 1 }");
  int failures = run_event_tests() + run_advice_tests();
  kgen_program_release(increment);
  kgen_device_release(device);
  expect_clean(rig);
  return failures != 0;
}
