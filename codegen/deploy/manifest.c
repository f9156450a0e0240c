/* A bundle's tables as JSON, for a launcher other than kgen's. */
#include "codegen/deploy/deploy.h"
#include "runtime/shapes.h"

#include <inttypes.h>

enum { FORMAT = 1 };

typedef struct writer {
  kg_text *out;
  bool is_cuda;
  const kg_bundle *bundle;
  const kg_variant *variant;
  int64_t *fixed; /* Each size's value, or KG_NO_SIZE where it depends on a dimension. */
} writer;

#define PRINT(...) kg_print(w->out, __VA_ARGS__)

static const char *comma(int index) { return index ? ", " : ""; }

/* Starts an item of a list on a line of its own. */
static void next_line(const writer *w, int index, int depth) {
  PRINT("%s\n%*s", index ? "," : "", 2 * depth, "");
}

static void print_string(const writer *w, const char *text) {
  PRINT("\"");
  for (const unsigned char *at = (const unsigned char *)text; *at; at++)
    PRINT(*at < ' ' ? "\\u%04x" : *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
  PRINT("\"");
}

/* A number, or the id of a dimension or a formula, after `before`. */
static void print_size(const writer *w, const char *before, kg_size size) {
  const kg_size_step *step = &w->bundle->sizes.items[size];
  if (w->fixed[size] != KG_NO_SIZE)
    PRINT("%s%" PRId64, before, w->fixed[size]);
  else if (step->op == KG_SIZE_DIM)
    PRINT("%s\"d%" PRId64 "\"", before, step->a);
  else
    PRINT("%s\"s%d\"", before, size);
}

static void print_sizes(const writer *w, const char *key, const kg_size *sizes, int count) {
  PRINT(", \"%s\": [", key);
  for (int i = 0; i < count; i++)
    print_size(w, comma(i), sizes[i]);
  PRINT("]");
}

static void print_dims(const writer *w) {
  PRINT(",\n  \"dims\": [");
  for (int i = 0; i < w->bundle->dims.count; i++) {
    const kg_bundle_dim *dim = &w->bundle->dims.items[i];
    next_line(w, i, 2);
    PRINT("{\"id\": \"d%d\", \"name\": ", i);
    print_string(w, dim->name);
    PRINT(", \"min\": %" PRId64, dim->low);
    PRINT(dim->high < INT64_MAX ? ", \"max\": %" PRId64 : ", \"max\": null", dim->high);
    PRINT(", \"multiple\": %" PRId64 "}", dim->multiple);
  }
  PRINT("]");
}

static void print_formulas(const writer *w) {
  static const char *const ops[] = {[KG_SIZE_ADD] = "add",      [KG_SIZE_MUL] = "mul",
                                    [KG_SIZE_DIV] = "floordiv", [KG_SIZE_MOD] = "mod",
                                    [KG_SIZE_MIN] = "min",      [KG_SIZE_MAX] = "max"};
  PRINT(",\n  \"sizes\": [");
  for (int i = 0, written = 0; i < w->bundle->sizes.count; i++) {
    const kg_size_step *step = &w->bundle->sizes.items[i];
    if (w->fixed[i] != KG_NO_SIZE || step->op <= KG_SIZE_DIM)
      continue;
    next_line(w, written++, 2);
    PRINT("{\"id\": \"s%d\", \"op\": \"%s\"", i, ops[step->op]);
    print_size(w, ", \"a\": ", (kg_size)step->a);
    print_size(w, ", \"b\": ", (kg_size)step->b);
    PRINT("}");
  }
  PRINT("],\n  \"requirements\": [");
  for (int i = 0; i < w->bundle->requirements.count; i++) {
    next_line(w, i, 2);
    print_size(w, "{\"not_negative\": ", w->bundle->requirements.items[i].size);
    PRINT(", \"message\": ");
    print_string(w, w->bundle->requirements.items[i].message);
    PRINT("}");
  }
  PRINT("]");
}

static bool is_in_place(const writer *w, int result) {
  for (int i = 0; i < w->variant->in_place.count; i++)
    if (w->variant->in_place.items[i] == result)
      return true;
  return false;
}

static void print_tensors(const writer *w, const char *key, const kg_bundle_tensor *tensors,
                          int count) {
  PRINT(",\n  \"%s\": [", key);
  for (int i = 0; i < count; i++) {
    next_line(w, i, 2);
    PRINT("{\"name\": ");
    print_string(w, tensors[i].name);
    PRINT(", \"dtype\": \"%s\"", kgen_dtype_name(tensors[i].dtype));
    print_sizes(w, "shape", tensors[i].dims, tensors[i].rank);
    if (tensors[i].alias && is_in_place(w, i))
      PRINT(", \"in_place\": %d", tensors[i].alias - 1);
    PRINT("}");
  }
  PRINT("]");
}

static void print_constants(const writer *w) {
  static const char digits[] = "0123456789abcdef";
  PRINT(",\n  \"constants\": [");
  for (int i = 0; i < w->bundle->constants.count; i++) {
    kg_bytes bytes = w->bundle->constants.items[i];
    next_line(w, i, 2);
    PRINT("{\"bytes\": %zu, \"hex\": \"", bytes.size);
    for (const unsigned char *at = bytes.data; bytes.size--; at++)
      kg_append(w->out, (char[]){digits[*at >> 4], digits[*at & 15]}, 2);
    PRINT("\"}");
  }
  PRINT("]");
}

static void print_address(const writer *w, const char *before, kg_binding binding) {
  static const char *const kinds[] = {
      [KG_PLACE_ARGUMENT] = "argument", [KG_PLACE_RESULT] = "result",
      [KG_PLACE_CONSTANT] = "constant", [KG_PLACE_WORKSPACE] = "workspace",
      [KG_PLACE_CURRENT] = "current",   [KG_PLACE_NEXT] = "next"};
  PRINT("%s{\"kind\": \"%s\"", before, kinds[binding.place]);
  if (binding.place == KG_PLACE_WORKSPACE)
    print_size(w, ", \"offset\": ", binding.index);
  else
    PRINT(", \"index\": %d", binding.index);
  PRINT(", \"alignment\": %d}", binding.alignment > 1 ? binding.alignment : 1);
}

static void print_map(const writer *w, const kg_launch *step, const kg_tensor_map *map) {
  const char *type = map->dtype == KGEN_F32  ? "TFLOAT32"
                     : map->dtype == KGEN_I8 ? "UINT8"
                                             : "UINT16";
  PRINT("{\"kind\": \"tensor_map\", \"type\": \"%s\"", type);
  print_address(w, ", \"base\": ", step->bindings.items[map->binding]);
  print_size(w, ", \"offset\": ", map->offset);
  print_sizes(w, "extents", map->extents, map->rank);
  print_sizes(w, "strides", map->strides + 1, map->rank - 1);
  PRINT(", \"box\": [");
  for (int axis = 0; axis < map->rank; axis++)
    PRINT("%s%d", comma(axis), map->box[axis]);
  PRINT("]}");
}

static void print_kernel(const writer *w, const kg_launch *step, int depth) {
  const kg_bundle_kernel *kernel = &w->variant->kernels.items[step->kernel];
  PRINT(", \"name\": \"%s\"", kernel->name);
  print_size(w, ", \"grid\": ", step->grid);
  PRINT(", \"block\": %d, \"shared_bytes\": %" PRId64 ", \"dynamic_shared_bytes\": %d",
        kernel->threads, kernel->shared_bytes,
        w->is_cuda ? kg_dynamic_shared_bytes(kernel->shared_bytes) : 0);
  print_size(w, ", \"work\": ", step->work);
  PRINT(", \"arguments\": [");
  int count = 0;
  for (int i = 0; i < step->bindings.count; i++) {
    next_line(w, count++, depth);
    print_address(w, "", step->bindings.items[i]);
  }
  for (int i = 0; i < w->bundle->dims.count; i++) {
    next_line(w, count++, depth);
    PRINT("{\"kind\": \"size\", \"value\": \"d%d\"}", i);
  }
  if (step->extra) {
    next_line(w, count++, depth);
    print_size(w, "{\"kind\": \"size\", \"value\": ", step->extra - 1);
    PRINT("}");
  }
  for (int i = 0; i < step->maps.count; i++) {
    next_line(w, count++, depth);
    print_map(w, step, &step->maps.items[i]);
  }
  PRINT("]");
}

static void print_carried(const writer *w, const kg_launch *step, int depth) {
  const kg_binding *bindings = step->bindings.items;
  PRINT(", \"carried\": [");
  for (int i = 0; i < step->carried.count; i++, bindings += KG_CARRY_BINDINGS) {
    next_line(w, i, depth);
    print_size(w, "{\"bytes\": ", step->carried.items[i]);
    print_address(w, ", \"initial\": ", bindings[KG_CARRY_INITIAL]);
    print_address(w, ", \"result\": ", bindings[KG_CARRY_RESULT]);
    print_address(w, ", \"spare\": ", bindings[KG_CARRY_SPARE]);
    PRINT("}");
  }
  PRINT("]");
}

static void print_steps(const writer *w, const kg_launch *steps, int count, int depth) {
  static const char *const actions[] = {[KG_DO_KERNEL] = "kernel", [KG_DO_COPY] = "copy",
                                        [KG_DO_REPEAT] = "repeat", [KG_DO_WHILE] = "while",
                                        [KG_DO_TEST] = "test",     [KG_DO_CASE] = "case",
                                        [KG_DO_BRANCH] = "branch"};
  PRINT("[");
  for (int i = 0; i < count; i += 1 + steps[i].body) {
    const kg_launch *step = &steps[i];
    next_line(w, i, depth);
    PRINT("{\"do\": \"%s\"", actions[step->action]);
    switch (step->action) {
    case KG_DO_KERNEL: print_kernel(w, step, depth + 1); break;
    case KG_DO_COPY:
      print_size(w, ", \"bytes\": ", step->grid);
      print_address(w, ", \"to\": ", step->bindings.items[0]);
      print_address(w, ", \"from\": ", step->bindings.items[1]);
      break;
    case KG_DO_REPEAT:
      print_size(w, ", \"rounds\": ", step->grid);
      print_carried(w, step, depth + 1);
      break;
    case KG_DO_WHILE: print_carried(w, step, depth + 1); break;
    case KG_DO_TEST:
    case KG_DO_CASE: print_address(w, ", \"value\": ", step->bindings.items[0]); break;
    case KG_DO_BRANCH: break;
    }
    if (step->action > KG_DO_COPY && step->action != KG_DO_TEST) {
      PRINT(", \"body\": ");
      print_steps(w, step + 1, step->body, depth + 1);
    }
    PRINT("}");
  }
  PRINT("]");
}

void kg_write_manifest(kg_text *out, const kg_bundle *bundle, bool is_cuda) {
  const writer *w = &(writer){out, is_cuda, bundle, bundle->variants.items,
                              KG_NEW(out->arena, int64_t, bundle->sizes.count)};
  kg_sizes_evaluate(bundle, NULL, w->fixed);
  PRINT("{\n  \"format\": %d,\n  \"name\": ", FORMAT);
  print_string(w, bundle->name);
  PRINT(",\n  \"target\": \"%s\"", w->variant->target);
  print_dims(w);
  print_formulas(w);
  print_tensors(w, "arguments", bundle->arguments.items, bundle->arguments.count);
  print_tensors(w, "results", bundle->results.items, bundle->results.count);
  print_constants(w);
  print_size(w, ",\n  \"workspace_bytes\": ", w->variant->workspace_bytes);
  PRINT(",\n  \"launches\": ");
  print_steps(w, w->variant->launches.items, w->variant->launches.count, 2);
  PRINT("\n}\n");
}
