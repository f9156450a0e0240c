/* What a trace records, and that recording changes nothing. */
#include "runtime/device.h"
#include "tests/trace/trace.h"

#include <stdio.h>
#include <string.h>

static const kgen_trace_event *event_at(size_t index) { return kgen_trace_event_at(trace, index); }

/* A kernel's name differs by device, so it is left out. */
static void expect_events(const char *expected) {
  OK(kgen_trace_stop(trace));
  char text[1024] = "";
  for (size_t i = 0, size = 0; event_at(i) && size < sizeof text - 100; i++) {
    const kgen_trace_event *event = event_at(i);
    bool launches = event->kind == KGEN_TRACE_LAUNCH;
    size += (size_t)snprintf(text + size, sizeof text - size, "%s%s%s%s%s", i ? ", " : "",
                             event->run >= 0 ? "> " : "", kgen_trace_kind_name(event->kind),
                             launches ? "" : " ", launches ? "" : event->name);
  }
  assert_string_equal(text, expected);
}

static void do_everything(void) {
  float host[SMALL];
  kgen_buffer *more = NULL;
  kgen_recording *recording = NULL;
  kgen_tensor x = floats_in(a, SMALL), y = floats_in(b, SMALL);
  OK(kgen_buffer_write(stream, a, 0, varied(0), SMALL_BYTES));
  OK(kgen_buffer_fill(stream, b, 0, SMALL_BYTES, "", 1));
  OK(kgen_buffer_copy(stream, b, 0, a, 0, SMALL_BYTES));
  OK(launch(stream, SMALL));
  OK(kgen_buffer_copy(stream, pinned, 0, b, 0, SMALL_BYTES));
  OK(kgen_buffer_read(stream, b, 0, host, SMALL_BYTES));
  OK(kgen_recording_create(increment, &x, 1, &y, 1, NULL, &recording));
  OK(kgen_recording_replay(recording, stream));
  OK(kgen_buffer_allocate(device, stream, 3 * MIB, &more));
  kgen_buffer_release(more);
  OK(kgen_buffer_allocate(device, stream, 3 * MIB, &more));
  kgen_buffer_release(more);
  kgen_recording_release(recording);
}

static void events_are_alike_on_every_driver(void **state) {
  (void)state;
  OK(kgen_empty_cache(device));
  restart((kgen_trace_options){0});
  do_everything();
  assert_int_equal(kgen_trace_event_count(trace), 0);
  expect_events("upload write, fill fill, copy copy, run increment, > launch, download pinned, "
                "download read, wait stream, compile record, replay increment, allocate fresh, "
                "allocate reused, wait device");
  const kgen_trace_event *run = event_at(3), *kernel = event_at(4);
  assert_int_equal(event_at(0)->bytes, SMALL_BYTES);
  assert_int_equal(kernel->run, 3);
  assert_int_equal(kernel->kernel, 0);
  assert_int_equal(kernel->bytes_read + kernel->bytes_written, 2 * SMALL_BYTES);
  assert_string_equal(kernel->device, kgen_device_get_info(device)->name);
  assert_int_equal(run->device_ns, kernel->device_ns);
  assert_true(run->host_start_ns <= kernel->host_start_ns &&
              kernel->host_start_ns + kernel->host_ns <= run->host_start_ns + run->host_ns);
  int64_t free_from = 0;
  for (size_t i = 0; event_at(i); i++) {
    const kgen_trace_event *event = event_at(i);
    bool is_work = event->kind >= KGEN_TRACE_UPLOAD && event->kind <= KGEN_TRACE_REPLAY;
    assert_int_equal(event->device_ns >= 0, is_work);
    if (!is_work || event == run)
      continue;
    assert_true(event->device_start_ns >= free_from);
    free_from = event->device_start_ns + event->device_ns;
  }
}

static void the_copy_of_a_view_is_a_step(void **state) {
  (void)state;
  kgen_tensor x = floats_in(a, 64), y = floats_in(b, 64);
  x.strides = (int64_t[]){2};
  OK(kgen_launch(increment, stream, &x, 1, &y, 1, NULL));
  restart((kgen_trace_options){0});
  OK(kgen_launch(increment, stream, &x, 1, &y, 1, NULL));
  expect_events("run increment, > allocate reused, > copy gather, > launch");
}

static int64_t waits_so_far(void) {
  static const char *const calls[] = {"cuStreamSynchronize", "cuEventSynchronize",
                                      "hipStreamSynchronize", "hipEventSynchronize",
                                      "zeEventHostSynchronize"};
  int64_t waits = 0;
  for (size_t i = 0; i < KG_COUNT(calls); i++)
    waits += rig->count(calls[i]);
  return waits;
}

static void tracing_adds_no_wait(void **state) {
  (void)state;
  if (!rig) {
    skip();
    return;
  }
  int64_t waits[2];
  for (int traced = 1; traced >= 0; traced--) {
    int64_t before = waits_so_far();
    do_everything();
    waits[traced] = waits_so_far() - before;
    OK(kgen_trace_stop(trace));
  }
  assert_true(waits[0] > 0);
  assert_int_equal(waits[1], waits[0]);
}

