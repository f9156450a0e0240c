/* Replays what fuzzing once found, and checks that each target still gets past kgen's checks. */
#include "tests/fuzz/fuzz.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define FINDINGS KGEN_SOURCE_DIR "/tests/fuzz/findings"

enum { SEEDS = 4, MUTATIONS = 40 };

static kg_arena arena;

static bool accepts(const fuzz_target *target, kg_bytes input, const char *name) {
  bool accepted = false;
  if (try_input(target, input, &accepted) != KGEN_OK)
    fail_msg("%s: %s", name, kgen_error_message());
  return accepted;
}

/* Each lies in its target's folder, and is refused if its name says so, or else accepted. */
static void findings_stay_mended(void **state) {
  (void)state;
  int replayed = 0;
  for (const fuzz_target *const *target = fuzz_targets; *target; target++) {
    paths files = list_files(&arena, kg_format(&arena, FINDINGS "/%s", (*target)->name));
    for (int i = 0; i < files.count; i++, replayed++) {
      const char *path = files.items[i];
      bool accepted = accepts(*target, read_file(&arena, path), path);
      if (accepted == !strncmp(strrchr(path, '/'), "/refused-", strlen("/refused-")))
        fail_msg("%s was %s", path, accepted ? "accepted" : kgen_error_message());
    }
  }
  assert_int_equal(replayed, list_files(&arena, FINDINGS).count);
  assert_true(replayed > 0);
}

static void seeds_are_accepted(void **state) {
  (void)state;
  for (const fuzz_target *const *target = fuzz_targets; *target; target++) {
    seeds first = {&arena, SEEDS};
    (*target)->make_seeds(&first);
    int accepted = 0;
    for (int i = 0; i < first.inputs.count; i++)
      accepted += accepts(*target, first.inputs.items[i], (*target)->name);
    if (!accepted)
      fail_msg("%s accepts none of its seeds: %s", (*target)->name, kgen_error_message());
  }
}

static void changed_programs_often_parse(void **state) {
  (void)state;
  static const char *const programs[] = {
      "func f(x: f32[4, 6], y: f32[6]) { return sum(exp(x) * y, axis=1) }\n",
      "func.func @main(%x: tensor<4x6xf32>) -> tensor<4x6xf32> {\n"
      "  %0 = stablehlo.add %x, %x : tensor<4x6xf32>\n  return %0 : tensor<4x6xf32>\n}\n"};
  for (size_t i = 0; i < KG_COUNT(programs); i++) {
    kg_bytes text = {programs[i], strlen(programs[i])};
    int parsed = 0;
    for (unsigned seed = 0; seed < MUTATIONS; seed++) {
      kg_bytes changed = mutate_text(&arena, text, seed);
      parsed += strcmp(changed.data, text.data) != 0 && accepts(&fuzz_kir, changed, changed.data);
    }
    assert_in_range(parsed, MUTATIONS / 8, MUTATIONS - 1);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(findings_stay_mended),
                                     cmocka_unit_test(seeds_are_accepted),
                                     cmocka_unit_test(changed_programs_often_parse)};
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  kg_arena_free(&arena);
  return failures;
}
