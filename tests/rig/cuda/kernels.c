/* libcuda: modules, which are parsed PTX, and launches, which interpret it. */
#include "tests/rig/core/arguments.h"
#include "tests/rig/core/memory.h"
#include "tests/rig/cuda/driver.h"
#include "tests/rig/ptx/ptx.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct function {
  struct module *module;
  const ptx_kernel *kernel;
  rig_parameter *parameters;
  size_t dynamic_shared_limit;
} function;

/* The functions outlive it, so that a stale one is recognised. */
typedef struct module {
  rig_object object;
  ptx_module ptx;
  function *functions;
} module;

typedef struct launch {
  ptx_launch ptx;
  uint8_t parameters[];
} launch;

/* The newest PTX that a driver compiles. */
static int newest_ptx(int driver) {
  static const int releases[][2] = {{12090, 88}, {12080, 87}, {12070, 86}, {12050, 85}};
  int major = driver / 1000;
  for (size_t i = 0; i < KG_COUNT(releases) && major == 12; i++)
    if (driver >= releases[i][0])
      return releases[i][1];
  int minor = driver % 1000 / 10;
  return (10 * (major - 4)) + (major == 10 ? minor + 3 : minor);
}

static bool runs_on(const ptx_module *ptx, int sm) {
  if (ptx->suffix == 'a')
    return sm == ptx->sm;
  return sm >= ptx->sm && (ptx->suffix != 'f' || sm / 10 == ptx->sm / 10);
}

static rig_error compile(const char *text, int device, ptx_module *ptx, char *log) {
  bool parsed = ptx_parse(text, ptx);
  int newest = newest_ptx((int)rig_number(RIG_VERSION));
  if (ptx->version > newest) {
    (void)snprintf(log, RIG_TEXT_BYTES,
                   "fatal: Unsupported .version %d.%d; current version is '%d.%d'",
                   ptx->version / 10, ptx->version % 10, newest / 10, newest % 10);
    return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  }
  if (ptx->sm && !runs_on(ptx, cuda_sm(device))) {
    (void)snprintf(log, RIG_TEXT_BYTES, "fatal: the .target cannot run on sm_%d", cuda_sm(device));
    return CUDA_ERROR_INVALID_PTX;
  }
  if (parsed)
    return RIG_OK;
  (void)snprintf(log, RIG_TEXT_BYTES, "error: %s", kgen_error_message());
  return rig_fault(CUDA_ERROR_INVALID_PTX, "%s", kgen_error_message());
}

static void release_module(rig_object *object) {
  module *m = (module *)object;
  for (int i = 0; i < m->ptx.kernels.count; i++)
    free(m->functions[i].parameters);
  kg_arena_free(&m->ptx.arena);
}

static function describe(module *m, const ptx_kernel *kernel) {
  rig_parameter *parameters = rig_new((size_t)kernel->parameters.count * sizeof *parameters);
  for (int i = 0; i < kernel->parameters.count; i++)
    parameters[i] =
        (rig_parameter){kernel->parameters.items[i].offset, kernel->parameters.items[i].size};
  return (function){m, kernel, parameters, CUDA_SHARED_BYTES - kernel->shared_bytes};
}

/* What the linker puts before the PTX text, to make a "cubin" for this device and driver. */
enum { STAMP_BYTES = 64 };
static size_t write_stamp(char *stamp, int device) {
  return (size_t)snprintf(stamp, STAMP_BYTES, "\177ELF of the rig, sm_%d, driver %d\n",
                          cuda_sm(device), (int)rig_number(RIG_VERSION));
}

/* Machine code cannot be interpreted, so any other cubin or a fat binary suits no device. */
static rig_error load(rig_context *context, CUmodule *handle, const char *image, char *log) {
  RIG_REQUIRE(handle && image);
  RIG_TRY(context->error);
  char stamp[STAMP_BYTES];
  size_t stamp_size = write_stamp(stamp, context->device);
  image += strncmp(image, stamp, stamp_size) ? 0 : stamp_size;
  if (!strncmp(image, "\177ELF", 4) || !strncmp(image, "\x50\xED\x55\xBA", 4))
    return RIG_NO_BINARY;
  ptx_module ptx = {0};
  rig_error error = compile(image, context->device, &ptx, log);
  if (error) {
    kg_arena_free(&ptx.arena);
    return error;
  }
  module *m = rig_create(RIG_MODULE, sizeof *m, context, release_module);
  m->ptx = ptx;
  m->functions = rig_new((size_t)ptx.kernels.count * sizeof *m->functions);
  for (int i = 0; i < ptx.kernels.count; i++)
    m->functions[i] = describe(m, &ptx.kernels.items[i]);
  *handle = (CUmodule)m;
  return RIG_OK;
}

