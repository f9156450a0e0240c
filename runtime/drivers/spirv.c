/* Choosing among the SPIR-V targets, and checking a module against a device. */
#include "runtime/drivers/spirv.h"

#include "base/os.h"

#include <string.h>

enum { BLOCK_THREADS = 256, INTEL_BLOCK_THREADS = 1024, INTEL_SUB_GROUP = 16 };

static const struct {
  const char *setting, *target;
  int width;
} widths[] = {
    {"16", "spirv", 16}, {"32", "spirv-sg32", 32}, {"64", "spirv-sg64", 64}, {"1", "spirv-sg1", 1}};

void kg_spirv_add_sub_group(kg_spirv_device *device, size_t width) {
  if (width >= 1 && width <= 64)
    device->sub_groups |= UINT64_C(1) << (width - 1);
}

static bool has_width(const kg_spirv_device *device, int width) {
  return width == 1 || (device->sub_groups >> (width - 1) & 1);
}

static const char *intel_target(const kg_spirv_device *device) {
  uint32_t id = device->intel_id;
  if (!has_width(device, INTEL_SUB_GROUP) || device->max_threads < INTEL_BLOCK_THREADS)
    return NULL;
  if (id >> 4 == 0x0bd || id == 0x0b69 || id == 0x0b6e)
    return "pvc";
  return id >> 8 == 0x56 || id >> 4 == 0x4f8 ? "dg2" : NULL;
}

kgen_status kg_spirv_choose_targets(kg_hardware *hardware, const kg_spirv_device *device) {
  if (device->max_threads < BLOCK_THREADS)
    return kg_fail(KGEN_ERROR_UNSUPPORTED, "its work-groups hold %zu items, and kgen needs %d",
                   device->max_threads, BLOCK_THREADS);
  /* Intel's drivers compile with 32-bit offsets wherever their own allocations allow. */
  hardware->has_short_offsets =
      device->intel_id && hardware->info.max_allocation_bytes <= UINT64_C(1) << 32;
  hardware->lacks_f64 = !(hardware->features & KG_SPIRV_HAS_F64);
  const char *setting = kg_environment("KGEN_SUBGROUP_SIZE");
  for (size_t i = 0; setting && i < KG_COUNT(widths); i++)
    if (strcmp(setting, widths[i].setting) == 0 && has_width(device, widths[i].width))
      kg_hardware_accept(hardware, "%s", widths[i].target);
  if (setting && !hardware->targets[0][0])
    return kg_fail(KGEN_ERROR_UNSUPPORTED,
                   "KGEN_SUBGROUP_SIZE is '%.16s', but must be 1, or 16, 32 or 64 where the device "
                   "has that width",
                   setting);
  if (intel_target(device))
    kg_hardware_accept(hardware, "%s", intel_target(device));
  for (size_t i = 0; i < KG_COUNT(widths); i++)
    if (has_width(device, widths[i].width))
      kg_hardware_accept(hardware, "%s", widths[i].target);
  return KGEN_OK;
}

kgen_status kg_spirv_check(const kg_hardware *hardware, kg_bytes module) {
  enum { MAGIC = 0x07230203, HEADER_WORDS = 5, OP_CAPABILITY = 2 << 16 | 17, FLOAT64 = 10 };
  const uint32_t *words = module.data;
  size_t count = module.size / sizeof *words;
  if (count < HEADER_WORDS || module.size % sizeof *words || words[0] != MAGIC)
    return kg_fail(KGEN_ERROR_INVALID, "the bundle's code is not SPIR-V");
  for (size_t i = HEADER_WORDS; i + 1 < count && words[i] == OP_CAPABILITY; i += 2)
    if (words[i + 1] == FLOAT64 && hardware->lacks_f64)
      return kg_fail(KGEN_ERROR_UNSUPPORTED, "the program computes in f64, which %s (%s) lacks",
                     hardware->name, hardware->description);
  return KGEN_OK;
}

const char *kg_spirv_build_options(const kg_hardware *hardware) {
  return hardware->features & KG_SPIRV_ROUNDS_DIVISION ? "-cl-fp32-correctly-rounded-divide-sqrt"
                                                       : "";
}
