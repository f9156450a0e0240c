/* Loading a compiled program onto a device, reading its signature, and launching it. */
#ifndef KGEN_PROGRAM_H
#define KGEN_PROGRAM_H

#include "kgen/cache.h"
#include "kgen/dtype.h"
#include "kgen/stream.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kgen_program kgen_program;

/* Nonzero when the bytes start as a bundle does. */
KGEN_API int kgen_is_bundle(const void *bytes, size_t size);

/* Loads the bundle's best variant for the device. The bytes may be freed afterwards. A damaged
 * bundle is KGEN_ERROR_INVALID, and one with no code for the device KGEN_ERROR_UNSUPPORTED. A
 * bundle holds machine code: load only those that you would run as a library. */
KGEN_API kgen_status kgen_program_load(kgen_device *device, const void *bundle, size_t size,
                                       kgen_program **program);
/* The same, with another cache than the default for what the driver makes of PTX or SPIR-V. */
KGEN_API kgen_status kgen_program_load_using(kgen_device *device, const void *bundle, size_t size,
                                             kgen_cache *cache, kgen_program **program);
/* Nonzero if it came from the cache, and neither kgen nor the driver had to compile. */
KGEN_API int kgen_program_was_cached(const kgen_program *program);
/* Nonzero if kgen_program_compile gave it schedules that kgen_tune had stored. */
KGEN_API int kgen_program_is_tuned(const kgen_program *program);
/* Waits for the device's pending work, then unloads the program. */
KGEN_API void kgen_program_release(kgen_program *program);

/* A size or a dimension's value that is not known yet. */
#define KGEN_UNKNOWN (-1)

/* An argument or a result. */
typedef struct kgen_signature_tensor {
  const char *name;
  kgen_dtype dtype;
  int rank;
  int64_t shape[KGEN_MAX_RANK]; /* KGEN_UNKNOWN where it depends on a dimension. */
} kgen_signature_tensor;

/* A size chosen at launch: a multiple of `multiple`, from `min` to `max` inclusive. */
typedef struct kgen_signature_dim {
  const char *name;
  int64_t min, max, multiple;
} kgen_signature_dim;

/* Owned by the program. Fields may be added at its end, but never to the two structs above. */
typedef struct kgen_signature {
  const char *name;
  const char *target;  /* Of the variant that was loaded. */
  size_t kernel_count; /* Launches, each counted once however often a loop runs it. */
  size_t argument_count, result_count, dim_count;
  const kgen_signature_tensor *arguments, *results;
  const kgen_signature_dim *dims;
  /* By result: the argument whose memory it is meant to take over, or -1. A launch may give the two
   * one buffer, or separate ones. */
  const int *aliases;
} kgen_signature;

KGEN_API const kgen_signature *kgen_program_signature(const kgen_program *program);

/* A view of device memory, such as {address, KGEN_F32, 2, {rows, 4096}}. kgen/dlpack.h converts
 * to and from DLPack. */
typedef struct kgen_tensor {
  void *data; /* The first element. It may be null when there is none. */
  kgen_dtype dtype;
  int rank;
  int64_t shape[KGEN_MAX_RANK];
  const int64_t *strides; /* In elements, of any sign. Null means dense and row-major. */
} kgen_tensor;

/* Fills in each of the signature's `dim_count` values that is KGEN_UNKNOWN from the arguments'
 * shapes, and checks types and shapes against them all. No `data` is looked at. */
KGEN_API kgen_status kgen_program_infer_dims(const kgen_program *program,
                                             const kgen_tensor *arguments, size_t argument_count,
                                             int64_t *dims);

/* For these values of the dimensions, sets the type, rank and shape of every argument and result,
 * and the workspace that a launch needs. It leaves `data` and `strides` alone. Any output may be
 * null, and so may `dims` when there are none. */
KGEN_API kgen_status kgen_program_shapes(const kgen_program *program, const int64_t *dims,
                                         kgen_tensor *arguments, kgen_tensor *results,
                                         size_t *workspace_bytes);

/* Zero it, set `struct_size`, then set what you need. Null options mean the defaults. */
typedef struct kgen_launch_options {
  size_t struct_size;
  /* A value or KGEN_UNKNOWN for each dimension. Unknown ones are inferred from the shapes. */
  const int64_t *dims;
  /* The caller's device memory, aligned to 256 bytes, in place of a workspace from the cache. */
  void *workspace;
  size_t workspace_bytes;
} kgen_launch_options;

/* Queues one run on `stream`, or on the device's own stream when that is null. The tensors' memory
 * must stay valid until the run is done. Nothing is queued when a type or a shape is wrong.
 *
 * A view that is strided or unaligned, or a result that overlaps an argument, gives the right
 * values through a dense copy; a result that lies exactly over the argument that it aliases is
 * written in place where it can be. Once warm, a launch over dense views allocates nothing, and on
 * CUDA and HIP it may be captured into the caller's graph, which the program must then outlive.
 *
 * A branch, or a loop whose rounds do not follow from the dimensions, waits for the device to learn
 * which way to go. Capturing such a program is KGEN_ERROR_UNSUPPORTED. */
KGEN_API kgen_status kgen_launch(kgen_program *program, kgen_stream *stream,
                                 const kgen_tensor *arguments, size_t argument_count,
                                 const kgen_tensor *results, size_t result_count,
                                 const kgen_launch_options *options);

/* What the code from `--emit c` calls. The device loads the bundle at its first use, and keeps it
 * until the device is released. `tensors` holds the arguments and then the results, with only
 * `data` and `strides` set; their types and shapes are filled in from `dims`. */
KGEN_API kgen_status kgen_launch_embedded(kgen_device *device, kgen_stream *stream,
                                          const void *bundle, size_t size, const int64_t *dims,
                                          kgen_tensor *tensors);

/* A launch over fixed tensors, to be repeated cheaply: one graph on CUDA and HIP, unless it waits.
 * It has a single workspace, so its replays must not run at the same time. */
typedef struct kgen_recording kgen_recording;

/* Checks what kgen_launch would, and runs nothing. */
KGEN_API kgen_status kgen_recording_create(kgen_program *program, const kgen_tensor *arguments,
                                           size_t argument_count, const kgen_tensor *results,
                                           size_t result_count, const kgen_launch_options *options,
                                           kgen_recording **recording);
KGEN_API kgen_status kgen_recording_replay(kgen_recording *recording, kgen_stream *stream);
/* Waits for the device's pending work. */
KGEN_API void kgen_recording_release(kgen_recording *recording);

#ifdef __cplusplus
}
#endif
#endif
