/* Who uses a stored winner, and what becomes of a record that is not sound. */
#include "codegen/key.h"
#include "tests/tune/lab.h"

#include <string.h>

static const char scale[] = "func scale(x: f32[rows, 3000]) { return x * 3.0 }";
static const char renamed[] = "# The same.\nfunc triple(values: f32[n, 3000]) {\n"
                              "  tripled = values * 3.0\n  return tripled\n}";

/* Each use opens the directory anew, as another process would. */
static kgen_cache *reopen(void) { return open_cache(in_folder("cache"), 0); }

static const char *tune_scale(void) {
  lab l = {.cache = reopen(), .builds = 1, .time_ms = first_is_fastest};
  assert_int_equal(tune_in(&l, scale).tuned_kernels, 1);
  OK(kgen_cache_close(l.cache));
  /* Only a report names the grid's dimensions. */
  const char *grid = strstr(l.schedules[1], ", grid");
  assert_non_null(grid);
  kg_text winner = {.arena = &arena};
  kg_append(&winner, l.schedules[1], (size_t)(grid - l.schedules[1]));
  return winner.data;
}

typedef struct use {
  bool is_tuned, was_cached;
  const char *warnings;
} use;

/* Compiles, and checks a run at another size than was tuned. */
static use use_in(kgen_cache *cache, const char *text, kgen_compile_options options) {
  enum { COUNT = 3 * 3000 };
  kgen_graph *graph = parse(text);
  kgen_device *device = NULL;
  kgen_program *program = NULL;
  options.struct_size = sizeof options;
  options.cache = cache ? cache : reopen();
  OK(kgen_device_open("cpu", NULL, &device));
  OK(kgen_program_compile(device, graph, &options, &program));
  float *x = KG_NEW(&arena, float, COUNT), *y = KG_NEW(&arena, float, COUNT);
  for (int i = 0; i < COUNT; i++)
    x[i] = (float)i;
  OK(kgen_launch(program, NULL, &(kgen_tensor){x, KGEN_F32, 2, {3, 3000}}, 1,
                 &(kgen_tensor){y, KGEN_F32, 2, {3, 3000}}, 1, NULL));
  for (int i = 0; i < COUNT; i++)
    assert_true(y[i] == 3 * x[i]);
  use found = {kgen_program_is_tuned(program), kgen_program_was_cached(program),
               take_warnings(options.cache, &(int){0})};
  kgen_program_release(program);
  kgen_device_release(device);
  kgen_graph_release(graph);
  OK(kgen_cache_close(cache ? NULL : options.cache));
  return found;
}

static use plain_use(const char *text) { return use_in(NULL, text, (kgen_compile_options){0}); }

static void count_records(void *context, const kgen_cache_entry *entry) {
  *(int *)context += strcmp(entry->kind, "tuning") == 0;
}

static int records(void) {
  int count = 0;
  kgen_cache *cache = reopen();
  OK(kgen_cache_list(cache, count_records, &count));
  OK(kgen_cache_close(cache));
  return count;
}

static void later_compiles_use_the_winner(void **state) {
  (void)state;
  kgen_cache *earlier = reopen();
  assert_false(use_in(earlier, scale, (kgen_compile_options){0}).is_tuned);
  const char *winner = tune_scale();
  assert_int_equal(records(), 1);
  use first = use_in(earlier, scale, (kgen_compile_options){0}), second = plain_use(renamed);
  assert_true(first.is_tuned && !first.was_cached);
  assert_true(second.is_tuned && second.was_cached);
  assert_non_null(strstr(explained(renamed, (kgen_compile_options){.cache = earlier}), winner));

  kgen_graph *graph = parse(renamed);
  kgen_blob *blob = NULL;
  OK(kgen_compile(
      graph,
      &(kgen_compile_options){sizeof(kgen_compile_options), .emit = "scheduled", .cache = earlier},
      &blob));
  assert_non_null(strstr(kgen_blob_data(blob), winner));
  kgen_blob_release(blob);
  kgen_graph_release(graph);
  OK(kgen_cache_close(earlier));
}

static void others_do_not(void **state) {
  (void)state;
  tune_scale();
  use ignoring = use_in(NULL, scale, (kgen_compile_options){.untuned = 1});
  assert_true(!ignoring.is_tuned && ignoring.was_cached);
  assert_false(use_in(NULL, scale, (kgen_compile_options){.strict = 1}).is_tuned);
  assert_false(use_in(NULL, scale, (kgen_compile_options){.schedule_seed = 1}).is_tuned);
  assert_false(plain_use("func f(x: f32[3, 3000]) { return x * 3.0 }").is_tuned);
  kgen_cache *cache = reopen();
  assert_null(
      strstr(explained(scale, (kgen_compile_options){0, "sm_80", .cache = cache}), "tuned"));
  OK(kgen_cache_close(cache));
}

static void make_key(kg_compilation *c) {
  *(kg_key *)c->output = kg_tuning_key(c, &c->targets.items->target);
}

