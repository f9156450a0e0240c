/* The lock, settings, counters, faults and injected errors, and the tests' view of them. */
#include "tests/rig/core/control.h"

#include "tests/rig/rig.h"

#include <ctype.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_INJECTIONS = 32, NAME_BYTES = 64 };

static const struct {
  const char *name, *initial;
} settings[RIG_SETTING_COUNT] = {
    [RIG_DEVICES] = {"devices", "1"},
    [RIG_ARCHITECTURE] = {"architecture", ""},
    [RIG_VERSION] = {"version", ""},
    [RIG_MEMORY] = {"memory", "17179869184"},
    [RIG_MAX_ALLOCATION] = {"max_allocation", "17179869184"},
    [RIG_IDLE] = {"idle", "0"},
    [RIG_POLLS] = {"polls", "3"},
    [RIG_WATCHDOG] = {"watchdog", "100000000"},
    [RIG_L2_BYTES] = {"l2_bytes", "0"},
    [RIG_L2_THREADS] = {"l2_threads", "0"},
    [RIG_EMULATOR] = {"emulator", ""},
    [RIG_QUIET] = {"quiet", "0"},
    [RIG_REPORT] = {"report", "0"},
};

static const char *const counter_names[RIG_COUNTER_COUNT] = {
    "live_contexts", "live_streams",   "live_events", "live_allocations", "live_pinned",
    "live_modules",  "live_kernels",   "live_graphs", "live_pools",       "bytes_allocated",
    "pending",       "modules_loaded", "launches",    "graph_launches",   "leaks",
    "faults",        "instructions",   "sectors",     "bank_conflicts",   "dram_bytes"};

typedef struct injection {
  char function[NAME_BYTES];
  int code, skip, times;
} injection;

int64_t rig_counters[RIG_COUNTER_COUNT];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
  char texts[RIG_SETTING_COUNT][RIG_TEXT_BYTES];
  int64_t numbers[RIG_SETTING_COUNT];
  injection injections[MAX_INJECTIONS];
  int injection_count;
  rig_call *calls, *current;
  char fault[RIG_TEXT_BYTES];
  bool initialised, forked;
} state;

const char *rig_text(rig_setting setting) { return state.texts[setting]; }

int64_t rig_number(rig_setting setting) { return state.numbers[setting]; }

int rig_device_count(void) {
  return rig_number(RIG_DEVICES) < RIG_MAX_DEVICES ? (int)rig_number(RIG_DEVICES) : RIG_MAX_DEVICES;
}

void rig_architecture(int device, char *name, size_t size) {
  const char *entry = rig_text(RIG_ARCHITECTURE);
  for (; device && strchr(entry, ','); device--)
    entry = strchr(entry, ',') + 1;
  (void)snprintf(name, size, "%.*s", (int)strcspn(entry, ","), entry);
}

void *rig_new(size_t size) {
  void *memory = calloc(1, size ? size : 1);
  if (!memory)
    abort();
  return memory;
}

rig_error rig_fault(rig_error error, const char *format, ...) {
  int prefix = snprintf(state.fault, sizeof state.fault, "%s: ", state.current->name);
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(state.fault + prefix, sizeof state.fault - (size_t)prefix, format, arguments);
  va_end(arguments);
  rig_counters[RIG_FAULTS]++;
  if (!rig_number(RIG_QUIET))
    (void)fprintf(stderr, "rig: %s\n", state.fault);
  return error;
}

static bool is_named(const rig_call *call, const char *name) {
  size_t size = strlen(name);
  return !strncmp(call->name, name, size) &&
         (!call->name[size] || !strncmp(call->name + size, "_v", 2));
}

static void take_lock(void) { pthread_mutex_lock(&lock); }

static void drop_lock(void) { pthread_mutex_unlock(&lock); }

rig_error rig_enter(rig_call *call) {
  take_lock();
  state.current = call;
  call->count++;
  if (!call->listed) {
    call->listed = true;
    call->next = state.calls;
    state.calls = call;
  }
  for (injection *next = state.injections; next < state.injections + state.injection_count;
       next++) {
    if (!next->times || !is_named(call, next->function))
      continue;
    if (!next->skip) {
      next->times -= next->times > 0;
      return next->code;
    }
    next->skip--;
  }
  return RIG_OK;
}

void rig_leave(const rig_error *unused) {
  (void)unused;
  drop_lock();
}

rig_error rig_initialise(void) {
  if (rig_device_count() <= 0)
    return RIG_NO_DEVICE;
  state.initialised = true;
  return rig_check_initialised();
}

rig_error rig_check_initialised(void) {
  if (state.forked)
    return rig_fault(RIG_NOT_INITIALIZED, "the process forked after the driver started");
  return state.initialised ? RIG_OK : rig_fault(RIG_NOT_INITIALIZED, "the driver has not started");
}

