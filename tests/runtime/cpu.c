/* The CPU driver's thread pool, memory and libraries. */
#define _GNU_SOURCE
#include "base/cpu.h"
#include "base/os.h"
#include "runtime/drivers/cpu/threads.h"
#include "tests/runtime/sample.h"

#include <dirent.h>
#include <errno.h>
#include <fenv.h>
#include <float.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { THREADS = 5, GRID = 10007, SCRATCH = 64, MUCH_WORK = 1 << 30 };

static struct {
  int visits[GRID];
  atomic_int ranges, sharers, wrong;
  _Alignas(64) char scratch[THREADS][SCRATCH];
} seen;

static void count_visits(void *const *buffers, const int64_t *dims, int64_t begin, int64_t end,
                         void *scratch) {
  (void)buffers, (void)dims;
  seen.ranges++;
  seen.wrong += begin >= end;
  ++*(char *)scratch;
  for (int64_t i = begin; i < end; i++)
    seen.visits[i]++;
}

/* No range ends until every thread is inside one. */
static void meet(void *const *buffers, const int64_t *dims, int64_t begin, int64_t end,
                 void *scratch) {
  (void)buffers, (void)dims, (void)begin, (void)end;
  volatile float least = FLT_MIN, one = 1;
  volatile float half = least / 2, above_one = one + FLT_EPSILON / 4;
  seen.wrong += half * 2 != least || above_one != one;
  if (!*(char *)scratch)
    seen.sharers++;
  *(char *)scratch = 1;
  while (seen.sharers < THREADS)
    kg_thread_yield();
}

static void run(kg_threads *pool, kg_cpu_kernel *kernel, int64_t grid, int64_t work) {
  kg_dispatch dispatch = {
      .grid = grid, .work = work, .scratch = seen.scratch[0], .scratch_bytes = SCRATCH};
  memcpy((void *)&dispatch.kernel, (const void *)&kernel, sizeof kernel);
  memset(&seen, 0, sizeof seen);
  kg_crew_run(&(kg_crew){pool, kg_threads_count(pool)}, &dispatch);
}

static int open_pool(void **state) {
  setenv("KGEN_NUM_THREADS", "5", 1);
  OK(kg_threads_retain((kg_threads **)state));
  unsetenv("KGEN_NUM_THREADS");
  return 0;
}

static int close_pool(void **state) {
  kg_threads_release(*state);
  return 0;
}

static void each_position_runs_once_in_few_ranges(void **state) {
  static const int64_t grids[] = {1, 2, 4, 5, 6, 127, 641, GRID};
  for (size_t round = 0; round < 400; round++) {
    int64_t grid = grids[round % KG_COUNT(grids)];
    run(*state, count_visits, grid, round % 3 ? MUCH_WORK : 200 << 10);
    for (int64_t i = 0; i < GRID; i++)
      if (seen.visits[i] != (i < grid))
        fail_msg("position %d of %d ran %d times", (int)i, (int)grid, seen.visits[i]);
    assert_in_range(seen.ranges, 1, THREADS * 10);
    assert_int_equal(seen.wrong, 0);
  }
}

static void little_work_stays_on_the_caller(void **state) {
  run(*state, count_visits, GRID, 64 << 10);
  assert_int_equal(seen.ranges, 1);
  assert_int_equal(seen.scratch[0][0], 1);
}

static void sleeping_threads_wake_with_the_default_float_mode(void **state) {
  fenv_t original;
  fegetenv(&original);
  fesetround(FE_UPWARD);
#ifdef __x86_64__
  _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#endif
  uint64_t callers = kg_float_mode_reset();
  kg_float_mode_restore(callers);
  for (int round = 0; round < 2; round++) {
    run(*state, meet, GRID, MUCH_WORK);
    assert_int_equal(seen.wrong, 0);
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
  }
  assert_int_equal(kg_float_mode_reset(), callers);
  fesetenv(&original);
}

static bool meet_in_child(void *pool) {
  run(pool, meet, GRID, MUCH_WORK);
  kg_threads_release(pool);
  return seen.sharers == THREADS;
}

