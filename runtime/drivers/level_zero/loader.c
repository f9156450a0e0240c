/* Finding and describing Level Zero's GPUs. */
#include "runtime/drivers/level_zero/loader.h"

#include "runtime/drivers/spirv.h"
#include "runtime/drivers/vendor.h"

#include <stdio.h>

enum { MAX_DRIVERS = 8, MAX_DEVICES = 64, MAX_PARTS = 16, INTEL_VENDOR = 0x8086 };

#define KG_ZE(name, parameters) KG_CHECK_PROTOTYPE(ze##name, ze_result_t, parameters);
#include "runtime/drivers/level_zero/symbols.def"

kg_level_zero_api kg_ze;

static const kg_symbol symbols[] = {
#define KG_ZE(name, parameters) {"ze" #name, (void *)&kg_ze.name},
#include "runtime/drivers/level_zero/symbols.def"
};

static kg_xpu gpus[MAX_DEVICES];

/* Older loaders have no function for this. These are the errors that kgen's calls can meet. */
static const char *error_name(ze_result_t code) {
  switch (code) {
    KG_NAME_CASE(ZE_RESULT_ERROR_UNINITIALIZED);
    KG_NAME_CASE(ZE_RESULT_ERROR_MODULE_BUILD_FAILURE);
    KG_NAME_CASE(ZE_RESULT_ERROR_MODULE_LINK_FAILURE);
    KG_NAME_CASE(ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET);
    KG_NAME_CASE(ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS);
    KG_NAME_CASE(ZE_RESULT_ERROR_NOT_AVAILABLE);
    KG_NAME_CASE(ZE_RESULT_ERROR_UNSUPPORTED_VERSION);
    KG_NAME_CASE(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE);
    KG_NAME_CASE(ZE_RESULT_ERROR_INVALID_ARGUMENT);
    KG_NAME_CASE(ZE_RESULT_ERROR_INVALID_NULL_HANDLE);
    KG_NAME_CASE(ZE_RESULT_ERROR_INVALID_NULL_POINTER);
    KG_NAME_CASE(ZE_RESULT_ERROR_INVALID_SIZE);
    KG_NAME_CASE(ZE_RESULT_ERROR_UNSUPPORTED_SIZE);
    KG_NAME_CASE(ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT);
    KG_NAME_CASE(ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT);
    KG_NAME_CASE(ZE_RESULT_ERROR_INVALID_NATIVE_BINARY);
    KG_NAME_CASE(ZE_RESULT_ERROR_INVALID_KERNEL_NAME);
    KG_NAME_CASE(ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION);
    KG_NAME_CASE(ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX);
    KG_NAME_CASE(ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE);
    KG_NAME_CASE(ZE_RESULT_ERROR_OVERLAPPING_REGIONS);
    KG_NAME_CASE(ZE_RESULT_ERROR_UNKNOWN);
  default: return "an error";
  }
}

kgen_status kg_level_zero_check(ze_result_t code, const char *function) {
  switch (code) {
  case ZE_RESULT_SUCCESS: return KGEN_OK;
  case ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY:
  case ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY:
    return kg_fail(KGEN_ERROR_OUT_OF_MEMORY, "%s ran out of memory", function);
  case ZE_RESULT_ERROR_DEVICE_LOST:
    return kg_fail(KGEN_ERROR_DEVICE, "%s failed: the device was lost", function);
  default:
    return kg_fail(KGEN_ERROR_DEVICE, "%s failed with %s (%#x)", function, error_name(code),
                   (unsigned)code);
  }
}

kgen_status kg_level_zero_count(int *count) {
  static const char *const names[] = {"libze_loader.so.1", "ze_loader.dll", NULL};
  kg_library *library = NULL;
  KG_RETURN_IF_FAILED(kg_vendor_open(names, "the Level Zero loader is not installed", &library));
  KG_RETURN_IF_FAILED(kg_vendor_bind(library, symbols, KG_COUNT(symbols)));
  /* After a failure here, old loaders crash in any other call. */
  ze_result_t code = kg_ze.Init(ZE_INIT_FLAG_GPU_ONLY);
  if (code == ZE_RESULT_ERROR_UNINITIALIZED)
    return kg_fail(KGEN_ERROR_UNAVAILABLE, "the Level Zero loader finds no driver with a GPU");
  KG_RETURN_IF_FAILED(kg_level_zero_check(code, "zeInit"));
  ze_driver_handle_t drivers[MAX_DRIVERS];
  uint32_t driver_count = 0;
  KG_RETURN_IF_FAILED(ZE(DriverGet, &driver_count, NULL));
  driver_count = driver_count < MAX_DRIVERS ? driver_count : MAX_DRIVERS;
  KG_RETURN_IF_FAILED(ZE(DriverGet, &driver_count, drivers));
  *count = 0;
  for (uint32_t i = 0; i < driver_count; i++) {
    ze_device_handle_t devices[MAX_DEVICES];
    uint32_t found = MAX_DEVICES;
    KG_RETURN_IF_FAILED(ZE(DeviceGet, drivers[i], &found, devices));
    for (uint32_t j = 0; j < found && *count < MAX_DEVICES; j++)
      gpus[(*count)++] = (kg_xpu){.driver = drivers[i], .device = devices[j]};
  }
  return KGEN_OK;
}

