/* Loading and unloading programs, and answering questions about their signatures. */
#include "runtime/program.h"

#include "base/api.h"
#include "base/memory.h"
#include "runtime/cache/cache.h"
#include "runtime/frame.h"
#include "runtime/module.h"
#include "runtime/trace/hooks.h"

#include <string.h>

typedef struct loading {
  kgen_program *program;
  kg_bytes file;
  bool rejected;
} loading;

static void succeed(kgen_status status) {
  if (status != KGEN_OK)
    kg_reraise(status);
}

static size_t aligned(size_t bytes) {
  return (bytes + KG_BUFFER_ALIGNMENT - 1) / KG_BUFFER_ALIGNMENT * KG_BUFFER_ALIGNMENT;
}

static int rank_of(const kgen_device *device, const kg_variant *variant) {
  if (device->driver->rank)
    return device->driver->rank(device->hardware, variant);
  for (int i = 0; i < KG_MAX_ACCEPTED && device->hardware->targets[i][0]; i++)
    if (strcmp(device->hardware->targets[i], variant->target) == 0)
      return KG_MAX_ACCEPTED - i;
  return 0;
}

static _Noreturn void raise_no_variant(kgen_program *program) {
  kg_text targets = {.arena = &program->arena};
  const kg_variant *variants = program->bundle->variants.items;
  for (int i = 0; i < program->bundle->variants.count; i++)
    if (!i || strcmp(variants[i].target, variants[i - 1].target) != 0) /* A cubin and its PTX. */
      kg_print(&targets, "%s%s", i ? ", " : "", variants[i].target);
  const kgen_device_info *info = &program->device->hardware->info;
  kg_raise(KGEN_ERROR_UNSUPPORTED, "the bundle has code for %s, and %s needs it compiled for %s",
           targets.size ? targets.data : "no target", info->name, info->target);
}

/* Tries the variants from the best down, for as long as the driver finds them too new. */
static void load_best_variant(loading *job) {
  kgen_program *program = job->program;
  const kg_variant *variants = program->bundle->variants.items;
  int count = program->bundle->variants.count;
  int *ranks = KG_NEW(&program->arena, int, count + 1);
  for (int i = 0; i < count; i++)
    ranks[i] = rank_of(program->device, &variants[i]);
  kgen_status status = KGEN_ERROR_UNSUPPORTED;
  while (status == KGEN_ERROR_UNSUPPORTED) {
    int best = count;
    for (int i = 0; i < count; i++)
      best = ranks[i] > ranks[best] ? i : best;
    if (best == count)
      break;
    ranks[best] = 0;
    program->variant = &variants[best];
    status = kg_module_open(program);
  }
  if (!program->variant)
    raise_no_variant(program);
  job->rejected = kg_is_rejection(status);
  succeed(status);
}

static void measure_scratch(kgen_program *program) {
  const kg_variant *variant = program->variant;
  for (int i = 0; program->device->driver->is_host && i < variant->kernels.count; i++)
    if ((size_t)variant->kernels.items[i].shared_bytes > program->scratch_bytes)
      program->scratch_bytes = aligned((size_t)variant->kernels.items[i].shared_bytes);
}

static void upload_constants(kgen_program *program) {
  const kg_bytes *constants = program->bundle->constants.items;
  int count = program->bundle->constants.count;
  if (!count)
    return;
  size_t total = 0;
  program->constant_offsets = KG_NEW(&program->arena, size_t, count);
  for (int i = 0; i < count; i++) {
    program->constant_offsets[i] = total;
    total += aligned(constants[i].size ? constants[i].size : 1);
  }
  kgen_stream *stream = &program->device->stream;
  succeed(kg_block_take(program->device, NULL, total, &program->constants));
  for (int i = 0; i < count; i++)
    if (constants[i].size)
      succeed(KG_TRACED(kg_upload(stream,
                                  program->constants->memory.address + program->constant_offsets[i],
                                  constants[i].data, constants[i].size),
                        KGEN_TRACE_UPLOAD, "constants", stream, .bytes = constants[i].size));
  succeed(kgen_stream_synchronize(stream));
}

