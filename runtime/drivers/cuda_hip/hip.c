/* The HIP driver: the current device, and code objects. */
#include "base/memory.h"
#include "runtime/drivers/cuda_hip/common.h"
#include "runtime/drivers/vendor.h"

#include <dlpack/dlpack.h>
#include <stdio.h>
#include <string.h>

/* A code object runs on its own architecture alone. */
static const char *const known_architectures[] = {
#define KG_GFX(name, ...) name,
#include "runtime/gpus.def"
};
static const char known_list[] =
#define KG_GFX(name, ...) ", " name
#include "runtime/gpus.def"
    ;

/* The keys of hipModuleLaunchKernel's `extra`. */
enum { PARAMETER_BLOCK = 1, PARAMETER_BYTES = 2, PARAMETERS_END = 3 };

static const char *explain(kg_gpu_error code);

static kg_gpu_api hip = {.vendor = "HIP", .explain = explain};
static const char *(*error_name)(kg_gpu_error code);
static kg_gpu_error (*get_properties)(void *properties, int device);

static const kg_symbol symbols[] = {
    {"hipGetErrorName", (void *)&error_name},
#define KG_BOTH(field, cuda, name, parameters) {#name, (void *)&hip.field},
#define KG_CUDA(field, cuda, parameters)
#define KG_HIP(field, name, parameters) {#name, (void *)&hip.field},
#include "runtime/drivers/cuda_hip/symbols.def"
};

/* HIP also remembers the error, and the host's next check of its own would find it. */
static const char *explain(kg_gpu_error code) {
  hip.take_last_error();
  return error_name(code);
}

static kgen_status count(int *devices) {
  static const char *const names[] = {
      "libamdhip64.so",   "libamdhip64.so.7", "libamdhip64.so.6", "/opt/rocm/lib/libamdhip64.so",
      "libamdhip64.so.5", "amdhip64_7.dll",   "amdhip64_6.dll",   NULL};
  kg_library *library = NULL;
  KG_RETURN_IF_FAILED(kg_vendor_open(names, "ROCm's HIP runtime is not installed", &library));
  KG_RETURN_IF_FAILED(kg_vendor_bind(library, symbols, KG_COUNT(symbols)));
  kg_symbol properties = {"hipGetDevicePropertiesR0600", (void *)&get_properties};
  if (!kg_library_find(library, properties.name))
    properties.name = "hipGetDeviceProperties";
  KG_RETURN_IF_FAILED(kg_vendor_bind(library, &properties, 1));
  return kg_gpu_count(&hip, devices);
}

/* Only hipDeviceProp_t gives the architecture, and its layout changes between releases. In all of
 * them the name is the one aligned text, after the device's own, that starts with "gfx". */
static kgen_status find_architecture(int device, char *name, size_t capacity) {
  enum { DEVICE_NAME_BYTES = 256, FIELD_BYTES = 4 };
  _Alignas(8) char properties[8192] = {0};
  KG_RETURN_IF_FAILED(kg_gpu_check(&hip, get_properties(properties, device), "get_properties"));
  for (size_t at = DEVICE_NAME_BYTES; at < sizeof properties / 2; at += FIELD_BYTES) {
    const char *text = properties + at;
    if (strncmp(text, "gfx", 3) == 0) {
      (void)snprintf(name, capacity, "%.*s", (int)strcspn(text, ":"), text);
      return KGEN_OK;
    }
  }
  return kg_fail(KGEN_ERROR_UNSUPPORTED, "HIP does not name its architecture");
}

static kgen_status describe(kg_hardware *hardware) {
  int device = 0;
  char architecture[sizeof hardware->targets[0]];
  KG_RETURN_IF_FAILED(kg_gpu_describe(&hip, hardware, KG_GPU_HIP_UNITS, &device));
  hardware->max_grid_threads = UINT32_MAX;
  (void)snprintf(hardware->version, sizeof hardware->version, "HIP %d.%d",
                 hardware->driver_version / 10000000, hardware->driver_version / 100000 % 100);
  KG_RETURN_IF_FAILED(find_architecture(device, architecture, sizeof architecture));
  for (size_t i = 0; i < KG_COUNT(known_architectures); i++)
    if (strcmp(architecture, known_architectures[i]) == 0) {
      kg_hardware_accept(hardware, "%s", architecture);
      return KGEN_OK;
    }
  return kg_fail(KGEN_ERROR_UNSUPPORTED, "it is %s, and kgen has code for %s", architecture,
                 known_list + strlen(", "));
}

static kgen_status open_context(const kg_hardware *hardware, void **native, void **context) {
  if (*native)
    return kg_fail(KGEN_ERROR_INVALID, "%s has no native context", hardware->name);
  kg_gpu *gpu = NULL;
  kgen_status status = kg_gpu_create(&hip, hardware, &gpu);
  *context = gpu;
  return status;
}

static _Thread_local int callers_device;

static kgen_status enter(void *context) {
  const kg_gpu *gpu = context;
  KG_RETURN_IF_FAILED(KG_GPU(&hip, get_device, &callers_device));
  if (callers_device != gpu->device)
    KG_RETURN_IF_FAILED(KG_GPU(&hip, set_device, gpu->device));
  kg_gpu_relax(&hip);
  return KGEN_OK;
}

static void leave(void *context) {
  const kg_gpu *gpu = context;
  kg_gpu_unrelax(&hip);
  if (callers_device != gpu->device)
    hip.set_device(callers_device);
}

static kgen_status copy(void *context, void *stream, void *to, const void *from, size_t bytes) {
  (void)context;
  return KG_GPU(&hip, copy, to, from, bytes, KG_GPU_COPY_BY_ADDRESS, stream);
}

static kgen_status module_load(void *context, kg_bytes binary, void **module) {
  const kg_gpu *gpu = context;
  kg_gpu_error code = hip.module_load(module, binary.data);
  if (code != KG_GPU_NO_BINARY && code != KG_GPU_INVALID_IMAGE)
    return kg_gpu_check(&hip, code, "module_load");
  return kg_fail(KGEN_ERROR_UNSUPPORTED, "%s refused the code object for %s with %s; it runs %s",
                 gpu->hardware->name, gpu->hardware->info.target, explain(code),
                 gpu->hardware->version);
}

/* HIP documents only this way of passing parameters. */
static kgen_status launch(void *context, void *stream, const kg_dispatch *dispatch) {
  size_t bytes = (size_t)(dispatch->buffer_count + dispatch->dim_count) * sizeof(int64_t);
  void *extra[] = {(void *)PARAMETER_BLOCK, dispatch->buffers, (void *)PARAMETER_BYTES, &bytes,
                   (void *)PARAMETERS_END};
  return kg_gpu_launch(context, stream, dispatch, 0, NULL, extra);
}

const kg_driver kg_hip_driver = {
    .name = "hip",
    .dlpack_device = kDLROCM,
    .count = count,
    .describe = describe,
    .open = open_context,
    .close = kg_free,
    .enter = enter,
    .leave = leave,
    .copy = copy,
    .module_load = module_load,
    .kernel_open = kg_gpu_kernel_open,
    .launch = launch,
    KG_GPU_COMMON_FUNCTIONS,
};
