/* Asking each driver, once and only when needed, what devices it has. */
#include "runtime/registry.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/suggest.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The default device is the first GPU in this order. */
static const kg_driver *const drivers[] = {&kg_cpu_driver, &kg_cuda_driver, &kg_hip_driver,
                                           &kg_level_zero_driver, &kg_opencl_driver};

typedef struct listing {
  kg_mutex lock;
  unsigned generation; /* Of the process that asked the driver; 0 until one has. */
  int count;
  kg_hardware *devices;
  kg_hardware absence; /* The only entry of a driver that has no device. */
} listing;

static listing listings[KG_COUNT(drivers)];

void kg_hardware_accept(kg_hardware *hardware, const char *format, ...) {
  int free_row = 0;
  while (free_row < KG_MAX_ACCEPTED - 1 && hardware->targets[free_row][0])
    free_row++;
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(hardware->targets[free_row], sizeof hardware->targets[0], format, arguments);
  va_end(arguments);
}

static void publish(kg_hardware *hardware, const kg_driver *driver, kgen_status status) {
  kgen_device_info *info = &hardware->info;
  info->name = hardware->name;
  info->driver = driver->name;
  info->description = hardware->description;
  info->version = hardware->version;
  info->target = status == KGEN_OK ? hardware->targets[0] : "";
  if (status != KGEN_OK) {
    (void)snprintf(hardware->unusable, sizeof hardware->unusable, "%s", kgen_error_message());
    info->unusable = hardware->unusable;
  }
}

static kgen_status find_devices(const kg_driver *driver, listing *list) {
  KG_RETURN_IF_FAILED(driver->count(&list->count));
  if (list->count <= 0)
    return kg_fail(KGEN_ERROR_UNAVAILABLE, "the driver is installed, but finds no device");
  list->devices = kg_calloc((size_t)list->count, sizeof *list->devices);
  if (!list->devices)
    return KGEN_ERROR_OUT_OF_MEMORY;
  for (int i = 0; i < list->count; i++) {
    kg_hardware *hardware = &list->devices[i];
    hardware->index = i;
    hardware->max_grid = hardware->max_grid_threads = INT64_MAX;
    (void)snprintf(hardware->name, sizeof hardware->name, driver->is_host ? "%s" : "%s:%d",
                   driver->name, i);
    publish(hardware, driver, driver->describe(hardware));
  }
  return KGEN_OK;
}

static const listing *listing_of(size_t row) {
  listing *list = &listings[row];
  kg_lock(&list->lock);
  if (!list->generation) {
    list->generation = kg_fork_generation();
    kgen_status status = find_devices(drivers[row], list);
    if (status != KGEN_OK) {
      list->count = 1;
      list->devices = &list->absence;
      (void)snprintf(list->absence.name, sizeof list->absence.name, "%s", drivers[row]->name);
      publish(&list->absence, drivers[row], status);
    }
  }
  kg_unlock(&list->lock);
  return list;
}

size_t kgen_device_count(void) {
  size_t count = 0;
  for (size_t row = 0; row < KG_COUNT(drivers); row++)
    count += (size_t)listing_of(row)->count;
  return count;
}

const kgen_device_info *kgen_device_at(size_t index) {
  for (size_t row = 0; row < KG_COUNT(drivers); row++) {
    const listing *list = listing_of(row);
    if (index < (size_t)list->count)
      return &list->devices[index].info;
    index -= (size_t)list->count;
  }
  return NULL;
}

kgen_status kg_fail_forked(const kg_driver *driver) {
  return kg_fail(KGEN_ERROR_UNAVAILABLE,
                 "%s was started before this process forked, and cannot be used in the child; "
                 "list and open devices after the fork, or start a new program",
                 driver->name);
}

static const char *default_name(void) {
  const kgen_device_info *info = NULL;
  for (size_t i = 0; (info = kgen_device_at(i)) != NULL; i++)
    if (info->is_gpu && !info->unusable)
      return info->name;
  return kg_cpu_driver.name;
}

/* Returns the driver's row, or -1. `*index` is -1 when the name gives none. */
static int parse_name(const char *name, long *index) {
  size_t length = strcspn(name, ":");
  const char *digits = name + length + (name[length] == ':');
  if (name[length] && (!*digits || digits[strspn(digits, "0123456789")]))
    return -1;
  *index = *digits ? strtol(digits, NULL, 10) : -1;
  for (size_t row = 0; row < KG_COUNT(drivers); row++)
    if (strlen(drivers[row]->name) == length && strncmp(drivers[row]->name, name, length) == 0)
      return (int)row;
  return -1;
}

static kgen_status fail_unknown(const char *name) {
  char driver[16];
  (void)snprintf(driver, sizeof driver, "%.*s", (int)strcspn(name, ":"), name);
  kg_suggestion nearest = {driver};
  for (size_t row = 0; row < KG_COUNT(drivers); row++)
    kg_consider(&nearest, drivers[row]->name);
  return kg_fail(KGEN_ERROR_INVALID,
                 "unknown device '%.64s'%s; the devices are cpu, cuda, hip, xpu and opencl, each "
                 "with an optional :INDEX",
                 name, kg_hint_of(&nearest).text);
}

static long first_usable(const listing *list) {
  for (int i = 0; i < list->count; i++)
    if (!list->devices[i].info.unusable)
      return i;
  return 0;
}

kgen_status kg_registry_find(const char *name, const kg_driver **driver,
                             const kg_hardware **hardware) {
  long index = 0;
  if (!name || !*name)
    name = default_name();
  int row = parse_name(name, &index);
  if (row < 0)
    return fail_unknown(name);
  const listing *list = listing_of((size_t)row);
  if (index < 0 || list->devices == &list->absence)
    index = first_usable(list);
  if (index >= list->count)
    return kg_fail(KGEN_ERROR_UNAVAILABLE, "there is no device %s; the last one is %s", name,
                   list->devices[list->count - 1].name);
  *driver = drivers[row];
  *hardware = &list->devices[index];
  if ((*hardware)->info.unusable)
    return kg_fail(KGEN_ERROR_UNAVAILABLE, "%s is unavailable: %s", name, (*hardware)->unusable);
  if (!(*driver)->is_host && list->generation != kg_fork_generation())
    return kg_fail_forked(*driver);
  return KGEN_OK;
}
