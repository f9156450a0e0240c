/* Finding OpenCL devices, and deciding which can run kgen's SPIR-V. */
#include "runtime/drivers/opencl/platform.h"

#include "base/memory.h"
#include "runtime/drivers/spirv.h"
#include "runtime/drivers/vendor.h"

#include <stdio.h>
#include <string.h>

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 64, INTEL_VENDOR = 0x8086 };
/* From extensions, whose headers differ between releases. */
enum { NO_PLATFORM = -1001, SUB_GROUP_SIZES_INTEL = 0x4108, DEVICE_ID_INTEL = 0x4251 };

#define KG_CL(result, name, parameters) KG_CHECK_PROTOTYPE(cl##name, result, parameters);
#include "runtime/drivers/opencl/symbols.def"

kg_opencl_api kg_cl;

static const kg_symbol symbols[] = {
#define KG_CL(result, name, parameters) {"cl" #name, (void *)&kg_cl.name},
#include "runtime/drivers/opencl/symbols.def"
};

static cl_device_id devices[MAX_DEVICES];

/* OpenCL has no function for this. These are the errors that kgen's calls can meet. */
static const char *error_name(cl_int code) {
  switch (code) {
    KG_NAME_CASE(CL_DEVICE_NOT_AVAILABLE);
    KG_NAME_CASE(CL_COMPILER_NOT_AVAILABLE);
    KG_NAME_CASE(CL_OUT_OF_RESOURCES);
    KG_NAME_CASE(CL_PROFILING_INFO_NOT_AVAILABLE);
    KG_NAME_CASE(CL_BUILD_PROGRAM_FAILURE);
    KG_NAME_CASE(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    KG_NAME_CASE(CL_INVALID_VALUE);
    KG_NAME_CASE(CL_INVALID_DEVICE);
    KG_NAME_CASE(CL_INVALID_CONTEXT);
    KG_NAME_CASE(CL_INVALID_QUEUE_PROPERTIES);
    KG_NAME_CASE(CL_INVALID_COMMAND_QUEUE);
    KG_NAME_CASE(CL_INVALID_BINARY);
    KG_NAME_CASE(CL_INVALID_BUILD_OPTIONS);
    KG_NAME_CASE(CL_INVALID_PROGRAM_EXECUTABLE);
    KG_NAME_CASE(CL_INVALID_KERNEL_NAME);
    KG_NAME_CASE(CL_INVALID_ARG_VALUE);
    KG_NAME_CASE(CL_INVALID_ARG_SIZE);
    KG_NAME_CASE(CL_INVALID_KERNEL_ARGS);
    KG_NAME_CASE(CL_INVALID_WORK_GROUP_SIZE);
    KG_NAME_CASE(CL_INVALID_WORK_ITEM_SIZE);
    KG_NAME_CASE(CL_INVALID_EVENT);
    KG_NAME_CASE(CL_INVALID_OPERATION);
    KG_NAME_CASE(CL_INVALID_GLOBAL_WORK_SIZE);
  default: return "an error";
  }
}

kgen_status kg_opencl_check(cl_int code, const char *function) {
  if (code == CL_SUCCESS)
    return KGEN_OK;
  if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY)
    return kg_fail(KGEN_ERROR_OUT_OF_MEMORY, "%s ran out of memory (error %d)", function, code);
  return kg_fail(KGEN_ERROR_DEVICE, "%s failed with %s (%d)", function, error_name(code), code);
}

kgen_status kg_opencl_count(int *count) {
  static const char *const names[] = {"libOpenCL.so.1", "OpenCL.dll", NULL};
  kg_library *library = NULL;
  KG_RETURN_IF_FAILED(kg_vendor_open(names, "the OpenCL ICD loader is not installed", &library));
  KG_RETURN_IF_FAILED(kg_vendor_bind(library, symbols, KG_COUNT(symbols)));
  cl_platform_id platforms[MAX_PLATFORMS];
  cl_uint platform_count = 0, total = 0;
  cl_int code = kg_cl.GetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count);
  if (code == NO_PLATFORM || (code == CL_SUCCESS && platform_count == 0))
    return kg_fail(KGEN_ERROR_UNAVAILABLE, "no OpenCL platform is installed");
  KG_RETURN_IF_FAILED(kg_opencl_check(code, "clGetPlatformIDs"));
  /* A platform that fails, or has no device, must not hide the others. */
  for (cl_uint i = 0; i < platform_count && i < MAX_PLATFORMS && total < MAX_DEVICES; i++) {
    cl_uint room = MAX_DEVICES - total, found = 0;
    if (!kg_cl.GetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, room, devices + total, &found))
      total += found < room ? found : room;
  }
  *count = (int)total;
  return KGEN_OK;
}

