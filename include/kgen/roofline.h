/* The ceilings of a device's roofline, measured on it with small programs of kgen's own.
 *
 * A measurement takes a few tenths of a second and up to kgen_rotation_bytes of memory, wants the
 * device to itself, and empties the device's cache of buffers. The cache of programs then remembers
 * it for that device, driver and thread count. */
#ifndef KGEN_ROOFLINE_H
#define KGEN_ROOFLINE_H

#include "kgen/program.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Zero it, set `struct_size`, then set what you need. Null options mean the defaults. */
typedef struct kgen_peak_options {
  size_t struct_size;
  kgen_cache *cache; /* Null means the default one. */
  int remeasure;     /* Nonzero replaces what the cache remembers. */
  int tf32;          /* As in kgen_compile_options. */
} kgen_peak_options;

/* Bytes read plus bytes written in a second: the better of a copy and a sum. */
KGEN_API kgen_status kgen_peak_bandwidth(kgen_device *device, const kgen_peak_options *options,
                                         double *bytes_per_second);

/* A multiply-add counts as two. It is the better of independent chains of them and of a matrix
 * product. A type that is no float is KGEN_ERROR_INVALID. */
KGEN_API kgen_status kgen_peak_flops(kgen_device *device, kgen_dtype dtype,
                                     const kgen_peak_options *options, double *flops_per_second);

#ifdef __cplusplus
}
#endif
#endif
