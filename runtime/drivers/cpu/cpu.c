/* The CPU driver: kernels are shared libraries, and its context is the crew that runs them. */
#include "base/cpu.h"
#include "base/memory.h"
#include "base/os.h"
#include "runtime/drivers/cpu/threads.h"

#include <dlpack/dlpack.h>
#include <string.h>

/* Big allocations start on a page, and huge pages agree in all the address bits that choose a cache
 * set, so equal offsets into several buffers would fight over one. Each therefore starts further in
 * than the last, by a step that moves both the L1 set and the L2 set. */
enum { PAGE = 4096, STAGGER_STEP = PAGE + 5 * KG_BUFFER_ALIGNMENT, STAGGER_STEPS = 16 };

enum { COPY_PIECE = 64 << 10, LEAST_SHARED_COPY = 1 << 20 };

static size_t stagger_room(size_t bytes) {
  if (bytes >= KG_HUGE_PAGE)
    return STAGGER_STEP * STAGGER_STEPS;
  return bytes >= 16 * PAGE ? PAGE : KG_BUFFER_ALIGNMENT;
}

static kgen_status count(int *devices) {
  *devices = 1;
  return KGEN_OK;
}

static kgen_status describe(kg_hardware *hardware) {
  /* Each of these runs all that follow it. */
  static const char *const x86_levels[] = {"x86-64-v4-amx",
                                           "x86-64-v4-bf16" KG_SYSTEM_SUFFIX,
                                           "x86-64-v4" KG_SYSTEM_SUFFIX,
                                           "x86-64-v3" KG_SYSTEM_SUFFIX,
                                           "x86-64-v2" KG_SYSTEM_SUFFIX,
                                           "x86-64" KG_SYSTEM_SUFFIX};
  const char *host = kg_host_target();
  kg_hardware_accept(hardware, "%s", host);
  bool below_host = false;
  for (size_t i = 0; i < KG_COUNT(x86_levels); i++) {
    if (below_host)
      kg_hardware_accept(hardware, "%s", x86_levels[i]);
    below_host |= strcmp(x86_levels[i], host) == 0;
  }
  kg_cpu_name(hardware->description);
  hardware->info.memory_bytes = hardware->info.max_allocation_bytes = kg_physical_memory_bytes();
  return kg_threads_wanted(&hardware->info.compute_units);
}

static kgen_status open_context(const kg_hardware *hardware, void **native, void **context) {
  if (*native)
    return kg_fail(KGEN_ERROR_INVALID, "%s has no native context", hardware->name);
  kg_crew *crew = kg_calloc(1, sizeof *crew);
  kgen_status status = crew ? kg_threads_retain(&crew->pool) : KGEN_ERROR_OUT_OF_MEMORY;
  if (status != KGEN_OK) {
    kg_free(crew);
    return status;
  }
  crew->count = kg_threads_count(crew->pool);
  *context = crew;
  return KGEN_OK;
}

static void close_context(void *context) {
  kg_threads_release(((kg_crew *)context)->pool);
  kg_free(context);
}

static kgen_status choose_threads(void *context, const kgen_device_options *options) {
  kg_crew *crew = context;
  if (options->thread_count > KG_MAX_THREADS)
    return kg_fail(KGEN_ERROR_INVALID, "thread_count is %zu, but must be at most %d",
                   options->thread_count, KG_MAX_THREADS);
  crew->parallel_for = options->parallel_for;
  crew->context = options->parallel_context;
  if (options->thread_count && (crew->parallel_for || (int)options->thread_count < crew->count))
    crew->count = (int)options->thread_count;
  return KGEN_OK;
}

static int scratch_threads(void *context) { return ((const kg_crew *)context)->count; }

static kgen_status allocate(void *context, kg_allocation *memory) {
  (void)context;
  static atomic_uint serial;
  if (memory->bytes > SIZE_MAX / 2)
    return kg_fail(KGEN_ERROR_OUT_OF_MEMORY, "out of host memory for %zu bytes", memory->bytes);
  size_t room = stagger_room(memory->bytes), step = room >= PAGE ? serial++ % STAGGER_STEPS : 0;
  memory->base = memory->bytes >= KG_HUGE_PAGE ? kg_pages_map(memory->bytes + room)
                                               : kg_malloc(memory->bytes + room);
  if (!memory->base)
    return KGEN_ERROR_OUT_OF_MEMORY;
  memory->address = kg_align_address(memory->base) + step * STAGGER_STEP % room;
  return KGEN_OK;
}

static kgen_status free_memory(void *context, const kg_allocation *memory) {
  (void)context;
  if (memory->bytes >= KG_HUGE_PAGE)
    kg_pages_unmap(memory->base, memory->bytes + stagger_room(memory->bytes));
  else
    kg_free(memory->base);
  return KGEN_OK;
}