/* Leaves `value` alone where the device does not know the query. Returns the size of the answer. */
static size_t query(cl_device_id device, cl_device_info what, void *value, size_t capacity) {
  size_t size = 0;
  return kg_cl.GetDeviceInfo(device, what, capacity, value, &size) == CL_SUCCESS ? size : 0;
}

/* A query for a cl_uint, a cl_ulong, a size_t or flags; 0 where it is unknown. */
static uint64_t query_number(cl_device_id device, cl_device_info what) {
  uint64_t value = 0;
  query(device, what, &value, sizeof value);
  return value;
}

static bool text_contains(cl_device_id device, cl_device_info what, const char *part) {
  size_t size = query(device, what, NULL, 0);
  char *text = kg_calloc(size + 1, 1);
  bool found = text && query(device, what, text, size) && strstr(text, part);
  kg_free(text);
  return found;
}

/* Our sub-group code is SPIR-V 1.3, shuffles, and states its width. */
static void find_sub_groups(cl_device_id device, kg_spirv_device *spirv) {
  if (!text_contains(device, CL_DEVICE_IL_VERSION, "SPIR-V_1.3") &&
      !text_contains(device, CL_DEVICE_IL_VERSION, "SPIR-V_1.4"))
    return;
  if (!text_contains(device, CL_DEVICE_EXTENSIONS, "cl_khr_subgroup_shuffle"))
    return;
  size_t widths[16] = {0};
  query(device, SUB_GROUP_SIZES_INTEL, widths, sizeof widths);
  for (size_t i = 0; i < KG_COUNT(widths); i++)
    kg_spirv_add_sub_group(spirv, widths[i]);
}

static void name_device(cl_device_id device, kg_hardware *hardware) {
  char platform_name[KG_NAME_BYTES / 2] = {0}, version[KG_NAME_BYTES / 2] = {0};
  cl_platform_id platform = NULL;
  query(device, CL_DEVICE_NAME, hardware->description, sizeof hardware->description - 1);
  query(device, CL_DRIVER_VERSION, version, sizeof version - 1);
  if (query(device, CL_DEVICE_PLATFORM, (void *)&platform, sizeof(cl_platform_id)))
    kg_cl.GetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name - 1, platform_name,
                          NULL);
  (void)snprintf(hardware->version, sizeof hardware->version, "%s %s", platform_name, version);
}

static kgen_status check_usable(cl_device_id device, const kg_hardware *hardware) {
  const char *lack = NULL;
  if (!text_contains(device, CL_DEVICE_IL_VERSION, "SPIR-V"))
    lack = "does not take SPIR-V";
  else if (!(query_number(device, CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER))
    lack = "has no shared virtual memory";
  else if (query_number(device, CL_DEVICE_ADDRESS_BITS) != 64)
    lack = "has no 64-bit addresses";
  else if (!query_number(device, CL_DEVICE_AVAILABLE))
    lack = "says that the device is not available";
  return lack ? kg_fail(KGEN_ERROR_UNSUPPORTED, "%s %s", hardware->version, lack) : KGEN_OK;
}

kgen_status kg_opencl_describe(kg_hardware *hardware) {
  cl_device_id device = devices[hardware->index];
  kgen_device_info *info = &hardware->info;
  hardware->handle = device;
  name_device(device, hardware);
  info->is_gpu = (query_number(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
  info->compute_units = (int)query_number(device, CL_DEVICE_MAX_COMPUTE_UNITS);
  info->memory_bytes = query_number(device, CL_DEVICE_GLOBAL_MEM_SIZE);
  info->max_allocation_bytes = query_number(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  KG_RETURN_IF_FAILED(check_usable(device, hardware));

  info->max_allocation_bytes -= KG_BUFFER_ALIGNMENT; /* Spent on aligning. */
  hardware->max_grid = INT32_MAX;
  if (query_number(device, CL_DEVICE_DOUBLE_FP_CONFIG))
    hardware->features |= KG_SPIRV_HAS_F64;
  if (query_number(device, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)
    hardware->features |= KG_SPIRV_ROUNDS_DIVISION;
  kg_spirv_device spirv = {.max_threads = query_number(device, CL_DEVICE_MAX_WORK_GROUP_SIZE)};
  if (info->is_gpu && query_number(device, CL_DEVICE_VENDOR_ID) == INTEL_VENDOR)
    spirv.intel_id = (uint32_t)query_number(device, DEVICE_ID_INTEL);
  find_sub_groups(device, &spirv);
  return kg_spirv_choose_targets(hardware, &spirv);
}
