/* Building a module: by one worker, or when it is large, in shares by several at once. */
#include "codegen/llvm/client.h"

#include "base/os.h"
#include "base/process.h"
#include "codegen/llvm/job.h"
#include "runtime/trace/hooks.h"

#include <stdio.h>
#include <string.h>

/* Instructions that take LLVM several times as long as starting a worker does; more where a share
 * stays a module of its own, for a driver to load. The cuts depend on nothing else, so the binary
 * is the same on every machine. */
enum { SHARE_SIZE = 1000, MODULE_SIZE = 4000, MOST_SHARES = 256, MESSAGE_BYTES = 2048 };

typedef struct share {
  kg_request request;
  int kernel_count;
  kg_arena arena;
  kg_text code;
} share;

typedef struct team {
  kg_arena *arena;
  kg_progress *progress;
  const char *stage;
  KG_ARRAY(share) shares;
  int kernel_count;
  atomic_int next, finished, status;
  char message[MESSAGE_BYTES]; /* Of the first failure. */
  kg_llvm_modules built;
} team;

static void cut_shares(team *t, kg_request whole, int64_t least) {
  int64_t total = 0, size = 0;
  for (int i = 0; i < whole.kernel_count; i++)
    total += whole.kernels[i]->code.count;
  least = total / MOST_SHARES > least ? total / MOST_SHARES : least;
  kg_request part = whole;
  part.kernel_count = 0;
  for (int i = 0; i < whole.kernel_count; i++) {
    size += whole.kernels[i]->code.count;
    part.kernel_count++;
    if (size < least && i + 1 < whole.kernel_count)
      continue;
    KG_PUSH(t->arena, t->shares, (share){part, part.kernel_count});
    part.kernels += part.kernel_count;
    part.kernel_count = 0;
    size = 0;
  }
}

static void build_share(void *context) {
  share *s = context;
  s->code.arena = &s->arena;
  kg_submit(&s->request, &s->code);
}

/* False when there is none left to take. */
static bool take_share(team *t) {
  int i = t->next++;
  if (t->status != KGEN_OK || i >= t->shares.count)
    return false;
  kgen_status status = kg_try(build_share, &t->shares.items[i]);
  if (status != KGEN_OK && atomic_compare_exchange_strong(&t->status, &(int){KGEN_OK}, (int)status))
    (void)snprintf(t->message, sizeof t->message, "%s", kgen_error_message());
  t->finished += t->shares.items[i].kernel_count;
  return true;
}

static void take_shares(void *context) {
  while (take_share(context)) {
  }
}

static void build_shares(void *context) {
  team *t = context;
  kg_thread **threads = KG_NEW(t->arena, kg_thread *, t->shares.count);
  int processors = kg_processor_count(), started = 0;
  while (started + 1 < processors && started + 1 < t->shares.count &&
         kg_thread_start(take_shares, t, &threads[started]) == KGEN_OK)
    started++;
  do
    kg_report(t->progress, t->stage, t->finished, t->kernel_count);
  while (take_share(t));
  while (started)
    kg_thread_join(threads[--started]);
  if (t->status != KGEN_OK)
    kg_raise((kgen_status)t->status, "%s", t->message);
  kg_report(t->progress, t->stage, t->kernel_count, t->kernel_count);
  for (int i = 0; i < t->shares.count; i++) {
    const share *s = &t->shares.items[i];
    kg_llvm_module module = {{.arena = t->arena}, s->kernel_count};
    kg_append(&module.code, s->code.data, s->code.size);
    KG_PUSH(t->arena, t->built, module);
  }
}

static kg_llvm_modules run_team(team *t) {
  for (int i = 0; i < t->shares.count; i++)
    t->kernel_count += t->shares.items[i].kernel_count;
  kgen_status status = kg_try(build_shares, t);
  for (int i = 0; i < t->shares.count; i++)
    kg_arena_free(&t->shares.items[i].arena);
  if (status != KGEN_OK)
    kg_reraise(status);
  return t->built;
}

static kg_llvm_modules one_module(kg_arena *arena, kg_llvm_modules shares) {
  kg_llvm_modules whole = {KG_NEW(arena, kg_llvm_module, 1), 1, 1};
  whole.items->code.arena = arena;
  for (int i = 0; i < shares.count; i++)
    whole.items->kernel_count += shares.items[i].kernel_count;
  return whole;
}

