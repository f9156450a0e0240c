/* Finding and opening devices.
 *
 * Every function of the runtime may be called from any thread, on the same objects, unless it says
 * otherwise. A function that makes a handle sets it to null on failure. Handles may be released in
 * any order, since each keeps alive what it needs, and every release function accepts null. */
#ifndef KGEN_DEVICE_H
#define KGEN_DEVICE_H

#include "kgen/dtype.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Owned by kgen until the process ends. Fields may be added at the end. */
typedef struct kgen_device_info {
  const char *name;        /* "cpu" or "cuda:0"; the bare "cuda" for a driver that has no device. */
  const char *driver;      /* "cpu", "cuda", "hip", "xpu" or "opencl". */
  const char *description; /* The vendor's name for it; may be empty. */
  const char *version;     /* Of the vendor's driver; may be empty. */
  const char *target;      /* What to compile for; empty when the device is unusable. */
  const char *unusable;    /* Why it cannot be opened, or null when it can. */
  int is_gpu;
  int compute_units;
  uint64_t memory_bytes;
  uint64_t max_allocation_bytes;
} kgen_device_info;

/* Lists every device, and every driver that has none. The first call loads the vendors' libraries.
 * A driver that fails is an entry with its reason, so listing itself never fails. */
KGEN_API size_t kgen_device_count(void);
/* Null past the end. */
KGEN_API const kgen_device_info *kgen_device_at(size_t index);

typedef struct kgen_device kgen_device;

/* The caller's thread pool. It calls `task(work, i)` once for each i from 0 to `count` - 1, on any
 * threads and in any order, and returns when all have. Tasks never wait for each other, and one
 * that ends early takes over the others' work, so running them in turn is right too. It is called
 * on the launching thread, by as many threads at once as launch, and only for work that is worth
 * sharing. */
typedef void kgen_task(void *work, int index);
typedef void kgen_parallel_for(void *context, int count, kgen_task *task, void *work);

/* Zero it, set `struct_size`, then set what you need. Null options mean the defaults. */
typedef struct kgen_device_options {
  size_t struct_size;
  /* The most device memory that this handle may hold, in use and cached together; 0 is no limit. */
  uint64_t memory_limit;
  /* The caller's CUcontext, ze_context_handle_t or cl_context, which must outlive the device and
   * all that is made from it. Without one, CUDA uses the primary context, as PyTorch does. */
  void *native_context;
  /* Only the CPU uses the rest. With `parallel_for`, kgen starts no thread to run kernels. It and
   * its context must outlive the device and all that is made from it. */
  kgen_parallel_for *parallel_for;
  void *parallel_context;
  /* The most threads, or tasks, that share a kernel, up to 1024. 0 means the device's
   * `compute_units`, which is also the most that kgen's own pool has. */
  size_t thread_count;
} kgen_device_options;

/* `name` is a driver with an optional index, such as "cpu" or "opencl:1"; only that driver is
 * loaded. Without an index it means the driver's first usable device. Null or "" means the first
 * GPU, or else the CPU. Fails with KGEN_ERROR_INVALID for a name that is no driver's, and with
 * KGEN_ERROR_UNAVAILABLE and the reason for a device that is missing or unusable. */
KGEN_API kgen_status kgen_device_open(const char *name, const kgen_device_options *options,
                                      kgen_device **device);
KGEN_API void kgen_device_release(kgen_device *device);

KGEN_API const kgen_device_info *kgen_device_get_info(const kgen_device *device);
/* Nonzero if it computes in that type. Only f64 is ever missing, on some of Intel's GPUs. */
KGEN_API int kgen_device_supports(const kgen_device *device, kgen_dtype dtype);
/* The name to put in kgen_compile_options.targets. It lives until the process ends. */
KGEN_API const char *kgen_device_target(const kgen_device *device);
/* The CUcontext, ze_context_handle_t or cl_context in use; null on the other drivers. */
KGEN_API void *kgen_device_native_context(const kgen_device *device);

#ifdef __cplusplus
}
#endif
#endif