static kgen_status describe_device(kg_xpu *gpu, kg_hardware *hardware, kg_spirv_device *spirv) {
  ze_driver_properties_t driver = {.stype = ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES};
  /* This version of the struct gives the timer in ticks a second. */
  ze_device_properties_t device = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2};
  KG_RETURN_IF_FAILED(ZE(DriverGetProperties, gpu->driver, &driver));
  KG_RETURN_IF_FAILED(ZE(DeviceGetProperties, gpu->device, &device));
  (void)snprintf(hardware->version, sizeof hardware->version, "Level Zero driver %u.%u.%u",
                 driver.driverVersion >> 24, driver.driverVersion >> 16 & 0xff,
                 driver.driverVersion & 0xffff);
  (void)snprintf(hardware->description, sizeof hardware->description, "%s", device.name);
  hardware->architecture = (int)device.deviceId;
  hardware->info.is_gpu = device.type == ZE_DEVICE_TYPE_GPU;
  hardware->info.compute_units = (int)(device.numSlices * device.numSubslicesPerSlice);
  hardware->info.max_allocation_bytes = device.maxMemAllocSize;
  gpu->ns_per_tick = device.timerResolution ? 1e9 / (double)device.timerResolution : 0;
  gpu->tick_mask =
      device.timestampValidBits < 64 ? (UINT64_C(1) << device.timestampValidBits) - 1 : UINT64_MAX;
  spirv->intel_id = device.vendorId == INTEL_VENDOR ? device.deviceId : 0;
  return KGEN_OK;
}

static kgen_status describe_memory(const kg_xpu *gpu, kg_hardware *hardware) {
  ze_device_memory_properties_t memories[MAX_PARTS];
  uint32_t count = MAX_PARTS;
  for (int i = 0; i < MAX_PARTS; i++)
    memories[i] =
        (ze_device_memory_properties_t){.stype = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES};
  KG_RETURN_IF_FAILED(ZE(DeviceGetMemoryProperties, gpu->device, &count, memories));
  for (uint32_t i = 0; i < count; i++)
    hardware->info.memory_bytes += memories[i].totalSize;
  return KGEN_OK;
}

static kgen_status describe_kernels(const kg_xpu *gpu, kg_hardware *hardware,
                                    kg_spirv_device *spirv) {
  ze_device_compute_properties_t compute = {.stype = ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES};
  ze_device_module_properties_t module = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES};
  KG_RETURN_IF_FAILED(ZE(DeviceGetComputeProperties, gpu->device, &compute));
  KG_RETURN_IF_FAILED(ZE(DeviceGetModuleProperties, gpu->device, &module));
  if (!module.spirvVersionSupported)
    return kg_fail(KGEN_ERROR_UNSUPPORTED, "it does not take SPIR-V");
  hardware->max_grid = compute.maxGroupCountX;
  spirv->max_threads = compute.maxGroupSizeX < compute.maxTotalGroupSize
                           ? compute.maxGroupSizeX
                           : compute.maxTotalGroupSize;
  for (uint32_t i = 0; i < compute.numSubGroupSizes && i < ZE_SUBGROUPSIZE_COUNT; i++)
    kg_spirv_add_sub_group(spirv, compute.subGroupSizes[i]);
  if (module.flags & ZE_DEVICE_MODULE_FLAG_FP64)
    hardware->features |= KG_SPIRV_HAS_F64;
  if (module.fp32flags & ZE_DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT)
    hardware->features |= KG_SPIRV_ROUNDS_DIVISION;
  return KGEN_OK;
}

static kgen_status find_compute_group(kg_xpu *gpu) {
  ze_command_queue_group_properties_t groups[MAX_PARTS];
  uint32_t count = MAX_PARTS;
  for (int i = 0; i < MAX_PARTS; i++)
    groups[i] = (ze_command_queue_group_properties_t){
        .stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES};
  KG_RETURN_IF_FAILED(ZE(DeviceGetCommandQueueGroupProperties, gpu->device, &count, groups));
  for (gpu->compute_group = 0; gpu->compute_group < count; gpu->compute_group++)
    if (groups[gpu->compute_group].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE &&
        groups[gpu->compute_group].maxMemoryFillPatternSize >= sizeof(uint32_t))
      return KGEN_OK;
  return kg_fail(KGEN_ERROR_UNSUPPORTED, "it has no queue that runs kernels and fills words");
}

kgen_status kg_level_zero_describe(kg_hardware *hardware) {
  kg_xpu *gpu = hardware->handle = &gpus[hardware->index];
  kg_spirv_device spirv = {0};
  KG_RETURN_IF_FAILED(describe_device(gpu, hardware, &spirv));
  KG_RETURN_IF_FAILED(describe_memory(gpu, hardware));
  KG_RETURN_IF_FAILED(describe_kernels(gpu, hardware, &spirv));
  KG_RETURN_IF_FAILED(find_compute_group(gpu));
  return kg_spirv_choose_targets(hardware, &spirv);
}
