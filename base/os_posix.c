/* The operating-system layer on POSIX, with Linux's futexes, memory files and control groups. */
#define _GNU_SOURCE
#include "base/memory.h"
#include "base/os.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static kgen_status fail_with(kgen_status status, const char *what, int error) {
  char text[128];
  return kg_fail(status, "%s: %s", what, strerror_r(error, text, sizeof text));
}

/* Threads */

struct kg_thread {
  pthread_t handle;
  void (*body)(void *context);
  void *context;
};

static void *run_thread(void *argument) {
  kg_thread *thread = argument;
  thread->body(thread->context);
  return NULL;
}

kgen_status kg_thread_start(void (*body)(void *context), void *context, kg_thread **thread) {
  *thread = kg_malloc(sizeof **thread);
  if (!*thread)
    return KGEN_ERROR_OUT_OF_MEMORY;
  **thread = (kg_thread){.body = body, .context = context};
  static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
  sigset_t blocked, earlier;
  sigfillset(&blocked);
  for (size_t i = 0; i < KG_COUNT(faults); i++)
    sigdelset(&blocked, faults[i]);
  pthread_sigmask(SIG_SETMASK, &blocked, &earlier);
  int error = pthread_create(&(*thread)->handle, NULL, run_thread, *thread);
  pthread_sigmask(SIG_SETMASK, &earlier, NULL);
  if (!error)
    return KGEN_OK;
  kg_free(*thread);
  *thread = NULL;
  return fail_with(KGEN_ERROR_OUT_OF_MEMORY, "cannot start a thread", error);
}

void kg_thread_join(kg_thread *thread) {
  pthread_join(thread->handle, NULL);
  kg_free(thread);
}

void kg_thread_forget(kg_thread *thread) { kg_free(thread); }

void kg_thread_yield(void) { sched_yield(); }

static void futex(atomic_uint *word, int operation, unsigned value) {
  syscall(SYS_futex, word, operation, value, NULL, NULL, 0);
}

void kg_word_wait(atomic_uint *word, unsigned value) { futex(word, FUTEX_WAIT_PRIVATE, value); }
void kg_word_wake_one(atomic_uint *word) { futex(word, FUTEX_WAKE_PRIVATE, 1); }
void kg_word_wake_all(atomic_uint *word) { futex(word, FUTEX_WAKE_PRIVATE, INT_MAX); }

static atomic_uint generation;

static void count_fork(void) { generation++; }

static void watch_forks(void) {
  pthread_atfork(NULL, NULL, count_fork);
  generation = 1;
}

unsigned kg_fork_generation(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (!generation)
    pthread_once(&once, watch_forks);
  return generation;
}

/* The machine */

/* Leaves an empty text where the file cannot be read. */
static void read_start(const char *path, char *text, size_t capacity) {
  ssize_t size = 0;
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file >= 0) {
    size = read(file, text, capacity - 1);
    close(file);
  }
  text[size > 0 ? size : 0] = '\0';
}

/* A control-group file's first or second number; 0 where it is absent or says "max". */
static double group_number(const char *folder, const char *name, bool second) {
  char path[PATH_MAX], text[64], *rest = NULL;
  if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
    return 0;
  read_start(path, text, sizeof text);
  long long first = strtoll(text, &rest, 10);
  return (double)(second ? strtoll(rest, NULL, 10) : first);
}

/* These two read version 2's files, and else version 1's. No limit is 0 or less. */
static double processor_quota(const char *folder) {
  double period = group_number(folder, "cpu.max", true);
  if (period > 0)
    return group_number(folder, "cpu.max", false) / period;
  period = group_number(folder, "cpu.cfs_period_us", false);
  return period > 0 ? group_number(folder, "cpu.cfs_quota_us", false) / period : 0;
}

static double memory_quota(const char *folder) {
  double bytes = group_number(folder, "memory.max", false);
  return bytes > 0 ? bytes : group_number(folder, "memory.limit_in_bytes", false);
}

/* Lowers `limit` to the quota of this process's group under `root`, and of each group above it. */
static double within_groups(double limit, const char *root, const char *line_start,
                            double (*quota)(const char *folder)) {
  char groups[2048], folder[sizeof groups + 64];
  read_start("/proc/self/cgroup", groups, sizeof groups);
  const char *line = strstr(groups, line_start);
  const char *group = line ? line + strlen(line_start) : "";
  (void)snprintf(folder, sizeof folder, "%s%.*s/", root, (int)strcspn(group, "\n"), group);
  for (char *end = NULL; (end = strrchr(folder + strlen(root), '/')) != NULL;) {
    *end = '\0';
    double own = quota(folder);
    if (own > 0 && own < limit)
      limit = own;
  }
  return limit;
}

int kg_processor_count(void) {
  cpu_set_t allowed[8];
  double count = sched_getaffinity(0, sizeof allowed, allowed) == 0
                     ? (double)CPU_COUNT_S(sizeof allowed, allowed)
                     : (double)sysconf(_SC_NPROCESSORS_ONLN);
  count = within_groups(count, "/sys/fs/cgroup", "0::", processor_quota);
  count = within_groups(count, "/sys/fs/cgroup/cpu", "cpu,cpuacct:", processor_quota);
  return count > 1 ? (int)(count + 0.99) : 1;
}

