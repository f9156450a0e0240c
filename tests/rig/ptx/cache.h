/* A model of the L2 cache, which counts the bytes that a launch moves to and from DRAM. */
#ifndef RIG_PTX_CACHE_H
#define RIG_PTX_CACHE_H

#include "tests/rig/ptx/memory.h"

/* Gives the block an empty cache, if its launch asks for one. */
void ptx_create_cache(ptx_block *block);

/* Notes one lane's access to global memory. */
void ptx_note_access(const ptx_warp *warp, uint64_t address, const ptx_access *access);

/* Ends a block, or the launch. */
void ptx_cache_end_block(ptx_block *block);
void ptx_cache_end_launch(ptx_block *block);

#endif
