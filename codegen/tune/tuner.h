/* The state of one kgen_tune. Everything here raises, and only the caller of kg_tune is left with
 * anything to release. Forms are numbered from 1, and arrays by form leave their first item unused.
 */
#ifndef KG_CODEGEN_TUNE_TUNER_H
#define KG_CODEGEN_TUNE_TUNER_H

#include "codegen/tune/record.h"
#include "kgen/buffer.h"
#include "kgen/reference.h"
#include "kgen/tune.h"

/* What tests put in the place of the clocks, and how they spoil a candidate. Each may be null. */
typedef struct kg_tune_hooks {
  void *context;
  double (*now_ms)(void *context);
  double (*time_ms)(void *context, const char *schedule); /* Of one nest. */
  void (*alter)(void *context, kg_plan *plan);
} kg_tune_hooks;

typedef struct kg_trial_nest {
  int form;
  const char *schedule; /* Only under a test's clock. */
} kg_trial_nest;

typedef KG_ARRAY(kg_trial_nest) kg_trial_launch;

/* The whole program under some choices. */
typedef struct kg_trial {
  kg_choices *choices; /* By form. */
  kgen_program *program;
  KG_ARRAY(kg_trial_launch) launches;
  bool has_other_steps; /* Than launches of nests. */
  double ms, *form_ms;  /* A run's, when it was last timed. */
  bool has_form_times;  /* Without them, each form is given the whole's. */
} kg_trial;

/* A move changes one choice in one direction. */
enum { KG_DOUBTING = 2 * KG_MOST_CHOICES, KG_JUMPING, KG_MOVES };

typedef struct kg_candidate {
  int form;
  kg_choices choices;
  kg_digest schedule;
  double modelled; /* Its time, as a share of the best's. */
  int move, length;
  double gain_ms; /* When it was screened. */
} kg_candidate;

typedef KG_ARRAY(kg_candidate) kg_candidates;

/* What is left to try for one form. */
typedef struct kg_frontier {
  kg_candidates waiting;
  bool is_current;     /* Whether they lie around the best. */
  KG_ARRAY(int) moves; /* Those that change the best's schedule. */
  double best_ns;
  int jumps;                /* Taken since the best changed. */
  float outcomes[KG_MOVES]; /* The time that each last gave, as a share of the best's; else 0. */
  kg_map tried;             /* Schedules. */
} kg_frontier;

typedef struct kg_tuner {
  kgen_device *device;
  kgen_tune_options options;
  kg_tune_hooks hooks;
  kgen_tune_status status;
  double started_ms;
  kg_compilation *c; /* Of the default schedules. Its arena holds the rest. */
  kg_arena *arena;
  int form_count;
  kg_frontier **frontiers; /* By form; null until it is needed. */
  uint64_t random;

  kgen_cache *no_cache; /* Candidates would only crowd the caller's. */
  kg_trial standard, best, screened, combined;

  const kgen_tensor *arguments;
  size_t argument_count, result_count;
  int64_t *dims;
  kgen_tensor *results;
  KG_ARRAY(kgen_buffer *) buffers; /* Of the results, and then of any arguments that were read. */
  void **copies;                   /* By buffer, where the host cannot reach it. */
  kg_map trusted;                  /* Digests of right results. */
  kgen_reference *reference;
  const char *no_reference; /* Why there will be none. */
  double reference_ms;      /* A guess. */
  bool awaits_reference;    /* While a slow one is put off, */
  kg_candidates put_off;    /* and so are the winners that need it. */
} kg_tuner;

kgen_status kg_tune(kgen_device *device, const kgen_graph *graph, const kgen_tensor *arguments,
                    size_t argument_count, const kgen_tune_options *options, kg_tune_hooks hooks,
                    kgen_tune_status *status);

static inline void kg_must(kgen_status status) {
  if (status != KGEN_OK)
    kg_reraise(status);
}

/* The search: search.c */

void kg_search(kg_tuner *t);
/* What the search may still spend, which leaves time to confirm its winner. */
double kg_tuner_ms_left(kg_tuner *t);
/* Reports progress, and says whether the search must end. */
bool kg_tuner_must_end(kg_tuner *t);

/* Candidates: candidates.c */

/* The most promising schedule near `best` that has not been tried. False if there is none. */
bool kg_next_candidate(kg_tuner *t, int form, const kg_choices *best, kg_candidate *candidate);
/* `share` is its time over the best's. */
void kg_note_outcome(kg_tuner *t, const kg_candidate *candidate, double share);
void kg_note_new_best(kg_tuner *t, int form);

/* Trials: trial.c */

/* Builds the choices of `base`, or else the default ones, with those of the candidates. */
void kg_build_trial(kg_tuner *t, kg_trial *trial, const kg_trial *base, kg_candidates changes);
void kg_drop_trial(kg_trial *trial);
kg_tuning kg_tuning_of(kg_tuner *t, const kg_trial *trial);
/* Timing each form as well takes more runs. */
void kg_time_trial(kg_tuner *t, kg_trial *trial, bool by_form);
/* How long it takes without that. */
double kg_timing_cost_ms(const kg_tuner *t);

/* Results: results.c */

typedef enum kg_verdict { KG_RIGHT, KG_WRONG, KG_UNCHECKED, KG_PUT_OFF } kg_verdict;

/* Settles the dimensions, allocates the results and weighs the reference, once the standard trial
 * is built. */
void kg_prepare_results(kg_tuner *t);
/* Takes a trial's results to be right, and so any others with the same bits. */
void kg_trust(kg_tuner *t, const kg_trial *trial);
/* Sets this thread's message where they are wrong or unchecked. */
kg_verdict kg_judge(kg_tuner *t, const kg_trial *trial);
void kg_release_results(kg_tuner *t);

#endif
