/* Each wasteful habit gets its one finding, and its well-behaved twin gets none. */
#include "tests/trace/trace.h"

#include <string.h>

enum { ROUNDS = 12, MANY = 40 };

static float host[SMALL];

static void expect_silence(void) {
  OK(kgen_trace_stop(trace));
  if (kgen_trace_finding_count(trace))
    fail_msg("found: %s", kgen_trace_finding_at(trace, 0)->text);
  restart((kgen_trace_options){0});
}

static const kgen_finding *expect_only(kgen_finding_kind kind, size_t count, kgen_trace_kind at) {
  OK(kgen_trace_stop(trace));
  assert_int_equal(kgen_trace_finding_count(trace), 1);
  const kgen_finding *finding = kgen_trace_finding_at(trace, 0);
  assert_string_equal(kgen_finding_kind_name(finding->kind), kgen_finding_kind_name(kind));
  assert_int_equal(finding->count, count);
  assert_int_equal(kgen_trace_event_at(trace, finding->event)->kind, at);
  assert_non_null(strstr(finding->caller, "test_trace"));
  return finding;
}

static void upload(kgen_buffer *to, const float *values) {
  OK(kgen_buffer_write(stream, to, 0, values, SMALL_BYTES));
}

static void upload_pinned(kgen_buffer *to) {
  OK(kgen_buffer_copy(stream, to, 0, pinned, 0, SMALL_BYTES));
}

static void fill_on_host(float *values, float value) {
  for (int i = 0; i < SMALL; i++)
    values[i] = value;
}

static void a_buffer_is_filled_on_the_host(void **state) {
  (void)state;
  OK(kgen_buffer_fill(stream, a, 0, SMALL_BYTES, &(float){1.5f}, sizeof(float)));
  fill_on_host(host, 1.5f);
  OK(kgen_buffer_write(stream, a, 0, host, 16));
  host[SMALL - 1] = 2;
  upload(a, host);
  expect_silence();

  kgen_trace_label("clearing");
  fill_on_host(host, 1.5f);
  for (int i = 0; i < ROUNDS; i++)
    upload(a, host);
  const kgen_finding *finding = expect_only(KGEN_FINDING_HOST_FILL, ROUNDS, KGEN_TRACE_UPLOAD);
  assert_string_equal(finding->label, "clearing");
  int64_t spent = 0;
  for (size_t i = 0; i < ROUNDS; i++) {
    const kgen_trace_event *event = kgen_trace_event_at(trace, i);
    spent += event->host_ns > event->device_ns ? event->host_ns : event->device_ns;
  }
  assert_int_equal(finding->saving_ns, spent);

  restart((kgen_trace_options){0});
  fill_on_host(kgen_buffer_host_address(pinned), 0);
  upload_pinned(a);
  expect_only(KGEN_FINDING_HOST_FILL, 1, KGEN_TRACE_UPLOAD);

  restart((kgen_trace_options){.skip_contents = 1});
  upload(a, host);
  expect_silence();
}

static void the_same_data_is_uploaded_again(void **state) {
  (void)state;
  for (int i = 0; i < ROUNDS; i++)
    upload(a, varied(i));
  expect_silence();

  for (int i = 0; i < ROUNDS; i++)
    upload(i % 2 ? a : b, varied(i % 3));
  assert_int_equal(expect_only(KGEN_FINDING_REPEATED_UPLOAD, ROUNDS - 3, KGEN_TRACE_UPLOAD)->event,
                   3);
}

static void a_download_is_uploaded(void **state) {
  (void)state;
  OK(kgen_buffer_read(stream, a, 0, host, SMALL_BYTES));
  host[7]++;
  upload(b, host);
  expect_silence();

  OK(kgen_buffer_read(stream, a, 0, host, SMALL_BYTES));
  upload(b, host);
  expect_only(KGEN_FINDING_ROUND_TRIP, 1, KGEN_TRACE_UPLOAD);
}

static void a_download_is_uploaded_through_pinned_memory(void **state) {
  (void)state;
  float *values = kgen_buffer_host_address(pinned);
  /* The upload's memory holds the download's data by the time of the wait. */
  for (int i = 0; i < 2; i++) {
    memcpy(values, varied(i), SMALL_BYTES);
    upload_pinned(b);
    OK(kgen_buffer_copy(stream, pinned, 0, a, 0, SMALL_BYTES));
    OK(kgen_stream_synchronize(stream));
  }
  values[7]++;
  upload_pinned(b);
  expect_silence();

  for (int waits = 0; waits < 2; waits++) {
    fill_on_host(values, 0); /* Which is still there while the download is pending. */
    OK(kgen_buffer_copy(stream, pinned, 0, a, 0, SMALL_BYTES));
    if (waits)
      OK(kgen_stream_synchronize(stream));
    upload_pinned(b);
    expect_only(KGEN_FINDING_ROUND_TRIP, 1, KGEN_TRACE_UPLOAD);
    restart((kgen_trace_options){0});
  }
}

