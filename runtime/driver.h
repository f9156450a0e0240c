/* What the runtime asks of a driver. Adding one is a table of these functions and a row in
 * runtime/registry.c.
 *
 * A driver's contexts, streams, events, modules and kernels are pointers that only it understands.
 * Device memory is an address to which offsets may be added. Any function may be called from
 * several threads at once, with arguments that are already checked and sizes that are not 0. */
#ifndef KG_RUNTIME_DRIVER_H
#define KG_RUNTIME_DRIVER_H

#include "kgen/device.h"
#include "runtime/bundle.h"

#include <stdbool.h>

enum { KG_MAX_ACCEPTED = 8, KG_NAME_BYTES = 256 };

/* A device as its driver found it. */
typedef struct kg_hardware {
  kgen_device_info info; /* The driver sets the numbers; the texts point at those below. */
  int index;
  bool lacks_f64;
  bool has_short_offsets; /* Its kernels reach only 4 GiB into a tensor. */
  /* These are for the driver's own use. */
  void *handle;
  int architecture, driver_version;
  unsigned features;
  uint64_t driver_build;    /* For cache keys, where `version` leaves out the driver's updates. */
  int64_t max_grid;         /* Blocks in a launch, */
  int64_t max_grid_threads; /* and threads in all of them. */
  /* The targets that it runs, best first. Programs are compiled for the first. */
  char targets[KG_MAX_ACCEPTED][32];
  char name[32], description[KG_NAME_BYTES], version[KG_NAME_BYTES], unusable[2 * KG_NAME_BYTES];
} kg_hardware;

void kg_hardware_accept(kg_hardware *hardware, const char *format, ...) KG_PRINTF(2, 3);

typedef struct kg_allocation {
  size_t bytes;
  bool pinned;
  /* The driver sets these. */
  char *address; /* Aligned to KG_BUFFER_ALIGNMENT. */
  void *base;    /* What it must free, where that lies before the address. */
} kg_allocation;

/* The first aligned address at or after `base`. */
static inline char *kg_align_address(void *base) {
  return (char *)base + (0 - (uintptr_t)base) % KG_BUFFER_ALIGNMENT;
}

/* One kernel launch. */
typedef struct kg_dispatch {
  void *kernel;
  int64_t grid, work;
  int threads;
  int shared_bytes; /* The kernel's. */
  int buffer_count, dim_count;
  void **buffers; /* The dimensions follow them in memory, which makes one parameter block. */
  const int64_t *dims;
  void **parameters; /* A pointer to each value of that block. */
  /* On the host: `scratch_bytes` for each of the context's threads. */
  char *scratch;
  size_t scratch_bytes;
  int map_count;
  const kg_tensor_map *maps;
  const int64_t *sizes; /* Which those refer to. */
} kg_dispatch;

typedef struct kg_driver {
  const char *name;
  int dlpack_device; /* The DLDeviceType of its memory, or 0 where DLPack has none for it. */
  /* Its memory is the host's and its work is done when a call returns. It needs no streams, and
   * survives a fork. */
  bool is_host;

  /* `count` runs once, first, and loads the vendor's library. The message of a failure in either
   * becomes the reason why the driver or the device is unusable. */
  kgen_status (*count)(int *count);
  kgen_status (*describe)(kg_hardware *hardware);
  /* Optional, in place of matching `targets`: higher is better, and 0 cannot run. */
  int (*rank)(const kg_hardware *hardware, const kg_variant *variant);

  /* `*native` is the caller's context or null, and becomes the one in use. */
  kgen_status (*open)(const kg_hardware *hardware, void **native, void **context);
  void (*close)(void *context);
  /* Optional, around each call below: makes the context current, then restores the caller's. */
  kgen_status (*enter)(void *context);
  void (*leave)(void *context);
  /* Optional, once after `open`: takes the options about the host's threads. */
  kgen_status (*choose_threads)(void *context, const kgen_device_options *options);
  /* Optional: how many threads need scratch memory. */
  int (*scratch_threads)(void *context);

  kgen_status (*allocate)(void *context, kg_allocation *memory);
  kgen_status (*free)(void *context, const kg_allocation *memory);

  /* `*native` is the caller's stream when `wrap` is set, and else becomes a new one. */
  kgen_status (*stream_open)(void *context, bool wrap, void **native, void **stream);
  kgen_status (*stream_close)(void *context, void *stream, bool wrapped);
  kgen_status (*stream_synchronize)(void *context, void *stream);
  kgen_status (*stream_wait)(void *context, void *stream, void *event);

  /* Only an event that has been recorded is waited for or asked about. */
  kgen_status (*event_create)(void *context, void **event);
  kgen_status (*event_destroy)(void *context, void *event);
  kgen_status (*event_record)(void *context, void *event, void *stream);
  kgen_status (*event_synchronize)(void *context, void *event);
  kgen_status (*event_query)(void *context, void *event, bool *reached);
  kgen_status (*event_elapsed)(void *context, void *start, void *end, double *ms);

  /* Either side may be device, pinned or ordinary host memory. */
  kgen_status (*copy)(void *context, void *stream, void *to, const void *from, size_t bytes);
  /* `word` holds the pattern of `width` bytes, repeated. */
  kgen_status (*fill)(void *context, void *stream, void *to, size_t bytes, uint32_t word,
                      size_t width);

  /* The binary is aligned, ends with a NUL and outlives the module. KGEN_ERROR_UNSUPPORTED means
   * that another variant is worth trying. Nothing is pending on a module when it is unloaded. */
  kgen_status (*module_load)(void *context, kg_bytes binary, void **module);
  /* Optional, for a driver that may need a file: it goes under `folder`, unless that is null. */
  kgen_status (*module_load_in)(void *context, kg_bytes binary, const char *folder, void **module);
  /* Optional, both or neither. Building loads PTX or SPIR-V, and where it can, also sets `*native`
   * to what the driver made of it, which the caller gives to kg_free. Restoring loads that. */
  kgen_status (*module_build)(void *context, kg_bytes binary, void **module, kg_bytes *native);
  kgen_status (*module_restore)(void *context, kg_bytes native, void **module);
  kgen_status (*module_unload)(void *context, void *module);
  kgen_status (*kernel_open)(void *context, void *module, const kg_bundle_kernel *about,
                             void **kernel);
  kgen_status (*kernel_close)(void *context, void *kernel); /* Optional. */
  kgen_status (*launch)(void *context, void *stream, const kg_dispatch *dispatch);

  /* Optional, all or none. `capture_end` must follow `capture_begin`, whatever failed between. */
  kgen_status (*is_capturing)(void *context, void *stream, bool *capturing);
  kgen_status (*capture_begin)(void *context, void *stream);
  kgen_status (*capture_end)(void *context, void *stream, void **graph);
  kgen_status (*graph_launch)(void *context, void *stream, void *graph);
  kgen_status (*graph_destroy)(void *context, void *graph);
} kg_driver;

extern const kg_driver kg_cpu_driver, kg_cuda_driver, kg_hip_driver, kg_level_zero_driver,
    kg_opencl_driver;

#endif
