/* The search. A round compiles the program once, with a new schedule for each form that takes much
 * of its time, and times the forms apart. Those that look faster then meet the best so far in a
 * duel, and take its place if they win and are right. Last, the best meets the default schedules.
 */
#include "codegen/tune/tuner.h"
#include "runtime/cache/cache.h"
#include "runtime/timing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* A duel times both sides in turns. A win scores 1 and anything else -2, so a challenger that is no
 * faster reaches 5 in under one duel of ten, and 10 in under one of a hundred. */
enum { LOSS = 2, SEARCH_SCORE = 5, FINAL_SCORE = 10, MOST_TURNS = 31, FIRST_TIMINGS = 3 };
enum { KEPT_TURNS = FINAL_SCORE + 2 * (1 + LOSS) }; /* Enough for a winner that loses twice. */

/* Shares of a time: what counts as a win, */
static const double WIN = 0.99;
/* a gain of a form's own and of the whole's that is worth a duel, and one that is worth storing; */
static const double FORM_GAIN = 0.03, WHOLE_GAIN = 0.005, STORED_GAIN = 0.02;
/* and a form that is worth tuning. */
static const double HOT = 0.02;
/* The share of the budget that a reference may take at once, and how far its guess may be out. */
static const double QUICK = 0.02, CAUTION = 3;

double kg_tuner_ms_left(kg_tuner *t) {
  t->status.elapsed_ms = t->hooks.now_ms(t->hooks.context) - t->started_ms;
  return t->options.budget_ms - t->status.elapsed_ms - 2 * KEPT_TURNS * kg_timing_cost_ms(t);
}

bool kg_tuner_must_end(kg_tuner *t) {
  kgen_tune_status *s = &t->status;
  bool is_late = kg_tuner_ms_left(t) <= 0;
  bool stops = t->options.progress && t->options.progress(t->options.progress_context, s);
  if (!s->ending)
    s->ending = stops ? KGEN_TUNE_STOPPED : is_late ? KGEN_TUNE_BUDGET_SPENT : KGEN_TUNE_RUNNING;
  return s->ending;
}

static kg_trial *best_of(kg_tuner *t) { return t->best.program ? &t->best : &t->standard; }

/* Of the forms that the changes are for; or with none, of the whole. */
static double ms_of(const kg_trial *trial, kg_candidates changes) {
  double ms = changes.count ? 0 : trial->ms;
  for (int i = 0; i < changes.count; i++)
    ms += trial->form_ms[changes.items[i].form];
  return ms;
}

typedef struct duel {
  bool is_won;
  double holder_ms, share; /* Medians, of the whole: its time, and the challenger's over that. */
} duel;

/* A duel without changes is the final one, for which time was kept. */
static bool is_cut_short(kg_tuner *t, kg_candidates changes, size_t turns) {
  bool ends = kg_tuner_must_end(t);
  return changes.count ? ends : turns >= KEPT_TURNS && t->status.elapsed_ms > t->options.budget_ms;
}

static duel fight(kg_tuner *t, kg_trial *holder, kg_trial *challenger, kg_candidates changes) {
  double times[MOST_TURNS], shares[MOST_TURNS];
  int score = 0, goal = changes.count ? SEARCH_SCORE : FINAL_SCORE;
  size_t turns = 0;
  do {
    kg_time_trial(t, turns % 2 ? holder : challenger, changes.count);
    kg_time_trial(t, turns % 2 ? challenger : holder, changes.count);
    score += ms_of(challenger, changes) < WIN * ms_of(holder, changes) ? 1 : -LOSS;
    times[turns] = holder->ms;
    shares[turns++] = holder->ms > 0 ? challenger->ms / holder->ms : 1;
  } while (!is_cut_short(t, changes, turns) && score < goal && score > -goal / 2 - 1 &&
           turns < MOST_TURNS);
  return (duel){score >= goal, kg_summarise_times(times, turns).median_ms,
                kg_summarise_times(shares, turns).median_ms};
}

typedef struct match {
  kg_tuner *t;
  kg_candidates changes; /* In the trial at hand. */
  kg_verdict verdict;
} match;

static void crown(kg_tuner *t, kg_trial *winner, double share) {
  kg_drop_trial(&t->best);
  t->best = *winner;
  *winner = (kg_trial){0};
  t->status.best_ms *= fmin(share, 1);
  t->status.tuned_kernels = (size_t)kg_tuning_of(t, &t->best).count;
}