static void gather_alignments(kgen_program *program) {
  const kg_bundle *bundle = program->bundle;
  int count = bundle->arguments.count + bundle->results.count;
  program->alignments = KG_NEW(&program->arena, int, count);
  for (int i = 0; i < count; i++)
    program->alignments[i] = (int)kgen_dtype_size(kg_declared_tensor(bundle, i)->dtype);
  for (int i = 0; i < program->variant->launches.count; i++) {
    const kg_launch *launch = &program->variant->launches.items[i];
    for (int j = 0; j < launch->bindings.count; j++) {
      kg_binding binding = launch->bindings.items[j];
      if (binding.place != KG_PLACE_ARGUMENT && binding.place != KG_PLACE_RESULT)
        continue;
      int position =
          binding.index + (binding.place == KG_PLACE_RESULT ? bundle->arguments.count : 0);
      if (binding.alignment > program->alignments[position])
        program->alignments[position] = binding.alignment;
    }
  }
}

static void describe(kgen_program *program) {
  const kg_bundle *bundle = program->bundle;
  int64_t *sizes = KG_NEW(&program->arena, int64_t, bundle->sizes.count);
  kg_sizes_evaluate(bundle, NULL, sizes);
  int count = bundle->arguments.count + bundle->results.count;
  kgen_signature_tensor *tensors = KG_NEW(&program->arena, kgen_signature_tensor, count);
  for (int i = 0; i < count; i++) {
    const kg_bundle_tensor *declared = kg_declared_tensor(bundle, i);
    tensors[i] = (kgen_signature_tensor){declared->name, declared->dtype, declared->rank, {0}};
    for (int axis = 0; axis < declared->rank; axis++) {
      int64_t size = sizes[declared->dims[axis]];
      tensors[i].shape[axis] = size < 0 ? KGEN_UNKNOWN : size;
    }
  }
  kgen_signature_dim *dims = KG_NEW(&program->arena, kgen_signature_dim, bundle->dims.count);
  for (int i = 0; i < bundle->dims.count; i++) {
    const kg_bundle_dim *dim = &bundle->dims.items[i];
    dims[i] = (kgen_signature_dim){dim->name, dim->low, dim->high, dim->multiple};
  }
  int *aliases = KG_NEW(&program->arena, int, bundle->results.count);
  for (int i = 0; i < bundle->results.count; i++)
    aliases[i] = bundle->results.items[i].alias - 1;
  size_t kernels = 0;
  program->kernel_numbers = KG_NEW(&program->arena, int, program->variant->launches.count);
  for (int i = 0; i < program->variant->launches.count; i++) {
    program->kernel_numbers[i] = (int)kernels;
    kernels += program->variant->launches.items[i].action == KG_DO_KERNEL;
  }
  program->signature = (kgen_signature){.name = bundle->name,
                                        .target = program->variant->target,
                                        .kernel_count = kernels,
                                        .argument_count = (size_t)bundle->arguments.count,
                                        .result_count = (size_t)bundle->results.count,
                                        .dim_count = (size_t)bundle->dims.count,
                                        .arguments = tensors,
                                        .results = tensors + bundle->arguments.count,
                                        .dims = dims,
                                        .aliases = aliases};
}

/* It may raise, because whatever it has made so far hangs from the program. */
static void load(void *context) {
  loading *job = context;
  kgen_program *program = job->program;
  int64_t began = kg_trace_clock();
  program->bundle = kg_bundle_read(&program->arena, job->file);
  load_best_variant(job);
  kg_trace_stage(began, "load");
  measure_scratch(program);
  upload_constants(program);
  gather_alignments(program);
  describe(program);
}

kgen_status kg_program_load(kgen_device *device, kg_bytes bundle, kg_origin origin,
                            kgen_cache *cache, kgen_program **program, bool *rejected) {
  loading job = {kg_calloc(1, sizeof **program), bundle};
  if (!job.program)
    return KGEN_ERROR_OUT_OF_MEMORY;
  kg_device_retain(device);
  kg_cache_retain(cache);
  job.program->device = device;
  job.program->cache = cache;
  job.program->bundle_origin = origin;
  job.program->references = 1;
  kgen_status status = kg_try(load, &job);
  *rejected = job.rejected;
  if (status == KGEN_OK)
    *program = job.program;
  else
    kgen_program_release(job.program);
  return status;
}

