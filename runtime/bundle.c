/* The .kgb format. One walk over the bundle both writes and reads it, so the two cannot differ.
 *
 * Every number is 64 bits, little-endian. A list or a text is its length and then its items. The
 * file is the magic, the version, the walk, and a hash of all that. */
#include "runtime/bundle.h"

#include "base/dtype.h"
#include "base/hash.h"
#include "kgen/program.h"

#include <limits.h>
#include <string.h>

enum { VERSION = 1, WORD = 8, MAX_THREADS = 1024, LONGEST_BOX = 256 };
static const char magic[WORD] = {'\x89', 'K', 'G', 'B', '\r', '\n', '\x1a', '\n'};

typedef struct walk {
  kg_text *out; /* Null when reading. */
  kg_arena *arena;
  const unsigned char *next, *end;
  kg_bundle *bundle;
} walk;

static uint64_t load_word(const unsigned char *bytes) {
  uint64_t word = 0;
  for (int i = 0; i < WORD; i++)
    word |= (uint64_t)bytes[i] << 8 * i;
  return word;
}

static void append_word(kg_text *out, uint64_t word) {
  unsigned char bytes[WORD];
  for (int i = 0; i < WORD; i++)
    bytes[i] = (unsigned char)(word >> 8 * i);
  kg_append(out, bytes, WORD);
}

static void require(const walk *w, bool holds, const char *what) {
  if (holds)
    return;
  if (w->out)
    kg_raise(KGEN_ERROR_INTERNAL, "internal error: a bundle was made with a wrong %s", what);
  kg_raise(KGEN_ERROR_INVALID, "the bundle is damaged: it has a wrong %s", what);
}

static const unsigned char *take(walk *w, size_t size) {
  require(w, size <= (size_t)(w->end - w->next), "length");
  w->next += size;
  return w->next - size;
}

/* Writes `value` or reads one, and returns it if it lies from `low` to `high`. */
static int64_t exchange(walk *w, int64_t value, int64_t low, int64_t high, const char *what) {
  if (w->out)
    append_word(w->out, (uint64_t)value);
  else
    value = (int64_t)load_word(take(w, WORD));
  require(w, value >= low && value <= high, what);
  return value;
}

/* Writing stores nothing into the bundle, which other threads may be reading. */
#define NUMBER(w, type, field, low, high, what)                                                    \
  do {                                                                                             \
    type value_ = (type)exchange(w, (int64_t)(field), low, high, what);                            \
    if (!(w)->out)                                                                                 \
      (field) = value_;                                                                            \
  } while (0)

static void walk_position(walk *w, int *position, int count, const char *what) {
  NUMBER(w, int, *position, 0, count - 1, what);
}

static void walk_size(walk *w, kg_size *size) {
  walk_position(w, size, w->bundle->sizes.count, "size");
}

static void walk_bytes(walk *w, kg_bytes *bytes) {
  NUMBER(w, size_t, bytes->size, 0, PTRDIFF_MAX, "length");
  if (w->out)
    kg_append(w->out, bytes->data, bytes->size);
  else
    bytes->data = take(w, bytes->size);
}

static void walk_text(walk *w, const char **text) {
  kg_bytes bytes = {*text, *text ? strlen(*text) : 0};
  walk_bytes(w, &bytes);
  if (w->out)
    return;
  *text = memcpy(kg_alloc(w->arena, bytes.size + 1, 1), bytes.data, bytes.size);
  require(w, strlen(*text) == bytes.size, "name");
}

/* Every item takes a word at least, which bounds what a false count can make us allocate. */
static int walk_count(walk *w, int count) {
  int64_t most = w->out ? INT_MAX : (w->end - w->next) / WORD;
  return (int)exchange(w, count, 0, most < INT_MAX ? most : INT_MAX, "count");
}

/* Heads a statement that runs for each position `i` of the list. */
#define EACH(w, list)                                                                              \
  for (int i = 0, count_ = walk_count(w, (list).count);                                            \
       i < count_ && (i > 0 || (w)->out || ALLOCATE(w, list, count_)); i++)
