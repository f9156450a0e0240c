/* The CUDA driver: contexts, and choosing and loading PTX or a cubin. */
#include "base/memory.h"
#include "runtime/drivers/cuda_hip/common.h"
#include "runtime/drivers/vendor.h"

#include <dlpack/dlpack.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const int known_architectures[] = {
#define KG_SM(architecture, ...) architecture,
#include "runtime/gpus.def"
};

/* The compiler may use PTX up to ASSUMED_PTX unless a target's name says otherwise. */
enum { ASSUMED_PTX = 88, HOPPER = 90, HOPPER_PTX = 80, MOST_PARAMETERS = 512 };

static const char *explain(kg_gpu_error code);

static kg_gpu_api cu = {.vendor = "CUDA", .explain = explain};

static const kg_symbol symbols[] = {
#define KG_BOTH(field, cuda, hip, parameters) {#cuda, (void *)&cu.field},
#define KG_CUDA(field, cuda, parameters) {#cuda, (void *)&cu.field},
#define KG_HIP(field, hip, parameters)
#include "runtime/drivers/cuda_hip/symbols.def"
};

static const char *explain(kg_gpu_error code) {
  const char *name = NULL;
  return cu.error_name(code, &name) == 0 && name ? name : "unknown error";
}

/* Its API gives only the CUDA version, which many releases of the driver share. */
static uint64_t library_size;

static kgen_status count(int *devices) {
  static const char *const names[] = {"libcuda.so.1", "nvcuda.dll", NULL};
  kg_library *library = NULL;
  KG_RETURN_IF_FAILED(kg_vendor_open(names, "NVIDIA's driver is not installed", &library));
  KG_RETURN_IF_FAILED(kg_vendor_bind(library, symbols, KG_COUNT(symbols) - 1));
  (void)kg_vendor_bind(library, &symbols[KG_COUNT(symbols) - 1], 1);
  library_size = kg_library_file_size(library);
  return kg_gpu_count(&cu, devices);
}

/* The newest PTX that a driver compiles: 84 for 12040. CUDA 12.6 brought no new version. */
static int newest_ptx(int driver_version) {
  int major = driver_version / 1000, minor = driver_version % 1000 / 10;
  if (major == 12 && minor >= 6)
    minor--;
  return (major - 4) * 10 + (minor < 9 ? minor : 9);
}

static kgen_status choose_target(kg_hardware *hardware) {
  int best = 0, ptx = newest_ptx(hardware->driver_version);
  for (size_t i = 0; i < KG_COUNT(known_architectures); i++)
    if (known_architectures[i] <= hardware->architecture)
      best = known_architectures[i];
  if (!best)
    return kg_fail(KGEN_ERROR_UNSUPPORTED, "it is sm_%d, and kgen needs sm_%d or later",
                   hardware->architecture, known_architectures[0]);
  const char *suffix =
      hardware->architecture == HOPPER && ptx >= HOPPER_PTX && cu.map_encode ? "a" : "";
  if (ptx < ASSUMED_PTX)
    kg_hardware_accept(hardware, "sm_%d%s+ptx%d", best, suffix, ptx);
  else
    kg_hardware_accept(hardware, "sm_%d%s", best, suffix);
  return KGEN_OK;
}

static kgen_status describe(kg_hardware *hardware) {
  int device = 0, major = 0, minor = 0;
  KG_RETURN_IF_FAILED(kg_gpu_describe(&cu, hardware, KG_GPU_CUDA_UNITS, &device));
  (void)snprintf(hardware->version, sizeof hardware->version, "CUDA %d.%d",
                 hardware->driver_version / 1000, hardware->driver_version % 1000 / 10);
  KG_RETURN_IF_FAILED(KG_GPU(&cu, attribute, &major, KG_GPU_CUDA_MAJOR, device));
  KG_RETURN_IF_FAILED(KG_GPU(&cu, attribute, &minor, KG_GPU_CUDA_MINOR, device));
  hardware->driver_build = library_size;
  hardware->architecture = major * 10 + minor;
  return choose_target(hardware);
}

static bool is_cubin(kg_bytes binary) {
  return binary.size >= 4 && memcmp(binary.data, "\177ELF", 4) == 0;
}

/* Plain PTX runs on every later GPU, a cubin on later ones of its major version, and "a" code on
 * its own architecture alone. The newest wins, then the "a" one, then the one already assembled. */
