/* Runs a launch: block after block, each warp up to the next barrier, lanes parting and meeting. */
#include "tests/rig/ptx/machine.h"

#include "tests/rig/ptx/cache.h"
#include "tests/rig/ptx/proxy.h"
#include "tests/rig/ptx/shared.h"

#include <fenv.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* What registers and local memory hold before they are written. */
enum { POISON = 0xDB };

void ptx_fault(const ptx_warp *warp, unsigned lane, const char *format, ...) {
  char cause[256];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  const ptx_block *block = warp->block;
  kg_raise(KGEN_ERROR_DEVICE, "%s, line %d, block (%u, %u, %u), thread %u: %s",
           block->launch->kernel->name, warp->current->line, block->index[0], block->index[1],
           block->index[2], ((unsigned)warp->index * PTX_LANES) + lane, cause);
}

static unsigned first_lane(uint32_t mask) { return (unsigned)__builtin_ctz(mask); }

static void park(ptx_warp *warp, uint32_t lanes, int pc) {
  PTX_EACH_LANE_IN(lane, lanes) warp->pcs[lane] = pc;
  warp->active &= ~lanes;
}

static uint32_t lanes_at(const ptx_warp *warp, uint32_t among, int pc) {
  uint32_t found = 0;
  PTX_EACH_LANE_IN(lane, among) found |= (uint32_t)(warp->pcs[lane] == pc) << lane;
  return found;
}

static int lowest_pc(const ptx_warp *warp, uint32_t among) {
  int lowest = INT_MAX;
  PTX_EACH_LANE_IN(lane, among) lowest = warp->pcs[lane] < lowest ? warp->pcs[lane] : lowest;
  return lowest;
}

static void choose_active_lanes(ptx_warp *warp) {
  park(warp, warp->active, warp->pc);
  uint32_t ready = warp->live & ~warp->waiting;
  if (!ready && warp->waiting) {
    unsigned lane = first_lane(warp->waiting);
    warp->current = &warp->block->code->instructions.items[warp->pcs[lane]];
    ptx_fault(warp, lane, "divergent %s: the lanes that it needs wait elsewhere",
              warp->current->meeting == PTX_WHOLE_WARP ? "barrier" : "warp instruction");
  }
  warp->pc = lowest_pc(warp, ready);
  warp->active = lanes_at(warp, ready, warp->pc);
  warp->rejoin = lowest_pc(warp, ready & ~warp->active);
}

void ptx_branch(ptx_warp *warp, int target) {
  if (++warp->block->branches > warp->block->launch->watchdog)
    ptx_fault(warp, first_lane(warp->executing), "the block does not end");
  if (warp->executing == warp->active) {
    warp->pc = target;
    return;
  }
  park(warp, warp->executing, target);
  choose_active_lanes(warp);
}

void ptx_branch_apart(ptx_warp *warp, const int targets[PTX_LANES]) {
  PTX_EACH_LANE_IN(lane, warp->executing) park(warp, 1U << lane, targets[lane]);
  choose_active_lanes(warp);
}

void ptx_retire(ptx_warp *warp) {
  warp->live &= ~warp->executing;
  warp->active &= ~warp->executing;
  warp->waiting = 0; /* They may have waited only for these lanes. */
  choose_active_lanes(warp);
}

static uint32_t members_needed(const ptx_warp *warp, const ptx_instruction *in, uint32_t arrived) {
  if (in->meeting == PTX_WHOLE_WARP)
    return warp->live;
  const uint64_t *members = ptx_source(warp, in, in->source_count - 1);
  uint32_t needed = 0;
  PTX_EACH_LANE_IN(lane, arrived) {
    if (!(members[lane] >> lane & 1))
      ptx_fault(warp, lane, "the lane is not in its own member mask");
    needed |= (uint32_t)members[lane];
  }
  return needed & warp->live;
}

/* Whether all the lanes that the instruction needs are here. If not, those that are will wait. */
static bool meet(ptx_warp *warp, const ptx_instruction *in) {
  int here = warp->pc - 1;
  uint32_t arrived = warp->executing | lanes_at(warp, warp->waiting, here);
  if (members_needed(warp, in, arrived) & ~arrived) {
    park(warp, warp->executing, here);
    warp->waiting |= arrived;
    choose_active_lanes(warp);
    return false;
  }
  warp->waiting &= ~arrived;
  warp->active |= arrived;
  warp->executing = arrived;
  return true;
}

