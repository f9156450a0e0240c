/* Checks each access for bounds and alignment, and counts sectors and bank conflicts. */
#include "tests/rig/ptx/memory.h"

#include "tests/rig/ptx/cache.h"
#include "tests/rig/ptx/shared.h"

#include <inttypes.h>

enum { BANKS = 32, BANK_BYTES = 4 };

static const char *const space_names[] = {"global", "global", "shared", "local", "param", "const"};

static ptx_space space_of(uint64_t address) {
  uint64_t window = address >> PTX_WINDOW_SHIFT;
  return window >= PTX_SHARED && window <= PTX_CONST ? (ptx_space)window : PTX_GLOBAL;
}

/* Writes the different values of address / unit among `lanes`, and returns how many there are. */
static int distinct_units(const uint64_t *addresses, uint32_t lanes, uint64_t unit,
                          uint64_t *found) {
  int count = 0;
  uint64_t highest = 0;
  PTX_EACH_LANE_IN(lane, lanes) {
    uint64_t value = addresses[lane] / unit;
    int match = value > highest ? 0 : count;
    while (match && found[match - 1] != value)
      match--;
    if (!match)
      found[count++] = value;
    highest = value > highest ? value : highest;
  }
  return count;
}

/* The banks serve 128 bytes a pass, so wide accesses go by half or quarter warps. Each is aligned,
 * so two that share any bank share their first. */
static int bank_conflicts(const uint64_t *addresses, uint32_t lanes, size_t size) {
  int group = size > BANK_BYTES ? (int)((size_t)BANKS * BANK_BYTES / size) : PTX_LANES;
  int conflicts = 0;
  for (int first = 0; first < PTX_LANES; first += group) {
    ptx_lanes words;
    int count =
        distinct_units(addresses, lanes & (uint32_t)(ptx_mask(group) << first), BANK_BYTES, words);
    int loads[BANKS] = {0};
    int passes = 1;
    for (int i = 0; i < count; i++) {
      int load = ++loads[words[i] % BANKS];
      passes = load > passes ? load : passes;
    }
    conflicts += passes - 1;
  }
  return conflicts;
}

void ptx_request(ptx_warp *warp, const ptx_instruction *in, uint32_t lanes, size_t size,
                 ptx_lanes addresses) {
  const uint64_t *bases = ptx_source(warp, in, 0);
  uint64_t width = ptx_mask(in->sources[0].bits);
  uint32_t global = 0;
  uint32_t shared = 0;
  PTX_EACH_LANE_IN(lane, lanes) {
    uint64_t address = (bases[lane] + (uint64_t)in->offset) & width;
    if (in->space != PTX_GENERIC && address >> PTX_WINDOW_SHIFT)
      ptx_fault(warp, lane, "out-of-bounds access: %#" PRIx64 " is no %s address", address,
                space_names[in->space]);
    addresses[lane] = address + ptx_window(in->space);
    global |= (uint32_t)(space_of(addresses[lane]) == PTX_GLOBAL) << lane;
    shared |= (uint32_t)(space_of(addresses[lane]) == PTX_SHARED) << lane;
  }
  ptx_counters *counters = &warp->block->launch->counters;
  ptx_lanes sectors;
  counters->sectors += distinct_units(addresses, global, PTX_SECTOR_BYTES, sectors);
  if (shared)
    counters->bank_conflicts += bank_conflicts(addresses, shared, size);
}

static bool holds(const ptx_region *region, uint64_t address) {
  return address - region->address < region->size;
}

static ptx_region find_table(const ptx_region *tables, int count, uint64_t address) {
  for (int i = 0; i < count; i++)
    if (holds(&tables[i], address))
      return tables[i];
  return (ptx_region){0};
}

/* The region that holds the address if any does, and otherwise some other. */
static ptx_region region_of(ptx_warp *warp, unsigned lane, ptx_space space, uint64_t address) {
  ptx_block *block = warp->block;
  const ptx_launch *launch = block->launch;
  const ptx_module *module = launch->module;
  size_t frame = launch->kernel->local_bytes;
  switch (space) {
  case PTX_LOCAL: return (ptx_region){0, frame, warp->frames + (lane * frame)};
  case PTX_PARAM: return (ptx_region){0, launch->kernel->parameter_bytes, launch->parameters};
  case PTX_CONST: return find_table(module->constants.items, module->constants.count, address);
  default:
    if (!holds(&block->recent, address) &&
        !launch->find_region(launch->device, address, &block->recent))
      block->recent = find_table(module->globals.items, module->globals.count, address);
    return block->recent;
  }
}

uint8_t *ptx_reach(ptx_warp *warp, unsigned lane, uint64_t address, const ptx_access *access) {
  ptx_space space = space_of(address);
  address -= ptx_window(space);
  if (address & (access->size - 1))
    ptx_fault(warp, lane, "misaligned access of %zu bytes at %s address %#" PRIx64, access->size,
              space_names[space], address);
  if (space == PTX_SHARED)
    return ptx_reach_shared(warp, lane, address, access);
  if (access->intent != PTX_LOAD && (space == PTX_PARAM || space == PTX_CONST))
    ptx_fault(warp, lane, "write to %s memory", space_names[space]);
  ptx_region region = region_of(warp, lane, space, address);
  if (!holds(&region, address) || !holds(&region, address + access->size - 1))
    ptx_fault(warp, lane, "out-of-bounds access of %zu bytes at %s address %#" PRIx64, access->size,
              space_names[space], address);
  if (warp->block->cache && space == PTX_GLOBAL)
    ptx_note_access(warp, address, access);
  return region.bytes + (address - region.address);
}
