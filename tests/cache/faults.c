/* The file system fails, and the program still gives its result. */
#include "tests/cache/inject.h"
#include "tests/cache/support.h"

#include <errno.h>
#include <string.h>

static void ignore_entry(void *context, const kgen_cache_entry *entry) {
  (void)context, (void)entry;
}

/* Whatever befell a directory, it holds nothing damaged and works again. */
static void expect_recovery(const char *directory) {
  assert_int_equal(injected.open_files, 0);
  kgen_cache *cache = open_cache(directory, 0);
  assert_int_equal(count_damaged(cache), 0);
  store_entry(cache, 9, 10);
  assert_int_equal(find_entry_in(directory, 9), HIT);
  OK(kgen_cache_close(cache));
}

/* Runs a scene with each call failing in turn, for as long as the scene reaches that call. */
static int fail_each_call(void (*prepare)(void), void (*scene)(void), fault what) {
  for (;; what.skip++) {
    prepare();
    inject(what);
    scene();
    int failures = injected.failures;
    inject_nothing();
    expect_recovery(in_folder("cache"));
    remove_tree(in_folder("cache"));
    if (!failures)
      return what.skip;
  }
}

static void fail_each_call_each_way(const char *name, void (*prepare)(void), void (*scene)(void)) {
  const fault ways[] = {{.times = 1, .result = KG_FILE_FAILED},
                        {.times = -1, .result = KG_FILE_ABSENT},
                        {.times = -1, .result = KG_FILE_BUSY},
                        {.times = 1, .error = EIO}};
  for (size_t i = 0; i < KG_COUNT(ways) - !injects_beneath; i++) {
    int calls = fail_each_call(prepare, scene, ways[i]);
    print_message("%s: %d calls failed in turn\n", name, calls);
    assert_true(calls > 20);
  }
}

static kg_bytes warm_file;
static const char *warm_name, *cache_directory;

/* A sample that is there, a ledger, and old entries that the next store must evict. */
static void warm_cache(void) {
  const char *directory = in_folder("cache");
  if (!warm_name) {
    assert_int_equal(run_sample_in(directory, 2), MISS);
    warm_name = count_under(directory, ".kgc").last_path;
    warm_file = read_file(warm_name);
  }
  kgen_cache *cache = open_cache(directory, 0);
  store_entry(cache, 1, 50000);
  kg_folder_create(kg_format(&arena, "%.*s", (int)(strrchr(warm_name, '/') - warm_name), warm_name),
                   false);
  write_file(warm_name, warm_file.data, warm_file.size);
  OK(kgen_cache_close(cache));
}

static void hit_then_miss(void) {
  kgen_cache *cache = open_cache(in_folder("cache"), 40000);
  verdict first = run_sample(cache, 2);
  assert_true(first == HIT || (first == MISS && injected.failures));
  assert_int_equal(run_sample(cache, 3), MISS);
  assert_int_equal(run_sample(cache, 3), HIT);
  OK(kgen_cache_close(cache));
}

static void every_call_of_a_compile_may_fail(void **state) {
  (void)state;
  fail_each_call_each_way("a hit, a miss and an eviction", warm_cache, hit_then_miss);
}

static void prepare_nothing(void) {}

static void first_store(void) {
  kgen_cache *cache = NULL;
  if (kgen_cache_open_fresh(in_folder("cache/deep"), &cache) != KGEN_OK) {
    assert_true(injected.failures);
    return;
  }
  store_entry(cache, 1, 100);
  assert_int_equal(find_entry(cache, 1), HIT);
  assert_true(kgen_cache_close(cache) == KGEN_OK || injected.failures);
}

static void every_call_of_a_fresh_cache_may_fail(void **state) {
  (void)state;
  SKIP_ON_WINDOWS();
  fail_each_call_each_way("a fresh cache", prepare_nothing, first_store);
}

static void two_entries_and_a_leftover(void) {
  kgen_cache *cache = open_cache(in_folder("cache"), 0);
  store_entry(cache, 1, 1000);
  store_entry(cache, 2, 1000);
  OK(kgen_cache_close(cache));
  write_file(kg_format(&arena, "%s/%08x-7ffffff0-0000000000000000.tmp", in_folder("cache/kgen-new"),
                       (unsigned)kg_machine_id()),
             "x", 1);
}

static void upkeep(void) {
  kgen_cache *cache = open_cache(in_folder("cache"), 1500);
  kgen_cache_removed removed;
  kgen_status status = kgen_cache_verify(cache, ignore_entry, NULL);
  assert_true(status == KGEN_OK || (status == KGEN_ERROR_IO && injected.failures));
  status = kgen_cache_prune(cache, &removed);
  assert_true(status == KGEN_OK || (status == KGEN_ERROR_IO && injected.failures));
  assert_true(injected.failures || (removed.entries == 1 && removed.temporaries == 1));
  assert_int_not_equal(find_entry(cache, 2), WRONG);
  OK(kgen_cache_close(cache));
}

static void every_call_of_upkeep_may_fail(void **state) {
  (void)state;
  SKIP_ON_WINDOWS();
  fail_each_call_each_way("verifying and pruning", two_entries_and_a_leftover, upkeep);
}