/* PTX modules join end to end under one head. */
kg_llvm_modules kg_llvm_join_ptx(kg_arena *arena, kg_llvm_modules shares) {
  static const char last_of_head[] = ".address_size 64\n";
  if (shares.count < 2)
    return shares;
  kg_llvm_modules whole = one_module(arena, shares);
  for (int i = 0; i < shares.count; i++) {
    const char *text = shares.items[i].code.data, *end_of_head = strstr(text, last_of_head);
    KG_ASSERT(end_of_head);
    text = i ? end_of_head + strlen(last_of_head) : text;
    kg_append(&whole.items->code, text, strlen(text));
  }
  return whole;
}

static kg_llvm_modules link_objects(kg_arena *arena, const kg_target *target,
                                    kg_llvm_modules shares) {
  kg_text *objects = KG_NEW(arena, kg_text, shares.count);
  for (int i = 0; i < shares.count; i++)
    objects[i] = shares.items[i].code;
  kg_llvm_modules whole = one_module(arena, shares);
  kg_submit(&(kg_request){*target, KG_TASK_LINK, .input_count = shares.count, .inputs = objects},
            &whole.items->code);
  return whole;
}

/* SPIR-V modules do not join, and old ROCm reads only one object's metadata. */
static bool shares_join(const kg_target *target) {
  return kg_is_cpu(target) || target->isa == KG_ISA_PTX;
}

kg_llvm_modules kg_llvm_build_modules(kg_arena *arena, const kg_target *target,
                                      const kg_tir_kernel *const *kernels, int count,
                                      kg_progress *progress) {
  team t = {arena, progress, "kernels compiled"};
  int64_t began = kg_trace_clock();
  cut_shares(&t, (kg_request){*target, KG_TASK_BUILD, KG_LLVM_BINARY, count, .kernels = kernels},
             shares_join(target) ? SHARE_SIZE : MODULE_SIZE);
  bool links = kg_is_cpu(target) && t.shares.count > 1;
  for (int i = 0; i < t.shares.count && links; i++)
    t.shares.items[i].request.task = KG_TASK_COMPILE;
  kg_llvm_modules built = links ? link_objects(arena, target, run_team(&t)) : run_team(&t);
  kg_trace_stage(began, "llvm");
  return built;
}

void kg_llvm_build(const kg_target *target, const kg_tir_kernel *const *kernels, int count,
                   kg_llvm_output output, kg_text *out) {
  if (output != KG_LLVM_BINARY || !shares_join(target) || !count) {
    kg_submit(&(kg_request){*target, KG_TASK_BUILD, output, count, .kernels = kernels}, out);
    return;
  }
  kg_llvm_modules whole = kg_llvm_build_modules(out->arena, target, kernels, count, NULL);
  if (target->isa == KG_ISA_PTX)
    whole = kg_llvm_join_ptx(out->arena, whole);
  kg_append(out, whole.items->code.data, whole.items->code.size);
}

const char *kg_find_ptxas(kg_arena *arena) {
  const char *path = kg_environment("KGEN_PTXAS"), *toolkit = kg_environment("CUDA_HOME");
  if (path && strcmp(path, "none") == 0)
    return NULL;
  if (path)
    return path;
  path = kg_program_on_path(arena, "ptxas");
  if (!path && toolkit)
    path = kg_program_in(arena, kg_format(arena, "%s/bin", toolkit), "ptxas");
  return path ? path : kg_program_in(arena, "/usr/local/cuda/bin", "ptxas");
}

static kg_request assembling(kg_arena *arena, const kg_target *target) {
  const char *ptxas = kg_find_ptxas(arena);
  if (!ptxas)
    kg_raise(
        KGEN_ERROR_UNAVAILABLE,
        "a cubin needs the CUDA toolkit's ptxas: put it on PATH, or set KGEN_PTXAS to its path");
  return (kg_request){*target, KG_TASK_ASSEMBLE, .input_count = 1, .ptxas = ptxas};
}

void kg_llvm_assemble(const kg_target *target, const kg_text *ptx, kg_text *out) {
  kg_request request = assembling(out->arena, target);
  request.inputs = ptx;
  kg_submit(&request, out);
}

kg_llvm_modules kg_llvm_assemble_modules(kg_arena *arena, const kg_target *target,
                                         kg_llvm_modules ptx, kg_progress *progress) {
  team t = {arena, progress, "kernels assembled"};
  kg_request request = assembling(arena, target);
  for (int i = 0; i < ptx.count; i++) {
    request.inputs = &ptx.items[i].code;
    KG_PUSH(arena, t.shares, (share){request, ptx.items[i].kernel_count});
  }
  int64_t began = kg_trace_clock();
  kg_llvm_modules assembled = run_team(&t);
  kg_trace_stage(began, "ptxas");
  return assembled;
}
