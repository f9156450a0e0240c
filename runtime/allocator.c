/* Caching a device's memory by stream and by size class. */
#include "runtime/allocator.h"

#include "base/api.h"
#include "base/memory.h"
#include "runtime/device.h"
#include "runtime/trace/hooks.h"

#include <inttypes.h>
#include <string.h>

/* A miss empties a cache that has grown past this share of the device's memory. On the host that
 * is the only guard, because there an allocation succeeds first and kills the process later. */
enum { CACHE_SHARE = 4 };

/* Rounds `*bytes` up to its class, and returns the class. */
static int size_class(size_t *bytes) {
  size_t step = KG_BUFFER_ALIGNMENT, last = *bytes - 1;
  int doublings = 0;
  for (; last / 2 / KG_CLASSES_PER_DOUBLING >= step; step *= 2)
    doublings++;
  *bytes = (last / step + 1) * step;
  return doublings * KG_CLASSES_PER_DOUBLING + (int)(last / step);
}

static int class_of(size_t bytes) { return size_class(&bytes); }

static kg_pool *pool_of(kgen_device *device, kgen_stream *stream) {
  return stream && !device->driver->is_host ? &stream->pool : &device->allocator.idle;
}

static void push(kg_pool *pool, kg_block *block) {
  kg_block **head = &pool->free[class_of(block->memory.bytes)];
  block->next = *head;
  *head = block;
}

/* A block may be up to about twice the size asked for. */
static kg_block *pop(kg_pool *pool, size_t bytes) {
  int first = class_of(bytes);
  for (int i = first; i <= first + KG_CLASSES_PER_DOUBLING && i < KG_SIZE_CLASSES; i++)
    for (kg_block **link = &pool->free[i]; *link; link = &(*link)->next)
      if ((*link)->memory.bytes >= bytes) {
        kg_block *block = *link;
        *link = block->next;
        block->next = NULL;
        return block;
      }
  return NULL;
}

static kg_block *drain(kg_allocator *allocator, kg_pool *pool) {
  kg_block *all = NULL;
  kg_lock(&allocator->lock);
  for (int i = 0; i < KG_SIZE_CLASSES; i++)
    while (pool->free[i]) {
      kg_block *block = pool->free[i];
      pool->free[i] = block->next;
      block->next = all;
      all = block;
    }
  kg_unlock(&allocator->lock);
  return all;
}

static kgen_memory_stats current_stats(kg_allocator *allocator) {
  kg_lock(&allocator->lock);
  kgen_memory_stats stats = allocator->stats;
  kg_unlock(&allocator->lock);
  return stats;
}

/* Frees the pool of `stream`, or the idle one. A block is freed even when the wait fails: the
 * device is lost then, and nothing on it is still running. */
static kgen_status free_pool(kgen_device *device, kgen_stream *stream, bool *freed) {
  kg_allocator *allocator = &device->allocator;
  kg_block *block = drain(allocator, pool_of(device, stream));
  kgen_status status = block && stream ? kgen_stream_synchronize(stream) : KGEN_OK;
  for (kg_block *next = NULL; block; block = next) {
    next = block->next;
    status = kg_latest_failure(status, KG_CALL(device, free, &block->memory));
    kg_lock(&allocator->lock);
    allocator->stats.cached_bytes -= block->memory.bytes;
    kg_unlock(&allocator->lock);
    kg_free(block);
    *freed = true;
  }
  return status;
}

/* The caller holds the slow lock. */
static kgen_status free_pools(kgen_device *device, bool *freed) {
  kgen_status status = free_pool(device, NULL, freed);
  for (kgen_stream *stream = &device->stream; stream; stream = stream->next)
    if (!kg_stream_is_capturing(stream))
      status = kg_latest_failure(status, free_pool(device, stream, freed));
  return status;
}

kgen_status kg_allocator_empty(kgen_device *device) {
  bool freed = false;
  kg_lock(&device->slow_lock);
  kgen_status status = free_pools(device, &freed);
  kg_unlock(&device->slow_lock);
  return status;
}

void kg_allocator_adopt(kgen_stream *stream) {
  kg_allocator *allocator = &stream->device->allocator;
  kg_block *block = drain(allocator, &stream->pool);
  kg_lock(&allocator->lock);
  for (kg_block *next = NULL; block; block = next) {
    next = block->next;
    push(&allocator->idle, block);
  }
  kg_unlock(&allocator->lock);
}

