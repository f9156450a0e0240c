/* Sharing a grid among threads.
 *
 * Kernels stream memory and prefetch across consecutive positions, so each thread owns one
 * contiguous share and walks it in a few shrinking ranges. A thread that finishes takes ranges from
 * the others' shares, so a late or slow one delays nobody by much. */
#include "runtime/drivers/cpu/threads.h"

#include "base/cpu.h"
#include "base/memory.h"
#include "base/os.h"

#include <stdlib.h>
#include <string.h>

enum {
  MOST_BORROWED_SHARES = 64,  /* They lie on the stack. Further tasks double up. */
  WORK_PER_THREAD = 96 << 10, /* Less than this takes no longer than handing it over. */
  WORK_PER_RANGE = 32 << 10,
  SMALLEST_RANGE_SHARE = 128, /* The last ranges are this fraction of a share. */
  SPIN_NS = 200000,           /* Bridges the gap between launches; a wake-up costs a quarter. */
  SPINS_PER_YIELD = 256,
  CACHE_LINE_PAIR = 128 /* Processors prefetch lines in pairs. */
};

/* The caller offers a job and may take the offer back, so it never waits for a thread to wake. */
enum { IDLE, OFFERED, RUNNING, RUNNING_AWAITED, STOPPING };

typedef struct member {
  _Alignas(CACHE_LINE_PAIR) _Atomic int64_t next;
  int64_t end;
  atomic_uint state;
  kg_threads *pool;
  kg_thread *thread;
} member;

/* A job, cut into the shares of the first members. */
typedef struct sharing {
  kg_dispatch job;
  int sharers;
  int64_t smallest_range;
  member *members;
} sharing;

struct kg_threads {
  int references, count;
  kg_mutex lock;       /* One job at a time. */
  unsigned generation; /* Of the process that started the threads. */
  int started;         /* Members that exist; the first is the caller. */
  atomic_uint bell, sleepers;
  sharing current;
  member members[];
};

static kg_mutex shared_lock;
static kg_threads *shared;

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

static char *scratch_of(const kg_dispatch *job, int thread) {
  return job->scratch_bytes ? job->scratch + (size_t)thread * job->scratch_bytes : NULL;
}

static void clear_first_word(const kg_dispatch *job, int thread) {
  if (job->scratch_bytes)
    memset(scratch_of(job, thread), 0, sizeof(int64_t));
}

static void run_range(const kg_dispatch *job, int thread, int64_t begin, int64_t end) {
  kg_cpu_kernel *kernel = NULL;
  memcpy((void *)&kernel, (const void *)&job->kernel, sizeof kernel);
  kernel(job->buffers, job->dims, begin, end, scratch_of(job, thread));
}

static void cut(sharing *s, const kg_dispatch *job, member *members, int sharers) {
  int64_t each = job->grid / sharers, extra = job->grid % sharers;
  int64_t smallest = larger(each / SMALLEST_RANGE_SHARE, job->grid / (job->work / WORK_PER_RANGE));
  *s = (sharing){*job, sharers, larger(1, smallest), members};
  for (int i = 0; i < sharers; i++) {
    int64_t begin = i * each + smaller(i, extra);
    atomic_store_explicit(&members[i].next, begin, memory_order_relaxed);
    members[i].end = begin + each + (i < extra);
  }
}

static void work(const sharing *s, int self) {
  clear_first_word(&s->job, self);
  for (int i = 0; i < s->sharers; i++) {
    member *owner = &s->members[(self + i) % s->sharers];
    for (int64_t begin = owner->next; begin < owner->end;) {
      int64_t left = owner->end - begin;
      int64_t end = begin + smaller(left, larger(left / 2, s->smallest_range));
      if (atomic_compare_exchange_weak(&owner->next, &begin, end)) {
        run_range(&s->job, self, begin, end);
        begin = owner->next;
      }
    }
  }
}

/* False when the word still holds `value` after SPIN_NS. */
static bool spin_while(atomic_uint *word, unsigned value) {
  for (int64_t deadline = 0;;) {
    for (int i = 0; i < SPINS_PER_YIELD; i++) {
      if (*word != value)
        return true;
      kg_cpu_pause();
    }
    int64_t now = kg_now_ns();
    if (!deadline)
      deadline = now + SPIN_NS;
    if (now >= deadline)
      return false;
    kg_thread_yield();
  }
}

static void sleep_until_rung(member *self) {
  kg_threads *pool = self->pool;
  unsigned bell = pool->bell;
  pool->sleepers++;
  if (self->state == IDLE)
    kg_word_wait(&pool->bell, bell);
  pool->sleepers--;
}

static void ring(kg_threads *pool) {
  if (pool->sleepers) {
    pool->bell++;
    kg_word_wake_all(&pool->bell);
  }
}

static void serve(void *context) {
  member *self = context;
  kg_float_mode_reset();
  for (unsigned seen = IDLE; seen != STOPPING;) {
    if (!spin_while(&self->state, IDLE))
      sleep_until_rung(self);
    seen = OFFERED;
    if (!atomic_compare_exchange_strong(&self->state, &seen, RUNNING))
      continue;
    work(&self->pool->current, (int)(self - self->pool->members));
    if (atomic_exchange(&self->state, IDLE) == RUNNING_AWAITED)
      kg_word_wake_one(&self->state);
  }
}