/* The host's arithmetic does the rounding. The indirect call keeps it between the two switches. */
static void run_with_directed_rounding(ptx_warp *warp, const ptx_instruction *in) {
  int towards_infinity = in->flags & PTX_RM ? FE_DOWNWARD : FE_UPWARD;
  fesetround(in->flags & PTX_RZ ? FE_TOWARDZERO : towards_infinity);
  in->run(warp, in);
  fesetround(FE_TONEAREST);
}

static void step(ptx_warp *warp, const ptx_instruction *in) {
  warp->current = in;
  warp->executing = warp->active;
  if (in->guard.slot != PTX_SINK_SLOT)
    warp->executing &= ptx_truth(warp, in->guard);
  if (!warp->executing || (in->meeting && !meet(warp, in)))
    return;
  if (warp->wgmma.uses)
    ptx_note_registers(warp, in);
  if (in->flags & (PTX_RZ | PTX_RM | PTX_RP))
    run_with_directed_rounding(warp, in);
  else
    in->run(warp, in);
}

static uint64_t special_value(const ptx_warp *warp, int special, unsigned lane) {
  const ptx_block *block = warp->block;
  const ptx_launch *launch = block->launch;
  unsigned thread = ((unsigned)warp->index * PTX_LANES) + lane;
  switch (special) {
  case PTX_TID: return thread % launch->block[0];
  case PTX_TID + 1: return thread / launch->block[0] % launch->block[1];
  case PTX_TID + 2: return thread / launch->block[0] / launch->block[1];
  case PTX_LANEID: return lane;
  case PTX_WARPID: return (uint64_t)warp->index;
  case PTX_LANEMASK_LT: return ptx_mask((int)lane);
  case PTX_DYNAMIC_SMEM_SIZE: return launch->dynamic_shared_bytes;
  case PTX_DYNAMIC_SMEM_START: return ptx_next_shared_address(block->code);
  default: break;
  }
  if (special < PTX_CTAID)
    return launch->block[special - PTX_NTID];
  return special < PTX_NCTAID ? block->index[special - PTX_CTAID]
                              : launch->grid[special - PTX_NCTAID];
}

/* A warp that ends hands its slots to the next, so a kernel without barriers stays in the cache. */
static ptx_lanes *take_slots(ptx_block *block) {
  if (block->spare_slots.count)
    return block->spare_slots.items[--block->spare_slots.count];
  const ptx_code *code = block->code;
  ptx_lanes *slots = KG_NEW(&block->arena, ptx_lanes, code->slot_count);
  memset(slots, POISON, (size_t)code->slot_count * sizeof *slots);
  for (int i = 0; i < code->constants.count; i++) {
    ptx_constant constant = code->constants.items[i];
    PTX_EACH_LANE(lane) slots[constant.slot][lane] = constant.value;
  }
  return slots;
}

static void start_warp(ptx_warp *warp) {
  ptx_block *block = warp->block;
  warp->slots = take_slots(block);
  warp->wgmma.fences = warp->wgmma.committed = warp->wgmma.finished = 0;
  if (warp->wgmma.uses)
    memset(warp->wgmma.uses, 0, (size_t)block->code->slot_count * sizeof *warp->wgmma.uses);
  memset(warp->frames, POISON, PTX_LANES * block->launch->kernel->local_bytes);
  for (int special = 0; special < PTX_SPECIAL_COUNT; special++) {
    int slot = block->code->special_slots[special];
    if (slot != PTX_SINK_SLOT) {
      PTX_EACH_LANE_IN(lane, warp->live)
      warp->slots[slot][lane] = special_value(warp, special, lane);
    }
  }
}

static void run_warp(ptx_warp *warp) {
  ptx_block *block = warp->block;
  const ptx_instruction *instructions = block->code->instructions.items;
  if (!warp->slots)
    start_warp(warp);
  warp->barrier = NULL;
  warp->stalled = false;
  while (warp->live && !warp->barrier && !warp->stalled) {
    if (warp->pc >= warp->rejoin)
      choose_active_lanes(warp);
    block->launch->counters.instructions++;
    step(warp, &instructions[warp->pc++]);
  }
  if (!warp->live) {
    KG_PUSH(&block->arena, block->spare_slots, warp->slots);
    warp->slots = NULL;
  }
}