kgen_status kgen_program_load_using(kgen_device *device, const void *bundle, size_t size,
                                    kgen_cache *cache, kgen_program **program) {
  KG_REQUIRE_OUTPUT(program);
  KG_REQUIRE(device);
  KG_RETURN_IF_FAILED(kg_cache_begin(&cache));
  bool rejected = false;
  kgen_status status =
      kg_program_load(device, (kg_bytes){bundle, size}, KG_FROM_CALLER, cache, program, &rejected);
  kg_cache_end(cache);
  return status;
}

kgen_status kgen_program_load(kgen_device *device, const void *bundle, size_t size,
                              kgen_program **program) {
  KG_REQUIRE_OUTPUT(program);
  KG_REQUIRE(device);
  return kgen_program_load_using(device, bundle, size, NULL, program);
}

int kgen_program_was_cached(const kgen_program *program) {
  if (!program || program->bundle_origin == KG_FROM_COMPILER ||
      program->module_origin == KG_FROM_COMPILER)
    return 0;
  return program->bundle_origin == KG_FROM_CACHE || program->module_origin == KG_FROM_CACHE;
}

void kg_program_mark_tuned(kgen_program *program) { program->is_tuned = true; }
int kgen_program_is_tuned(const kgen_program *program) { return program && program->is_tuned; }

void kgen_program_release(kgen_program *program) {
  if (!program || --program->references > 0)
    return;
  kgen_device *device = program->device;
  if (program->kernels || program->constants)
    kg_device_synchronize(device);
  kg_module_close(program);
  kg_cache_release(program->cache);
  kg_blocks_return(device, NULL, program->constants);
  kg_blocks_return(device, NULL, program->captured);
  kg_frames_free(program->idle_frames);
  kg_arena_free(&program->arena);
  kg_free(program);
  kgen_device_release(device);
}

const kgen_signature *kgen_program_signature(const kgen_program *program) {
  return program ? &program->signature : NULL;
}

static kgen_status infer_dims(const kg_bundle *bundle, const kg_operands *operands, int64_t *dims,
                              int64_t *sizes) {
  bool sizes_valid = false;
  KG_RETURN_IF_FAILED(kg_dims_infer(bundle, operands, dims, sizes, &sizes_valid));
  kg_sizes_evaluate(bundle, dims, sizes);
  KG_RETURN_IF_FAILED(kg_sizes_check(bundle, dims, sizes));
  return kg_shapes_match(bundle, operands, sizes);
}

kgen_status kgen_program_infer_dims(const kgen_program *program, const kgen_tensor *arguments,
                                    size_t argument_count, int64_t *dims) {
  KG_REQUIRE(program);
  const kg_bundle *bundle = program->bundle;
  if (bundle->dims.count)
    KG_REQUIRE(dims);
  KG_RETURN_IF_FAILED(
      kg_check_count("argument", arguments, argument_count, bundle->arguments.count));
  int64_t *sizes = kg_calloc((size_t)bundle->sizes.count, sizeof *sizes);
  if (!sizes)
    return KGEN_ERROR_OUT_OF_MEMORY;
  kg_operands operands = {arguments, NULL, bundle->arguments.count, bundle->arguments.count};
  kgen_status status = infer_dims(bundle, &operands, dims, sizes);
  kg_free(sizes);
  return status;
}

static void set_shapes(kgen_tensor *tensors, const kg_bundle_tensor *declared, int count,
                       const int64_t *sizes) {
  for (int i = 0; tensors && i < count; i++)
    kg_set_shape(&tensors[i], &declared[i], sizes);
}

kgen_status kgen_program_shapes(const kgen_program *program, const int64_t *dims,
                                kgen_tensor *arguments, kgen_tensor *results,
                                size_t *workspace_bytes) {
  KG_REQUIRE(program);
  const kg_bundle *bundle = program->bundle;
  if (bundle->dims.count)
    KG_REQUIRE(dims);
  int64_t *sizes = kg_calloc((size_t)bundle->sizes.count, sizeof *sizes);
  if (!sizes)
    return KGEN_ERROR_OUT_OF_MEMORY;
  kg_sizes_evaluate(bundle, dims, sizes);
  kgen_status status = kg_sizes_check(bundle, dims, sizes);
  if (status == KGEN_OK) {
    set_shapes(arguments, bundle->arguments.items, bundle->arguments.count, sizes);
    set_shapes(results, bundle->results.items, bundle->results.count, sizes);
    if (workspace_bytes)
      *workspace_bytes = (size_t)sizes[program->variant->workspace_bytes];
  }
  kg_free(sizes);
  return status;
}
