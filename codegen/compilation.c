/* The steps that compiling and explaining share. */
#include "codegen/compilation.h"

#include "base/api.h"
#include "base/cpu.h"
#include "codegen/simplify/simplify.h"
#include "codegen/tune/record.h"
#include "runtime/cache/cache.h"
#include "runtime/trace/hooks.h"

typedef struct call {
  kg_compilation compilation;
  void (*body)(kg_compilation *);
} call;

static const kg_function *simplify(kg_compilation *c, const kgen_graph *graph) {
  return kg_simplify(kg_exprs_create(&c->arena, graph->main->exprs), graph->main,
                     c->options.strict);
}

const kg_function *kg_simplified(kg_compilation *c) {
  if (!c->simplified) {
    int64_t began = kg_trace_clock();
    c->simplified = simplify(c, c->graph);
    c->model = c->options.schedule_like ? simplify(c, c->options.schedule_like) : NULL;
    kg_trace_stage(began, "simplify");
  }
  return c->simplified;
}

static void run(void *context) {
  kg_compilation *c = &((call *)context)->compilation;
  c->progress = (kg_progress){c->options.progress, c->options.progress_context};
  c->targets = kg_read_targets(&c->arena, c->options.targets ? c->options.targets : "host");
  for (int i = 0; i < c->targets.count && c->options.tf32; i++)
    c->targets.items[i].target.capabilities |= KG_MAY_USE_TF32;
  ((call *)context)->body(c);
}

kgen_status kg_begin_compiling(const kgen_compile_options *given, kgen_compile_options *options) {
  KG_RETURN_IF_FAILED(kg_read_options(given, options, sizeof *options));
  options->struct_size = sizeof *options;
  return kg_cache_begin(&options->cache);
}

kgen_status kg_run_compilation(const kgen_graph *graph, const kgen_compile_options *options,
                               void (*body)(kg_compilation *), void *output) {
  call c = {{graph, .output = output}, body};
  KG_RETURN_IF_FAILED(
      kg_read_options(options, &c.compilation.options, sizeof c.compilation.options));
  /* Folded constants and schedules must not depend on how the caller rounds. */
  uint64_t callers_mode = kg_float_mode_reset();
  kgen_status status = kg_try(run, &c);
  kg_float_mode_restore(callers_mode);
  if (c.compilation.progress.begun)
    kg_report(&c.compilation.progress, NULL, 0, 0);
  kg_arena_free(&c.compilation.scratch);
  kg_arena_free(&c.compilation.arena);
  return status;
}

kg_plan kg_plan_for(kg_compilation *c, const kg_target *target) {
  const kg_function *simplified = kg_simplified(c);
  kg_schedule_options options = {target, c->options.strict != 0, c->options.schedule_seed, c->model,
                                 .cuts = c->cuts};
  for (int i = 0; c->records && i < c->targets.count; i++)
    if (target == &c->targets.items[i].target)
      options.tuning = &c->records[i].tuning;
  kg_plan plan = kg_make_plan(&c->arena, &c->scratch, c->graph, simplified, &options, &c->progress);
  const kg_tuning *tuning = options.tuning;
  if (tuning && tuning->count && tuning->forms[tuning->count - 1].form > tuning->groups.count)
    kg_raise(KGEN_ERROR_INVALID, "it is for a kernel that the program does not have");
  return plan;
}

const kg_target *kg_only_target(const kg_compilation *c, const char *what) {
  if (c->targets.count > 1)
    kg_raise(KGEN_ERROR_INVALID,
             "%s takes one target, and %d were named; only a bundle holds several", what,
             c->targets.count);
  return &c->targets.items->target;
}