static int rank(const kg_hardware *hardware, const kg_variant *variant) {
  if (strncmp(variant->target, "sm_", 3) != 0)
    return 0;
  char *suffix = NULL;
  long architecture = strtol(variant->target + 3, &suffix, 10);
  bool specific = *suffix && *suffix != '+', cubin = is_cubin(variant->binary);
  if (architecture <= 0 || architecture > hardware->architecture ||
      (specific && (architecture != hardware->architecture || !cu.map_encode)) ||
      (cubin && architecture / 10 != hardware->architecture / 10))
    return 0;
  return (int)architecture * 4 + specific * 2 + cubin;
}

static _Thread_local bool pushed;

static kgen_status enter(void *context) {
  const kg_gpu *gpu = context;
  kg_gpu_context current = NULL;
  KG_RETURN_IF_FAILED(KG_GPU(&cu, context_current, &current));
  pushed = current != gpu->context;
  if (pushed)
    KG_RETURN_IF_FAILED(KG_GPU(&cu, context_push, gpu->context));
  kg_gpu_relax(&cu);
  return KGEN_OK;
}

static void leave(void *context) {
  (void)context;
  kg_gpu_context ours = NULL;
  kg_gpu_unrelax(&cu);
  if (pushed)
    cu.context_pop(&ours);
}

static kgen_status check_callers_context(kg_gpu *gpu) {
  int device = 0;
  KG_RETURN_IF_FAILED(enter(gpu));
  kgen_status status = KG_GPU(&cu, context_device, &device);
  leave(gpu);
  if (status == KGEN_OK && device != gpu->device)
    return kg_fail(KGEN_ERROR_INVALID, "the context is on cuda:%d, not on %s", device,
                   gpu->hardware->name);
  return status;
}

static kgen_status open_context(const kg_hardware *hardware, void **native, void **context) {
  kg_gpu *gpu = NULL;
  KG_RETURN_IF_FAILED(kg_gpu_create(&cu, hardware, &gpu));
  gpu->context = *native;
  gpu->is_primary = !*native;
  kgen_status status = gpu->is_primary ? KG_GPU(&cu, primary_retain, &gpu->context, gpu->device)
                                       : check_callers_context(gpu);
  if (status != KGEN_OK) {
    kg_free(gpu);
    return status;
  }
  *native = gpu->context;
  *context = gpu;
  return KGEN_OK;
}

static void close_context(void *context) {
  kg_gpu *gpu = context;
  if (gpu->is_primary)
    cu.primary_release(gpu->device);
  kg_free(gpu);
}

static kgen_status copy(void *context, void *stream, void *to, const void *from, size_t bytes) {
  (void)context;
  return KG_GPU(&cu, copy_unified, to, (void *)from, bytes, stream);
}

static kgen_status fail_load(const kg_hardware *hardware, kg_bytes binary, kg_gpu_error code,
                             const char *log) {
  if (code == KG_GPU_OUT_OF_MEMORY)
    return kg_gpu_check(&cu, code, "module_compile");
  bool too_new =
      code == KG_GPU_UNSUPPORTED_PTX || code == KG_GPU_NO_BINARY || code == KG_GPU_INVALID_IMAGE;
  char what[32] = "a cubin";
  const char *version = is_cubin(binary) ? NULL : strstr(binary.data, ".version ");
  if (version) {
    version += strlen(".version ");
    (void)snprintf(what, sizeof what, "PTX %.*s", (int)strspn(version, "0123456789."), version);
  }
  int ptx = newest_ptx(hardware->driver_version);
  return kg_fail(too_new ? KGEN_ERROR_UNSUPPORTED : KGEN_ERROR_DEVICE,
                 "%s refused %s with %s; its driver is %s, which takes PTX up to %d.%d%s%s",
                 hardware->name, what, explain(code), hardware->version, ptx / 10, ptx % 10,
                 *log ? ":\n" : "", log);
}

static kgen_status module_load(void *context, kg_bytes binary, void **module) {
  const kg_gpu *gpu = context;
  char log[1536] = {0};
  kg_gpu_jit_option options[] = {KG_GPU_ERROR_LOG, KG_GPU_ERROR_LOG_BYTES};
  void *values[] = {log, (void *)(sizeof log - 1)};
  kg_gpu_error code = cu.module_compile(module, binary.data, KG_COUNT(options), options, values);
  return code ? fail_load(gpu->hardware, binary, code, log) : KGEN_OK;
}

/* Only the linker hands out the cubin that the driver makes of PTX. Empty on any failure. */
static kg_bytes assemble(kg_bytes ptx) {
  kg_gpu_link link = NULL;
  if (cu.link_create(0, NULL, NULL, &link))
    return (kg_bytes){0};
  void *cubin = NULL, *copy = NULL;
  size_t size = 0;
  if (!cu.link_add(link, KG_GPU_PTX_INPUT, (void *)ptx.data, ptx.size + 1, "kgen", 0, NULL, NULL) &&
      !cu.link_complete(link, &cubin, &size))
    copy = kg_calloc(size + 1, 1);
  if (copy)
    memcpy(copy, cubin, size);
  cu.link_destroy(link);
  return (kg_bytes){copy, copy ? size : 0};
}

