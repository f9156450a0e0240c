/* A compiled program, as the compiler hands it to the runtime and as a .kgb file stores it. */
#ifndef KG_RUNTIME_BUNDLE_H
#define KG_RUNTIME_BUNDLE_H

#include "base/arena.h"
#include "kgen/dtype.h"

#include <stdbool.h>

/* A size is a position in the bundle's list of these, whose operands are earlier positions. */
typedef int kg_size;

typedef enum kg_size_op {
  KG_SIZE_CONST, /* a */
  KG_SIZE_DIM,   /* dimension a */
  KG_SIZE_ADD,
  KG_SIZE_MUL,
  KG_SIZE_DIV, /* Rounds down; a divisor below 1 counts as 1. */
  KG_SIZE_MOD,
  KG_SIZE_MIN,
  KG_SIZE_MAX
} kg_size_op;

typedef struct kg_size_step {
  kg_size_op op;
  int64_t a, b;
} kg_size_step;

typedef struct kg_bundle_dim {
  const char *name;
  int64_t low, high, multiple;
} kg_bundle_dim;

/* An argument or a result. Kernels see it dense and row-major. */
typedef struct kg_bundle_tensor {
  const char *name;
  kgen_dtype dtype;
  int rank;
  kg_size dims[KGEN_MAX_RANK];
  int alias; /* For a result: the argument whose memory it may take over, plus one. */
} kg_bundle_tensor;

typedef struct kg_bytes {
  const void *data;
  size_t size;
} kg_bytes;

typedef enum kg_place {
  KG_PLACE_ARGUMENT,
  KG_PLACE_RESULT,
  KG_PLACE_CONSTANT,
  KG_PLACE_WORKSPACE,
  /* A value that a loop carries: where this round reads it, and where it writes the next. They are
   * numbered through the enclosing loops, outermost first. */
  KG_PLACE_CURRENT,
  KG_PLACE_NEXT
} kg_place;

/* Constants, the workspace and each offset into it are aligned to this. */
enum { KG_BUFFER_ALIGNMENT = 256 };

typedef struct kg_binding {
  kg_place place;
  int index;     /* Which one of its place; or a kg_size, the workspace offset. */
  int alignment; /* In bytes, what the kernel assumes of the address. */
} kg_binding;

typedef struct kg_bundle_kernel {
  const char *name;
  int threads;
  /* Declared inside a GPU binary, unless that is CUDA's and it is over 48 KiB: then the launch asks
   * for it. On a CPU, the scratch to pass. */
  int64_t shared_bytes;
  int module; /* Which of its variant's holds it. */
} kg_bundle_kernel;

/* What a CUDA launch asks for. */
static inline int kg_dynamic_shared_bytes(int64_t shared_bytes) {
  return shared_bytes > 48 << 10 ? (int)shared_bytes : 0;
}

typedef enum kg_action {
  KG_DO_KERNEL, /* It gets its bindings, all the dimensions, and any extra size. */
  KG_DO_COPY,   /* `grid` bytes to its first binding from its second, unless they are one. */
  KG_DO_REPEAT, /* Its body, `grid` times. */
  KG_DO_WHILE,  /* Its body, until a TEST directly inside ends it. */
  KG_DO_TEST,   /* Ends the loop if the byte at its binding is 0. */
  KG_DO_CASE,   /* Its body is BRANCHes. The i32 at its binding picks one, or else the last. */
  KG_DO_BRANCH
} kg_action;

/* A loop has these bindings for each value that it carries. Its rounds write the result and the
 * spare by turns, and the first reads the initial value where it lies. */
enum { KG_CARRY_INITIAL, KG_CARRY_RESULT, KG_CARRY_SPARE, KG_CARRY_BINDINGS };

enum { KG_DEEPEST_BODY = 512 };

enum {
  KG_MAP_RANK = 5,
  KG_MAP_ALIGNMENT = 16, /* Of its start and its strides. */
  KG_LONGEST_MAP_AXIS = INT32_MAX,
  KG_MOST_MAPS = 6
};

