/* A block as it runs, and what an instruction's handler may do to it. */
#ifndef RIG_PTX_MACHINE_H
#define RIG_PTX_MACHINE_H

#include "tests/rig/ptx/code.h"

enum { PTX_LANES = 32 };

/* A slot: each lane's value, zero-extended from the register's width. */
typedef uint64_t ptx_lanes[PTX_LANES];

#define PTX_EACH_LANE(lane) for (int(lane) = 0; (lane) < PTX_LANES; (lane)++)
#define PTX_EACH_LANE_IN(lane, mask)                                                               \
  for (uint32_t rest_##lane = (mask), (lane) = 0;                                                  \
       rest_##lane && ((lane) = (uint32_t)__builtin_ctz(rest_##lane), true);                       \
       rest_##lane &= rest_##lane - 1)

typedef struct ptx_block ptx_block;

/* A cp.async that its thread has not waited for. */
typedef struct ptx_copy {
  uint64_t address, size;
  uint32_t lane, group;
} ptx_copy;

/* How many groups must finish before a slot is free, and the fences before its last ordinary use.
 */
typedef struct ptx_register_use {
  uint32_t groups, fences;
} ptx_register_use;

typedef struct ptx_wgmma {
  uint32_t fences, committed, finished;
  ptx_register_use *uses; /* By slot; null if the kernel has no wgmma. */
  KG_ARRAY(ptx_copy) reads;
} ptx_wgmma;

/* The lanes at the lowest instruction run together, so that those that parted meet again. */
struct ptx_warp {
  ptx_block *block;
  ptx_lanes *slots; /* Null before the warp starts and after it ends. */
  uint8_t *frames;  /* Each lane's local memory. */
  int index;
  int pc;             /* The next instruction of the active lanes. */
  int rejoin;         /* The lowest one at which other lanes are ready. */
  int pcs[PTX_LANES]; /* Of the lanes that are not active. */
  uint32_t live, active;
  uint32_t executing; /* Active, and with a true guard. */
  uint32_t waiting;   /* At a warp-wide instruction, for other lanes. */
  const ptx_instruction *current, *barrier;
  uint32_t met[PTX_LANES][PTX_LANES]; /* When each two lanes last passed a warp barrier. */
  KG_ARRAY(ptx_copy) copies;
  uint32_t groups[PTX_LANES]; /* How many groups of copies each lane has committed. */
  /* When each lane last passed a proxy fence, and when it had at the latest barrier. */
  uint32_t fenced[PTX_LANES], published[PTX_LANES];
  bool stalled; /* At an mbarrier. */
  ptx_wgmma wgmma;
};

struct ptx_block {
  ptx_launch *launch;
  const ptx_code *code;
  kg_arena arena;
  unsigned index[3];
  int threads, warp_count;
  ptx_warp *warps;
  KG_ARRAY(ptx_lanes *) spare_slots;
  int64_t branches;
  ptx_region recent; /* The global memory last touched. */
  uint8_t *shared;
  struct ptx_cell *cells; /* What has happened to each byte of `shared`. */
  size_t shared_extent;
  struct ptx_grain *grains;
  struct ptx_cache *cache; /* Null unless the L2 is modelled. */
  KG_ARRAY(struct ptx_mbarrier *) mbarriers;
  int64_t phases; /* That those have completed. */
  /* A clock that every barrier advances, and its value at the block's start and latest barrier. */
  uint32_t clock, started, met;
};

_Noreturn void ptx_fault(const ptx_warp *warp, unsigned lane, const char *format, ...)
    KG_PRINTF(3, 4);

/* Sends the executing lanes to one instruction, or each to its own, or ends them. */
void ptx_branch(ptx_warp *warp, int target);
void ptx_branch_apart(ptx_warp *warp, const int targets[PTX_LANES]);
void ptx_retire(ptx_warp *warp);

/* Keeps an instruction off the sums of a running wgmma. */
void ptx_note_registers(ptx_warp *warp, const ptx_instruction *in);

static inline const uint64_t *ptx_source(const ptx_warp *warp, const ptx_instruction *in,
                                         int index) {
  return warp->slots[in->sources[index].slot];
}

/* The lanes in which a predicate holds. */
static inline uint32_t ptx_truth(const ptx_warp *warp, ptx_operand predicate) {
  uint64_t mask = 0;
  for (uint64_t lane = 0; lane < PTX_LANES; lane++)
    mask |= (warp->slots[predicate.slot][lane] & 1) << lane;
  return (uint32_t)(predicate.negated ? ~mask : mask);
}

/* Stores the executing lanes' values, cut to the register's width. */
static inline void ptx_write(ptx_warp *warp, ptx_operand result, const uint64_t *restrict values) {
  uint64_t *restrict slot = warp->slots[result.slot];
  uint64_t width = ptx_mask(result.bits);
  if (warp->executing == UINT32_MAX) {
    PTX_EACH_LANE(lane) slot[lane] = values[lane] & width;
  } else {
    PTX_EACH_LANE_IN(lane, warp->executing) slot[lane] = values[lane] & width;
  }
}

static inline void ptx_write_truth(ptx_warp *warp, ptx_operand result, uint32_t truth) {
  ptx_lanes values;
  for (uint64_t lane = 0; lane < PTX_LANES; lane++)
    values[lane] = (uint64_t)truth >> lane;
  ptx_write(warp, result, values);
}

static inline uint64_t ptx_top_bit(ptx_type type) { return (ptx_mask(type.bits) >> 1) + 1; }

/* The sign bit of a signed integer type, and 0 for any other. */
static inline uint64_t ptx_sign(ptx_type type) {
  return type.kind == PTX_SIGNED ? ptx_top_bit(type) : 0;
}

/* The low bits of `value`, extended to 64 as the type says. */
static inline uint64_t ptx_extend(ptx_type type, uint64_t value) {
  return ((value & ptx_mask(type.bits)) ^ ptx_sign(type)) - ptx_sign(type);
}

static inline bool ptx_less(ptx_type type, uint64_t a, uint64_t b) {
  return (a ^ ptx_sign(type)) < (b ^ ptx_sign(type));
}

/* Defines a handler by one lane's result, in terms of `type`, `in` and the sources `a` to `d`. */
#define PTX_LANEWISE(name, expression)                                                             \
  static void name(ptx_warp *warp, const ptx_instruction *in) {                                    \
    const ptx_type type = *in->type;                                                               \
    ptx_lanes result;                                                                              \
    PTX_EACH_LANE(lane) {                                                                          \
      const uint64_t a = ptx_source(warp, in, 0)[lane];                                            \
      const uint64_t b = ptx_source(warp, in, 1)[lane];                                            \
      const uint64_t c = ptx_source(warp, in, 2)[lane];                                            \
      const uint64_t d = ptx_source(warp, in, 3)[lane];                                            \
      (void)type, (void)a, (void)b, (void)c, (void)d;                                              \
      result[lane] = (uint64_t)(expression);                                                       \
    }                                                                                              \
    ptx_write(warp, in->results[0], result);                                                       \
  }

#endif
