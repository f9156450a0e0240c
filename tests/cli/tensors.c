/* Tensors into and out of `kgen run`. */
#include "tests/cli/shell.h"

#include <stdio.h>
#include <string.h>

#define RUN "kgen run --device cpu "

static const float one_to_six[] = {1, 2, 3, 4, 5, 6};
static const char doubled[] = "f32[2, 3] = [2, 4, 6, 8, 10, 12]";

/* Writes `lead`, the header's length in `width` bytes, the header and the elements. */
static void write_framed(const char *path, const char *lead, size_t width, const char *header,
                         const void *elements, size_t size) {
  char bytes[1024] = {0};
  size_t at = *lead ? 8 : 0, length = strlen(header);
  memcpy(bytes, lead, at);
  memcpy(bytes + at, &length, width);
  at += width;
  at += (size_t)snprintf(bytes + at, sizeof bytes - at, "%s", header);
  memcpy(bytes + at, elements, size);
  write_bytes(path, bytes, at + size);
}

static void write_npy(const char *path, const char *type, const char *shape, const void *elements,
                      size_t size) {
  char header[256];
  (void)snprintf(header, sizeof header, "{'descr': '%s', 'fortran_order': False, 'shape': %s, }\n",
                 type, shape);
  write_framed(path, "\x93NUMPY\1", 2, header, elements, size);
}

static void write_safetensors(const char *path, const char *header) {
  write_framed(path, "", 8, header, (const int32_t[]){2, 3, 0, 10, 20}, 20);
}

static void npy_is_written_as_numpy_writes_it(void **state) {
  (void)state;
  write_npy("x.npy", "<f4", "(2, 3)", one_to_six, sizeof one_to_six);
  expect(RUN "twice.kir --inputs x.npy --output y.npy", 0, "");
  size_t size = 0;
  const char *bytes = read_bytes("y.npy", &size);
  const char start[] =
      "\x93NUMPY\1\0v\0{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }";
  const float elements[] = {2, 4, 6, 8, 10, 12};
  assert_int_equal(size, 128 + sizeof elements);
  assert_memory_equal(bytes, start, sizeof start - 1);
  assert_int_equal(bytes[127], '\n');
  assert_memory_equal(bytes + 128, elements, sizeof elements);
  expect(RUN "twice.kir -i x.npy -o - | " RUN "twice.kir -i -", 0, "[4, 8, 12, 16, 20, 24]");
}

static void every_npy_layout_is_read(void **state) {
  (void)state;
  write_framed("f.npy", "\x93NUMPY\2", 4, "{'shape':(2L,3L),'fortran_order':True,'descr':'<f4'}",
               (const float[]){1, 4, 2, 5, 3, 6}, sizeof one_to_six);
  expect(RUN "twice.kir --inputs f.npy", 0, doubled);
  write_framed("v3.npy", "\x93NUMPY\3", 4,
               "{\"descr\": \"=f4\", \"fortran_order\": False, \"shape\": (2, 3)}", one_to_six,
               sizeof one_to_six);
  expect(RUN "twice.kir --inputs v3.npy", 0, doubled);
  write_npy("big.npy", ">i4", "(2,)", "\0\0\1\0\0\0\0\3", 8);
  expect(RUN "pair.kir --inputs big.npy big.npy", 0, "[65536, 9]");
  write_text("cube.kir", "func f(a: i16[2, 2, 2], b: f64) { return a, b }");
  write_framed("cube.npy", "\x93NUMPY\3", 4, "{'descr':'>i2','fortran_order':True,'shape':(2,2,2)}",
               "\0\1\0\5\0\3\0\7\0\2\0\6\0\4\1\0", 16);
  write_npy("wide.npy", ">f8", "()", "\x3f\xf8\0\0\0\0\0\0", 8);
  expect(RUN "cube.kir --inputs cube.npy wide.npy", 0, "[1, 2, 3, 4, 5, 6, 7, 256]");
  expect(RUN "cube.kir --inputs cube.npy wide.npy", 0, "1.5");
  write_npy("empty.npy", "<f4", "(0, 3)", "", 0);
  expect(RUN "twice.kir --inputs empty.npy", 0, "f32[0, 3] = []");
}

static void narrow_types_and_scalars_round_trip(void **state) {
  (void)state;
  write_text("f.kir", "func f(b: bf16[2], h: f16[], p: i1[2]) { return -b, -h, p }");
  write_npy("b.npy", "|V2", "(2,)", (const uint16_t[]){0x3fc0, 0xc020}, 4);
  write_npy("h.npy", "<f2", "()", (const uint16_t[]){0x3a00}, 2);
  write_npy("p.npy", "|b1", "(2,)", "\0\2", 2);
  expect(RUN "f.kir -i b.npy h.npy p.npy -o y.npy && " RUN "f.kir -i y.0.npy y.1.npy y.2.npy"
             " | cut -d: -f2",
         0, " bf16[2] = [1.5, -2.5]\n f16[] = [0.75]\n i1[2] = [0, 1]\n");
}

