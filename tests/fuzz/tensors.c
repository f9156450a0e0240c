/* Fuzzes the command's tensor files. Each tensor that reads must read the same once it is saved. */
#include "base/dtype.h"
#include "cli/tensor_file.h"
#include "runtime/cache/layout.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static const char *temporary_path(kg_arena *arena) {
  return kg_owned_path(arena, kg_temporary_folder(arena), "kgen-fuzz-", "");
}

/* As .safetensors if it has a name. */
static kg_bytes save(kg_arena *arena, const char *name, const kgen_tensor *tensor) {
  const char *path = temporary_path(arena);
  output file = {.stream = fopen(path, "wb")};
  size_t bytes = 0;
  EXPECT(file.stream);
  if (name)
    safetensors_write_header(&file, &(kgen_signature_tensor){name}, tensor, 1);
  else
    npy_write_header(&file, tensor);
  if (measure_tensor(tensor, &bytes))
    output_write(&file, tensor->data, bytes);
  EXPECT(fclose(file.stream) == 0);
  kg_bytes content = read_file(arena, path);
  kg_file_remove(path);
  return content;
}

/* Returns how many tensors it read, and saves the last of them again. */
static size_t load(kg_arena *arena, kg_bytes content, kg_bytes *saved) {
  const char *path = temporary_path(arena);
  write_file(path, content);
  tensor_file file;
  outcome result = tensor_file_open(&file, path);
  kg_file_remove(path);
  size_t count = 0, bytes = 0;
  for (size_t i = 0; result == SUCCEEDED && i < file.count; i++) {
    if (file.tensors[i].other_type)
      continue;
    kgen_tensor tensor = file.tensors[i].type;
    EXPECT(measure_tensor(&tensor, &bytes) && bytes <= content.size);
    tensor.data = kg_alloc(arena, bytes, 1);
    EXPECT(tensor_file_read(&file, &file.tensors[i], tensor.data) == SUCCEEDED);
    *saved = save(arena, file.tensors[i].name, &tensor);
    count++;
  }
  tensor_file_close(&file);
  EXPECT(result != FAILED);
  return count;
}

static bool run(kg_arena *arena, kg_bytes input) {
  kg_bytes first = {0}, second = {0};
  if (!load(arena, input, &first))
    return false;
  EXPECT(load(arena, first, &second) == 1);
  EXPECT(first.size == second.size && !memcmp(first.data, second.data, first.size));
  return true;
}

/* The header's length lies in so many bytes after the magic. */
static void add_file(seeds *out, kg_bytes magic, size_t length_bytes, const char *header) {
  kg_text file = {.arena = out->arena};
  kg_append(&file, magic.data, magic.size);
  kg_append(&file, &(uint64_t){strlen(header)}, length_bytes);
  kg_print(&file, "%s%064d", header, 1);
  add_seed(out, (kg_bytes){file.data, file.size});
}

static void add_each_type(seeds *out, const char *name) {
  for (int dtype = 0; dtype < KG_DTYPE_COUNT; dtype++) {
    kgen_tensor tensor = {(uint64_t[6]){1, 2, 3}, (kgen_dtype)dtype, dtype % 4, {2, 3, 1}};
    add_seed(out, save(out->arena, name, &tensor));
  }
}

static void make_npy_seeds(seeds *out) {
  add_file(out, (kg_bytes){NPY_MAGIC "\2", 8}, 4,
           "{\"descr\": \">i2\", \"fortran_order\": True, \"shape\": (2L, 3L, 4L)}\n");
  add_file(out, (kg_bytes){NPY_MAGIC "\3", 8}, 4,
           "{'descr': [('a', '<c8')], 'fortran_order': False, 'shape': (0,), }\n");
  add_each_type(out, NULL);
}

static void make_safetensors_seeds(seeds *out) {
  add_file(out, (kg_bytes){0}, 8,
           "{\"__metadata__\":{\"format\":\"pt\"},"
           "\"b\\u00e9\":{\"dtype\":\"F32\",\"shape\":[2,1e0],\"data_offsets\":[8,16]},"
           "\"a\":{\"dtype\":\"BOOL\",\"shape\":[0,4],\"data_offsets\":[0,0]},"
           "\"c\":{\"dtype\":\"F8_E4M3\",\"shape\":[8],\"data_offsets\":[0,8]}}");
  add_each_type(out, "x");
}

const fuzz_target fuzz_npy = {"npy", run, make_npy_seeds};
const fuzz_target fuzz_safetensors = {"safetensors", run, make_safetensors_seeds};
