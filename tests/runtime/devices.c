/* Several devices of one driver, and how HIP's and Level Zero's are told apart. */
#define _POSIX_C_SOURCE 200809L
#include "base/os.h"
#include "runtime/drivers/opencl/platform.h"
#include "runtime/drivers/spirv.h"
#include "runtime/drivers/vendor.h"
#include "tests/runtime/sample.h"

#include <stdlib.h>
#include <string.h>

static const rig_control *hip, *xpu;

static kgen_status compile_and_load(const char *name, const char *source) {
  kgen_device *device = open_device(name, 0);
  kgen_compile_options options = {sizeof options, kgen_device_target(device)};
  kgen_graph *graph = NULL;
  kgen_blob *bundle = NULL;
  kgen_program *program = NULL;
  OK(kgen_graph_parse(source, strlen(source), &graph));
  OK(kgen_compile(graph, &options, &bundle));
  kgen_status status =
      kgen_program_load(device, kgen_blob_data(bundle), kgen_blob_size(bundle), &program);
  kgen_program_release(program);
  kgen_blob_release(bundle);
  kgen_graph_release(graph);
  kgen_device_release(device);
  return status;
}

static void expect_target(const char *name, const char *target) {
  kgen_device *device = open_device(name, 0);
  assert_string_equal(kgen_device_target(device), target);
  kgen_device_release(device);
}

static void each_device_names_its_target_or_its_fault(void **state) {
  (void)state;
  kgen_device *device = NULL;
  expect_target("hip:0", "gfx942");
  expect_target("hip:1", "gfx1100");
  FAILS(UNAVAILABLE, "it is gfx906, and kgen has code for gfx90a, gfx942",
        kgen_device_open("hip:2", NULL, &device));
  expect_target("xpu:0", "pvc");
  expect_target("xpu:1", "dg2");
  expect_target("xpu:2", "spirv");
}