static void the_host_waits_after_every_launch(void **state) {
  (void)state;
  for (int i = 0; i < 2 * ROUNDS; i++) {
    OK(launch(stream, SMALL));
    if (i % 2)
      OK(kgen_stream_synchronize(stream));
  }
  expect_silence();
  for (int i = 0; i < ROUNDS; i++) {
    OK(launch(stream, SMALL));
    OK(kgen_stream_synchronize(stream));
    OK(kgen_buffer_read(stream, b, 0, host, sizeof *host));
  }
  expect_silence();
  for (int i = 0; i < ROUNDS; i++) {
    OK(launch(stream, SMALL));
    OK(kgen_stream_synchronize(kgen_device_stream(device)));
  }
  expect_silence();

  for (int i = 0; i < ROUNDS; i++) {
    OK(launch(stream, SMALL));
    OK(kgen_stream_synchronize(stream));
  }
  expect_only(KGEN_FINDING_WAIT_AFTER_LAUNCH, ROUNDS - 1, KGEN_TRACE_WAIT);
}

static void wait_by_events(int lag) {
  kgen_event *events[2] = {0};
  for (int i = 0; i < 2; i++)
    OK(kgen_event_create(device, &events[i]));
  for (int i = 0; i < ROUNDS; i++) {
    OK(launch(stream, SMALL));
    OK(kgen_event_record(events[i % 2], stream));
    OK(kgen_stream_wait(NULL, events[i % 2]));
    OK(kgen_event_synchronize(events[(i + lag) % 2]));
  }
  for (int i = 0; i < 2; i++)
    kgen_event_release(events[i]);
}

static void waiting_for_the_launch_before_keeps_the_device_busy(void **state) {
  (void)state;
  wait_by_events(1);
  expect_silence();
  wait_by_events(0);
  expect_only(KGEN_FINDING_WAIT_AFTER_LAUNCH, ROUNDS - 1, KGEN_TRACE_WAIT);
}

static void launches_are_many_and_tiny(void **state) {
  (void)state;
  kgen_recording *recording = NULL;
  kgen_tensor x = floats_in(a, SMALL), y = floats_in(b, SMALL);
  OK(kgen_recording_create(increment, &x, 1, &y, 1, NULL, &recording));
  for (int i = 0; i < MANY; i++)
    OK(kgen_recording_replay(recording, stream));
  kgen_recording_release(recording);
  expect_silence();
  for (int i = 0; i < MANY; i++)
    OK(launch(stream, LARGE));
  expect_silence();

  for (int i = 0; i < MANY; i++)
    OK(launch(stream, SMALL));
  assert_string_equal(expect_only(KGEN_FINDING_TINY_LAUNCHES, MANY - 1, KGEN_TRACE_RUN)->program,
                      "increment");
}

static void multiply(const char *text, bool replays) {
  kgen_program *program = compile(text);
  kgen_tensor x, y;
  OK(kgen_program_shapes(program, NULL, &x, &y, NULL));
  x.data = kgen_buffer_address(a);
  y.data = kgen_buffer_address(b);
  x.strides = y.strides = NULL;
  kgen_recording *recording = NULL;
  OK(kgen_recording_create(program, &x, 1, &y, 1, NULL, &recording));
  OK(replays ? kgen_recording_replay(recording, stream)
             : kgen_launch(program, stream, &x, 1, &y, 1, NULL));
  kgen_recording_release(recording);
  kgen_program_release(program);
}

static void a_product_is_kept_off_the_matrix_units(void **state) {
  (void)state;
  multiply("func square(x: f16[16, 16]) { return x @ x }", false);
  expect_silence();

  multiply("func square(x: f32[16, 16]) {\n  return x @ x\n}", false);
  const kgen_finding *finding = expect_only(KGEN_FINDING_OFF_MATRIX_UNITS, 1, KGEN_TRACE_LAUNCH);
  assert_non_null(strstr(finding->text, "its type, f32"));
  assert_string_equal(finding->program, "square");
  assert_int_equal(finding->location.line, 2);
  assert_int_equal(finding->location.column, 12);

  restart((kgen_trace_options){0});
  multiply("func square(x: f16[8, 8]) { return x @ x }", true);
  finding = expect_only(KGEN_FINDING_OFF_MATRIX_UNITS, 1, KGEN_TRACE_REPLAY);
  assert_non_null(strstr(finding->text, "its size"));
}

int run_advice_tests(void) {
  const struct CMUnitTest advice[] = {
      TRACE_TEST(a_buffer_is_filled_on_the_host),
      TRACE_TEST(the_same_data_is_uploaded_again),
      TRACE_TEST(a_download_is_uploaded),
      TRACE_TEST(a_download_is_uploaded_through_pinned_memory),
      TRACE_TEST(the_host_waits_after_every_launch),
      TRACE_TEST(waiting_for_the_launch_before_keeps_the_device_busy),
      TRACE_TEST(launches_are_many_and_tiny),
      TRACE_TEST(a_product_is_kept_off_the_matrix_units),
  };
  return cmocka_run_group_tests(advice, NULL, NULL);
}
