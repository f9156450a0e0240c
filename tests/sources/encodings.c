/* However a text is saved, and whatever the host's locale, it is the same program, has the same key
 * in the cache, and has its errors in the same place. */
#include "base/arena.h"
#include "base/decimal.h"
#include "kgen/kgen.h"

#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

#include <cmocka.h>

#define assert_ok(call) assert_string_equal((call) == KGEN_OK ? "" : kgen_error_message(), "")

/* A comment's text stands at each tilde. */
static const char *const programs[] = {
    "# ~\n"
    "func scale(x: f32[rows, 4]) { # ~\n"
    "\ty\t= x * 1.5\t# ~\n"
    "  return y\n"
    "} # ~",
    "// ~\n"
    "func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> { // ~\n"
    "  %c = stablehlo.constant dense<2.5> : tensor<4xf32> // ~\n"
    "\t%y =\tstablehlo.multiply\t%x, %c : tensor<4xf32>\n"
    "  return %y : tensor<4xf32>\n"
    "} // ~"};

typedef struct encoding {
  const char *mark, *comment;
  size_t comment_bytes;
  int width, low_byte; /* Of an ASCII character. */
} encoding;

#define BYTES(literal) literal, sizeof(literal) - 1

/* Each comment starts with U+4E2D U+6587. GBK's go on to characters whose second bytes are a brace,
 * a backtick and a backslash; UTF-16's to U+4E0A and U+4E0D, which hold a line ending's bytes. */
static const encoding encodings[] = {{"", BYTES("plain"), 1},
                                     {"", BYTES("\xe4\xb8\xad\xe6\x96\x87"), 1},
                                     {"\xef\xbb\xbf", BYTES("\xe4\xb8\xad\xe6\x96\x87"), 1},
                                     {"", BYTES("\xd6\xd0\xce\xc4\x81\x7d\x81\x60\x81\x5c"), 1},
                                     {"\xff\xfe", BYTES("\x2d\x4e\x87\x65\x0a\x4e\x0d\x4e"), 2, 0},
                                     {"\xfe\xff", BYTES("\x4e\x2d\x65\x87\x4e\x0a\x4e\x0d"), 2, 1}};
static const char *const line_endings[] = {"\n", "\r\n", "\r"};

static kg_arena arena;

static void append_ascii(kg_text *out, const encoding *e, const char *text) {
  for (; *text; text++) {
    char unit[2] = {0};
    unit[e->low_byte] = *text;
    kg_append(out, unit, (size_t)e->width);
  }
}

enum { WAYS = KG_COUNT(encodings) * KG_COUNT(line_endings) };

static kg_text saved(const char *text, size_t way) {
  const encoding *e = &encodings[way % KG_COUNT(encodings)];
  kg_text out = {.arena = &arena};
  kg_append(&out, e->mark, strlen(e->mark));
  for (; *text; text++)
    if (*text == '~')
      kg_append(&out, e->comment, e->comment_bytes);
    else
      append_ascii(&out, e,
                   *text == '\n' ? line_endings[way / KG_COUNT(encodings)] : (char[]){*text, 0});
  return out;
}

/* Without a cache, its bundle would show any difference in the program. */
static kgen_blob *compile(kg_text text) {
  kgen_graph *graph = NULL;
  kgen_blob *blob = NULL;
  assert_ok(kgen_graph_parse(text.data, text.size, &graph));
  assert_ok(kgen_compile(graph, NULL, &blob));
  kgen_graph_release(graph);
  return blob;
}

static void assert_compiles_to(kg_text text, const kgen_blob *expected) {
  kgen_blob *blob = compile(text);
  assert_int_equal(kgen_blob_size(blob), kgen_blob_size(expected));
  assert_memory_equal(kgen_blob_data(blob), kgen_blob_data(expected), kgen_blob_size(blob));
  kgen_blob_release(blob);
}

static uint64_t entries_of(kgen_cache *cache) {
  kgen_cache_info info = {.struct_size = sizeof info};
  assert_ok(kgen_cache_get_info(cache, &info));
  return info.entries;
}

#ifdef _WIN32
static const char *const locales[] = {"C", "Chinese_China.936", "German", "Turkish"};
#else
static const char *const locales[] = {"C", "de_DE.GBK"};
#endif