CUresult cuModuleLoadData(CUmodule *handle, const void *image) {
  CUDA_ENTER_CONTEXT();
  char log[RIG_TEXT_BYTES];
  return load(context, handle, image, log);
}

/* A size is passed in place of a pointer, and comes back as the length written. */
static void write_log(const char *text, CUjit_option buffer_option, CUjit_option size_option,
                      unsigned count, const CUjit_option *options, void **values) {
  char *buffer = NULL;
  void **size = NULL;
  for (unsigned i = 0; i < count; i++) {
    buffer = options[i] == buffer_option ? values[i] : buffer;
    size = options[i] == size_option ? &values[i] : size;
  }
  if (buffer && size && *size) {
    (void)snprintf(buffer, (unsigned)(uintptr_t)*size, "%s", text);
    *size = rig_pointer(strlen(buffer));
  }
}

CUresult cuModuleLoadDataEx(CUmodule *handle, const void *image, unsigned count,
                            CUjit_option *options, void **values) {
  CUDA_ENTER_CONTEXT();
  for (unsigned i = 0; i < count; i++)
    RIG_REQUIRE(options[i] < CU_JIT_NUM_OPTIONS);
  char log[RIG_TEXT_BYTES] = "";
  rig_error error = load(context, handle, image, log);
  write_log(log, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, count, options,
            values);
  write_log("", CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, count, options, values);
  return error;
}

/* It takes one input, and counts as a module until it is destroyed. */
typedef struct linker {
  rig_object object;
  char *image;
} linker;

static void release_linker(rig_object *object) { free(((linker *)object)->image); }

/* NOLINTBEGIN(readability-non-const-parameter): these are cuda.h's prototypes. */
CUresult cuLinkCreate(unsigned count, CUjit_option *options, void **values, CUlinkState *handle) {
  CUDA_ENTER_CONTEXT();
  RIG_REQUIRE(handle && (!count || (options && values)));
  *handle = rig_create(RIG_MODULE, sizeof(linker), context, release_linker);
  return CUDA_SUCCESS;
}

CUresult cuLinkAddData(CUlinkState handle, CUjitInputType type, void *data, size_t size,
                       const char *name, unsigned count, CUjit_option *options, void **values) {
  CUDA_ENTER_CONTEXT();
  (void)name;
  linker *l = (linker *)handle;
  RIG_TRY(rig_check(l, RIG_MODULE, context));
  RIG_REQUIRE(type == CU_JIT_INPUT_PTX && !l->image && (!count || (options && values)));
  RIG_REQUIRE(data && size && !((char *)data)[size - 1]);
  char log[RIG_TEXT_BYTES];
  ptx_module ptx = {0};
  rig_error error = compile(data, context->device, &ptx, log);
  kg_arena_free(&ptx.arena);
  RIG_TRY(error);
  l->image = rig_new(STAMP_BYTES + size);
  memcpy(l->image + write_stamp(l->image, context->device), data, size);
  return CUDA_SUCCESS;
}
/* NOLINTEND(readability-non-const-parameter) */

CUresult cuLinkComplete(CUlinkState handle, void **cubin, size_t *size) {
  CUDA_ENTER_CONTEXT();
  const linker *l = (linker *)handle;
  RIG_TRY(rig_check(handle, RIG_MODULE, context));
  RIG_REQUIRE(l->image && cubin && size);
  *cubin = l->image;
  *size = strlen(l->image) + 1;
  return CUDA_SUCCESS;
}

CUresult cuLinkDestroy(CUlinkState handle) {
  CUDA_ENTER_CONTEXT();
  RIG_TRY(rig_check(handle, RIG_MODULE, context));
  return rig_destroy(handle, RIG_MODULE);
}

CUresult cuModuleUnload(CUmodule handle) {
  CUDA_ENTER_CONTEXT();
  RIG_TRY(rig_check(handle, RIG_MODULE, context));
  return rig_destroy(handle, RIG_MODULE);
}

CUresult cuModuleGetFunction(CUfunction *found, CUmodule handle, const char *name) {
  CUDA_ENTER_CONTEXT();
  RIG_TRY(rig_check(handle, RIG_MODULE, context));
  const module *m = (module *)handle;
  for (int i = 0; i < m->ptx.kernels.count; i++) {
    if (!strcmp(m->functions[i].kernel->name, name)) {
      *found = (CUfunction)&m->functions[i];
      return CUDA_SUCCESS;
    }
  }
  return CUDA_ERROR_NOT_FOUND;
}

static rig_error check_function(const function *f, const rig_context *context) {
  return rig_check(f ? f->module : NULL, RIG_MODULE, context);
}

