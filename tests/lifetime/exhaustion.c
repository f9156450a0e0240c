/* Memory runs out at each allocation in turn, from parsing to launching. The call must then say so
 * or else give its usual result, and leave nothing behind. `test_exhaustion N` tries up to N of a
 * job's allocations from arenas, where the default is a sample. */
#include "base/arena.h"
#include "base/hash.h"
#include "base/os.h"
#include "codegen/llvm/pool.h"
#include "tests/lifetime/jobs.h"
#include "tests/lifetime/usage.h"

#include <stdlib.h>
#include <string.h>

typedef enum shortage { HEAP_ONCE, HEAP_FOR_GOOD, ARENA_ONCE } shortage;

static shortage plan;
static atomic_long allocations, doomed = -1, live_blocks;
static long most_arena_turns = 400;

static bool is_doomed(bool in_arena) {
  if (in_arena != (plan == ARENA_ONCE))
    return false;
  long turn = allocations++;
  return doomed >= 0 && (plan == HEAP_FOR_GOOD ? turn >= doomed : turn == doomed) &&
         kg_fail(KGEN_ERROR_OUT_OF_MEMORY, "out of host memory");
}

static void *counted(void *memory) {
  live_blocks += memory != NULL;
  return memory;
}

/* Any request to an arena may be the one that needs a new block. */
static void ask_arena(void) {
  if (is_doomed(true))
    kg_reraise(KGEN_ERROR_OUT_OF_MEMORY);
}

/* The linker sends the library's allocations here. */
/* NOLINTBEGIN(bugprone-reserved-identifier, misc-use-internal-linkage): the linker's names */
#define WRAP(type, name, ...)                                                                      \
  type __real_##name(__VA_ARGS__);                                                                 \
  type __wrap_##name(__VA_ARGS__);                                                                 \
  type __wrap_##name(__VA_ARGS__)

WRAP(void *, kg_malloc, size_t bytes) {
  return is_doomed(false) ? NULL : counted(__real_kg_malloc(bytes));
}

WRAP(void *, kg_calloc, size_t count, size_t size) {
  return is_doomed(false) ? NULL : counted(__real_kg_calloc(count, size));
}

WRAP(void *, kg_realloc, void *memory, size_t bytes) {
  if (!memory)
    return __wrap_kg_malloc(bytes);
  return is_doomed(false) ? NULL : __real_kg_realloc(memory, bytes);
}

WRAP(void, kg_free, void *memory) {
  live_blocks -= memory != NULL;
  __real_kg_free(memory);
}

WRAP(void *, kg_pages_map, size_t bytes) {
  return is_doomed(false) ? NULL : counted(__real_kg_pages_map(bytes));
}

WRAP(void, kg_pages_unmap, void *pages, size_t bytes) {
  live_blocks--;
  __real_kg_pages_unmap(pages, bytes);
}

WRAP(void *, kg_alloc, kg_arena *arena, size_t count, size_t size) {
  ask_arena();
  return __real_kg_alloc(arena, count, size);
}

WRAP(void *, kg_copy, kg_arena *arena, const void *items, size_t count, size_t size) {
  ask_arena();
  return __real_kg_copy(arena, items, count, size);
}

WRAP(void *, kg_array_grow, kg_arena *arena, const void *items, int *capacity, size_t size) {
  ask_arena();
  return __real_kg_array_grow(arena, items, capacity, size);
}

WRAP(void, kg_append, kg_text *text, const void *bytes, size_t size) {
  if (text->capacity - text->size <= size)
    ask_arena();
  __real_kg_append(text, bytes, size);
}
/* NOLINTEND(bugprone-reserved-identifier, misc-use-internal-linkage) */

static uint64_t digest;

void note(const void *bytes, size_t size) {
  digest = kg_hash((uint64_t[]){digest, kg_hash(bytes, size)}, 2 * sizeof digest);
}

static kgen_status attempt(const job *j, long turn) {
  digest = 0;
  allocations = 0;
  doomed = turn;
  kgen_status status = j->run(j->text);
  doomed = -1;
  return status;
}

/* Returns how many turns ended in a failure. */
static long exhaust(const job *j) {
  OK(attempt(j, -1));
  uint64_t usual = digest;
  long count = allocations, live = live_blocks, failures = 0;
  long step = plan == ARENA_ONCE || j->rarity ? count * (1 + j->rarity) / most_arena_turns + 1 : 1;
  for (long turn = 0; turn < count; turn += step) {
    kgen_status status = attempt(j, turn);
    bool is_told = status == KGEN_ERROR_OUT_OF_MEMORY && strstr(kgen_error_message(), "memory");
    if (status == KGEN_OK ? digest != usual : !is_told)
      fail_msg("shortage %d at %ld of %ld gave %s", plan, turn, count,
               status == KGEN_OK ? "another result" : kgen_error_message());
    if (live_blocks != live)
      fail_msg("shortage %d at %ld of %ld left %ld blocks", plan, turn, count, live_blocks - live);
    failures += status != KGEN_OK;
  }
  OK(attempt(j, -1));
  assert_int_equal(digest, usual);
  return failures;
}

static void memory_may_run_out_anywhere(void **state) {
  OK(attempt(*state, -1)); /* The first use of a driver or of the cache keeps some memory. */
  kg_workers_stop();
  int64_t files = usage_now().handles;
  for (plan = HEAP_ONCE; plan <= ARENA_ONCE; plan++)
    assert_true(exhaust(*state) > 0);
  plan = HEAP_ONCE;
  kg_workers_stop();
  assert_int_equal(usage_now().handles, files);
}

int main(int count, char **arguments) {
  if (count > 1)
    most_arena_turns = strtol(arguments[1], NULL, 10);
  if (most_arena_turns < 1)
    return 2;
  struct CMUnitTest tests[JOB_COUNT];
  for (int i = 0; i < JOB_COUNT; i++)
    tests[i] = (struct CMUnitTest){jobs[i].name, memory_may_run_out_anywhere,
                                   .initial_state = (void *)&jobs[i]};
  return cmocka_run_group_tests(tests, prepare_jobs, finish_jobs);
}