static void withdraw_or_await(member *other) {
  unsigned state = OFFERED;
  if (atomic_compare_exchange_strong(&other->state, &state, IDLE) ||
      spin_while(&other->state, RUNNING))
    return;
  state = RUNNING;
  atomic_compare_exchange_strong(&other->state, &state, RUNNING_AWAITED);
  while (other->state != IDLE)
    kg_word_wait(&other->state, RUNNING_AWAITED);
}

/* The child of a fork has none of its parent's threads, and starts its own. */
static void forget_parents_threads(kg_threads *pool) {
  if (pool->generation == kg_fork_generation())
    return;
  pool->generation = kg_fork_generation();
  for (; pool->started > 1; pool->started--)
    kg_thread_forget(pool->members[pool->started - 1].thread);
  pool->sleepers = 0;
}

/* Returns how many members there are, up to `wanted`. */
static int start_members(kg_threads *pool, int wanted) {
  forget_parents_threads(pool);
  for (; pool->started < wanted; pool->started++) {
    member *next = &pool->members[pool->started];
    next->pool = pool;
    next->state = IDLE;
    if (kg_thread_start(serve, next, &next->thread) != KGEN_OK)
      return pool->started;
  }
  return wanted;
}

static void share(kg_threads *pool, const kg_dispatch *job, int wanted) {
  kg_lock(&pool->lock);
  int sharers = start_members(pool, wanted);
  cut(&pool->current, job, pool->members, sharers);
  for (int i = 1; i < sharers; i++)
    pool->members[i].state = OFFERED;
  ring(pool);
  work(&pool->current, 0);
  for (int i = 1; i < sharers; i++)
    withdraw_or_await(&pool->members[i]);
  kg_unlock(&pool->lock);
}

static void borrowed_task(void *job, int index) {
  uint64_t owners_mode = kg_float_mode_reset();
  work(job, index);
  kg_float_mode_restore(owners_mode);
}

/* No lock is held, because a pool that steals work may start another launch inside this one. */
static void borrow(const kg_crew *crew, const kg_dispatch *job, int wanted) {
  member members[MOST_BORROWED_SHARES];
  sharing s;
  cut(&s, job, members, (int)smaller(wanted, MOST_BORROWED_SHARES));
  crew->parallel_for(crew->context, wanted, borrowed_task, &s);
}

void kg_crew_run(const kg_crew *crew, const kg_dispatch *dispatch) {
  int64_t wanted = smaller(smaller(crew->count, dispatch->grid), dispatch->work / WORK_PER_THREAD);
  if (wanted > 1 && crew->parallel_for) {
    borrow(crew, dispatch, (int)wanted);
    return;
  }
  uint64_t callers_mode = kg_float_mode_reset();
  if (wanted > 1) {
    share(crew->pool, dispatch, (int)wanted);
  } else {
    clear_first_word(dispatch, 0);
    run_range(dispatch, 0, 0, dispatch->grid);
  }
  kg_float_mode_restore(callers_mode);
}

kgen_status kg_threads_wanted(int *count) {
  const char *setting = kg_environment("KGEN_NUM_THREADS");
  char *end = NULL;
  long number = setting ? strtol(setting, &end, 10) : kg_processor_count();
  if (setting && (*end || number < 1 || number > KG_MAX_THREADS))
    return kg_fail(KGEN_ERROR_INVALID, "KGEN_NUM_THREADS is '%.32s', but must be from 1 to %d",
                   setting, KG_MAX_THREADS);
  *count = (int)smaller(number, KG_MAX_THREADS);
  return KGEN_OK;
}

static size_t pool_bytes(int count) { return sizeof(kg_threads) + (size_t)count * sizeof(member); }

static kgen_status create_shared(void) {
  int count = 0;
  KG_RETURN_IF_FAILED(kg_threads_wanted(&count));
  shared = kg_pages_map(pool_bytes(count));
  if (!shared)
    return KGEN_ERROR_OUT_OF_MEMORY;
  shared->count = count;
  shared->started = 1;
  return KGEN_OK;
}

kgen_status kg_threads_retain(kg_threads **threads) {
  kg_lock(&shared_lock);
  kgen_status status = shared ? KGEN_OK : create_shared();
  if (shared)
    shared->references++;
  *threads = shared;
  kg_unlock(&shared_lock);
  return status;
}

void kg_threads_release(kg_threads *threads) {
  kg_lock(&shared_lock);
  bool last = --threads->references == 0;
  if (last)
    shared = NULL;
  kg_unlock(&shared_lock);
  if (!last)
    return;
  forget_parents_threads(threads);
  for (int i = 1; i < threads->started; i++)
    threads->members[i].state = STOPPING;
  ring(threads);
  for (int i = 1; i < threads->started; i++)
    kg_thread_join(threads->members[i].thread);
  kg_pages_unmap(threads, pool_bytes(threads->count));
}

int kg_threads_count(const kg_threads *threads) { return threads->count; }
