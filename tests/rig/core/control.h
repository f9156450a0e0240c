/* What every stand-in driver's entry points share: the lock, settings, counters and injected
 * errors. Everything under core/ runs with the lock held. */
#ifndef RIG_CORE_CONTROL_H
#define RIG_CORE_CONTROL_H

#include "base/status.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* CUDA and HIP number these alike. An injected error may be any other number. */
typedef int rig_error;
enum {
  RIG_OK = 0,
  RIG_INVALID_VALUE = 1,
  RIG_OUT_OF_MEMORY = 2,
  RIG_NOT_INITIALIZED = 3,
  RIG_NO_DEVICE = 100,
  RIG_INVALID_DEVICE = 101,
  RIG_INVALID_IMAGE = 200,
  RIG_INVALID_CONTEXT = 201,
  RIG_NO_BINARY = 209,
  RIG_INVALID_HANDLE = 400,
  RIG_ILLEGAL_STATE = 401,
  RIG_NOT_FOUND = 500,
  RIG_NOT_READY = 600,
  RIG_ILLEGAL_ADDRESS = 700,
  RIG_LAUNCH_FAILED = 719,
  RIG_CAPTURE_UNSUPPORTED = 900,
  RIG_CAPTURE_INVALIDATED = 901,
  RIG_CAPTURE_UNMATCHED = 903,
  RIG_CAPTURE_UNJOINED = 904,
  RIG_CAPTURE_ISOLATION = 905,
  RIG_CAPTURE_IMPLICIT = 906,
  RIG_CAPTURED_EVENT = 907,
  RIG_CAPTURE_WRONG_THREAD = 908
};

enum { RIG_MAX_DEVICES = 16, RIG_TEXT_BYTES = 1024 };

/* Each library defines its own. */
typedef struct rig_vendor {
  const char *name;                   /* As the environment spells it. */
  const char *architecture, *version; /* The defaults of those settings. */
} rig_vendor;
extern const rig_vendor rig_this_vendor;

typedef enum rig_setting {
  RIG_DEVICES,
  RIG_ARCHITECTURE,
  RIG_VERSION,
  RIG_MEMORY,
  RIG_MAX_ALLOCATION,
  RIG_IDLE,
  RIG_POLLS,
  RIG_WATCHDOG,
  RIG_L2_BYTES,
  RIG_L2_THREADS,
  RIG_EMULATOR,
  RIG_QUIET,
  RIG_REPORT,
  RIG_SETTING_COUNT
} rig_setting;

const char *rig_text(rig_setting setting);
int64_t rig_number(rig_setting setting);
int rig_device_count(void);
/* The device's entry in the list of architectures; the last entry serves for the rest. */
void rig_architecture(int device, char *name, size_t size);

typedef enum rig_counter {
  RIG_LIVE_CONTEXTS,
  RIG_LIVE_STREAMS,
  RIG_LIVE_EVENTS,
  RIG_LIVE_ALLOCATIONS,
  RIG_LIVE_PINNED,
  RIG_LIVE_MODULES,
  RIG_LIVE_KERNELS,
  RIG_LIVE_GRAPHS,
  RIG_LIVE_POOLS,
  RIG_BYTES_ALLOCATED,
  RIG_PENDING,
  RIG_MODULES_LOADED, /* The first that a reset zeroes. */
  RIG_LAUNCHES,
  RIG_GRAPH_LAUNCHES,
  RIG_LEAKS,
  RIG_FAULTS,
  RIG_INSTRUCTIONS,
  RIG_SECTORS,
  RIG_BANK_CONFLICTS,
  RIG_DRAM_BYTES,
  RIG_COUNTER_COUNT
} rig_counter;
extern int64_t rig_counters[RIG_COUNTER_COUNT];

/* Records and prints a mistake of the caller's, or of its kernel's, and returns `error`. */
rig_error rig_fault(rig_error error, const char *format, ...) KG_PRINTF(2, 3);

/* Zeroed memory. The rig cannot go on without it, so this never fails. */
void *rig_new(size_t size);

/* An entry point, and how often it has been called. */
typedef struct rig_call {
  const char *name;
  int64_t count;
  struct rig_call *next;
  bool listed;
} rig_call;

/* Takes the lock, and returns the error that the call should fail with, in the vendor's codes. */
rig_error rig_enter(rig_call *call);
void rig_leave(const rig_error *unused);

/* Opens every entry point. The lock is held until the function returns. */
#define RIG_ENTER() RIG_ENTER_THROUGH(+)
#define RIG_ENTER_THROUGH(filter)                                                                  \
  static rig_call call_ = {.name = __func__};                                                      \
  __attribute__((cleanup(rig_leave))) const rig_error injected_ = rig_enter(&call_);               \
  RIG_TRY_THROUGH(filter, injected_)

/* Returns the call's error, if any, or what `filter` makes of it. */
#define RIG_TRY(call) RIG_TRY_THROUGH(+, call)
#define RIG_TRY_THROUGH(filter, call)                                                              \
  do {                                                                                             \
    rig_error error_ = (call);                                                                     \
    if (error_)                                                                                    \
      return filter(error_);                                                                       \
  } while (0)

#define RIG_EXPECT(condition)                                                                      \
  ((condition) ? RIG_OK : rig_fault(RIG_INVALID_VALUE, "expected %s", #condition))
#define RIG_REQUIRE(condition) RIG_TRY(RIG_EXPECT(condition))

/* The driver's own initialisation, which does not survive a fork. */
rig_error rig_initialise(void);
rig_error rig_check_initialised(void);
rig_error rig_check_device(int device);

#endif