/* Runs each warp to a barrier or its end. Those that wait for an mbarrier take further turns. */
static void run_warps(ptx_block *block) {
  enum { PATIENCE = 64 };
  for (int i = 0; i < block->warp_count; i++)
    run_warp(&block->warps[i]);
  for (int idle = 0;;) {
    const ptx_warp *stalled = NULL;
    int64_t phases = block->phases;
    for (ptx_warp *warp = block->warps; warp < block->warps + block->warp_count; warp++) {
      if (warp->stalled)
        run_warp(warp);
      stalled = warp->stalled ? warp : stalled;
    }
    if (!stalled)
      return;
    idle = block->phases == phases ? idle + 1 : 0;
    if (idle == PATIENCE)
      ptx_fault(stalled, 0, "the phase of this mbarrier never completes");
  }
}

static uint32_t lanes_of(const ptx_warp *warp) {
  return (uint32_t)ptx_mask(warp->block->threads - (warp->index * PTX_LANES));
}

/* Returns false when every warp has ended. Otherwise every thread must be at one barrier. */
static bool pass_barrier(ptx_block *block) {
  const ptx_warp *end = block->warps + block->warp_count;
  const ptx_warp *first = block->warps;
  while (first < end && !first->barrier)
    first++;
  if (first == end)
    return false;
  for (const ptx_warp *warp = block->warps; warp < end; warp++) {
    uint32_t ended = lanes_of(warp) & ~warp->live;
    if (ended)
      ptx_fault(first, first_lane(first->live), "divergent barrier: thread %u has exited",
                ((unsigned)warp->index * PTX_LANES) + first_lane(ended));
    if (warp->barrier != first->barrier)
      ptx_fault(first, 0, "divergent barrier: warp %d waits at line %d", warp->index,
                warp->current->line);
  }
  for (int i = 0; i < block->warp_count; i++)
    memcpy(block->warps[i].published, block->warps[i].fenced, sizeof first->fenced);
  block->met = ++block->clock;
  return true;
}

static void run_block(ptx_block *block) {
  block->started = block->met = ++block->clock;
  block->branches = 0;
  for (int i = 0; i < block->warp_count; i++) {
    ptx_warp *warp = &block->warps[i];
    warp->live = warp->active = lanes_of(warp);
    warp->pc = warp->copies.count = 0;
    warp->rejoin = INT_MAX;
  }
  do
    run_warps(block);
  while (pass_barrier(block));
  ptx_check_proxy_is_idle(block);
  ptx_cache_end_block(block);
}

static void run_grid(void *context) {
  ptx_block *block = context;
  const ptx_launch *launch = block->launch;
  block->threads = (int)(launch->block[0] * launch->block[1] * launch->block[2]);
  block->warp_count = (block->threads + PTX_LANES - 1) / PTX_LANES;
  block->warps = KG_NEW(&block->arena, ptx_warp, block->warp_count);
  for (int i = 0; i < block->warp_count; i++) {
    block->warps[i].block = block;
    block->warps[i].index = i;
    if (block->code->has_wgmma)
      block->warps[i].wgmma.uses = KG_NEW(&block->arena, ptx_register_use, block->code->slot_count);
    block->warps[i].frames =
        KG_NEW(&block->arena, uint8_t, PTX_LANES * launch->kernel->local_bytes);
  }
  ptx_create_shared(block);
  ptx_create_cache(block);
  unsigned *index = block->index;
  for (index[2] = 0; index[2] < launch->grid[2]; index[2]++)
    for (index[1] = 0; index[1] < launch->grid[1]; index[1]++)
      for (index[0] = 0; index[0] < launch->grid[0]; index[0]++)
        run_block(block);
  ptx_cache_end_launch(block);
}

bool ptx_run(ptx_launch *launch) {
  /* The caller's thread may flush subnormals or round another way. */
  fenv_t callers;
  fegetenv(&callers);
  fesetenv(FE_DFL_ENV);
  ptx_block block = {.launch = launch, .code = launch->kernel->code};
  kgen_status status = kg_try(run_grid, &block);
  kg_arena_free(&block.arena);
  fesetenv(&callers);
  return status == KGEN_OK;
}