static void a_timing_that_fails_is_only_unknown(void **state) {
  (void)state;
  static const char *const calls[] = {"cuEventCreate", "cuEventRecord", "cuEventQuery",
                                      "cuEventElapsedTime"};
  if (!rig || strcmp(kgen_device_get_info(device)->driver, "cuda") != 0) {
    skip();
    return;
  }
  for (size_t i = 0; i < KG_COUNT(calls); i++) {
    restart((kgen_trace_options){0});
    rig->inject(calls[i], 999, 0, -1);
    OK(launch(stream, SMALL));
    kg_fail(KGEN_ERROR_IO, "an earlier failure");
    OK(kgen_stream_synchronize(stream));
    assert_string_equal(kgen_error_message(), "an earlier failure");
    expect_events("run increment, > launch, wait stream");
    assert_int_equal(event_at(1)->device_ns, -1);
    rig->reset();
  }
  restart((kgen_trace_options){0});
  rig->inject("cuLaunchKernel", 999, 0, 1);
  FAILS(DEVICE, "failed in launch", launch(stream, SMALL));
  expect_events("run increment, > launch");
  assert_int_equal(event_at(1)->status, KGEN_ERROR_DEVICE);
}

static void a_capture_gets_none_of_the_traces_events(void **state) {
  (void)state;
  if (!device->driver->capture_begin) {
    skip();
    return;
  }
  void *graph = NULL;
  OK(launch(stream, SMALL));
  OK(KG_CALL(device, capture_begin, stream->handle));
  OK(launch(stream, SMALL));
  OK(kgen_stream_synchronize(kgen_device_stream(device)));
  expect_events("run increment, > launch, run increment, > launch, wait stream");
  OK(KG_CALL(device, capture_end, stream->handle, &graph));
  assert_true(!event_at(1)->captured && event_at(3)->captured && event_at(3)->device_ns < 0);
  OK(KG_CALL(device, graph_launch, stream->handle, graph));
  OK(kgen_stream_synchronize(stream));
  OK(KG_CALL(device, graph_destroy, graph));
}

static void a_full_trace_only_counts(void **state) {
  (void)state;
  restart((kgen_trace_options){.max_events = 3});
  for (int i = 0; i < 10; i++)
    OK(launch(stream, SMALL));
  expect_events("run increment, > launch, run increment");
  assert_int_equal(kgen_trace_dropped(trace), 17);
}

enum { THREADS = 4, LAUNCHES = 25 };

/* Each thread has a trace of its own, inside the test's. */
static bool launch_under_a_trace(void *context, int thread) {
  (void)context;
  kgen_trace *own = NULL;
  kgen_trace_options options = {sizeof options, .only_this_thread = 1};
  kgen_tensor x = floats_in(a, SMALL), y = floats_in(b, SMALL);
  y.data = (char *)y.data + (size_t)thread * SMALL_BYTES;
  kgen_trace_label((char[]){(char)('a' + thread), 0});
  bool fine = kgen_trace_start(&options, &own) == KGEN_OK;
  for (int i = 0; fine && i < LAUNCHES; i++)
    fine = kgen_launch(increment, stream, &x, 1, &y, 1, NULL) == KGEN_OK;
  fine = fine && kgen_trace_stop(own) == KGEN_OK && kgen_trace_event_count(own) == 2 * LAUNCHES;
  for (size_t i = 0; fine && i < 2 * LAUNCHES; i++)
    fine = *kgen_trace_event_at(own, i)->label == 'a' + thread &&
           kgen_trace_event_at(own, i)->device_ns >= 0;
  kgen_trace_release(own);
  return fine;
}

static void threads_and_traces_do_not_mix(void **state) {
  (void)state;
  run_on_threads(THREADS, launch_under_a_trace, NULL);
  OK(kgen_trace_stop(trace));
  assert_int_equal(kgen_trace_event_count(trace), 2 * THREADS * LAUNCHES);
  for (size_t i = 0; event_at(i); i++)
    if (event_at(i)->kind == KGEN_TRACE_LAUNCH)
      assert_int_equal(event_at((size_t)event_at(i)->run)->thread, event_at(i)->thread);
}

int run_event_tests(void) {
  const struct CMUnitTest events[] = {
      TRACE_TEST(events_are_alike_on_every_driver),
      TRACE_TEST(the_copy_of_a_view_is_a_step),
      TRACE_TEST(tracing_adds_no_wait),
      TRACE_TEST(a_timing_that_fails_is_only_unknown),
      TRACE_TEST(a_capture_gets_none_of_the_traces_events),
      TRACE_TEST(a_full_trace_only_counts),
      TRACE_TEST(threads_and_traces_do_not_mix),
  };
  return cmocka_run_group_tests(events, NULL, NULL);
}