static kg_key key_of_scale(void) {
  kgen_graph *graph = parse(scale);
  kg_key key;
  OK(kg_run_compilation(graph, NULL, make_key, &key));
  kgen_graph_release(graph);
  return key;
}

/* As record.c lays out an entry with one device and one form. */
typedef struct entry {
  char device[252];
  int32_t count;
  kg_tuned_form tuned;
} entry;

static entry read_entry(void) {
  kgen_cache *cache = reopen();
  kg_key key = key_of_scale();
  kg_bytes bytes = {0};
  assert_true(kg_cache_find(cache, &key, &arena, &bytes));
  assert_int_equal(bytes.size, sizeof(entry));
  OK(kgen_cache_close(cache));
  return *(const entry *)bytes.data;
}

/* Under a right checksum. */
static void write_entry(const void *bytes, size_t size) {
  kgen_cache *cache = reopen();
  kg_key key = key_of_scale();
  kg_cache_store(cache, &key, (kg_bytes){bytes, size});
  OK(kgen_cache_close(cache));
}

static void a_damaged_record_is_a_miss(void **state) {
  (void)state;
  tune_scale();
  entry sound = read_entry(), damaged[] = {sound, sound, sound, sound, sound};
  for (size_t size = 0; size < sizeof sound; size += 43) {
    write_entry(&sound, size);
    assert_false(plain_use(scale).is_tuned);
  }
  damaged[0].count = -1;
  damaged[1].count = INT32_MAX;
  damaged[2].tuned.form = 0;
  damaged[3].tuned.form = INT32_MIN;
  memset(damaged[4].device, 'x', sizeof sound.device);
  for (size_t i = 0; i < KG_COUNT(damaged); i++) {
    write_entry(&damaged[i], sizeof sound);
    assert_false(plain_use(scale).is_tuned);
  }
  write_entry(&sound, sizeof sound);
  assert_true(plain_use(scale).is_tuned);
}

static void an_illegal_record_is_a_miss(void **state) {
  (void)state;
  tune_scale();
  entry sound = read_entry(), illegal[] = {sound, sound, sound, sound, sound};
  illegal[0].tuned.form = 2;
  illegal[1].tuned.choices.steps[0] = INT8_MAX;
  illegal[2].tuned.choices.steps[KG_MOST_CHOICES - 1] = 1;
  illegal[3].tuned.choices.doubt = 1;
  memset(&illegal[4].tuned.choices, 0x80, sizeof(kg_choices));
  for (size_t i = 0; i < KG_COUNT(illegal); i++) {
    write_entry(&illegal[i], sizeof sound);
    use found = plain_use(scale);
    assert_true(!found.is_tuned && found.was_cached);
    assert_non_null(strstr(found.warnings, "a tuning record was ignored"));
  }
  tune_scale();
  assert_true(plain_use(scale).is_tuned);
}

static void each_kind_of_device_has_its_own(void **state) {
  (void)state;
  tune_scale();
  entry other = read_entry();
  other.device[0] ^= 1;
  write_entry(&other, sizeof other);
  assert_false(plain_use(scale).is_tuned);
  tune_scale();
  assert_true(plain_use(scale).is_tuned);
  kgen_cache *cache = reopen();
  kg_key key = key_of_scale();
  kg_bytes both = {0};
  assert_true(kg_cache_find(cache, &key, &arena, &both));
  assert_int_equal(both.size, 2 * sizeof other);
  assert_memory_equal((const entry *)both.data + 1, &other, sizeof other);
  OK(kgen_cache_close(cache));
}

static double none_is_faster(lab *l, int number, const char *schedule) {
  (void)l, (void)schedule;
  return number ? 2 : 1;
}

static void tuning_again_starts_from_the_winner(void **state) {
  (void)state;
  const char *winner = tune_scale();
  lab l = {.cache = reopen(), .builds = 1, .time_ms = first_is_fastest};
  assert_int_equal(tune_in(&l, scale).tuned_kernels, 1);
  assert_memory_equal(l.schedules[1], winner, strlen(winner));

  l = (lab){.cache = l.cache, .builds = 1, .time_ms = none_is_faster, .options.untuned = 1};
  assert_int_equal(tune_in(&l, scale).tuned_kernels, 0);
  assert_int_equal(records(), 1);
  l = (lab){.cache = l.cache, .builds = 1, .time_ms = none_is_faster};
  assert_int_equal(tune_in(&l, scale).tuned_kernels, 0);
  assert_int_equal(records(), 0);
  OK(kgen_cache_close(l.cache));
}

int main(void) {
  const struct CMUnitTest tests[] = {FOLDER_TEST(later_compiles_use_the_winner),
                                     FOLDER_TEST(others_do_not),
                                     FOLDER_TEST(a_damaged_record_is_a_miss),
                                     FOLDER_TEST(an_illegal_record_is_a_miss),
                                     FOLDER_TEST(each_kind_of_device_has_its_own),
                                     FOLDER_TEST(tuning_again_starts_from_the_winner)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
