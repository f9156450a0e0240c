/* What the library needs from the operating system. Paths and texts are UTF-8. Atomics are C11's.
 * A function that returns a status or a null pointer on failure has set this thread's message. */
#ifndef KG_BASE_OS_H
#define KG_BASE_OS_H

#include "base/status.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Threads. A new one has every asynchronous signal blocked, which leaves them to the host. */
typedef struct kg_thread kg_thread;
kgen_status kg_thread_start(void (*body)(void *context), void *context, kg_thread **thread);
void kg_thread_join(kg_thread *thread);
/* Drops the handle of a thread that a fork left behind. */
void kg_thread_forget(kg_thread *thread);
void kg_thread_yield(void);

/* Sleeps while `*word` is `value`, and may return early for no reason. */
void kg_word_wait(atomic_uint *word, unsigned value);
void kg_word_wake_one(atomic_uint *word);
void kg_word_wake_all(atomic_uint *word);

/* A zeroed lock is a free one, and needs no clean-up. It is not recursive. */
typedef struct kg_mutex {
  atomic_uint state;
} kg_mutex;
void kg_lock(kg_mutex *mutex);
bool kg_try_lock(kg_mutex *mutex);
void kg_unlock(kg_mutex *mutex);

/* A number that is another in the child of a fork, where the parent's threads are gone. Never 0. */
unsigned kg_fork_generation(void);

/* The processors that this process may keep busy, given its affinity and its CPU quota. */
int kg_processor_count(void);
uint64_t kg_physical_memory_bytes(void);
/* Whether this process may now use AMX. Linux refuses while a thread's alternate signal stack is
 * too small for the tiles, and afterwards refuses such stacks. On Windows it is always false. */
bool kg_request_amx(void);

/* A monotonic clock. */
int64_t kg_now_ns(void);

/* Null when the variable is unset or empty. */
const char *kg_environment(const char *name);

/* Dynamic libraries. Their symbols stay out of the global namespace. */
typedef struct kg_library kg_library;
typedef void (*kg_entry_point)(void);
kgen_status kg_library_open(const char *name, kg_library **library);
/* Whether the process holds one that answers to this name, from whatever folder it came. */
bool kg_library_is_loaded(const char *name);
/* Keeps no descriptor open. Linux needs no file. Windows loads one from a folder of this process's
 * own under `parent`, or if that is null or fails, under the temporary folder. Closing the library
 * removes the file, and with the last one the folder. */
kgen_status kg_library_open_memory(const void *image, size_t size, const char *parent,
                                   kg_library **library);
/* Null, with no message, for a symbol that is not there. */
kg_entry_point kg_library_find(kg_library *library, const char *name);
/* The size of its file, which tells builds apart where their version does not; 0 if unknown. */
uint64_t kg_library_file_size(kg_library *library);
void kg_library_close(kg_library *library);
/* Removes the folders that dead processes left under `parent`, and nothing else. */
void kg_sweep_process_folders(const char *parent);

/* Zeroed pages. From KG_HUGE_PAGE bytes up they are aligned to that, and huge where possible. */
enum { KG_HUGE_PAGE = 2 << 20 };
void *kg_pages_map(size_t bytes);
void kg_pages_unmap(void *pages, size_t bytes);

#endif
