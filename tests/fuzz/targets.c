/* The list of targets, and what counts as a finding in all of them. */
#include "tests/fuzz/fuzz.h"

const fuzz_target *const fuzz_targets[] = {
    &fuzz_kir,    &fuzz_stablehlo, &fuzz_compile, &fuzz_results,     &fuzz_bundle, &fuzz_cache,
    &fuzz_ledger, &fuzz_tuning,    &fuzz_npy,     &fuzz_safetensors, NULL};

typedef struct attempt {
  const fuzz_target *target;
  kg_bytes input;
  kg_arena arena;
  bool accepted;
} attempt;

static void run(void *context) {
  attempt *a = context;
  a->accepted = a->target->run(&a->arena, a->input);
}

kgen_status try_input(const fuzz_target *target, kg_bytes input, bool *accepted) {
  attempt a = {target, input};
  kgen_status status = kg_try(run, &a);
  kg_arena_free(&a.arena);
  *accepted = a.accepted;
  return status;
}

bool is_accepted(kgen_status status) {
  if (status == KGEN_OK)
    return true;
  if (status != KGEN_ERROR_INVALID && status != KGEN_ERROR_UNSUPPORTED &&
      status != KGEN_ERROR_LIMIT)
    kg_reraise(status);
  EXPECT(*kgen_error_message());
  return false;
}