#define ALLOCATE(w, list, n)                                                                       \
  ((list).count = (list).capacity = (n),                                                           \
   (list).items = kg_alloc((w)->arena, (size_t)(n), sizeof *(list).items))

static void walk_dim(walk *w, kg_bundle_dim *dim) {
  walk_text(w, &dim->name);
  NUMBER(w, int64_t, dim->low, 0, INT64_MAX, "dimension bound");
  NUMBER(w, int64_t, dim->high, dim->low, INT64_MAX, "dimension bound");
  NUMBER(w, int64_t, dim->multiple, 1, INT64_MAX, "dimension multiple");
}

static void walk_step(walk *w, kg_size_step *step, int position) {
  NUMBER(w, kg_size_op, step->op, 0, KG_SIZE_MAX, "size operation");
  if (step->op == KG_SIZE_CONST) {
    NUMBER(w, int64_t, step->a, INT64_MIN, INT64_MAX, "constant");
  } else if (step->op == KG_SIZE_DIM) {
    NUMBER(w, int64_t, step->a, 0, w->bundle->dims.count - 1, "dimension");
  } else {
    NUMBER(w, int64_t, step->a, 0, position - 1, "size operand");
    NUMBER(w, int64_t, step->b, 0, position - 1, "size operand");
  }
}

static void walk_requirement(walk *w, kg_bundle_requirement *requirement) {
  walk_size(w, &requirement->size);
  walk_text(w, &requirement->message);
}

static void walk_tensor(walk *w, kg_bundle_tensor *tensor, int aliases) {
  walk_text(w, &tensor->name);
  NUMBER(w, kgen_dtype, tensor->dtype, 0, KG_DTYPE_COUNT - 1, "element type");
  NUMBER(w, int, tensor->rank, 0, KGEN_MAX_RANK, "rank");
  for (int axis = 0; axis < tensor->rank; axis++)
    walk_size(w, &tensor->dims[axis]);
  NUMBER(w, int, tensor->alias, 0, aliases, "alias");
}

static void walk_kernel(walk *w, kg_bundle_kernel *kernel, int module_count) {
  walk_text(w, &kernel->name);
  NUMBER(w, int, kernel->threads, 1, MAX_THREADS, "thread count");
  NUMBER(w, int64_t, kernel->shared_bytes, 0, INT_MAX, "shared size");
  walk_position(w, &kernel->module, module_count, "module");
}

static void walk_binding(walk *w, kg_binding *binding) {
  const int counts[] = {[KG_PLACE_ARGUMENT] = w->bundle->arguments.count,
                        [KG_PLACE_RESULT] = w->bundle->results.count,
                        [KG_PLACE_CONSTANT] = w->bundle->constants.count,
                        [KG_PLACE_WORKSPACE] = w->bundle->sizes.count,
                        [KG_PLACE_CURRENT] = INT_MAX,
                        [KG_PLACE_NEXT] = INT_MAX};
  NUMBER(w, kg_place, binding->place, 0, KG_PLACE_NEXT, "binding");
  KG_ASSERT((size_t)binding->place < KG_COUNT(counts));
  walk_position(w, &binding->index, counts[binding->place], "binding");
  NUMBER(w, int, binding->alignment, 0, KG_BUFFER_ALIGNMENT, "alignment");
  require(w, (binding->alignment & (binding->alignment - 1)) == 0, "alignment");
}

static void walk_map(walk *w, kg_tensor_map *map, int binding_count) {
  walk_position(w, &map->binding, binding_count, "tensor map");
  NUMBER(w, kgen_dtype, map->dtype, 0, KG_DTYPE_COUNT - 1, "element type");
  NUMBER(w, int, map->rank, 1, KG_MAP_RANK, "rank");
  walk_size(w, &map->offset);
  for (int axis = 0; axis < map->rank; axis++) {
    walk_size(w, &map->extents[axis]);
    walk_size(w, &map->strides[axis]);
    NUMBER(w, int, map->box[axis], 1, LONGEST_BOX, "tensor map");
  }
}

