/* Fuzzes reading, loading and launching a bundle, whose checksum is mended first. The device is the
 * CPU with a driver that neither loads nor runs machine code, but does make the copies. */
#include "base/hash.h"
#include "runtime/program.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

enum { LARGEST_SEED = 4000, LARGEST_TENSOR = 1 << 20, MOST_ROUNDS = 4096, MOST_CALLS = 200 };

void seal_bundle(unsigned char *bytes, size_t size) {
  if (size < 8)
    return;
  uint64_t checksum = kg_hash(bytes, size - 8);
  for (size_t i = 0; i < 8; i++)
    bytes[size - 8 + i] = (unsigned char)(checksum >> 8 * i);
}

/* A loop may never end. */
static int calls_left;
static kgen_status count_call(void) {
  return --calls_left < 0 ? kg_fail(KGEN_ERROR_LIMIT, "it has run long enough") : KGEN_OK;
}

static int rank(const kg_hardware *hardware, const kg_variant *variant) {
  (void)hardware;
  return *variant->target != '\0';
}

static kgen_status module_load(void *context, kg_bytes binary, void **module) {
  (void)binary;
  *module = context;
  return KGEN_OK;
}

static kgen_status module_unload(void *context, void *module) {
  (void)context, (void)module;
  return KGEN_OK;
}

static kgen_status kernel_open(void *context, void *module, const kg_bundle_kernel *about,
                               void **kernel) {
  (void)context, (void)about;
  *kernel = module;
  return KGEN_OK;
}

static kgen_status launch(void *context, void *stream, const kg_dispatch *dispatch) {
  (void)stream;
  return dispatch->kernel == context && dispatch->grid > 0
             ? count_call()
             : kg_fail(KGEN_ERROR_INTERNAL, "the driver was given a wrong launch");
}

static kgen_status copy(void *context, void *stream, void *to, const void *from, size_t bytes) {
  (void)context, (void)stream;
  memmove(to, from, bytes);
  return count_call();
}

static kgen_device *hollow_device(void) {
  static kgen_device *device;
  static kg_driver driver;
  if (device)
    return device;
  kgen_device_options options = {sizeof options, .memory_limit = 16 << 20};
  EXPECT(kgen_device_open("cpu", &options, &device) == KGEN_OK);
  driver = *device->driver;
  driver.rank = rank;
  driver.module_load = module_load;
  driver.module_load_in = NULL;
  driver.module_unload = module_unload;
  driver.kernel_open = kernel_open;
  driver.launch = launch;
  driver.copy = copy;
  device->driver = &driver;
  return device;
}

/* A round that calls no driver is not counted there. */
static bool has_few_rounds(const kg_variant *variant, const int64_t *sizes) {
  double rounds = 1;
  for (int i = 0; i < variant->launches.count; i++) {
    const kg_launch *step = &variant->launches.items[i];
    if (step->action == KG_DO_REPEAT && sizes[step->grid] > 0)
      rounds *= (double)sizes[step->grid];
  }
  return rounds <= MOST_ROUNDS;
}

static bool is_accepted_or_too_large(kgen_status status) {
  return status != KGEN_ERROR_OUT_OF_MEMORY && is_accepted(status);
}

/* With each dimension near `size`, and each byte of the tensors `fill`. */
static bool launch_at(kg_arena *arena, kgen_program *program, int64_t size, int fill) {
  const kgen_signature *signature = kgen_program_signature(program);
  size_t arguments = signature->argument_count, count = arguments + signature->result_count;
  int64_t *dims = KG_NEW(arena, int64_t, signature->dim_count);
  int64_t *inferred = KG_NEW(arena, int64_t, signature->dim_count);
  for (size_t i = 0; i < signature->dim_count; i++) {
    int64_t value = size / signature->dims[i].multiple * signature->dims[i].multiple;
    dims[i] = value < signature->dims[i].min ? signature->dims[i].min : value;
    inferred[i] = KGEN_UNKNOWN;
  }
  kgen_tensor *tensors = KG_NEW(arena, kgen_tensor, count);
  if (!is_accepted(kgen_program_shapes(program, dims, tensors, tensors + arguments, NULL)))
    return false;
  is_accepted(kgen_program_infer_dims(program, tensors, arguments, inferred));
  int64_t *sizes = KG_NEW(arena, int64_t, program->bundle->sizes.count);
  kg_sizes_evaluate(program->bundle, dims, sizes);
  for (size_t i = 0; i < count; i++) {
    size_t bytes = (size_t)kg_tensor_bytes(kg_declared_tensor(program->bundle, (int)i), sizes);
    if (bytes > LARGEST_TENSOR)
      return false;
    tensors[i].data = memset(kg_alloc(arena, bytes, 1), fill, bytes);
  }
  calls_left = MOST_CALLS;
  return has_few_rounds(program->variant, sizes) &&
         is_accepted_or_too_large(kgen_launch(
             program, NULL, tensors, arguments, tensors + arguments, signature->result_count,
             &(kgen_launch_options){sizeof(kgen_launch_options), dims}));
}

static bool run(kg_arena *arena, kg_bytes input) {
  unsigned char *bytes = KG_COPY(arena, unsigned char, input.data, input.size);
  seal_bundle(bytes, input.size);
  kgen_program *program = NULL;
  calls_left = MOST_CALLS;
  if (!is_accepted_or_too_large(kgen_program_load(hollow_device(), bytes, input.size, &program)))
    return false;
  kg_text again = {.arena = arena};
  kg_bundle_write(program->bundle, &again);
  EXPECT(again.size == input.size && !memcmp(again.data, bytes, input.size));
  launch_at(arena, program, 0, 0);
  launch_at(arena, program, INT64_MAX / 3, 0);
  bool launched = launch_at(arena, program, 5, 1);
  kgen_program_release(program);
  return launched;
}

static void make_seeds(seeds *out) {
  seeds sources = {out->arena, INT32_MAX};
  add_sources(&sources, KIR);
  for (int i = 0; i < sources.inputs.count && wants_more(out); i++) {
    kgen_graph *graph = parse_input(sources.inputs.items[i]);
    kg_bytes bundle = {0};
    if (kgen_graph_argument_count(graph))
      bundle = hollow_bundle(out->arena, graph, i % 2 ? "sm_90a" : "x86-64-v3");
    if (bundle.size && bundle.size <= LARGEST_SEED)
      add_seed(out, bundle);
    kgen_graph_release(graph);
  }
}

const fuzz_target fuzz_bundle = {"bundle", run, make_seeds};
