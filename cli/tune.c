/* kgen tune. */
#include "kgen/tune.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/platform.h"
#include "cli/session.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_BUDGET_S = 20, REDRAW_MS = 100, LOGGED_MS = 5000 };

typedef struct progress {
  const char *file;
  double budget_ms, due_ms;
  bool redraws; /* On a terminal. Anywhere else it adds a line now and then. */
  int width;
} progress;

static void wipe(progress *p) {
  if (p->width)
    (void)fprintf(stderr, "\r%*s\r", p->width, "");
  p->width = 0;
}

static int show(void *context, const kgen_tune_status *now) {
  progress *p = context;
  if (now->elapsed_ms >= p->due_ms) {
    p->due_ms = now->elapsed_ms + (p->redraws ? REDRAW_MS : LOGGED_MS);
    wipe(p);
    int width =
        fprintf(stderr, "%s: %.0f of %.3g s, %zu tried, %.4g -> %.4g ms, %s%s",
                p->redraws ? "kgen" : p->file, now->elapsed_ms / 1000, p->budget_ms / 1000,
                now->candidates, now->default_ms, now->best_ms, now->stage, p->redraws ? "" : "\n");
    p->width = p->redraws ? width : 0;
    (void)fflush(stderr);
  }
  return platform_was_interrupted();
}

static const char *ending_of(const kgen_tune_status *found) {
  return found->ending == KGEN_TUNE_STOPPED     ? "interrupted"
         : found->ending == KGEN_TUNE_EXHAUSTED ? "nothing left to try"
                                                : "budget spent";
}

static void print_json(const session *s, const kgen_tune_status *found) {
  cJSON *line = cJSON_CreateObject();
  cJSON_AddStringToObject(line, "file", s->file->name);
  cJSON_AddStringToObject(line, "device", kgen_device_get_info(s->device)->name);
  cJSON *dims = cJSON_AddObjectToObject(line, "dims");
  for (size_t i = 0; i < s->signature->dim_count; i++)
    json_add_integer(dims, s->signature->dims[i].name, s->dims[i]);
  cJSON_AddNumberToObject(line, "default_ms", found->default_ms);
  cJSON_AddNumberToObject(line, "best_ms", found->best_ms);
  json_add_integer(line, "tuned_kernels", (int64_t)found->tuned_kernels);
  json_add_integer(line, "candidates", (int64_t)found->candidates);
  json_add_integer(line, "failed", (int64_t)found->failed);
  json_add_integer(line, "wrong", (int64_t)found->wrong);
  json_add_integer(line, "unchecked", (int64_t)found->unchecked);
  json_add_integer(line, "elapsed_ms", (int64_t)found->elapsed_ms);
  cJSON_AddStringToObject(line, "ending", ending_of(found));
  json_print(line);
}

/* Tuning may batch or split launches, so the two plans are not compared kernel by kernel. */
static void print_tuned_kernels(const kgen_graph *graph, kgen_compile_options settings) {
  kgen_report *plan = NULL;
  settings.untuned = 0;
  (void)kgen_explain(graph, &settings, &plan);
  for (size_t i = 0; i < kgen_report_kernel_count(plan); i++) {
    const kgen_kernel_report *kernel = kgen_report_kernel(plan, i);
    size_t first = 0;
    while (strcmp(kgen_report_kernel(plan, first)->name, kernel->name) != 0)
      first++;
    if (kernel->is_tuned && first == i)
      printf("  %s: %s\n", kernel->name, kernel->schedule);
  }
  kgen_report_release(plan);
}

static void print_discarded(size_t count, const char *kind, const char *first) {
  if (count)
    printf("  %zu discarded %s%s %s\n", count, kind, count > 1 ? "; the first:" : ":", first);
}

static void print_text(const session *s, const kgen_tune_status *found) {
  printf("%s on %s", s->file->name, kgen_device_get_info(s->device)->name);
  for (size_t i = 0; i < s->signature->dim_count; i++)
    printf("%s %s=%lld", i ? "" : " at", s->signature->dims[i].name, (long long)s->dims[i]);
  if (found->tuned_kernels)
    printf(": tuned from %.4g ms to %.4g ms, %.2f times as fast\n", found->default_ms,
           found->best_ms, found->default_ms / found->best_ms);
  else
    printf(": the default schedules stay, at %.4g ms\n", found->default_ms);
  printf("  %zu candidate%s in %.1f s; %s\n", found->candidates, found->candidates == 1 ? "" : "s",
         found->elapsed_ms / 1000, ending_of(found));
  if (!found->candidates && found->ending == KGEN_TUNE_BUDGET_SPENT)
    printf("  give a larger --budget: the search keeps time back to confirm a winner\n");
  print_discarded(found->failed, "for failing to compile or launch", found->first_failed);
  print_discarded(found->wrong, "for wrong results", found->first_wrong);
  print_discarded(found->unchecked, "unchecked", found->first_unchecked);
}

static outcome tune_graph(session *s, const kgen_graph *graph) {
  TRY(source_report(s->file, session_compile(s, graph)));
  TRY(session_take_inputs(s));
  if (!has_flag(s->given, FLAG_INPUTS))
    TRY(session_invent_arguments(s, true));
  kgen_compile_options settings = compile_options_of(s->given, kgen_device_target(s->device));
  const char *budget = flag_text(s->given, FLAG_BUDGET);
  progress p = {s->file->name, 1000 * (budget ? strtod(budget, NULL) : DEFAULT_BUDGET_S),
                .redraws = platform_is_terminal(stderr)};
  p.due_ms = p.redraws ? REDRAW_MS : LOGGED_MS;
  kgen_tune_options wanted = {
      sizeof wanted, &settings, s->dims, p.budget_ms, rotation_bytes_of(s->given, s->device),
      show,          &p};
  kgen_tune_status found = {sizeof found};
  platform_defer_interrupts(true);
  kgen_status status =
      kgen_tune(s->device, graph, s->tensors, s->signature->argument_count, &wanted, &found);
  platform_defer_interrupts(false);
  wipe(&p);
  TRY(source_report(s->file, status));
  if (has_flag(s->given, FLAG_JSON)) {
    print_json(s, &found);
  } else {
    print_text(s, &found);
    if (found.tuned_kernels)
      print_tuned_kernels(graph, settings);
  }
  (void)fflush(stdout);
  return SUCCEEDED;
}

static outcome tune(session *s) {
  kgen_graph *graph = NULL;
  TRY(source_require_text(s->file));
  TRY(source_parse(s->file, &graph));
  outcome result = tune_graph(s, graph);
  kgen_graph_release(graph);
  if (platform_was_interrupted()) {
    print_cache_warnings();
    platform_end_as_interrupted();
  }
  return result;
}

outcome command_tune(const options *given) {
  TRY(refuse_both(given, FLAG_ROTATE, FLAG_NO_ROTATE));
  kgen_cache_info cache = {.struct_size = sizeof cache};
  if (kgen_cache_get_info(NULL, &cache) == KGEN_OK && cache.mode != KGEN_CACHE_ON)
    print_warning("KGEN_CACHE is not on, so what tuning finds will not be kept");
  return for_each_file(given, tune);
}