rig_error rig_check_device(int device) {
  RIG_TRY(rig_check_initialised());
  return device >= 0 && device < rig_device_count() ? RIG_OK : RIG_INVALID_DEVICE;
}

static void store_setting(int setting, const char *value) {
  (void)snprintf(state.texts[setting], RIG_TEXT_BYTES, "%s", value);
  state.numbers[setting] = strtoll(value, NULL, 0);
}

/* A spent injection gives up its place. */
static void add_injection(const char *function, size_t size, int code, int skip, int times) {
  int place = 0;
  while (place < state.injection_count && state.injections[place].times)
    place++;
  if (place == MAX_INJECTIONS)
    abort();
  state.injection_count += place == state.injection_count;
  state.injections[place] = (injection){.code = code, .skip = skip, .times = times};
  (void)snprintf(state.injections[place].function, NAME_BYTES, "%.*s", (int)size, function);
}

static void read_injections(const char *list) {
  while (*list) {
    const char *function = list;
    size_t size = strcspn(list, ":,");
    list += size;
    long long numbers[] = {RIG_INVALID_VALUE, 0, -1};
    for (size_t i = 0; i < KG_COUNT(numbers) && *list == ':'; i++) {
      char *end = NULL;
      numbers[i] = strtoll(list + 1, &end, 0);
      list = end;
    }
    add_injection(function, size, (int)numbers[0], (int)numbers[1], (int)numbers[2]);
    list += strcspn(list, ",");
    list += *list == ',';
  }
}

static const char *from_environment(const char *name, const char *otherwise) {
  char upper[NAME_BYTES] = "";
  for (size_t i = 0; name[i]; i++)
    upper[i] = (char)toupper((unsigned char)name[i]);
  char variable[2 * NAME_BYTES];
  (void)snprintf(variable, sizeof variable, "KGEN_RIG_%s_%s", rig_this_vendor.name, upper);
  const char *value = getenv(variable);
  (void)snprintf(variable, sizeof variable, "KGEN_RIG_%s", upper);
  value = value ? value : getenv(variable);
  return value ? value : otherwise;
}

static void reset(void) {
  take_lock();
  for (int i = 0; i < RIG_SETTING_COUNT; i++) {
    const char *initial = i == RIG_VERSION ? rig_this_vendor.version : settings[i].initial;
    initial = i == RIG_ARCHITECTURE ? rig_this_vendor.architecture : initial;
    store_setting(i, from_environment(settings[i].name, initial));
  }
  state.injection_count = 0;
  read_injections(from_environment("inject", ""));
  for (int i = RIG_MODULES_LOADED; i < RIG_COUNTER_COUNT; i++)
    rig_counters[i] = 0;
  for (rig_call *call = state.calls; call; call = call->next)
    call->count = 0;
  state.fault[0] = '\0';
  drop_lock();
}

static bool set(const char *name, const char *value) {
  for (int i = 0; i < RIG_SETTING_COUNT; i++) {
    if (!strcmp(name, settings[i].name)) {
      take_lock();
      store_setting(i, value);
      drop_lock();
      return true;
    }
  }
  return false;
}

static void inject(const char *function, int code, int skip, int times) {
  take_lock();
  add_injection(function, strlen(function), code, skip, times);
  drop_lock();
}

static int64_t count(const char *name) {
  int64_t total = 0;
  take_lock();
  for (int i = 0; i < RIG_COUNTER_COUNT; i++)
    total += strcmp(name, counter_names[i]) ? 0 : rig_counters[i];
  for (const rig_call *call = state.calls; call; call = call->next)
    total += is_named(call, name) ? call->count : 0;
  drop_lock();
  return total;
}

static const char *last_fault(void) {
  static _Thread_local char text[RIG_TEXT_BYTES];
  take_lock();
  memcpy(text, state.fault, sizeof text);
  drop_lock();
  return text;
}

const rig_control *rig_get_control(void) {
  static const rig_control control = {set, inject, count, last_fault, reset};
  return &control;
}

static void enter_child(void) {
  state.forked = state.initialised;
  drop_lock();
}

__attribute__((constructor)) static void start(void) {
  reset();
  pthread_atfork(take_lock, drop_lock, enter_child);
}

__attribute__((destructor)) static void report(void) {
  for (int i = 0; i < RIG_COUNTER_COUNT && rig_number(RIG_REPORT); i++)
    if (rig_counters[i])
      (void)fprintf(stderr, "rig: %s %s %" PRId64 "\n", rig_this_vendor.name, counter_names[i],
                    rig_counters[i]);
}