/* CUDA: a strided tensor inside a binding, whose boxes a kernel copies into 128-byte swizzled
 * lines. What lies outside it reads as zero, and f32 is rounded to TF32. Axis 0 is the contiguous
 * one. */
typedef struct kg_tensor_map {
  int binding;
  kgen_dtype dtype;
  int rank;
  kg_size offset, extents[KG_MAP_RANK],
      strides[KG_MAP_RANK]; /* The offset and strides are bytes. */
  int box[KG_MAP_RANK];
} kg_tensor_map;

typedef enum kg_figure { KG_BYTES_READ, KG_BYTES_WRITTEN, KG_FLOPS, KG_FIGURE_COUNT } kg_figure;

/* A step's figure is the sum of its shares' sizes, each times its factor. */
typedef struct kg_share {
  kg_figure figure;
  kg_size size;
  double factor;
} kg_share;

typedef enum kg_obstacle {
  KG_OBSTACLE_NONE,
  KG_OBSTACLE_TYPE,
  KG_OBSTACLE_SIZE,
  KG_OBSTACLE_STRICT
} kg_obstacle;

/* A matrix product that is kept off the matrix units, for a trace's advice. */
typedef struct kg_slow_product {
  kg_obstacle obstacle;
  kgen_dtype dtype;
  int percent; /* Of the step's time that the units would save; -1 if the target has none. */
  kgen_location location;
} kg_slow_product;

/* One step of a program. They run in order, and a step's body is the steps that follow it. */
typedef struct kg_launch {
  int kernel;
  kg_size grid; /* Nothing runs when it is 0. On a CPU, positions to share among threads. */
  kg_size work; /* Bytes moved, or their worth in arithmetic: whether threads would pay. */
  KG_ARRAY(kg_binding) bindings;
  kg_action action;
  int extra;                    /* A kg_size plus one, or 0. */
  int body;                     /* How many steps it has, those of inner bodies included. */
  KG_ARRAY(kg_size) carried;    /* The bytes of each value that a loop carries. */
  KG_ARRAY(kg_tensor_map) maps; /* A kernel's last parameters. */
  KG_ARRAY(kg_share) shares;
  kgen_dtype dtype; /* Of a product's factors; else f32 or f64, or i32 for no float arithmetic. */
  bool tf32;        /* Whether matrix instructions round its f32 factors. */
  kg_slow_product product;
} kg_launch;

/* `scratch` belongs to the calling thread and is aligned to 64. It keeps its contents from one
 * range of a launch to the next, and its first 8 bytes start as zero. Results never depend on how
 * the grid is cut into ranges. */
typedef void kg_cpu_kernel(void *const *buffers, const int64_t *dims, int64_t begin, int64_t end,
                           void *scratch);

/* The program for one target. */
typedef struct kg_variant {
  const char *target;
  kg_bytes binary; /* The first module; empty when there are no kernels. */
  kg_size workspace_bytes;
  KG_ARRAY(kg_bundle_kernel) kernels;
  KG_ARRAY(kg_launch) launches;
  /* The results that may be written straight over the arguments that they alias. */
  KG_ARRAY(int) in_place;
  KG_ARRAY(kg_bytes) more_modules; /* Where a large program's shares could not be joined. */
} kg_variant;

/* A size that must not be negative, checked before anything runs. */
typedef struct kg_bundle_requirement {
  kg_size size;
  const char *message;
} kg_bundle_requirement;

typedef struct kg_bundle {
  const char *name;
  KG_ARRAY(kg_bundle_dim) dims;
  KG_ARRAY(kg_size_step) sizes;
  KG_ARRAY(kg_bundle_requirement) requirements;
  KG_ARRAY(kg_bundle_tensor) arguments;
  KG_ARRAY(kg_bundle_tensor) results;
  KG_ARRAY(kg_bytes) constants;
  KG_ARRAY(kg_variant) variants;
} kg_bundle;

/* Both raise. Reading checks the version, the checksum, every position and the nesting of steps,
 * and the bundle then points into `file`. */
void kg_bundle_write(const kg_bundle *bundle, kg_text *out);
kg_bundle *kg_bundle_read(kg_arena *arena, kg_bytes file);

#endif
