/* Thread IR: what one thread does, as flat, structured SSA over short vectors.
 *
 * A GPU kernel takes a pointer for each buffer and then an i64 for each dimension and then any
 * tensor maps, over a grid and a block of one axis each. A CPU kernel is a kg_cpu_kernel
 * (runtime/bundle.h). */
#ifndef KG_CODEGEN_TIR_TIR_H
#define KG_CODEGEN_TIR_TIR_H

#include "base/arena.h"
#include "base/dtype.h"

typedef enum kg_tir_op {
#define KG_TIR(id, ...) KG_TIR_##id,
#include "codegen/tir/ops.def"
  KG_TIR_COUNT
} kg_tir_op;

typedef enum kg_tir_effect { KG_TIR_PURE, KG_TIR_READ, KG_TIR_WRITE } kg_tir_effect;

typedef struct kg_tir_op_info {
  const char *name;
  int operand_count;
  kg_tir_effect effect;
} kg_tir_op_info;

extern const kg_tir_op_info kg_tir_ops[KG_TIR_COUNT];

/* An instruction's position. Position 0 is never used, so 0 means none. */
typedef int32_t kg_ref;

/* One lane is a scalar. Lanes are a power of two, up to 64 on a CPU and 16 on a GPU. */
typedef struct kg_tir_type {
  kgen_dtype dtype;
  int lanes;
} kg_tir_type;

static inline int kg_tir_bytes(kg_tir_type type) { return kg_dtype_bytes(type.dtype) * type.lanes; }

static inline int kg_tir_width(kgen_dtype dtype) {
  return dtype == KGEN_I1 ? 1 : 8 * kg_dtype_bytes(dtype);
}

typedef enum kg_tir_flag {
  /* STORE: bypass the caches; unmasked, and aligned to its size. AMX_LOAD: spare L1. */
  KG_TIR_STREAM = 1 << 0,
  KG_TIR_NO_WRAP = 1 << 1,     /* ADD, SUB, MUL: the signed result fits. */
  KG_TIR_UNLIKELY = 1 << 2,    /* IF */
  KG_TIR_LEFT_TURNED = 1 << 9, /* GROUP_MATRIX: a factor's lines run across the depth. */
  KG_TIR_RIGHT_TURNED = 1 << 10,
  KG_TIR_TRANSPOSED = 1 << 8 /* LOAD_MATRICES, as 16-bit elements */
} kg_tir_flag;

enum { KG_TIR_DESTINATION_SHIFT = 32, KG_TIR_RANK_SHIFT = 32 };

typedef struct kg_tir_instruction {
  kg_tir_op op;
  kg_tir_type type;
  kg_ref operands[3];
  uint32_t flags;
  uint32_t alignment; /* LOAD, STORE: of the address, in bytes. */
  int64_t immediate;
} kg_tir_instruction;

typedef enum kg_tir_space {
  KG_SPACE_INPUT,  /* A buffer that is only read. Nothing that the kernel writes overlaps it. */
  KG_SPACE_OUTPUT, /* A buffer that is written, and perhaps read back. It overlaps no other. */
  KG_SPACE_SHARED, /* A GPU block's shared memory, or part of a CPU thread's scratch. */
  KG_SPACE_TABLE   /* Constants inside the binary. */
} kg_tir_space;

typedef struct kg_tir_memory {
  kg_tir_space space;
  kgen_dtype dtype;
  int64_t position; /* A buffer's argument position; else a byte offset into scratch or `data`. */
  int64_t count;    /* Elements, for shared memory and tables. */
  int64_t original; /* For a view of a shared memory, one more than that one's number. */
} kg_tir_memory;

typedef struct kg_tir_kernel {
  const char *name; /* A C identifier. */
  int threads;      /* In a block; 1 on a CPU. */
  int buffer_count, dim_count;
  int64_t shared_bytes; /* Its shared memories together, each aligned to 64 on a CPU, else 16. */
  KG_ARRAY(kg_tir_memory) memories;
  KG_ARRAY(kg_tir_instruction) code;
  kg_text data;
  int map_count;
  /* 0, or how many blocks suffice for a multiprocessor. ptxas may otherwise spill to fit more. */
  int resident_blocks;
} kg_tir_kernel;

void kg_tir_print(kg_text *out, const kg_tir_kernel *kernel);

#endif
