/* Wrong programs get the right status, place and cause, and damaged ones never crash the reader.
 *
 * In the case files, a comment under the wrong line holds a caret, the status and the message. */
#include "kgen/checks.h"
#include "tests/ir/support.h"

#include <stdlib.h>
#include <string.h>

static void check_case(const char *text) {
  const char *mark = strstr(text, "^ invalid: ");
  kgen_status expected = mark ? KGEN_ERROR_INVALID : KGEN_ERROR_UNSUPPORTED;
  if (!mark)
    mark = strstr(text, "^ unsupported: ");
  if (!mark) {
    fail_msg("no error is marked in:\n%s", text);
    return;
  }
  kgen_location at = {0, 1};
  for (const char *c = text; c < mark; c++)
    at = *c == '\n' ? (kgen_location){at.line + 1, 1} : (kgen_location){at.line, at.column + 1};
  const char *message = strchr(mark, ':') + 2;
  kgen_graph *graph = NULL;
  assert_failure(kgen_graph_parse(text, strlen(text), &graph), expected,
                 kg_format(&test_arena, "%.*s", (int)strcspn(message, "\n"), message));
  assert_null(graph);
  kgen_location found = kgen_error_location();
  if (found.line != at.line || found.column != at.column)
    fail_msg("the error is at %u:%u in:\n%s", found.line, found.column, text);
}

static void marked_errors(void **state) {
  char *rest = read_source(*state);
  for (const char *text = next_case(&rest); text; text = next_case(&rest))
    check_case(text);
}

/* The text gets a block of its own size, so that a sanitiser sees any read past it. */
static void survive(const char *text, size_t size) {
  char *exact = malloc(size ? size : 1);
  if (!exact) {
    fail();
    return;
  }
  memcpy(exact, text, size);
  kgen_graph *graph = NULL;
  kgen_status status = kgen_graph_parse(exact, size, &graph);
  if (status == KGEN_OK)
    assert_round_trips(graph);
  else if (status > KGEN_ERROR_LIMIT || !*kgen_error_message())
    fail_msg("status %d, \"%s\", for:\n%.*s", status, kgen_error_message(), (int)size, text);
  kgen_graph_release(graph);
  kgen_checks *checks = NULL;
  assert_true(kgen_checks_parse(exact, size, &checks) <= KGEN_ERROR_LIMIT);
  kgen_checks_release(checks);
  free(exact);
}

static size_t below(uint64_t *seed, size_t limit) {
  *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
  return (size_t)(*seed >> 33) % limit;
}

/* Replaces a few bytes by a troublesome token, or by another piece of the text. */
static void survive_mutation(const char *text, uint64_t *seed) {
  static const char *const tokens[] = {
      "",   "0",    "1", "2",  "-1",   "17", "4294967296", "9223372036854775807",
      "\"", "[",    "]", "(",  ")",    "{",  "}",          "<",
      ">",  ",",    ":", "\n", "\xff", "i1", "none",       "[]",
      "%0", "1e999"};
  kg_arena arena = {0};
  size_t size = strlen(text), start = below(seed, size), end = start + below(seed, 3);
  kg_text mutant = {.arena = &arena};
  kg_append(&mutant, text, start);
  if (below(seed, 4)) {
    kg_print(&mutant, "%s", tokens[below(seed, KG_COUNT(tokens))]);
  } else {
    const char *piece = text + below(seed, size);
    kg_print(&mutant, "%.*s", (int)below(seed, 24), piece);
  }
  kg_print(&mutant, "%s", text + (end < size ? end : size));
  survive(mutant.data, mutant.size);
  kg_arena_free(&arena);
}

static void damaged_text(void **state) {
  uint64_t seed = 1;
  char *rest = read_source(*state);
  for (const char *text = next_case(&rest); text; text = next_case(&rest))
    for (size_t size = 0; text[size]; size++) {
      survive(text, size);
      survive_mutation(text, &seed);
    }
}

#define ON_FILE(test, file) {#test " " file, test, NULL, NULL, "tests/ir/cases/" file}

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_FILE(marked_errors, "errors.kir"),
      ON_FILE(marked_errors, "errors.mlir"),
      ON_FILE(damaged_text, "values.kir"),
      ON_FILE(damaged_text, "symbolic.kir"),
      ON_FILE(damaged_text, "values.mlir"),
      ON_FILE(damaged_text, "spellings.mlir"),
      ON_FILE(damaged_text, "../../stablehlo/cases.mlir"),
      ON_FILE(damaged_text, "../../stablehlo/dynamic.mlir"),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