static void safetensors_go_by_name(void **state) {
  (void)state;
  write_safetensors("in.safetensors",
                    "{\"__metadata__\":{\"format\":\"pt\"},"
                    "\"a\":{\"dtype\":\"I32\",\"shape\":[2],\"data_offsets\":[12,20]},"
                    "\"spare\":{\"dtype\":\"F8_E5M2\",\"shape\":[4],\"data_offsets\":[8,12]},"
                    "\"b\":{\"dtype\":\"I32\",\"shape\":[2],\"data_offsets\":[0,8]}}");
  expect("cat in.safetensors | " RUN "pair.kir --inputs -", 0, "[8, 17]");
  expect(RUN "pair.kir --inputs in.safetensors --output out.safetensors", 0, "");
  size_t size = 0;
  const char *bytes = read_bytes("out.safetensors", &size);
  const int32_t elements[] = {8, 17, 20, 60};
  uint64_t header = 0;
  memcpy(&header, bytes, sizeof header);
  assert_int_equal(header % 8, 0);
  assert_int_equal(size, 8 + header + sizeof elements);
  assert_non_null(
      strstr(bytes + 8, "\"result1\":{\"dtype\":\"I32\",\"shape\":[2],\"data_offsets\":[8,16]}"));
  assert_memory_equal(bytes + 8 + header, elements, sizeof elements);
  expect_refusal(RUN "twice.kir --inputs in.safetensors", "no tensor for argument 'x'");
  expect_refusal(RUN "pair.kir --inputs in.safetensors in.safetensors", "the only input");
}

static void several_results_appear_together_or_not_at_all(void **state) {
  (void)state;
  expect(RUN "pair.kir -o first.npy -o second.npy && ls *.npy", 0, "first.npy\nsecond.npy\n");
  expect_refusal(RUN "pair.kir -o one.npy -o absent/two.npy", "absent/two.npy: error");
  expect_refusal(RUN "pair.kir -o one.npy -o one.npy", "this one file");
  expect_refusal(RUN "pair.kir -o a.npy -o b.npy -o c.npy", "once for each result");
  expect_refusal(RUN "pair.kir -o all.npz", "not .npz");
}

static void a_wrong_tensor_names_its_argument(void **state) {
  (void)state;
  write_npy("x.npy", "<f4", "(3, 2)", one_to_six, sizeof one_to_six);
  expect_refusal(RUN "twice.kir -i x.npy -o y.npy",
                 "x.npy: error: argument 'x' must be f32[?, 3], but the file holds f32[3, 2]");
  write_npy("x.npy", "<f8", "(1, 3)", one_to_six, sizeof one_to_six);
  expect_refusal(RUN "twice.kir -i x.npy -o y.npy", "holds f64[1, 3]");
  write_npy("x.npy", "<c8", "(1, 3)", one_to_six, sizeof one_to_six);
  expect_refusal(RUN "twice.kir -i x.npy -o y.npy", "holds NumPy type 'c8'");
  write_npy("x.npy", "<f4", "(2, 3)", one_to_six, sizeof one_to_six);
  expect_refusal(RUN "twice.kir -i x.npy --dim rows=5 -o y.npy", "'x'");
  expect_refusal(RUN "twice.kir -i x.npy x.npy", "takes 1 argument, but --inputs gives 2");
  expect_refusal(RUN "pair.kir -i x.npy", "'b' is missing");
}

static void a_damaged_file_is_refused(void **state) {
  (void)state;
  write_npy("x.npy", "<f4", "(2, 3)", one_to_six, sizeof one_to_six - 1);
  expect_refusal(RUN "twice.kir -i x.npy -o y.npy", "cut short");
  expect_refusal("cat x.npy | " RUN "twice.kir -i - -o y.npy", "cut short");
  expect_refusal("head -c 30 x.npy | " RUN "twice.kir -i -", "cut short");
  write_npy("x.npy", "<f4", "(99999999999999999999, 3)", "", 0);
  expect_refusal(RUN "twice.kir -i x.npy", "impossible shape");
  write_npy("x.npy", "<f4", "(-2, 3)", "", 0);
  expect_refusal(RUN "twice.kir -i x.npy", "'shape'");
  expect_refusal(RUN "twice.kir -i pair.kir", "not a .npy or .safetensors file");
  write_safetensors("s", "{\"x\":{\"dtype\":\"F32\",\"shape\":[1,3],\"data_offsets\":[0,8]}}");
  expect_refusal(RUN "twice.kir -i s", "do not fit");
  write_safetensors("s", "{\"x\":{\"dtype\":\"F32\",\"shape\":[1,3],\"data_offsets\":[12,24]}}");
  expect_refusal(RUN "twice.kir -i s", "cut short");
  write_safetensors("s", "{\"x\":7}");
  expect_refusal(RUN "twice.kir -i s", "no valid dtype");
}

static void random_inputs_follow_the_seed(void **state) {
  (void)state;
  expect(RUN "twice.kir --seed 7 -o a && " RUN "twice.kir --seed=7 -o b && cmp a b", 0, "");
  expect(RUN "twice.kir --seed 8 -o c && cmp a c", 1, "differ");
  expect(RUN "twice.kir", 0, "f32[128, 3]");
  expect(RUN "twice.kir --dim rows=5", 0, "f32[5, 3]");
  write_text("index.kir", "func f(table: f32[7, 100], rows: i64[1000]) { return rows }");
  expect(RUN "index.kir", 0, "min 0, max 6,");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SHELL_TEST(npy_is_written_as_numpy_writes_it),
      SHELL_TEST(every_npy_layout_is_read),
      SHELL_TEST(narrow_types_and_scalars_round_trip),
      SHELL_TEST(safetensors_go_by_name),
      SHELL_TEST(several_results_appear_together_or_not_at_all),
      SHELL_TEST(a_wrong_tensor_names_its_argument),
      SHELL_TEST(a_damaged_file_is_refused),
      SHELL_TEST(random_inputs_follow_the_seed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
