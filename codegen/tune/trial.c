/* Compiling the program under some choices, and timing it and each of its forms. */
#include "codegen/package.h"
#include "codegen/tune/tuner.h"
#include "kgen/timing.h"

#include <math.h>
#include <string.h>

/* A timing is the median of the runs that fill this long. */
enum { TIMED_MS = 4, MOST_RUNS = 63 };

kg_tuning kg_tuning_of(kg_tuner *t, const kg_trial *trial) {
  KG_ARRAY(kg_tuned_form) forms = {0};
  for (int form = 1; form <= t->form_count; form++)
    if (memcmp(&trial->choices[form], &(kg_choices){0}, sizeof(kg_choices)) != 0)
      KG_PUSH(t->arena, forms, (kg_tuned_form){form, trial->choices[form]});
  return (kg_tuning){forms.items, forms.count};
}

typedef struct building {
  kg_tuner *t;
  kg_trial *trial;
} building;

static void list_launches(kg_tuner *t, kg_trial *trial, const kg_plan *plan) {
  for (int i = 0; i < plan->launches.count; i++) {
    const kg_plan_launch *step = &plan->launches.items[i];
    kg_trial_launch launch = {0};
    for (int j = 0; j < step->nests.count; j++) {
      kg_text schedule = {.arena = t->arena};
      if (t->hooks.time_ms)
        kg_print_schedule(&schedule, step->nests.items[j]);
      KG_PUSH(t->arena, launch, (kg_trial_nest){step->nests.items[j]->form, schedule.data});
    }
    if (step->action == KG_DO_KERNEL)
      KG_PUSH(t->arena, trial->launches, launch);
    trial->has_other_steps |= !launch.count;
  }
}

static void build(kg_compilation *c) {
  const building *b = c->output;
  kg_tuner *t = b->t;
  kg_record record = {.tuning = kg_tuning_of(t, b->trial)};
  c->records = KG_COPY(&c->arena, kg_record, &record, 1);
  kg_plan plan = kg_plan_for(c, &c->targets.items->target);
  if (t->hooks.alter)
    t->hooks.alter(t->hooks.context, &plan);
  list_launches(t, b->trial, &plan);
  kg_package *package = kg_package_begin(&c->arena, c->graph);
  kg_build_variant(c, package, &plan, c->targets.items->cubin_only);
  kg_text bundle = {.arena = &c->arena};
  kg_bundle_write(&package->bundle, &bundle);
  kg_must(kgen_program_load_using(t->device, bundle.data, bundle.size, t->no_cache,
                                  &b->trial->program));
}

void kg_build_trial(kg_tuner *t, kg_trial *trial, const kg_trial *base, kg_candidates changes) {
  kg_drop_trial(trial);
  trial->choices = KG_NEW(t->arena, kg_choices, t->form_count + 1);
  trial->form_ms = KG_NEW(t->arena, double, t->form_count + 1);
  for (int form = 1; base && form <= t->form_count; form++)
    trial->choices[form] = base->choices[form];
  for (int i = 0; i < changes.count; i++)
    trial->choices[changes.items[i].form] = changes.items[i].choices;
  kg_must(kg_run_compilation(t->c->graph, &t->c->options, build, &(building){t, trial}));
}

void kg_drop_trial(kg_trial *trial) {
  kgen_program_release(trial->program);
  *trial = (kg_trial){0};
}

static size_t runs_of(const kg_tuner *t) {
  double ms = t->status.default_ms;
  return ms > 0 ? (size_t)fmax(1, fmin(TIMED_MS / ms, MOST_RUNS)) : 1;
}

double kg_timing_cost_ms(const kg_tuner *t) {
  return (double)(runs_of(t) + 1) * t->status.default_ms;
}

/* Nests that share a launch share its time. */
static void add_step(void *context, const kgen_step_timing *step) {
  kg_trial *trial = context;
  trial->has_form_times = true;
  if (step->kernel < 0 || step->kernel >= trial->launches.count)
    return;
  const kg_trial_launch *launch = &trial->launches.items[step->kernel];
  for (int i = 0; i < launch->count; i++)
    trial->form_ms[launch->items[i].form] += step->median_ms * step->launches / launch->count;
}

static void time_by_hook(const kg_tuner *t, kg_trial *trial) {
  trial->ms = 0;
  for (int i = 0; i < trial->launches.count; i++)
    for (int j = 0; j < trial->launches.items[i].count; j++) {
      kg_trial_nest nest = trial->launches.items[i].items[j];
      double ms = t->hooks.time_ms(t->hooks.context, nest.schedule);
      trial->form_ms[nest.form] += ms;
      trial->ms += ms;
    }
}

void kg_time_trial(kg_tuner *t, kg_trial *trial, bool by_form) {
  memset(trial->form_ms, 0, (size_t)(t->form_count + 1) * sizeof *trial->form_ms);
  if (t->hooks.time_ms) {
    time_by_hook(t, trial);
    return;
  }
  bool has_parts = t->form_count > 1 || trial->has_other_steps;
  kgen_timing_options options = {sizeof options,
                                 t->dims,
                                 .warm_up_ms = -1,
                                 .runs = runs_of(t),
                                 .rotation_bytes = t->options.rotation_bytes,
                                 .visit_step = by_form && has_parts ? add_step : NULL,
                                 .context = trial};
  kgen_timing timing = {sizeof timing};
  trial->has_form_times = false;
  kg_must(kgen_time(trial->program, t->arguments, t->argument_count, t->results, t->result_count,
                    &options, &timing));
  trial->ms = timing.median_ms;
  for (int form = 1; form <= t->form_count && !trial->has_form_times; form++)
    trial->form_ms[form] = trial->ms;
}