static unsigned thread_limit(const ptx_kernel *kernel) {
  const unsigned *required = kernel->required_block;
  if (required[0])
    return required[0] * required[1] * required[2];
  return kernel->max_threads ? kernel->max_threads : CUDA_MAX_THREADS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction handle) {
  CUDA_ENTER_CONTEXT();
  const function *f = (function *)handle;
  RIG_TRY(check_function(f, context));
  switch (attribute) {
  case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = (int)thread_limit(f->kernel); break;
  case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: *value = (int)f->kernel->shared_bytes; break;
  case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: *value = (int)f->kernel->local_bytes; break;
  case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
    *value = (int)f->dynamic_shared_limit;
    break;
  default: return rig_fault(RIG_INVALID_VALUE, "the rig lacks attribute %d", attribute);
  }
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
  CUDA_ENTER_CONTEXT();
  function *f = (function *)handle;
  RIG_TRY(check_function(f, context));
  RIG_REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  RIG_REQUIRE(value >= 0 &&
              value <= cuda_shared_limit(context->device) - (int)f->kernel->shared_bytes);
  f->dynamic_shared_limit = (size_t)value;
  return CUDA_SUCCESS;
}

static rig_error check_limits(const function *f, const ptx_launch *l) {
  static const unsigned max_grid[] = {INT32_MAX, CUDA_MAX_GRID_Y, CUDA_MAX_GRID_Y};
  static const unsigned max_block[] = {CUDA_MAX_THREADS, CUDA_MAX_THREADS, CUDA_MAX_BLOCK_Z};
  const ptx_kernel *kernel = f->kernel;
  for (int axis = 0; axis < 3; axis++) {
    if (!l->grid[axis] || l->grid[axis] > max_grid[axis])
      return rig_fault(RIG_INVALID_VALUE, "a grid cannot have %u blocks on axis %d", l->grid[axis],
                       axis);
    if (!l->block[axis] || l->block[axis] > max_block[axis] ||
        (kernel->required_block[axis] && l->block[axis] != kernel->required_block[axis]))
      return rig_fault(RIG_INVALID_VALUE, "%s cannot have %u threads on axis %d", kernel->name,
                       l->block[axis], axis);
  }
  unsigned threads = l->block[0] * l->block[1] * l->block[2];
  if (threads > CUDA_MAX_THREADS || threads > thread_limit(kernel))
    return rig_fault(RIG_INVALID_VALUE, "%s cannot have %u threads", kernel->name, threads);
  if (l->dynamic_shared_bytes > f->dynamic_shared_limit)
    return rig_fault(RIG_INVALID_VALUE, "%s may have only %zu bytes of dynamic shared memory",
                     kernel->name, f->dynamic_shared_limit);
  return RIG_OK;
}

static bool find_region(void *context, uint64_t address, ptx_region *region) {
  const rig_allocation *found = rig_find_reachable(context, address);
  if (found)
    *region = (ptx_region){found->address, found->size, found->bytes};
  return found;
}

static rig_error interpret(void *data) {
  ptx_launch l = ((launch *)data)->ptx;
  l.parameters = ((launch *)data)->parameters;
  l.watchdog = rig_number(RIG_WATCHDOG);
  l.l2_bytes = rig_number(RIG_L2_BYTES);
  l.l2_threads = (int)rig_number(RIG_L2_THREADS);
  l.find_region = find_region;
  bool finished = ptx_run(&l);
  rig_counters[RIG_INSTRUCTIONS] += l.counters.instructions;
  rig_counters[RIG_SECTORS] += l.counters.sectors;
  rig_counters[RIG_BANK_CONFLICTS] += l.counters.bank_conflicts;
  rig_counters[RIG_DRAM_BYTES] += l.counters.dram_bytes;
  return finished ? RIG_OK : rig_fault(RIG_LAUNCH_FAILED, "%s", kgen_error_message());
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream handle, void **each, void **extra) {
  CUDA_ENTER_STREAM(handle);
  rig_counters[RIG_LAUNCHES]++;
  if (rig_number(RIG_IDLE))
    return CUDA_SUCCESS;
  const function *f = (function *)kernel;
  RIG_TRY(check_function(f, stream->object.context));
  const ptx_launch request = {.module = &f->module->ptx,
                              .kernel = f->kernel,
                              .grid = {grid_x, grid_y, grid_z},
                              .block = {block_x, block_y, block_z},
                              .dynamic_shared_bytes = shared_bytes,
                              .device = stream->object.context};
  RIG_TRY(check_limits(f, &request));
  int count = f->kernel->parameters.count;
  rig_work *work =
      rig_create_work(interpret, sizeof(launch) + f->kernel->parameter_bytes, count + 1);
  launch *queued = work->data;
  queued->ptx = request;
  rig_use(work, f->module);
  rig_error error =
      rig_pack_arguments(work, queued->parameters, f->parameters, count, each, extra, NULL);
  if (!error)
    return rig_submit(stream, work);
  rig_drop_work(work);
  return error;
}