static void every_form_has_one_key_and_one_bundle(void **state) {
  (void)state;
  for (size_t i = 0; i < KG_COUNT(programs); i++) {
    kgen_blob *expected = compile(saved(programs[i], 0));
    for (size_t l = 0; l < KG_COUNT(locales); l++) {
      assert_non_null(setlocale(LC_ALL, locales[l]));
      assert_compiles_to(saved(programs[i], WAYS - 1), expected);
    }
    kgen_cache *cache = NULL;
    assert_ok(kgen_cache_open_fresh(NULL, &cache));
    assert_ok(kgen_cache_make_default(cache));
    for (size_t l = 0; l < KG_COUNT(locales); l++) {
      assert_non_null(setlocale(LC_ALL, locales[l]));
      for (size_t way = 0; way < WAYS; way++)
        assert_compiles_to(saved(programs[i], way), expected);
    }
    assert_int_equal(entries_of(cache), 1);
    /* A locale that stopped at the decimal point would miss this change. */
    char *other = kg_format(&arena, "%s", programs[i]);
    strstr(other, ".5")[1] = '7';
    kgen_blob_release(compile(saved(other, 0)));
    assert_int_equal(entries_of(cache), 2);
    assert_ok(kgen_cache_close(cache));
    kgen_blob_release(expected);
    assert_non_null(setlocale(LC_ALL, "C"));
  }
}

static void the_stages_print_decimal_points(void **state) {
  (void)state;
  static const char *const stages[] = {"kir", "simplified", "tir"};
  kg_text text = saved(programs[0], 0);
  for (size_t i = 0; i < KG_COUNT(locales) * KG_COUNT(stages); i++) {
    assert_non_null(setlocale(LC_ALL, locales[i % KG_COUNT(locales)]));
    kgen_compile_options options = {sizeof options, .emit = stages[i / KG_COUNT(locales)]};
    kgen_graph *graph = NULL;
    kgen_blob *blob = NULL;
    assert_ok(kgen_graph_parse(text.data, text.size, &graph));
    assert_ok(kgen_compile(graph, &options, &blob));
    assert_non_null(strstr(kgen_blob_data(blob), "1.5"));
    kgen_blob_release(blob);
    kgen_graph_release(graph);
  }
  assert_non_null(setlocale(LC_ALL, "C"));
}

static void mismatches_and_settings_have_decimal_points(void **state) {
  (void)state;
  static const char text[] = "func f(x: f32) { return x * x + 1.25 }";
  kgen_graph *graph = NULL;
  kgen_reference *reference = NULL;
  assert_ok(kgen_graph_parse(text, strlen(text), &graph));
  assert_ok(
      kgen_reference_evaluate(graph, NULL, (const void *[]){&(float){0.5F}}, NULL, &reference));
  for (size_t i = 0; i < KG_COUNT(locales); i++) {
    assert_non_null(setlocale(LC_ALL, locales[i]));
    kgen_agreement found = {sizeof found};
    assert_ok(kgen_reference_compare(reference, 0, &(float){-2.75F}, sizeof(float), &found));
    assert_string_equal(found.first_mismatch, "at []: got -2.75, expected 1.5");
    assert_string_equal(kg_spell_real(3, 0x1p-20).text, "9.54e-07");
    const char *setting = "0.25 s";
    assert_true(kg_read_decimal(&setting) == 0.25);
    assert_true(kg_read_decimal(&setting) < 0);
    assert_string_equal(setting, " s");
  }
  assert_non_null(setlocale(LC_ALL, "C"));
  kgen_reference_release(reference);
  kgen_graph_release(graph);
}

static void errors_keep_their_place(void **state) {
  (void)state;
  static const struct {
    const char *text;
    kgen_location at;
  } cases[] = {{"func f() { return y } # ~", {1, 19}},
               {"# ~\n\nfunc f() { # ~\n  return y\n}", {4, 10}},
               {"// ~\nfunc.func @main() { // ~\n  return %y : tensor<f32>\n}", {3, 10}}};
  for (size_t i = 0; i < KG_COUNT(cases); i++)
    for (size_t way = 0; way < WAYS; way++) {
      kg_text text = saved(cases[i].text, way);
      kgen_graph *graph = NULL;
      assert_int_equal(kgen_graph_parse(text.data, text.size, &graph), KGEN_ERROR_INVALID);
      assert_int_equal(kgen_error_location().line, cases[i].at.line);
      assert_int_equal(kgen_error_location().column, cases[i].at.column);
    }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_form_has_one_key_and_one_bundle),
      cmocka_unit_test(the_stages_print_decimal_points),
      cmocka_unit_test(mismatches_and_settings_have_decimal_points),
      cmocka_unit_test(errors_keep_their_place),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