/* One of HIP's functions, to call as a host program would. */
static kg_entry_point hip_function(const char *name) {
  kg_library *library = NULL;
  OK(kg_library_open("libamdhip64.so", &library));
  return kg_library_find(library, name);
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are types */
#define HIP(name, parameters) ((int(*) parameters)hip_function("hip" #name))

static void hip_leaves_the_callers_device_current(void **state) {
  (void)state;
  kgen_device *device = open_device("hip:1", 0);
  kgen_program *program = load_sample(device);
  sample_executes = false;
  int current = -1;
  assert_int_equal(HIP(SetDevice, (int))(2), 0);
  OK(sample_run_once(device, program, NULL, 40));
  assert_int_equal(HIP(GetDevice, (int *))(&current), 0);
  assert_int_equal(current, 2);
  assert_int_equal(hip->count("launches"), 2);
  sample_executes = true;
  kgen_program_release(program);
  kgen_device_release(device);
  expect_clean(hip);
}

static void a_launch_is_captured_into_the_callers_hip_graph(void **state) {
  (void)state;
  enum { GLOBAL_CAPTURE = 0 };
  kgen_device *device = open_device("hip:0", 0);
  kgen_program *program = load_sample(device);
  void *native = NULL, *graph = NULL, *executable = NULL;
  kgen_stream *stream = NULL;
  sample_run run;
  assert_false(HIP(SetDevice, (int))(0) || HIP(StreamCreate, (void **))(&native));
  OK(kgen_stream_wrap(device, native, &stream));
  OK(sample_prepare(device, stream, 20, &run));
  OK(kgen_stream_synchronize(stream));

  assert_false(HIP(StreamBeginCapture, (void *, int))(native, GLOBAL_CAPTURE));
  OK(sample_launch(program, &run));
  assert_false(HIP(StreamEndCapture, (void *, void **))(native, &graph));
  assert_false(
      HIP(GraphInstantiateWithFlags, (void **, void *, unsigned long long))(&executable, graph, 0));
  assert_int_equal(hip->count("pending"), 0);
  OK(kgen_empty_cache(device));
  assert_false(HIP(GraphLaunch, (void *, void *))(executable, native));
  assert_int_equal(hip->count("pending"), 2);
  OK(kgen_stream_synchronize(stream));

  assert_false(HIP(GraphExecDestroy, (void *))(executable) || HIP(GraphDestroy, (void *))(graph));
  sample_release(&run);
  kgen_stream_release(stream);
  assert_false(HIP(StreamDestroy, (void *))(native));
  kgen_program_release(program);
  kgen_device_release(device);
  expect_clean(hip);
}

static void a_module_is_unloaded_by_the_driver_that_loaded_it(void **state) {
  (void)state;
  kgen_device *first = open_device("hip:0", 0), *second = open_device("xpu:0", 0);
  kgen_program *earlier = load_sample(first), *later = load_sample(second);
  OK(sample_run_once(second, later, NULL, 3));
  assert_int_equal(hip->count("live_modules"), 1);
  kgen_program_release(earlier);
  assert_int_equal(hip->count("live_modules"), 0);
  assert_int_equal(xpu->count("live_modules"), 1);
  kgen_program_release(later);
  kgen_device_release(first);
  kgen_device_release(second);
  expect_clean(xpu);
}

static void a_failed_pinned_allocation_empties_the_cache_and_tries_again(void **state) {
  (void)state;
  enum { OUT_OF_MEMORY = 2 };
  kgen_device *device = open_device("hip:0", 0);
  kgen_buffer *buffer = NULL;
  OK(kgen_buffer_allocate(device, NULL, 4096, &buffer));
  kgen_buffer_release(buffer);
  hip->inject("hipHostMalloc", OUT_OF_MEMORY, 0, 1);
  OK(kgen_buffer_allocate_pinned(device, 4096, &buffer));
  assert_int_equal(stats_of(device).cached_bytes, 0);
  kgen_buffer_release(buffer);
  kgen_device_release(device);
}

static void a_stream_waits_for_another_devices_event(void **state) {
  (void)state;
  kgen_device *first = open_device("hip:0", 0), *second = open_device("xpu:0", 0);
  kgen_buffer *buffer = NULL;
  kgen_event *event = NULL;
  OK(kgen_buffer_allocate(first, NULL, 64, &buffer));
  OK(kgen_event_create(first, &event));
  OK(kgen_buffer_fill(NULL, buffer, 0, 64, "x", 1));
  OK(kgen_event_record(event, NULL));
  FAILS(INVALID, "another device", kgen_event_record(event, kgen_device_stream(second)));
  assert_true(hip->count("pending") > 0);
  OK(kgen_stream_wait(kgen_device_stream(second), event));
  assert_int_equal(hip->count("pending"), 0);
  kgen_event_release(event);
  kgen_buffer_release(buffer);
  kgen_device_release(first);
  kgen_device_release(second);
}

static void only_a_program_in_f64_is_refused_where_that_is_missing(void **state) {
  (void)state;
  OK(compile_and_load("xpu:1", "func f(x: f32[100]) { return exp(x) / x }"));
  FAILS(UNSUPPORTED, "computes in f64, which xpu:1",
        compile_and_load("xpu:1", "func f(x: f64[100]) { return x * x }"));
  expect_clean(xpu);
}

/* The caller's memory may be larger than any that the driver would allocate for kgen. */
static void a_tensor_past_a_small_intel_gpus_reach_is_refused(void **state) {
  (void)state;
  static const char source[] = "func f(x: i8[n]) { return x[0] }";
  kgen_device *device = open_device("xpu:1", 0);
  kgen_graph *graph = NULL;
  kgen_program *program = NULL;
  kgen_buffer *buffer = NULL;
  OK(kgen_graph_parse(source, strlen(source), &graph));
  OK(kgen_program_compile(device, graph, NULL, &program));
  OK(kgen_buffer_allocate(device, NULL, 512, &buffer));
  char *address = kgen_buffer_address(buffer);
  kgen_tensor x = {address + 256, KGEN_I8, 1, {256}}, first = {address, KGEN_I8};
  OK(kgen_launch(program, NULL, &x, 1, &first, 1, NULL));
  x.shape[0] = (INT64_C(1) << 32) + 1;
  FAILS(INVALID, "over the 4 GiB", kgen_launch(program, NULL, &x, 1, &first, 1, NULL));
  kgen_buffer_release(buffer);
  kgen_program_release(program);
  kgen_graph_release(graph);
  kgen_device_release(device);
}

static kgen_status choose(const char *setting, size_t width, kg_hardware *hardware) {
  kg_spirv_device device = {.max_threads = 256};
  kg_spirv_add_sub_group(&device, width);
  *hardware = (kg_hardware){0};
  setenv("KGEN_SUBGROUP_SIZE", setting, 1);
  kgen_status status = kg_spirv_choose_targets(hardware, &device);
  unsetenv("KGEN_SUBGROUP_SIZE");
  return status;
}

static void the_sub_group_width_follows_the_device_and_the_setting(void **state) {
  (void)state;
  static const struct {
    const char *setting;
    size_t width;
    const char *target;
  } cases[] = {{"", 16, "spirv"},
               {"", 64, "spirv-sg64"},
               {"", 8, "spirv-sg1"},
               {"1", 16, "spirv-sg1"},
               {"32", 32, "spirv-sg32"}};
  kg_hardware hardware;
  for (size_t i = 0; i < KG_COUNT(cases); i++) {
    OK(choose(cases[i].setting, cases[i].width, &hardware));
    assert_string_equal(hardware.targets[0], cases[i].target);
  }
  FAILS(UNSUPPORTED, "KGEN_SUBGROUP_SIZE is '32'", choose("32", 16, &hardware));
}

static void a_library_that_the_host_holds_is_preferred(void **state) {
  (void)state;
  static const char *const both[] = {"libanl.so.1", "libamdhip64.so.5", NULL};
  static const char *const only[] = {"libkgen-absent.so", "libanl.so.1", NULL};
  kg_library *library = NULL;
  OK(kg_vendor_open(both, "none", &library));
  assert_non_null(kg_library_find(library, "hipMalloc"));
  assert_false(kg_library_is_loaded("libanl.so.1"));
  OK(kg_vendor_open(only, "none", &library));
  assert_true(kg_library_is_loaded("libanl.so.1"));
}

static void a_vendors_error_is_named(void **state) {
  (void)state;
  enum { UNSUPPORTED_FEATURE = 0x78000003 };
  kgen_device *device = NULL;
  xpu->inject("zeContextCreate", UNSUPPORTED_FEATURE, 0, 1);
  FAILS(DEVICE, "ZE_RESULT_ERROR_UNSUPPORTED_FEATURE", kgen_device_open("xpu:0", NULL, &device));
  FAILS(DEVICE, "clFinish failed with CL_OUT_OF_RESOURCES (-5)", kg_opencl_check(-5, "clFinish"));
  FAILS(DEVICE, "an error (-9999)", kg_opencl_check(-9999, "clFinish"));
}

int main(void) {
  hip = stand_in("hip");
  xpu = stand_in("xpu");
  if (!hip || !xpu)
    return exit_for_lack("the stand-ins for HIP and Level Zero");
  hip->set("devices", "3");
  hip->set("architecture", "gfx942,gfx1100,gfx906");
  xpu->set("devices", "3");
  xpu->set("max_allocation", "4294959104");
  xpu->set("architecture", "pvc,dg2,other");
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_device_names_its_target_or_its_fault),
      cmocka_unit_test(hip_leaves_the_callers_device_current),
      cmocka_unit_test(a_launch_is_captured_into_the_callers_hip_graph),
      cmocka_unit_test(a_module_is_unloaded_by_the_driver_that_loaded_it),
      cmocka_unit_test(a_failed_pinned_allocation_empties_the_cache_and_tries_again),
      cmocka_unit_test(a_stream_waits_for_another_devices_event),
      cmocka_unit_test(a_tensor_past_a_small_intel_gpus_reach_is_refused),
      cmocka_unit_test(only_a_program_in_f64_is_refused_where_that_is_missing),
      cmocka_unit_test(the_sub_group_width_follows_the_device_and_the_setting),
      cmocka_unit_test(a_library_that_the_host_holds_is_preferred),
      cmocka_unit_test(a_vendors_error_is_named),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