/* Where the linker fails, loading the PTX either works or says why. */
static kgen_status module_build(void *context, kg_bytes ptx, void **module, kg_bytes *native) {
  kg_bytes cubin = assemble(ptx);
  if (cubin.size && module_load(context, cubin, module) == KGEN_OK) {
    *native = cubin;
    return KGEN_OK;
  }
  kg_free((void *)cubin.data);
  return module_load(context, ptx, module);
}

static kgen_status kernel_open(void *context, void *module, const kg_bundle_kernel *about,
                               void **kernel) {
  KG_RETURN_IF_FAILED(kg_gpu_kernel_open(context, module, about, kernel));
  int bytes = kg_dynamic_shared_bytes(about->shared_bytes);
  return bytes ? KG_GPU(&cu, function_set, *kernel, KG_GPU_DYNAMIC_SHARED, bytes) : KGEN_OK;
}

/* CUDA has no map of an empty tensor, and no kernel would use one. */
static kgen_status encode_map(const kg_dispatch *dispatch, const kg_tensor_map *map,
                              kg_gpu_map *encoded) {
  static const uint32_t steps[KG_MAP_RANK] = {1, 1, 1, 1, 1};
  uint64_t extents[KG_MAP_RANK] = {0}, strides[KG_MAP_RANK] = {0};
  uint32_t box[KG_MAP_RANK] = {0};
  *encoded = (kg_gpu_map){0};
  for (int axis = 0; axis < map->rank; axis++) {
    if (dispatch->sizes[map->extents[axis]] <= 0)
      return KGEN_OK;
    extents[axis] = (uint64_t)dispatch->sizes[map->extents[axis]];
    strides[axis] = (uint64_t)dispatch->sizes[map->strides[axis]];
    box[axis] = (uint32_t)map->box[axis];
  }
  kg_gpu_map_type type = map->dtype == KGEN_F32  ? KG_GPU_MAP_OF_TF32
                         : map->dtype == KGEN_I8 ? KG_GPU_MAP_OF_BYTES
                                                 : KG_GPU_MAP_OF_HALVES;
  char *start = (char *)dispatch->buffers[map->binding] + dispatch->sizes[map->offset];
  return KG_GPU(&cu, map_encode, encoded, type, (uint32_t)map->rank, start, extents, strides + 1,
                box, steps, KG_GPU_NOT_INTERLEAVED, KG_GPU_SWIZZLE_128, KG_GPU_PROMOTE_128,
                KG_GPU_FILL_WITH_ZEROS);
}

/* Maps are passed by value, so a graph that captures the launch keeps its own. */
static kgen_status launch_with_maps(void *context, void *stream, const kg_dispatch *dispatch) {
  kg_gpu_map maps[KG_MOST_MAPS];
  void *parameters[MOST_PARAMETERS];
  int count = dispatch->buffer_count + dispatch->dim_count;
  if (!cu.map_encode || count + dispatch->map_count > MOST_PARAMETERS)
    return kg_fail(KGEN_ERROR_INVALID, "the bundle is damaged: it has a wrong tensor map");
  memcpy((void *)parameters, (void *)dispatch->parameters, (size_t)count * sizeof *parameters);
  for (int i = 0; i < dispatch->map_count; i++) {
    KG_RETURN_IF_FAILED(encode_map(dispatch, &dispatch->maps[i], &maps[i]));
    parameters[count + i] = &maps[i];
  }
  return kg_gpu_launch(context, stream, dispatch, kg_dynamic_shared_bytes(dispatch->shared_bytes),
                       parameters, NULL);
}

static kgen_status launch(void *context, void *stream, const kg_dispatch *dispatch) {
  if (dispatch->map_count)
    return launch_with_maps(context, stream, dispatch);
  return kg_gpu_launch(context, stream, dispatch, kg_dynamic_shared_bytes(dispatch->shared_bytes),
                       dispatch->parameters, NULL);
}

const kg_driver kg_cuda_driver = {
    .name = "cuda",
    .dlpack_device = kDLCUDA,
    .count = count,
    .describe = describe,
    .rank = rank,
    .open = open_context,
    .close = close_context,
    .enter = enter,
    .leave = leave,
    .copy = copy,
    .module_load = module_load,
    .module_build = module_build,
    .module_restore = module_load,
    .kernel_open = kernel_open,
    .launch = launch,
    KG_GPU_COMMON_FUNCTIONS,
};