static void a_forked_child_starts_its_own_threads(void **state) {
  if (!THREADS_AFTER_FORK)
    skip();
  run(*state, meet, GRID, MUCH_WORK);
  run_in_child(meet_in_child, *state);
}

static void the_thread_count_follows_the_setting_or_the_affinity(void **state) {
  (void)state;
  static const char *const wrong[] = {"0", "-2", "two", "3x", "99999999999999999999"};
  kgen_device *device = NULL;
  kgen_device_release(open_device("cpu", 0));
  for (size_t i = 0; i < KG_COUNT(wrong); i++) {
    setenv("KGEN_NUM_THREADS", wrong[i], 1);
    FAILS(INVALID, "KGEN_NUM_THREADS", kgen_device_open("cpu", NULL, &device));
  }
  unsetenv("KGEN_NUM_THREADS");
  cpu_set_t original, one = {0};
  CPU_SET((size_t)sched_getcpu(), &one);
  assert_int_equal(sched_getaffinity(0, sizeof original, &original), 0);
  assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
  int count = kg_processor_count();
  assert_int_equal(sched_setaffinity(0, sizeof original, &original), 0);
  assert_int_equal(count, 1);
}

static void large_buffers_start_in_different_cache_sets(void **state) {
  (void)state;
  kgen_device *device = open_device("cpu", 0);
  kgen_buffer *buffers[8];
  for (size_t i = 0; i < KG_COUNT(buffers); i++) {
    OK(kgen_buffer_allocate(device, NULL, 4 * MIB, &buffers[i]));
    char *address = kgen_buffer_host_address(buffers[i]);
    address[4 * MIB - 1] = 1;
    for (size_t j = 0; j < i; j++)
      assert_int_not_equal((uintptr_t)address % 4096,
                           (uintptr_t)kgen_buffer_address(buffers[j]) % 4096);
  }
  for (size_t i = 0; i < KG_COUNT(buffers); i++)
    kgen_buffer_release(buffers[i]);
  kgen_device_release(device);
}

/* The host never refuses untouched memory, so only the cache's own bound keeps it in check. */
static void growing_buffers_do_not_pile_up(void **state) {
  (void)state;
  kgen_device *device = open_device("cpu", 0);
  uint64_t memory = kgen_device_get_info(device)->memory_bytes;
  for (uint64_t bytes = memory / 64; bytes < memory / 5; bytes += bytes / 7) {
    kgen_buffer *buffer = NULL;
    OK(kgen_buffer_allocate(device, NULL, bytes, &buffer));
    kgen_buffer_release(buffer);
  }
  assert_true(stats_of(device).peak_bytes < memory / 2);
  kgen_device_release(device);
}

static int entries_in(const char *path) {
  int count = 0;
  DIR *folder = opendir(path);
  while (folder && readdir(folder))
    count++;
  assert_true(folder && closedir(folder) == 0);
  return count;
}

static int mapped_kernel_files(void) {
  int count = 0;
  char line[1024];
  FILE *maps = fopen("/proc/self/maps", "r");
  while (maps && fgets(line, sizeof line, maps))
    count += strstr(line, "kgen-kernels") != NULL;
  assert_true(maps && fclose(maps) == 0);
  return count;
}

static void programs_leave_no_mapping_or_descriptor(void **state) {
  (void)state;
  kgen_device *device = open_device("cpu", 0);
  kgen_program *held = load_sample(device);
  int descriptors = entries_in("/proc/self/fd"), mappings = mapped_kernel_files();
  assert_true(mappings > 0);
  for (int i = 0; i < 1000; i++) {
    kgen_program *program = load_sample(device);
    OK(sample_run_once(device, program, NULL, 2));
    kgen_program_release(program);
  }
  assert_int_equal(entries_in("/proc/self/fd"), descriptors);
  assert_int_equal(mapped_kernel_files(), mappings);
  kgen_program_release(held);
  assert_int_equal(mapped_kernel_files(), 0);
  kgen_device_release(device);
}