static void walk_share(walk *w, kg_share *share) {
  NUMBER(w, kg_figure, share->figure, 0, KG_FIGURE_COUNT - 1, "figure");
  walk_size(w, &share->size);
  int64_t bits = 0, infinity = INT64_C(0x7ff) << 52;
  memcpy(&bits, &share->factor, sizeof bits);
  bits = exchange(w, bits, 0, infinity - 1, "figure");
  if (!w->out)
    memcpy(&share->factor, &bits, sizeof bits);
}

static void walk_product(walk *w, kg_slow_product *product) {
  NUMBER(w, kg_obstacle, product->obstacle, 0, KG_OBSTACLE_STRICT, "advice");
  if (!product->obstacle)
    return;
  NUMBER(w, kgen_dtype, product->dtype, 0, KG_DTYPE_COUNT - 1, "element type");
  NUMBER(w, int, product->percent, -1, 100, "advice");
  NUMBER(w, uint32_t, product->location.line, 0, UINT32_MAX, "location");
  NUMBER(w, uint32_t, product->location.column, 0, UINT32_MAX, "location");
}

static void walk_launch(walk *w, kg_launch *launch, int kernel_count) {
  NUMBER(w, kg_action, launch->action, 0, KG_DO_BRANCH, "action");
  if (launch->action == KG_DO_KERNEL) {
    walk_position(w, &launch->kernel, kernel_count, "kernel");
    walk_size(w, &launch->work);
    NUMBER(w, int, launch->extra, 0, w->bundle->sizes.count, "size");
  } else {
    NUMBER(w, int, launch->body, 0, INT_MAX, "body");
    EACH (w, launch->carried)
      walk_size(w, &launch->carried.items[i]);
  }
  walk_size(w, &launch->grid);
  EACH (w, launch->bindings)
    walk_binding(w, &launch->bindings.items[i]);
  EACH (w, launch->maps)
    walk_map(w, &launch->maps.items[i], launch->bindings.count);
  require(w, launch->maps.count <= KG_MOST_MAPS, "tensor map");
  EACH (w, launch->shares)
    walk_share(w, &launch->shares.items[i]);
  NUMBER(w, kgen_dtype, launch->dtype, 0, KG_DTYPE_COUNT - 1, "element type");
  NUMBER(w, bool, launch->tf32, 0, 1, "figure");
  walk_product(w, &launch->product);
}

/* Where a step stands: in whose body, under how many, and among how many carried values. */
typedef struct scope {
  kg_action owner;
  int depth, carried;
} scope;

static void check_bindings(const walk *w, const kg_launch *step, int carried) {
  bool loops = step->action == KG_DO_REPEAT || step->action == KG_DO_WHILE;
  int64_t wanted = step->action == KG_DO_KERNEL ? step->bindings.count
                   : loops                      ? (int64_t)step->carried.count * KG_CARRY_BINDINGS
                   : step->action == KG_DO_COPY ? 2
                                                : step->action != KG_DO_BRANCH;
  require(w, step->bindings.count == wanted && (loops || !step->carried.count), "binding count");
  for (int i = 0; i < step->bindings.count; i++) {
    kg_place place = step->bindings.items[i].place;
    bool written =
        loops ? i % KG_CARRY_BINDINGS != KG_CARRY_INITIAL : step->action == KG_DO_COPY && i == 0;
    require(w, place < KG_PLACE_CURRENT || step->bindings.items[i].index < carried, "binding");
    require(w,
            !written || place == KG_PLACE_RESULT || place == KG_PLACE_WORKSPACE ||
                place == KG_PLACE_NEXT,
            "destination");
  }
}