/* Keeps only the changes that look faster. */
static void screen(match *r) {
  kg_tuner *t = r->t;
  kg_trial *best = best_of(t);
  kg_build_trial(t, &t->screened, best, r->changes);
  kg_time_trial(t, &t->screened, true);
  kg_time_trial(t, best, true);
  int kept = 0;
  for (int i = 0; i < r->changes.count; i++) {
    kg_candidate change = r->changes.items[i];
    double before = best->form_ms[change.form], gain = before - t->screened.form_ms[change.form];
    kg_note_outcome(t, &change, before > 0 ? 1 - gain / before : 1);
    change.gain_ms = gain;
    if (gain > FORM_GAIN * before && gain > WHOLE_GAIN * best->ms)
      r->changes.items[kept++] = change;
  }
  r->changes.count = kept;
}

static bool is_right(match *r, const kg_trial *trial) {
  r->verdict = kg_judge(r->t, trial);
  return r->verdict == KG_RIGHT;
}

static void play(void *context) {
  match *r = context;
  kg_tuner *t = r->t;
  int screened = r->changes.count;
  screen(r);
  if (!r->changes.count || kg_tuner_must_end(t))
    return;
  kg_trial *challenger = r->changes.count < screened ? &t->combined : &t->screened;
  if (challenger == &t->combined)
    kg_build_trial(t, challenger, best_of(t), r->changes);
  /* The check costs less than a duel, once the reference is settled. */
  bool checks_first = t->reference || t->no_reference;
  if (checks_first && !is_right(r, challenger))
    return;
  duel outcome = fight(t, best_of(t), challenger, r->changes);
  /* A kernel can gain at the cost of the next, as by leaving less in the cache. */
  if (!outcome.is_won || outcome.share > 1 + WHOLE_GAIN ||
      (!checks_first && !is_right(r, challenger)))
    return;
  crown(t, challenger, outcome.share);
  for (int i = 0; i < r->changes.count; i++)
    kg_note_new_best(t, r->changes.items[i].form);
}

static void count_discarded(kgen_tune_status *s, bool failed, kg_verdict verdict) {
  size_t *count = failed ? &s->failed : verdict == KG_WRONG ? &s->wrong : &s->unchecked;
  char *first = failed                ? s->first_failed
                : verdict == KG_WRONG ? s->first_wrong
                                      : s->first_unchecked;
  if (!(*count)++)
    (void)snprintf(first, sizeof s->first_failed, "%s", kgen_error_message());
}

/* A fault among several changes is found by trying each alone. */
static void play_round(kg_tuner *t, kg_candidates changes) {
  match r = {t, changes};
  bool failed = kg_try(play, &r) != KGEN_OK;
  if (!failed && r.verdict == KG_RIGHT)
    return;
  if (r.changes.count == 1 && !failed && r.verdict == KG_PUT_OFF)
    KG_PUSH(t->arena, t->put_off, r.changes.items[0]);
  else if (r.changes.count == 1)
    count_discarded(&t->status, failed, r.verdict);
  for (int i = 0; r.changes.count > 1 && i < r.changes.count && !kg_tuner_must_end(t); i++)
    play_round(t, (kg_candidates){&r.changes.items[i], 1, 1});
}

static int by_gain(const void *a, const void *b) {
  double first = ((const kg_candidate *)a)->gain_ms, second = ((const kg_candidate *)b)->gain_ms;
  return (first < second) - (first > second);
}

/* A slow reference waits until the search has done without it all that it can, or time runs short.
 */
static void play_put_off(kg_tuner *t) {
  kg_candidates waiting = t->put_off;
  t->put_off = (kg_candidates){0};
  t->awaits_reference = false;
  qsort(waiting.items, (size_t)waiting.count, sizeof *waiting.items, by_gain);
  for (int i = 0; i < waiting.count; i++)
    if (!kg_tuner_must_end(t)) {
      play_round(t, (kg_candidates){&waiting.items[i], 1, 1});
    } else {
      kg_fail(KGEN_ERROR_LIMIT, "the search ended before the reference was evaluated");
      count_discarded(&t->status, false, KG_UNCHECKED);
    }
}

