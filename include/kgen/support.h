/* What this kgen can compile, for a front end that must decide what to hand it.
 *
 * Every target takes every op and element type, though a device may lack f64: ask
 * kgen_device_supports. What these functions return lives until the process ends, and the structs
 * may gain fields at the end. */
#ifndef KGEN_SUPPORT_H
#define KGEN_SUPPORT_H

#include "kgen/builder.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The builder's elementwise ops, in the order of their values. Past the end it gives 0. */
KGEN_API size_t kgen_op_count(void);
KGEN_API kgen_op kgen_op_at(size_t index);

/* The op's name in .kir, such as "exp"; null for a value that is no op. */
KGEN_API const char *kgen_op_name(kgen_op op);
/* From 1 to 3; 0 for a value that is no op. */
KGEN_API int kgen_op_operand_count(kgen_op op);
/* Nonzero if the op takes operands of that type. SELECT's condition is always an i1. */
KGEN_API int kgen_op_supports(kgen_op op, kgen_dtype dtype);

/* Nonzero if the StableHLO reader knows an op, such as "stablehlo.sort", or the target of a custom
 * call, such as "@mhlo.erf". Parsing may still refuse a use of it, as with complex operands. */
KGEN_API int kgen_stablehlo_supports(const char *name);

typedef struct kgen_target_info {
  const char *name;
  const char *driver; /* "cpu", "cuda" or "hip"; or "xpu", whose code also runs on "opencl". */
  const char *emit;   /* The kind of output that its driver loads: "ptx", "hsaco", "spirv" or "". */
  int warp;           /* Threads that run in step; 1 on a CPU. */
} kgen_target_info;

KGEN_API size_t kgen_target_count(void);
/* Null past the end. */
KGEN_API const kgen_target_info *kgen_target_at(size_t index);
/* Also takes "host", and what kgen_device_target gives. Null, with the reason as this thread's
 * error message, for a name that kgen cannot compile for. */
KGEN_API const kgen_target_info *kgen_target_find(const char *name);

#ifdef __cplusplus
}
#endif
#endif