/* The caller holds the slow lock, so the bytes held cannot grow meanwhile. */
static kgen_status ask_driver(kgen_device *device, size_t bytes, kg_block *block) {
  kg_allocator *allocator = &device->allocator;
  kgen_memory_stats stats = current_stats(allocator);
  uint64_t held = stats.used_bytes + stats.cached_bytes + bytes;
  if (allocator->limit && held > allocator->limit)
    return kg_fail(KGEN_ERROR_OUT_OF_MEMORY, "the memory limit is %" PRIu64 " bytes",
                   allocator->limit);
  *block = (kg_block){.memory.bytes = bytes};
  KG_RETURN_IF_FAILED(KG_CALL(device, allocate, &block->memory));
  kg_lock(&allocator->lock);
  allocator->stats.used_bytes += bytes;
  allocator->stats.driver_allocations++;
  if (held > allocator->stats.peak_bytes)
    allocator->stats.peak_bytes = held;
  kg_unlock(&allocator->lock);
  return KGEN_OK;
}

static kgen_status allocate_fresh(kgen_device *device, size_t bytes, kg_block *block) {
  const kgen_device_info *info = &device->hardware->info;
  bool freed = false;
  if (current_stats(&device->allocator).cached_bytes > info->memory_bytes / CACHE_SHARE)
    KG_RETURN_IF_FAILED(free_pools(device, &freed));
  size_t rounded = bytes;
  size_class(&rounded);
  kgen_status status =
      ask_driver(device, rounded <= info->max_allocation_bytes ? rounded : bytes, block);
  /* Other threads may cache more blocks while we free these, so go on until none is left. */
  for (freed = true; status == KGEN_ERROR_OUT_OF_MEMORY && freed;) {
    freed = false;
    KG_RETURN_IF_FAILED(free_pools(device, &freed));
    status = ask_driver(device, bytes, block);
  }
  return status;
}

static kgen_status allocate_alone(kgen_device *device, size_t bytes, kg_block *block) {
  kg_lock(&device->slow_lock);
  kgen_status status = allocate_fresh(device, bytes, block);
  kg_unlock(&device->slow_lock);
  return status;
}

static kgen_status take_fresh(kgen_device *device, size_t bytes, kg_block **block) {
  *block = kg_malloc(sizeof **block);
  if (!*block)
    return KGEN_ERROR_OUT_OF_MEMORY;
  kgen_status status = allocate_alone(device, bytes, *block);
  if (status == KGEN_ERROR_OUT_OF_MEMORY) {
    /* Another handle on the same device may be caching what we need. */
    kgen_empty_cache(NULL);
    status = allocate_alone(device, bytes, *block);
  }
  if (status == KGEN_OK)
    return KGEN_OK;
  kg_free(*block);
  *block = NULL;
  return kg_fail(status, "cannot allocate %zu bytes on %s, with %" PRIu64 " in use: %s", bytes,
                 device->hardware->name, current_stats(&device->allocator).used_bytes,
                 kgen_error_message());
}

kgen_status kg_block_take(kgen_device *device, kgen_stream *stream, size_t bytes,
                          kg_block **block) {
  kg_allocator *allocator = &device->allocator;
  uint64_t most = device->hardware->info.max_allocation_bytes;
  if (bytes > most || bytes > SIZE_MAX / 4)
    return kg_fail(KGEN_ERROR_OUT_OF_MEMORY,
                   "cannot allocate %zu bytes on %s: its limit for one buffer is %" PRIu64 " bytes",
                   bytes, device->hardware->name, most);
  int64_t began = kg_trace_clock();
  kg_lock(&allocator->lock);
  allocator->stats.requests++;
  *block = pop(pool_of(device, stream), bytes);
  if (!*block)
    *block = pop(&allocator->idle, bytes);
  if (*block) {
    allocator->stats.cached_bytes -= (*block)->memory.bytes;
    allocator->stats.used_bytes += (*block)->memory.bytes;
  }
  kg_unlock(&allocator->lock);
  const char *source = *block ? "reused" : "fresh";
  if (!*block)
    KG_RETURN_IF_FAILED(take_fresh(device, bytes, block));
  if (began)
    kg_trace_past(began, &(kg_activity){KGEN_TRACE_ALLOCATE, source, stream, device, bytes});
  return KGEN_OK;
}

void kg_blocks_return(kgen_device *device, kgen_stream *stream, kg_block *blocks) {
  if (!blocks)
    return;
  kg_allocator *allocator = &device->allocator;
  kg_lock(&allocator->lock);
  for (kg_block *next = NULL; blocks; blocks = next) {
    next = blocks->next;
    allocator->stats.used_bytes -= blocks->memory.bytes;
    allocator->stats.cached_bytes += blocks->memory.bytes;
    push(pool_of(device, stream), blocks);
  }
  kg_unlock(&allocator->lock);
}

kgen_status kgen_device_memory_stats(kgen_device *device, kgen_memory_stats *stats) {
  KG_REQUIRE(device);
  KG_REQUIRE(stats);
  kgen_memory_stats now = current_stats(&device->allocator);
  return kg_write_answer(stats, &now, sizeof now);
}