uint64_t kg_physical_memory_bytes(void) {
  double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
  bytes = within_groups(bytes, "/sys/fs/cgroup", "0::", memory_quota);
  return (uint64_t)within_groups(bytes, "/sys/fs/cgroup/memory", ":memory:", memory_quota);
}

bool kg_request_amx(void) {
#ifdef __x86_64__
  enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 }; /* Headers before Linux 5.16 lack them. */
  return syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
#else
  return false;
#endif
}

int64_t kg_now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

const char *kg_environment(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

/* Libraries */

kgen_status kg_library_open(const char *name, kg_library **library) {
  *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  return *library ? KGEN_OK : kg_fail(KGEN_ERROR_UNAVAILABLE, "%s", dlerror());
}

bool kg_library_is_loaded(const char *name) {
  void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
  if (library)
    dlclose(library);
  return library != NULL;
}

static kgen_status write_all(int file, const char *bytes, size_t size) {
  while (size) {
    ssize_t written = write(file, bytes, size);
    if (written < 0 && errno == EINTR)
      continue;
    if (written < 0)
      return fail_with(KGEN_ERROR_IO, "cannot write a library", errno);
    bytes += written;
    size -= (size_t)written;
  }
  return KGEN_OK;
}

/* The loader answers a path that it has seen with the library that it loaded then, and descriptor
 * numbers come round again. So the path also spells the file's inode number, in "/." and "//". It
 * names the process by number, because a debugger would take "self" for its own. */
static kgen_status open_descriptor(int file, kg_library **library) {
  char process[24] = {0}, inode[2 * 64 + 1] = {0}, path[sizeof process + sizeof inode + 32];
  struct stat about;
  if (fstat(file, &about) != 0 || readlink("/proc/self", process, sizeof process - 1) < 0)
    return fail_with(KGEN_ERROR_IO, "cannot name a memory file", errno);
  char *next = inode;
  for (uint64_t bits = about.st_ino; bits; bits >>= 1) {
    *next++ = '/';
    *next++ = bits & 1 ? '.' : '/';
  }
  (void)snprintf(path, sizeof path, "/proc/%s/fd%s/%d", process, inode, file);
  return kg_library_open(path, library);
}

static kgen_status open_through_memory(const void *image, size_t size, kg_library **library) {
  int file = memfd_create("kgen-kernels", MFD_CLOEXEC);
  if (file < 0)
    return fail_with(KGEN_ERROR_IO, "cannot make a memory file", errno);
  kgen_status status = write_all(file, image, size);
  if (status == KGEN_OK)
    status = open_descriptor(file, library);
  close(file);
  return status;
}

static kgen_status open_through_disk(const void *image, size_t size, kg_library **library) {
  static atomic_uint serial;
  const char *folder = kg_environment("TMPDIR");
  char path[PATH_MAX];
  (void)snprintf(path, sizeof path, "%s/kgen-%u-XXXXXX", folder ? folder : "/tmp", serial++);
  int file = mkostemp(path, O_CLOEXEC);
  if (file < 0)
    return fail_with(KGEN_ERROR_IO, path, errno);
  kgen_status status = write_all(file, image, size);
  close(file);
  if (status == KGEN_OK)
    status = kg_library_open(path, library);
  unlink(path);
  return status;
}

kgen_status kg_library_open_memory(const void *image, size_t size, const char *parent,
                                   kg_library **library) {
  (void)parent;
  /* A sandbox may lack /proc, or forbid running a memory file. */
  if (open_through_memory(image, size, library) == KGEN_OK)
    return KGEN_OK;
  return open_through_disk(image, size, library);
}

kg_entry_point kg_library_find(kg_library *library, const char *name) {
  void *address = dlsym(library, name);
  kg_entry_point function = NULL;
  memcpy((void *)&function, (const void *)&address, sizeof function);
  return function;
}

uint64_t kg_library_file_size(kg_library *library) {
  struct link_map *map = NULL;
  struct stat about;
  if (dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) != 0 || stat(map->l_name, &about) != 0)
    return 0;
  return (uint64_t)about.st_size;
}

void kg_library_close(kg_library *library) { dlclose(library); }

/* Only Windows has them. */
void kg_sweep_process_folders(const char *parent) { (void)parent; }

/* Pages */

static size_t whole_pages(size_t bytes) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  return (bytes + page - 1) / page * page;
}

void *kg_pages_map(size_t bytes) {
  size_t slack = bytes >= KG_HUGE_PAGE ? KG_HUGE_PAGE : 0, size = whole_pages(bytes);
  char *start = MAP_FAILED;
  if (bytes <= SIZE_MAX / 2)
    start = mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) {
    kg_fail(KGEN_ERROR_OUT_OF_MEMORY, "out of host memory for %zu bytes", bytes);
    return NULL;
  }
  if (!slack)
    return start;
  size_t before = (slack - (uintptr_t)start % slack) % slack;
  if (before)
    munmap(start, before);
  munmap(start + before + size, slack - before);
  madvise(start + before, size, MADV_HUGEPAGE);
  return start + before;
}

void kg_pages_unmap(void *pages, size_t bytes) { munmap(pages, whole_pages(bytes)); }
