/* A lock in one word, so that it is the same on every system and a zeroed one is ready. */
#include "base/cpu.h"
#include "base/lasting.h"

enum { FREE, HELD, CONTENDED };
enum { SPINS = 64 };

bool kg_try_lock(kg_mutex *mutex) {
  unsigned expected = FREE;
  return atomic_compare_exchange_strong(&mutex->state, &expected, HELD);
}

void kg_lock(kg_mutex *mutex) {
  for (int spin = 0; spin < SPINS; spin++) {
    if (atomic_load_explicit(&mutex->state, memory_order_relaxed) == FREE && kg_try_lock(mutex))
      return;
    kg_cpu_pause();
  }
  while (atomic_exchange(&mutex->state, CONTENDED) != FREE)
    kg_word_wait(&mutex->state, CONTENDED);
}

void kg_unlock(kg_mutex *mutex) {
  if (atomic_exchange(&mutex->state, FREE) == CONTENDED)
    kg_word_wake_one(&mutex->state);
}

bool kg_lock_lasting(kg_lasting_lock *lock) {
  unsigned ready = 2 * kg_fork_generation();
  for (unsigned seen = 0; (seen = atomic_load(&lock->generation)) != ready;) {
    if (seen == ready + 1 || !atomic_compare_exchange_strong(&lock->generation, &seen, ready + 1)) {
      kg_thread_yield();
      continue;
    }
    bool was_free = kg_try_lock(&lock->mutex);
    atomic_store(&lock->generation, ready);
    return was_free;
  }
  kg_lock(&lock->mutex);
  return true;
}
