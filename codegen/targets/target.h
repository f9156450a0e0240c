/* What the compiler knows about the machine that it generates code for. */
#ifndef KG_CODEGEN_TARGETS_TARGET_H
#define KG_CODEGEN_TARGETS_TARGET_H

#include "kgen/status.h"

#include <stdbool.h>

typedef enum kg_isa { KG_ISA_X86, KG_ISA_AARCH64, KG_ISA_PTX, KG_ISA_AMDGPU, KG_ISA_SPIRV } kg_isa;

/* Thread IR ops that only some targets have. */
typedef enum kg_capability {
  KG_CAN_CONVERT_F16 = 1 << 0,   /* CONVERT between f16 and f32 */
  KG_CAN_ROUND_BF16 = 1 << 1,    /* CONVERT from f32 to bf16, subnormals kept */
  KG_CAN_SCALE = 1 << 2,         /* SCALE */
  KG_CAN_APPROXIMATE = 1 << 3,   /* EXP2_APPROX, LOG2_APPROX, RCP_APPROX and RSQRT_APPROX, in f32 */
  KG_CAN_STREAM = 1 << 4,        /* stores that bypass the caches */
  KG_CAN_PERMUTE_LANES = 1 << 5, /* LOOKUP of 32-bit lanes in one instruction */
  KG_CAN_DOT_PAIRS = 1 << 7,     /* DOT_PAIRS */
  KG_CAN_ESTIMATE_RSQRT = 1 << 6, /* RSQRT_APPROX in f32, to 14 bits and with subnormals kept */
  KG_CAN_AMX = 1 << 8,            /* The ops of AMX */
  KG_CAN_COPY = 1 << 16,          /* COPY, COMMIT and AWAIT */
  KG_CAN_DPAS = 1 << 17,          /* Intel's matrix instructions */
  KG_CAN_GROUP = 1 << 19,         /* The ops of warpgroups, boxes and signals */
  KG_MAY_USE_TF32 = 1 << 18       /* No row has it: it stands for the option. */
} kg_capability;

/* An AMX tile has this many lines, each of as many f32 or of twice as many bf16. */
enum { KG_AMX_TILES = 8, KG_AMX_LINES = 16, KG_AMX_DEPTH = 2 * KG_AMX_LINES };

/* Plain data, so that it can be sent to the worker and hashed into a key. */
typedef struct kg_target {
  char name[32]; /* As bundles and devices spell it; "host" resolves to one of the others. */
  kg_isa isa;
  int generation;  /* An x86-64 level, 90 for sm_90, 942 for gfx942; else 0. */
  int ptx_version; /* 78 for 7.8. */
  int windows;     /* Nonzero for a DLL in place of an ELF library. */
  unsigned capabilities;
  int vector_bytes;    /* A CPU's register; a GPU's widest access. */
  int warp;            /* Threads that can shuffle; 1 on a CPU. */
  int max_threads;     /* In a block; 1 on a CPU. */
  int shared_bytes;    /* In a block. */
  int registers;       /* A CPU's vector registers; the 32-bit ones that a GPU thread can have. */
  int compute_units;   /* Multiprocessors or cores of a typical part, for the cost model. */
  double bytes_per_ns; /* Its memory bandwidth, */
  double ops_per_ns;   /* its f32 element operations, */
  double launch_ns;    /* and what one more kernel costs. */
} kg_target;

static inline bool kg_is_cpu(const kg_target *target) {
  return target->isa == KG_ISA_X86 || target->isa == KG_ISA_AARCH64;
}

/* An unknown name fails with the list of known ones. A suffix, as in "sm_90+ptx84", gives the
 * newest PTX that a driver takes, and is no part of the target's name. */
kgen_status kg_target_find(const char *name, kg_target *target);

/* Every target in turn; null past the end. */
const kg_target *kg_target_at(int index);

#endif