static void check_body(const walk *w, const kg_launch *steps, int count, scope in) {
  require(w, in.depth <= KG_DEEPEST_BODY, "depth of nesting");
  bool tests = false;
  for (int i = 0; i < count; i += 1 + steps[i].body) {
    const kg_launch *step = &steps[i];
    bool simple = step->action <= KG_DO_COPY || step->action == KG_DO_TEST;
    require(w, step->body <= (simple ? 0 : count - 1 - i), "body");
    require(w, (step->action == KG_DO_BRANCH) == (in.owner == KG_DO_CASE), "branch");
    check_bindings(w, step, in.carried);
    tests |= step->action == KG_DO_TEST;
    if (!simple)
      check_body(w, step + 1, step->body,
                 (scope){step->action, in.depth + 1, in.carried + step->carried.count});
  }
  require(w, tests == (in.owner == KG_DO_WHILE), "test");
  require(w, count > 0 || in.owner != KG_DO_CASE, "branch");
}

static void walk_variant(walk *w, kg_variant *variant) {
  walk_text(w, &variant->target);
  walk_bytes(w, &variant->binary);
  EACH (w, variant->more_modules) {
    walk_bytes(w, &variant->more_modules.items[i]);
    require(w, variant->more_modules.items[i].size > 0, "binary");
  }
  walk_size(w, &variant->workspace_bytes);
  EACH (w, variant->kernels)
    walk_kernel(w, &variant->kernels.items[i], 1 + variant->more_modules.count);
  require(w, variant->binary.size > 0 || variant->kernels.count == 0, "binary");
  EACH (w, variant->launches)
    walk_launch(w, &variant->launches.items[i], variant->kernels.count);
  check_body(w, variant->launches.items, variant->launches.count, (scope){0});
  EACH (w, variant->in_place) {
    walk_position(w, &variant->in_place.items[i], w->bundle->results.count, "alias");
    require(w, w->bundle->results.items[variant->in_place.items[i]].alias > 0, "alias");
  }
}

static void walk_bundle(walk *w) {
  kg_bundle *bundle = w->bundle;
  walk_text(w, &bundle->name);
  EACH (w, bundle->dims)
    walk_dim(w, &bundle->dims.items[i]);
  EACH (w, bundle->sizes)
    walk_step(w, &bundle->sizes.items[i], i);
  EACH (w, bundle->requirements)
    walk_requirement(w, &bundle->requirements.items[i]);
  EACH (w, bundle->arguments)
    walk_tensor(w, &bundle->arguments.items[i], 0);
  EACH (w, bundle->results)
    walk_tensor(w, &bundle->results.items[i], bundle->arguments.count);
  EACH (w, bundle->constants)
    walk_bytes(w, &bundle->constants.items[i]);
  EACH (w, bundle->variants)
    walk_variant(w, &bundle->variants.items[i]);
}

void kg_bundle_write(const kg_bundle *bundle, kg_text *out) {
  size_t start = out->size;
  kg_bundle top = *bundle;
  kg_append(out, magic, WORD);
  append_word(out, VERSION);
  walk_bundle(&(walk){.out = out, .bundle = &top});
  append_word(out, kg_hash(out->data + start, out->size - start));
}

int kgen_is_bundle(const void *bytes, size_t size) {
  return bytes && size >= WORD && memcmp(bytes, magic, WORD) == 0;
}

kg_bundle *kg_bundle_read(kg_arena *arena, kg_bytes file) {
  if (!kgen_is_bundle(file.data, file.size))
    kg_raise(KGEN_ERROR_INVALID, "this is not a kgen bundle");
  const unsigned char *bytes = file.data;
  walk w = {NULL, arena, bytes, bytes + file.size - WORD, KG_NEW(arena, kg_bundle, 1)};
  if (load_word(w.end) != kg_hash(bytes, file.size - WORD))
    kg_raise(KGEN_ERROR_INVALID, "the bundle is damaged or cut short: its checksum is wrong");
  take(&w, WORD);
  unsigned long long version = load_word(take(&w, WORD));
  if (version != VERSION)
    kg_raise(KGEN_ERROR_UNSUPPORTED,
             "the bundle has format %llu and this kgen reads format %d; compile it again", version,
             VERSION);
  walk_bundle(&w);
  require(&w, w.next == w.end, "length");
  return w.bundle;
}
