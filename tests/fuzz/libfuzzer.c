/* libFuzzer's entry points, for the target that KGEN_FUZZ names. scripts/fuzz runs it. */
#include "base/hash.h"
#include "base/os.h"
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(misc-use-internal-linkage): libFuzzer calls them, and has no header.
int LLVMFuzzerInitialize(const int *count, char **const *arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
// NOLINTEND(misc-use-internal-linkage)
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static const fuzz_target *target;

/* On standard output, since the other is closed to keep the command's refusals out of the log. */
static void abort_unless_ok(kgen_status status) {
  if (status == KGEN_OK)
    return;
  printf("FINDING: %s\n", kgen_error_message());
  (void)fflush(stdout);
  abort();
}

static void write_seeds(void *folder) {
  kg_arena arena = {0};
  seeds all = {&arena, INT32_MAX};
  target->make_seeds(&all);
  for (const kg_bytes *seed = all.inputs.items; seed < all.inputs.items + all.inputs.count; seed++)
    write_file(kg_format(&arena, "%s/seed-%016llx", (const char *)folder,
                         (unsigned long long)kg_hash(seed->data, seed->size)),
               *seed);
  kg_arena_free(&arena);
}

/* Without a target it lists them all. With KGEN_FUZZ_SEEDS, it only fills that folder. */
int LLVMFuzzerInitialize(const int *count, char **const *arguments) {
  (void)count, (void)arguments;
  const char *name = kg_environment("KGEN_FUZZ"), *folder = kg_environment("KGEN_FUZZ_SEEDS");
  for (int i = 0; fuzz_targets[i]; i++)
    if (name && !strcmp(name, fuzz_targets[i]->name))
      target = fuzz_targets[i];
  for (int i = 0; !target && fuzz_targets[i]; i++)
    puts(fuzz_targets[i]->name);
  if (target && folder)
    abort_unless_ok(kg_try(write_seeds, (void *)folder));
  if (!target || folder)
    exit(0);
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  bool accepted = false;
  abort_unless_ok(try_input(target, (kg_bytes){data, size}, &accepted));
  /* A refused program would only breed others that never reach the compiler. */
  return accepted || !target->has_settings ? 0 : -1;
}

/* Targets that compile leave wrong spellings to the parsers' own. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
  bool compiles = target->has_settings;
  if (target->language == BINARY || (!compiles && seed % 4 == 0))
    return LLVMFuzzerMutate(data, size, room);
  kg_arena arena = {0};
  const uint8_t *end = compiles ? memchr(data, '\n', size) : NULL;
  size_t skipped = end ? (size_t)(end + 1 - data) : 0;
  kg_text out = {.arena = &arena};
  if (compiles && seed % 4 == 0)
    kg_print(&out, "%s", settings_line(&arena, seed));
  else
    kg_append(&out, data, skipped);
  kg_bytes text = mutate_text(&arena, (kg_bytes){data + skipped, size - skipped}, seed);
  kg_append(&out, text.data, text.size);
  if (out.size <= room)
    memcpy(data, out.data, size = out.size);
  kg_arena_free(&arena);
  return size;
}
