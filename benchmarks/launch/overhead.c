/* What kgen adds to the driver's own launch call, on a CUDA driver that does nothing. */
#include "base/os.h"
#include "kgen/kgen.h"
#include "runtime/bundle.h"
#include "tests/rig/rig.h"

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

enum {
  TENSORS = 4,
  COLUMNS = 1024,
  MOST_KERNELS = 16,
  CALLS = 500,
  TRIALS = 1001,
  TRACED_TRIALS = 41
};

static const char ptx[] = ".version 7.0\n.target sm_80\n.address_size 64\n"
                          ".visible .entry k(.param .u64 a, .param .u64 b, .param .u64 c,\n"
                          "  .param .u64 d, .param .u64 rows) { ret; }\n";

typedef struct scenario {
  const char *name;
  int kernels;
  bool workspace, rows_change, context_current, traced;
} scenario;

static kgen_device *device;
static kgen_tensor tensors[TENSORS];

static void check(kgen_status status) {
  if (status == KGEN_OK)
    return;
  (void)fprintf(stderr, "%s\n", kgen_error_message());
  exit(1);
}

static void check_cuda(CUresult code) {
  check(code ? kg_fail(KGEN_ERROR_DEVICE, "CUDA failed with error %d", (int)code) : KGEN_OK);
}

/* Three arguments and a result, all f32[rows, COLUMNS]. */
static kgen_program *load(const scenario *s) {
  enum { ZERO, ROWS, WIDTH, BYTES };
  kg_size_step sizes[] = {
      {KG_SIZE_CONST, 0}, {KG_SIZE_DIM, 0}, {KG_SIZE_CONST, COLUMNS}, {KG_SIZE_MUL, ROWS, WIDTH}};
  kg_bundle_dim dim = {"rows", 0, INT32_MAX, 1};
  kg_bundle_tensor tensor = {"t", KGEN_F32, 2, {ROWS, WIDTH}}, inputs[] = {tensor, tensor, tensor};
  kg_binding bindings[TENSORS] = {{KG_PLACE_ARGUMENT, 0, 16},
                                  {KG_PLACE_ARGUMENT, 1, 16},
                                  {KG_PLACE_ARGUMENT, 2, 16},
                                  {KG_PLACE_RESULT, 0, 16}};
  kg_bundle_kernel kernel = {"k", 128, 0};
  kg_launch launches[MOST_KERNELS];
  for (int i = 0; i < MOST_KERNELS; i++)
    launches[i] = (kg_launch){0, ROWS, BYTES, {bindings, TENSORS}};
  kg_variant variant = {"sm_80",
                        {ptx, sizeof ptx - 1},
                        s->workspace ? BYTES : ZERO,
                        {&kernel, 1},
                        {launches, s->kernels}};
  kg_bundle bundle = {"f",
                      {&dim, 1},
                      {sizes, KG_COUNT(sizes)},
                      .arguments = {inputs, 3},
                      .results = {&tensor, 1},
                      .variants = {&variant, 1}};
  kg_arena arena = {0};
  kg_text file = {.arena = &arena};
  kg_bundle_write(&bundle, &file);
  kgen_program *program = NULL;
  check(kgen_program_load(device, file.data, file.size, &program));
  kg_arena_free(&arena);
  return program;
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median over the trials of the time for one call. */
static double time_ns(void (*call)(void *context, int number), void *context, int trials) {
  double times[TRIALS];
  for (int trial = 0; trial < trials; trial++) {
    int64_t start = kg_now_ns();
    for (int i = 0; i < CALLS; i++)
      call(context, i);
    times[trial] = (double)(kg_now_ns() - start) / CALLS;
  }
  qsort(times, (size_t)trials, sizeof *times, compare);
  return times[trials / 2];
}

static void launch_directly(void *function, int number) {
  (void)number;
  void *parameters[] = {(void *)&tensors[0].data, (void *)&tensors[1].data,
                        (void *)&tensors[2].data, (void *)&tensors[3].data, &tensors[0].shape[0]};
  check_cuda(cuLaunchKernel(function, 64, 1, 1, 128, 1, 1, 0,
                            kgen_stream_native(kgen_device_stream(device)), parameters, NULL));
}

static void launch(void *program, int number) {
  (void)number;
  check(kgen_launch(program, NULL, tensors, 3, tensors + 3, 1, NULL));
}

static void launch_with_new_rows(void *program, int number) {
  for (int i = 0; i < TENSORS; i++)
    tensors[i].shape[0] = 64 - number % 2;
  launch(program, number);
}

static double time_driver_ns(void) {
  CUmodule module = NULL;
  CUfunction function = NULL;
  check_cuda(cuCtxSetCurrent(kgen_device_native_context(device)));
  check_cuda(cuModuleLoadData(&module, ptx));
  check_cuda(cuModuleGetFunction(&function, module, "k"));
  double ns = time_ns(launch_directly, function, TRIALS);
  check_cuda(cuModuleUnload(module));
  return ns;
}

int main(void) {
  static const scenario scenarios[] = {
      {"1 kernel", 1, false, false, true},
      {"1 kernel, workspace, new sizes", 1, true, true, true},
      {"the same, with no context current", 1, true, true, false},
      {"16 kernels, workspace", MOST_KERNELS, true, false, true},
      {"1 kernel, traced", 1, false, false, true, true},
  };
  rig_get_control()->set("idle", "1");
  check(kgen_device_open("cuda", NULL, &device));
  kgen_buffer *buffers[TENSORS];
  for (int i = 0; i < TENSORS; i++) {
    check(kgen_buffer_allocate(device, NULL, sizeof(float) * 64 * COLUMNS, &buffers[i]));
    tensors[i] = (kgen_tensor){kgen_buffer_address(buffers[i]), KGEN_F32, 2, {64, COLUMNS}};
  }
  double driver = time_driver_ns();
  printf("%-36s %6.0f ns\n", "cuLaunchKernel alone", driver);
  for (const scenario *s = scenarios; s < scenarios + KG_COUNT(scenarios); s++) {
    kgen_program *program = load(s);
    check_cuda(cuCtxSetCurrent(s->context_current ? kgen_device_native_context(device) : NULL));
    kgen_trace *trace = NULL;
    if (s->traced)
      check(kgen_trace_start(NULL, &trace));
    double each = time_ns(s->rows_change ? launch_with_new_rows : launch, program,
                          s->traced ? TRACED_TRIALS : TRIALS) /
                  s->kernels;
    kgen_trace_release(trace);
    printf("%-36s %+6.0f ns a kernel\n", s->name, each - driver);
    kgen_program_release(program);
  }
  for (int i = 0; i < TENSORS; i++)
    kgen_buffer_release(buffers[i]);
  kgen_device_release(device);
  return 0;
}