/* An event is the time when it was recorded. */
static kgen_status event_create(void *context, void **event) {
  (void)context;
  *event = kg_malloc(sizeof(int64_t));
  return *event ? KGEN_OK : KGEN_ERROR_OUT_OF_MEMORY;
}

static kgen_status event_destroy(void *context, void *event) {
  (void)context;
  kg_free(event);
  return KGEN_OK;
}

static kgen_status event_record(void *context, void *event, void *stream) {
  (void)context, (void)stream;
  *(int64_t *)event = kg_now_ns();
  return KGEN_OK;
}

static kgen_status event_elapsed(void *context, void *start, void *end, double *ms) {
  (void)context;
  *ms = (double)(*(int64_t *)end - *(int64_t *)start) * 1e-6;
  return KGEN_OK;
}

/* A kernel whose one dimension is the bytes to copy. */
static void copy_pieces(void *const *buffers, const int64_t *dims, int64_t begin, int64_t end,
                        void *scratch) {
  (void)scratch;
  int64_t first = begin * COPY_PIECE, last = end * COPY_PIECE < *dims ? end * COPY_PIECE : *dims;
  memcpy((char *)buffers[0] + first, (const char *)buffers[1] + first, (size_t)(last - first));
}

static kgen_status copy(void *context, void *stream, void *to, const void *from, size_t bytes) {
  (void)stream;
  if (bytes < LEAST_SHARED_COPY || (uintptr_t)to - (uintptr_t)from < bytes ||
      (uintptr_t)from - (uintptr_t)to < bytes) {
    memmove(to, from, bytes);
    return KGEN_OK;
  }
  kg_cpu_kernel *kernel = copy_pieces;
  int64_t length = (int64_t)bytes;
  kg_dispatch dispatch = {.grid = (length + COPY_PIECE - 1) / COPY_PIECE,
                          .work = length,
                          .buffers = (void *[]){to, (void *)from},
                          .dims = &length};
  memcpy((void *)&dispatch.kernel, (const void *)&kernel, sizeof kernel);
  kg_crew_run(context, &dispatch);
  return KGEN_OK;
}

static kgen_status fill(void *context, void *stream, void *to, size_t bytes, uint32_t word,
                        size_t width) {
  (void)context, (void)stream, (void)width;
  uint32_t tile[256];
  for (size_t i = 0; i < KG_COUNT(tile); i++)
    tile[i] = word;
  for (size_t done = 0; done < bytes; done += sizeof tile)
    memcpy((char *)to + done, tile, bytes - done < sizeof tile ? bytes - done : sizeof tile);
  return KGEN_OK;
}

static kgen_status module_load_in(void *context, kg_bytes binary, const char *folder,
                                  void **module) {
  (void)context;
  kg_library *library = NULL;
  kgen_status status = kg_library_open_memory(binary.data, binary.size, folder, &library);
  if (status != KGEN_OK)
    return kg_fail(status == KGEN_ERROR_UNAVAILABLE ? KGEN_ERROR_DEVICE : status,
                   "cannot load the CPU kernels: %s", kgen_error_message());
  *module = library;
  return KGEN_OK;
}

static kgen_status module_load(void *context, kg_bytes binary, void **module) {
  return module_load_in(context, binary, NULL, module);
}

static kgen_status module_unload(void *context, void *module) {
  (void)context;
  kg_library_close(module);
  return KGEN_OK;
}

static kgen_status kernel_open(void *context, void *module, const kg_bundle_kernel *about,
                               void **kernel) {
  (void)context;
  kg_entry_point function = kg_library_find(module, about->name);
  if (!function)
    return kg_fail(KGEN_ERROR_DEVICE, "the library has no such symbol");
  memcpy((void *)kernel, (const void *)&function, sizeof function);
  return KGEN_OK;
}

static kgen_status launch(void *context, void *stream, const kg_dispatch *dispatch) {
  (void)stream;
  kg_crew_run(context, dispatch);
  return KGEN_OK;
}

const kg_driver kg_cpu_driver = {
    .name = "cpu",
    .dlpack_device = kDLCPU,
    .is_host = true,
    .count = count,
    .describe = describe,
    .open = open_context,
    .close = close_context,
    .choose_threads = choose_threads,
    .scratch_threads = scratch_threads,
    .allocate = allocate,
    .free = free_memory,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .event_elapsed = event_elapsed,
    .copy = copy,
    .fill = fill,
    .module_load = module_load,
    .module_load_in = module_load_in,
    .module_unload = module_unload,
    .kernel_open = kernel_open,
    .launch = launch,
};
