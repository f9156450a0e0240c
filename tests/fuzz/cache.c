/* Fuzzes what the cache reads: entries, its ledger, and tuning records. None may fail a compile. */
#include "codegen/cached.h"
#include "codegen/tune/record.h"
#include "runtime/cache/entry.h"
#include "runtime/cache/state.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static const char attention[] = "func f(q: f16[256, 64], k: f16[256, 64], v: f16[256, 64]) {\n"
                                "  s = q @ k.T; e = exp(s - max(s, axis=1, keepdims=true))\n"
                                "  return (e / sum(e, axis=1, keepdims=true)) @ v\n}";

/* Each family of schedules is here. */
static const char *const programs[] = {
    "func f(a: i32[m, 40], b: i32[40, 24]) { return (a @ b)[1:] }",
    "func f(x: f32[rows, 4096]) { return exp(x) / sum(exp(x), axis=1, keepdims=true) }",
    "func f(x: f32[5000, 300]) { return max(x, axis=0) }",
    "func f(x: f16[512, 300], y: f16[300, 512]) { return x.T + y }",
    "func f(x: u8[n]) { return x + 1 }",
    "func f(a: bf16[512, 256], b: bf16[256, 384]) { return a @ b }",
    "func f(x: f32[2, 16, 20, 20], w: f32[32, 16, 3, 3]) { return conv(x, w) }",
    attention};
static const char *const targets[] = {"sm_80", "x86-64-v3", "sm_90a", "gfx942"};

enum { PROGRAMS = KG_COUNT(programs), SUBJECTS = PROGRAMS * KG_COUNT(targets) };

typedef struct job {
  kg_arena *arena;
  kg_bytes input;
  bool accepted;
} job;

/* A subject is a program and a target. */
static void compile(size_t subject, kgen_cache *cache, void (*body)(kg_compilation *), job *j) {
  const char *text = programs[subject % PROGRAMS];
  kgen_graph *graph = parse_input((kg_bytes){text, strlen(text)});
  kgen_compile_options options = {sizeof options, targets[subject % SUBJECTS / PROGRAMS],
                                  .cache = cache};
  kgen_status status = kg_run_compilation(graph, &options, body, j);
  kgen_graph_release(graph);
  if (status != KGEN_OK)
    kg_reraise(status);
}

static kgen_cache *fresh_cache(void) {
  kgen_cache *cache = NULL;
  EXPECT(kgen_cache_open_fresh(NULL, &cache) == KGEN_OK);
  return cache;
}

/* Entries. The first byte says which checks to leave broken, and the file follows. */

enum { KEEPS_HEAD = 1, KEEPS_KEY = 2, KEEPS_SIZE = 4, KEEPS_CONTENT = 8 };

static void seal_entry(unsigned char *file, size_t size, int keeps, kg_digest key) {
  kg_entry_head head;
  if (size < sizeof head)
    return;
  memcpy(&head, file, sizeof head);
  seal_bundle(file + sizeof head, size - sizeof head);
  head.key.digest = keeps & KEEPS_KEY ? head.key.digest : key;
  head.size = keeps & KEEPS_SIZE ? head.size : size - sizeof head;
  if (!(keeps & KEEPS_CONTENT))
    head.content = kg_hash128(file + sizeof head, size - sizeof head);
  if (!(keeps & KEEPS_HEAD))
    head.checksum = kg_hash(&head, offsetof(kg_entry_head, checksum));
  memcpy(file, &head, sizeof head);
}

/* Returns the path. */
static const char *shelve(kg_compilation *c, const kg_key *key, kg_bytes content) {
  kg_shelf shelf = {&c->arena, c->options.cache->directory};
  EXPECT(kg_entry_write(shelf, key, content) == KG_FILE_DONE);
  return kg_entry_path(shelf, key->digest);
}

static void look_at(void *context, const kgen_cache_entry *entry) {
  kg_print(context, "%s %s %s", entry->kind, entry->target, entry->fault ? entry->fault : "");
}

static void recall_entry(kg_compilation *c) {
  job *j = c->output;
  kg_key key = kg_key_of(c, "bundle", false);
  unsigned char *bytes = KG_COPY(&c->arena, unsigned char, j->input.data, j->input.size);
  seal_entry(bytes + 1, j->input.size - 1, bytes[0], key.digest);
  write_file(shelve(c, &key, (kg_bytes){"", 0}), (kg_bytes){bytes + 1, j->input.size - 1});
  kg_text out = {.arena = &c->arena}, listed = {.arena = &c->arena};
  j->accepted = kg_recall_output(c, &key, &out);
  if (j->accepted)
    kg_bundle_read(&c->arena, (kg_bytes){out.data, out.size});
  EXPECT(kgen_cache_list(c->options.cache, look_at, &listed) == KGEN_OK);
  EXPECT(kgen_cache_verify(c->options.cache, look_at, &listed) == KGEN_OK && listed.size);
}

static bool run_entry(kg_arena *arena, kg_bytes input) {
  if (!input.size)
    return false;
  job j = {arena, input};
  kgen_cache *cache = fresh_cache();
  compile(0, cache, recall_entry, &j);
  EXPECT(kgen_cache_close(cache) == KGEN_OK);
  return j.accepted;
}

static void write_entry(kg_compilation *c) {
  job *j = c->output;
  kg_key key = kg_key_of(c, "bundle", false);
  kg_bytes bundle = hollow_bundle(&c->arena, c->graph, c->options.targets);
  kg_bytes file = read_file(&c->arena, shelve(c, &key, bundle));
  char *input = KG_NEW(j->arena, char, 1 + file.size);
  memcpy(input + 1, file.data, file.size);
  j->input = (kg_bytes){input, 1 + file.size};
}

