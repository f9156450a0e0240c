/* A bundle's variant, loaded on a device. */
#ifndef KG_RUNTIME_PROGRAM_H
#define KG_RUNTIME_PROGRAM_H

#include "runtime/device.h"
#include "runtime/load.h"
#include "runtime/shapes.h"

struct kgen_program {
  kgen_device *device;
  atomic_int references;
  kg_arena arena;
  const kg_bundle *bundle; /* Its binaries and constants point at bytes that are gone. */
  const kg_variant *variant;
  kgen_signature signature;

  kgen_cache *cache;
  kg_origin bundle_origin, module_origin; /* The second is of what the driver makes. */
  bool is_tuned;
  void **modules;
  void **kernels;
  kg_block *constants;
  size_t *constant_offsets;
  int *alignments;      /* What the kernels assume of each operand's address. */
  int *kernel_numbers;  /* By step: how many of those before it launch kernels. */
  size_t scratch_bytes; /* For each host thread. */

  kg_mutex lock; /* Guards the rest. */
  struct kg_frame *idle_frames;
  kg_block *captured; /* In use by the caller's graphs, for as long as the program lives. */
};

#endif
