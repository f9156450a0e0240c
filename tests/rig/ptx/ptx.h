/* A strict interpreter of PTX text, written from the PTX ISA and sharing nothing with the compiler.
 * A failure leaves its message, with the line, in kgen_error_message. */
#ifndef RIG_PTX_PTX_H
#define RIG_PTX_PTX_H

#include "base/arena.h"

#include <stdbool.h>

/* Memory that a kernel may reach: `size` bytes at `address`, which the host holds at `bytes`. */
typedef struct ptx_region {
  uint64_t address, size;
  uint8_t *bytes;
} ptx_region;

typedef struct ptx_parameter {
  size_t offset, size;
} ptx_parameter;

typedef struct ptx_kernel {
  const char *name;
  KG_ARRAY(ptx_parameter) parameters;
  size_t parameter_bytes, shared_bytes, local_bytes;
  unsigned max_threads;       /* From .maxntid, or 0. */
  unsigned required_block[3]; /* From .reqntid, or zeros. */
  const struct ptx_code *code;
} ptx_kernel;

typedef struct ptx_module {
  kg_arena arena;
  int version; /* 87 for ISA 8.7 */
  int sm;      /* 90 for sm_90 and sm_90a */
  char suffix; /* 'a', 'f' or 0 */
  KG_ARRAY(ptx_kernel) kernels;
  KG_ARRAY(ptx_region) globals, constants;
} ptx_module;

typedef struct ptx_counters {
  int64_t instructions;   /* One for each that a warp issues. */
  int64_t sectors;        /* The 32-byte pieces of global memory that each request touches. */
  int64_t bank_conflicts; /* The extra passes that shared-memory requests need. */
  int64_t dram_bytes;     /* What passes the L2, both ways. */
} ptx_counters;

typedef struct ptx_launch {
  const ptx_module *module;
  const ptx_kernel *kernel;
  unsigned grid[3], block[3];
  size_t dynamic_shared_bytes;
  uint8_t *parameters;
  int64_t watchdog; /* The most branches that one block may take. */
  int64_t l2_bytes; /* 0 leaves the cache out. */
  int l2_threads;   /* How many threads share it at a time. */
  /* Finds the device memory that holds `address`. */
  bool (*find_region)(void *device, uint64_t address, ptx_region *region);
  void *device;
  ptx_counters counters;
} ptx_launch;

/* Fills a zeroed module, whose arena the caller frees whatever the outcome. The version and the
 * target are set as soon as they are read. */
bool ptx_parse(const char *text, ptx_module *module);

/* Runs the blocks in turn, and stops at the first fault. */
bool ptx_run(ptx_launch *launch);

#endif
