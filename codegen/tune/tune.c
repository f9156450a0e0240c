/* kgen_tune: checks what it is given, runs the search, and releases what that held. */
#include "base/api.h"
#include "base/os.h"
#include "codegen/tune/tuner.h"
#include "runtime/cache/cache.h"

#include <string.h>

enum { DEFAULT_BUDGET_MS = 20000 };

static double read_clock(void *context) {
  (void)context;
  return (double)kg_now_ns() * 1e-6;
}

static void search(void *context) { kg_search(context); }

static void tune(kg_compilation *c) {
  kg_tuner *t = c->output;
  t->c = c;
  t->arena = t->trusted.arena = &c->arena;
  c->device = kgen_device_get_info(t->device);
  kgen_status status = kg_try(search, t);
  kg_trial *trials[] = {&t->standard, &t->best, &t->screened, &t->combined};
  for (size_t i = 0; i < KG_COUNT(trials); i++)
    kg_drop_trial(trials[i]);
  kg_release_results(t);
  kg_must(status);
}

static kgen_status check_request(const kg_tuner *t, const kgen_compile_options *compile) {
  if (!(t->options.budget_ms > 0))
    return kg_fail(KGEN_ERROR_INVALID, "a tuning budget must be positive");
  if (compile->schedule_seed || compile->schedule_like)
    return kg_fail(KGEN_ERROR_INVALID, "random or borrowed schedules cannot be tuned");
  for (size_t i = 0; i < t->argument_count; i++)
    if (t->arguments[i].strides)
      return kg_fail(KGEN_ERROR_INVALID, "argument %zu has strides; tuning takes dense ones", i);
  return KGEN_OK;
}

static kgen_status tune_with(kg_tuner *t, const kgen_graph *graph, kgen_compile_options compile) {
  KG_RETURN_IF_FAILED(check_request(t, &compile));
  compile.targets = compile.targets ? compile.targets : kgen_device_target(t->device);
  compile.progress = NULL;
  KG_RETURN_IF_FAILED(kgen_cache_open(
      &(kgen_cache_options){sizeof(kgen_cache_options), .mode = KGEN_CACHE_OFF}, &t->no_cache));
  kgen_status status = kg_run_compilation(graph, &compile, tune, t);
  (void)kgen_cache_close(t->no_cache);
  return status;
}

kgen_status kg_tune(kgen_device *device, const kgen_graph *graph, const kgen_tensor *arguments,
                    size_t argument_count, const kgen_tune_options *options, kg_tune_hooks hooks,
                    kgen_tune_status *status) {
  if (status && status->struct_size < sizeof status->struct_size)
    return kg_fail(KGEN_ERROR_INVALID, "set the status's struct_size first");
  hooks.now_ms = hooks.now_ms ? hooks.now_ms : read_clock;
  kg_tuner t = {device,
                .hooks = hooks,
                .status = {sizeof t.status},
                .started_ms = hooks.now_ms(hooks.context),
                .arguments = arguments,
                .argument_count = argument_count};
  KG_RETURN_IF_FAILED(kg_read_options(options, &t.options, sizeof t.options));
  t.options.budget_ms = t.options.budget_ms != 0 ? t.options.budget_ms : DEFAULT_BUDGET_MS;
  kgen_compile_options compile;
  KG_RETURN_IF_FAILED(kg_begin_compiling(t.options.compile, &compile));
  kgen_status outcome = tune_with(&t, graph, compile);
  kg_cache_end(compile.cache);
  if (outcome == KGEN_OK && status) {
    t.status.struct_size =
        status->struct_size < sizeof t.status ? status->struct_size : sizeof t.status;
    memcpy(status, &t.status, t.status.struct_size);
  }
  return outcome;
}

kgen_status kgen_tune(kgen_device *device, const kgen_graph *graph, const kgen_tensor *arguments,
                      size_t argument_count, const kgen_tune_options *options,
                      kgen_tune_status *status) {
  KG_REQUIRE(device);
  KG_REQUIRE(graph);
  if (argument_count)
    KG_REQUIRE(arguments);
  return kg_tune(device, graph, arguments, argument_count, options, (kg_tune_hooks){0}, status);
}