static void make_entry_seeds(seeds *out) {
  kgen_cache *cache = fresh_cache();
  for (size_t subject = 0; subject < SUBJECTS; subject += PROGRAMS) {
    job j = {out->arena};
    compile(subject, cache, write_entry, &j);
    add_seed(out, j.input);
  }
  EXPECT(kgen_cache_close(cache) == KGEN_OK);
}

/* The ledger. Whatever it says, a store into a cache that is full must leave its entry there. */

enum { LINE = 32, STORES = 3 };

static bool run_ledger(kg_arena *arena, kg_bytes input) {
  unsigned char *bytes = KG_COPY(arena, unsigned char, input.data, input.size);
  for (size_t at = 0; at + LINE <= input.size && at / LINE < KG_SHARD_COUNT; at += LINE)
    seal_bundle(bytes + at, LINE);
  kgen_cache *cache = fresh_cache();
  cache->max_bytes = 2 * sizeof(kg_entry_head);
  kg_shelf shelf = {arena, cache->directory};
  write_file(kg_ledger_path(shelf), (kg_bytes){bytes, input.size});
  for (uint64_t i = 0; i < STORES; i++) {
    kg_entry_head head;
    kg_key key = {{i, i / 2}, "fuzz"};
    kg_cache_store(cache, &key, (kg_bytes){"?", 1});
    EXPECT(kg_entry_read(shelf, key.digest, &head, NULL) == KG_ENTRY_SOUND);
  }
  EXPECT(!kgen_cache_take_warning(cache, NULL, 0));
  EXPECT(kgen_cache_close(cache) == KGEN_OK);
  return true;
}

static void make_ledger_seeds(seeds *out) {
  kgen_cache *cache = fresh_cache();
  kg_cache_store(cache, &(kg_key){{1, 1}, "fuzz"}, (kg_bytes){"?", 1});
  kg_bytes lines = read_file(out->arena, kg_ledger_path((kg_shelf){out->arena, cache->directory}));
  EXPECT(kgen_cache_close(cache) == KGEN_OK);
  add_seed(out, lines);
  kg_text queued = {.arena = out->arena};
  kg_append(&queued, lines.data, lines.size);
  kg_append(&queued, (uint32_t[]){0, 2}, 2 * sizeof(uint32_t));
  kg_append(&queued, &(kg_shelved){{0, 0}, sizeof(kg_entry_head) + 1, 1}, sizeof(kg_shelved));
  add_seed(out, (kg_bytes){queued.data, queued.size});
}

/* Tuning records. The first byte picks the subject, and the entry's content follows. A record may
 * be refused, but any choices that the scheduler offers must give a schedule that lowers. */

static void plan(kg_compilation *c) {
  kg_plan_for(c, &c->targets.items->target);
  ((job *)c->output)->accepted = c->records != NULL;
}

static void plan_with_record(kg_compilation *c) {
  const job *j = c->output;
  kg_key key = kg_tuning_key(c, &c->targets.items->target);
  kg_cache_store(c->options.cache, &key,
                 (kg_bytes){(const char *)j->input.data + 1, j->input.size - 1});
  kg_record record;
  if (kg_recall_record(c, &c->targets.items->target, &record))
    kg_prefer_tuned(c, plan);
}

static kgen_cache *memory_cache(void) {
  kgen_cache *cache = NULL;
  kgen_cache_options options = {sizeof options, .mode = KGEN_CACHE_MEMORY};
  EXPECT(kgen_cache_open(&options, &cache) == KGEN_OK);
  return cache;
}

static bool run_tuning(kg_arena *arena, kg_bytes input) {
  if (!input.size)
    return false;
  job j = {arena, input};
  kgen_cache *cache = memory_cache();
  compile(*(const unsigned char *)input.data, cache, plan_with_record, &j);
  char warning[KG_WARNING_BYTES] = "";
  kgen_cache_take_warning(cache, warning, sizeof warning);
  EXPECT(kgen_cache_close(cache) == KGEN_OK);
  if (strstr(warning, "internal error"))
    kg_raise(KGEN_ERROR_INTERNAL, "%s", warning);
  return j.accepted;
}

static void write_record(kg_compilation *c) {
  job *j = c->output;
  const kg_target *target = &c->targets.items->target;
  c->device = &(kgen_device_info){.driver = "fuzz", .description = ""};
  kg_keep_record(c, target, &(kg_tuning){&(kg_tuned_form){1}, 1});
  kg_key key = kg_tuning_key(c, target);
  EXPECT(kg_cache_find(c->options.cache, &key, j->arena, &j->input));
  c->device = NULL;
}

static void make_tuning_seeds(seeds *out) {
  kgen_cache *cache = memory_cache();
  job j = {out->arena};
  compile(0, cache, write_record, &j);
  EXPECT(kgen_cache_close(cache) == KGEN_OK);
  unsigned char *input = KG_NEW(out->arena, unsigned char, 1 + j.input.size);
  memcpy(input + 1, j.input.data, j.input.size);
  int8_t *steps = (int8_t *)input + 1 + j.input.size - sizeof(kg_choices);
  /* Chance would seldom make the small steps that are on offer. */
  for (int i = 0; i < SUBJECTS * 4; i++) {
    input[0] = (unsigned char)(i % SUBJECTS);
    memset(steps, 0, sizeof(kg_choices));
    steps[i % 5] = (int8_t)(i < SUBJECTS ? 0 : i % 3 ? 1 : -1);
    add_seed(out, (kg_bytes){input, 1 + j.input.size});
  }
}

const fuzz_target fuzz_cache = {"cache", run_entry, make_entry_seeds};
const fuzz_target fuzz_ledger = {"ledger", run_ledger, make_ledger_seeds};
const fuzz_target fuzz_tuning = {"tuning", run_tuning, make_tuning_seeds};