static void use_large_entries(void) {
  kgen_cache *cache = NULL;
  kgen_cache_options options = {sizeof options, cache_directory, 50000};
  if (kgen_cache_open(&options, &cache) != KGEN_OK)
    return;
  assert_int_not_equal(find_entry(cache, 1), WRONG);
  store_entry(cache, 2, 30000);
  assert_int_not_equal(find_entry(cache, 2), WRONG);
  kgen_status status = kgen_cache_prune(cache, NULL);
  assert_true(status == KGEN_OK || (status == KGEN_ERROR_OUT_OF_MEMORY && injected.failures));
  OK(kgen_cache_close(cache));
}

static void one_large_entry(void) {
  cache_directory = in_folder("cache");
  kgen_cache *cache = open_cache(cache_directory, 0);
  store_entry(cache, 1, 30000);
  OK(kgen_cache_close(cache));
}

static void every_allocation_may_fail(void **state) {
  (void)state;
  assert_true(fail_each_call(one_large_entry, use_large_entries, (fault){"allocation", 0, 1}) > 10);
}

static void a_failed_write_is_one_warning_and_leaves_nothing(void **state) {
  (void)state;
  const fault faults[] = {
      {"kg_file_rename", 0, -1, KG_FILE_ABSENT}, {"kg_file_write", 1, -1, KG_FILE_FAILED},
      {"kg_file_close", 0, -1, KG_FILE_FAILED},
#ifndef _WIN32
      {"rename", 0, -1, .error = ENOENT},        {"pwrite", 1, -1, .error = ENOSPC},
      {"pwrite", 1, -1, .error = EDQUOT},        {"close", 0, -1, .error = EDQUOT},
#endif
  };
  for (size_t i = 0; i < KG_COUNT(faults); i++) {
    kgen_cache *cache = open_cache(folder, 0);
    inject(faults[i]);
    assert_int_equal(run_sample(cache, 2), MISS);
    assert_int_equal(run_sample(cache, 2), HIT);
    inject_nothing();
    assert_int_equal(count_warnings(cache), 1);
    assert_int_equal(count_under(folder, ".tmp").count + count_under(folder, ".kgc").count, 0);
    OK(kgen_cache_close(cache));
  }
}

static void a_failed_read_is_a_miss(void **state) {
  (void)state;
  /* The first file to be opened is the tuning record, and the second the bundle. */
  const fault faults[] = {
      {"kg_file_open", 0, 2, KG_FILE_BUSY},
      {"kg_file_read", 1, 1, KG_FILE_FAILED},
#ifndef _WIN32
      {"pread", 0, 1, .error = ESTALE},
      {"open", 0, 2, .error = EBUSY},
#endif
  };
  assert_int_equal(run_sample_in(folder, 2), MISS);
  for (size_t i = 0; i < KG_COUNT(faults); i++) {
    kgen_cache *cache = open_cache(folder, 0);
    inject(faults[i]);
    assert_int_equal(run_sample(cache, 2), MISS);
    inject_nothing();
    assert_int_equal(count_warnings(cache), 0);
    OK(kgen_cache_close(cache));
  }
#ifndef _WIN32
  inject((fault){"pread", 0, 3, .error = EINTR});
#endif
  assert_int_equal(run_sample_in(folder, 2), HIT);
  inject_nothing();
}

static void losing_the_race_to_publish_is_success(void **state) {
  (void)state;
  kgen_cache *cache = open_cache(folder, 0);
  store_entry(cache, 1, 100);
  kg_file held;
  assert_int_equal(kg_file_open(count_under(folder, ".kgc").last_path, KG_FILE_READ, &held),
                   KG_FILE_DONE);
  store_entry(cache, 1, 200);
  kg_file_close(held);
  inject((fault){"kg_file_rename", 0, -1, KG_FILE_BUSY});
  store_entry(cache, 1, 300);
  inject_nothing();
  assert_int_equal(count_warnings(cache), 0);
  assert_int_equal(count_under(folder, ".tmp").count, 0);
  assert_int_equal(find_entry_in(folder, 1), HIT);
  OK(kgen_cache_close(cache));
}

static void clear_folder(void) {
  kgen_cache *other = open_cache(folder, 0);
  OK(kgen_cache_clear(other, NULL));
  OK(kgen_cache_close(other));
}

static void a_clear_between_any_two_steps_of_a_store_is_harmless(void **state) {
  (void)state;
  for (int skip = 0, reached = 1; reached; skip++) {
    kgen_cache *cache = open_cache(folder, 0);
    inject((fault){.skip = skip, .times = 1, .instead = clear_folder});
    store_entry(cache, 1, 100);
    reached = injected.failures;
    inject_nothing();
    assert_int_equal(count_warnings(cache), 0);
    assert_int_equal(count_damaged(cache), 0);
    OK(kgen_cache_close(cache));
    clear_folder();
    assert_int_equal(count_under(folder, "").count, 0);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      FOLDER_TEST(every_call_of_a_compile_may_fail),
      FOLDER_TEST(every_call_of_a_fresh_cache_may_fail),
      FOLDER_TEST(every_call_of_upkeep_may_fail),
      FOLDER_TEST(every_allocation_may_fail),
      FOLDER_TEST(a_failed_write_is_one_warning_and_leaves_nothing),
      FOLDER_TEST(a_failed_read_is_a_miss),
      FOLDER_TEST(losing_the_race_to_publish_is_success),
      FOLDER_TEST(a_clear_between_any_two_steps_of_a_store_is_harmless)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