static void play_rounds(kg_tuner *t) {
  kg_candidates changes = {KG_NEW(t->arena, kg_candidate, t->form_count), 0, t->form_count};
  t->status.stage = "searching";
  while (!kg_tuner_must_end(t)) {
    const kg_trial *best = best_of(t);
    changes.count = 0;
    for (int form = 1; form <= t->form_count; form++)
      if (best->form_ms[form] > HOT * best->ms)
        changes.count +=
            kg_next_candidate(t, form, &best->choices[form], &changes.items[changes.count]);
    t->status.candidates += (size_t)changes.count;
    if (changes.count)
      play_round(t, changes);
    if (t->put_off.count && (!changes.count || kg_tuner_ms_left(t) < CAUTION * t->reference_ms))
      play_put_off(t);
    else if (!changes.count)
      t->status.ending = KGEN_TUNE_EXHAUSTED;
  }
  if (t->put_off.count)
    play_put_off(t);
  kg_drop_trial(&t->screened);
  kg_drop_trial(&t->combined);
}

static void time_default(kg_tuner *t) {
  kg_compilation *c = t->c;
  t->status.stage = "timing the default";
  c->records = KG_NEW(t->arena, kg_record, 1);
  (void)kg_plan_for(c, kg_only_target(c, "tuning"));
  t->form_count = c->records->tuning.groups.count;
  t->frontiers = KG_NEW(t->arena, kg_frontier *, t->form_count + 1);
  kg_build_trial(t, &t->standard, NULL, (kg_candidates){0});
  kg_prepare_results(t);
  kg_trust(t, &t->standard);
  for (int i = 0; i < FIRST_TIMINGS && (!i || !kg_tuner_must_end(t)); i++) {
    kg_time_trial(t, &t->standard, true);
    t->status.default_ms = i ? fmin(t->status.default_ms, t->standard.ms) : t->standard.ms;
    t->status.best_ms = t->status.default_ms;
  }
  t->awaits_reference = t->reference_ms > QUICK * t->options.budget_ms;
}

typedef struct resumption {
  kg_tuner *t;
  kg_record record;
} resumption;

/* The stored winner was checked when it was stored, so only proof that it is wrong bars it. */
static void resume(void *context) {
  const resumption *r = context;
  kg_tuner *t = r->t;
  kg_candidates changes = {0};
  for (int i = 0; i < r->record.tuning.count; i++) {
    kg_tuned_form tuned = r->record.tuning.forms[i];
    if (tuned.form > t->form_count)
      return;
    KG_PUSH(t->arena, changes, (kg_candidate){tuned.form, tuned.choices});
  }
  kg_build_trial(t, &t->screened, NULL, changes);
  if (kg_judge(t, &t->screened) == KG_WRONG) {
    count_discarded(&t->status, false, KG_WRONG);
    return;
  }
  kg_trust(t, &t->screened);
  kg_time_trial(t, &t->screened, true);
  crown(t, &t->screened, t->screened.ms / t->standard.ms);
}

static void confirm(kg_tuner *t, bool resumed) {
  kgen_tune_status *s = &t->status;
  kg_compilation *c = t->c;
  s->stage = "confirming the best";
  duel last = {.share = 1};
  if (t->best.program) {
    last = fight(t, &t->standard, &t->best, (kg_candidates){0});
    s->default_ms = last.holder_ms;
  }
  /* What won before need only be ahead, so that a noisy machine does not undo a quiet one. */
  bool wins = resumed ? last.share < 1 : last.is_won && last.share < 1 - STORED_GAIN;
  kg_tuning tuning = wins ? kg_tuning_of(t, &t->best) : (kg_tuning){0};
  s->best_ms = s->default_ms * (wins ? last.share : 1);
  s->tuned_kernels = (size_t)tuning.count;
  if (wins && !kg_cache_is_on(c->options.cache))
    kg_cache_warn(c->options.cache, "the tuned schedules were not kept, as the cache is off");
  if (wins || (!c->options.untuned && s->ending != KGEN_TUNE_STOPPED))
    kg_keep_record(c, &c->targets.items->target, &tuning);
}

void kg_search(kg_tuner *t) {
  time_default(t);
  resumption r = {t};
  if (!t->c->options.untuned && kg_recall_record(t->c, &t->c->targets.items->target, &r.record) &&
      kg_try(resume, &r) == KGEN_ERROR_OUT_OF_MEMORY)
    kg_reraise(KGEN_ERROR_OUT_OF_MEMORY);
  bool resumed = t->best.program;
  play_rounds(t);
  confirm(t, resumed);
  t->status.stage = "done";
  (void)kg_tuner_ms_left(t);
}
