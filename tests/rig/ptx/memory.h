/* Addresses in every state space: their checks, and what a warp's request costs. */
#ifndef RIG_PTX_MEMORY_H
#define RIG_PTX_MEMORY_H

#include "tests/rig/ptx/machine.h"

/* PTX_LAUNCH starts an asynchronous store to shared memory, which ptx_land ends. PTX_BULK is
 * one by the asynchronous proxy. */
typedef enum ptx_intent { PTX_LOAD, PTX_STORE, PTX_UPDATE, PTX_LAUNCH, PTX_BULK } ptx_intent;

typedef struct ptx_access {
  ptx_intent intent;
  size_t size;        /* Of each lane's part, which is also the alignment that it needs. */
  const void *stored; /* What the lane is about to store. */
} ptx_access;

/* A generic address holds its state space in the top byte; global memory has 0 there. */
enum { PTX_WINDOW_SHIFT = 56 };

enum { PTX_SECTOR_BYTES = 32 };

static inline uint64_t ptx_window(ptx_space space) {
  return space == PTX_GLOBAL ? 0 : (uint64_t)space << PTX_WINDOW_SHIFT;
}

/* The generic addresses that an instruction's first source names in `lanes`, counted as one
 * request. */
void ptx_request(ptx_warp *warp, const ptx_instruction *in, uint32_t lanes, size_t size,
                 ptx_lanes addresses);

/* Where the host holds the bytes at a generic address. Faults unless the lane may touch them. */
uint8_t *ptx_reach(ptx_warp *warp, unsigned lane, uint64_t address, const ptx_access *access);

#endif