/* The linker sends the library's calls here. */
/* NOLINTBEGIN(bugprone-reserved-identifier, misc-use-internal-linkage): the linker's names */
int __real_memfd_create(const char *name, unsigned flags);
int __wrap_memfd_create(const char *name, unsigned flags);

static bool memory_files_forbidden;

int __wrap_memfd_create(const char *name, unsigned flags) {
  errno = EPERM;
  return memory_files_forbidden ? -1 : __real_memfd_create(name, flags);
}
/* NOLINTEND(bugprone-reserved-identifier, misc-use-internal-linkage) */

static void kernels_load_from_a_temporary_file_where_memory_is_forbidden(void **state) {
  (void)state;
  char folder[] = "temporary-XXXXXX";
  assert_non_null(mkdtemp(folder));
  setenv("TMPDIR", folder, 1);
  memory_files_forbidden = true;
  kgen_device *device = open_device("cpu", 0);
  kgen_program *program = load_sample(device);
  memory_files_forbidden = false;
  unsetenv("TMPDIR");
  assert_int_equal(rmdir(folder), 0);
  assert_int_equal(mapped_kernel_files(), 0);
  OK(sample_run_once(device, program, NULL, 2));
  kgen_program_release(program);
  kgen_device_release(device);
}

static void the_best_variant_that_the_processor_runs_is_loaded(void **state) {
  (void)state;
  if (strncmp(kg_host_target(), "x86-64-v", 8) != 0)
    skip();
  kg_bundle bundle = sample_bundle("x86-64", 0);
  kg_variant variants[] = {sample_bundle("aarch64", 0).variants.items[0], bundle.variants.items[0],
                           sample_bundle("host", 0).variants.items[0]};
  kgen_device *device = open_device("cpu", 0);
  bundle.variants.items = variants;
  for (bundle.variants.count = 2; bundle.variants.count <= 3; bundle.variants.count++) {
    kg_bytes file = bundle_bytes(&bundle);
    kgen_program *program = NULL;
    OK(kgen_program_load(device, file.data, file.size, &program));
    assert_string_equal(kgen_program_signature(program)->target,
                        variants[bundle.variants.count - 1].target);
    OK(sample_run_once(device, program, NULL, 5));
    kgen_program_release(program);
  }
  kgen_device_release(device);
}

static void wrong_device_names_are_explained(void **state) {
  (void)state;
  static const char *const wrong[] = {"gpu", "cpu:", "cpu:x", "cpu:-1", "cp", "cpu0", ":0"};
  kgen_device *device = NULL;
  for (size_t i = 0; i < KG_COUNT(wrong); i++)
    FAILS(INVALID, "cpu, cuda, hip, xpu and opencl", kgen_device_open(wrong[i], NULL, &device));
  FAILS(UNAVAILABLE, "no device cpu:1", kgen_device_open("cpu:1", NULL, &device));
  kgen_device_release(open_device("cpu:0", 0));
}

int main(void) {
#define POOL_TEST(name) cmocka_unit_test_setup_teardown(name, open_pool, close_pool)
  const struct CMUnitTest tests[] = {
      POOL_TEST(each_position_runs_once_in_few_ranges),
      POOL_TEST(little_work_stays_on_the_caller),
      POOL_TEST(sleeping_threads_wake_with_the_default_float_mode),
      POOL_TEST(a_forked_child_starts_its_own_threads),
      cmocka_unit_test(the_thread_count_follows_the_setting_or_the_affinity),
      cmocka_unit_test(large_buffers_start_in_different_cache_sets),
      cmocka_unit_test(growing_buffers_do_not_pile_up),
      cmocka_unit_test(programs_leave_no_mapping_or_descriptor),
      cmocka_unit_test(kernels_load_from_a_temporary_file_where_memory_is_forbidden),
      cmocka_unit_test(the_best_variant_that_the_processor_runs_is_loaded),
      cmocka_unit_test(wrong_device_names_are_explained),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
