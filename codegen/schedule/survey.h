/* What the scheduler learns about a kernel, and shares between its parts. */
#ifndef KG_CODEGEN_SCHEDULE_SURVEY_H
#define KG_CODEGEN_SCHEDULE_SURVEY_H

#include "codegen/schedule/schedule.h"

/* Shorter folds keep index order. */
enum { KG_SHORTEST_UNORDERED = 16 };

typedef struct kg_access {
  kg_value buffer;
  const kg_term *load; /* Null for a store. */
  kg_expr index;
  int element_bytes;
  double bytes; /* Of the distinct elements that it touches. */
} kg_access;

typedef struct kg_survey {
  kg_kernel *kernel;
  const kg_target *target;
  bool strict;
  uint64_t random;       /* 0, or the state that picks random schedules. */
  kg_steering *steering; /* Null unless the kernel is tuned. */
  kg_terms terms;
  const int *levels;
  KG_ARRAY(kg_access) accesses;
  double outer, inner; /* Typical extents. */
  int64_t longest;     /* The inner extent at most; INT64_MAX if it has no bound. */
  int inner_folds, outer_folds, state_count;
  int fold_passes;               /* Passes that fold over the inner span. */
  bool fixed_outer, fixed_inner; /* Whether those extents are constants. */
  bool last_pass;                /* Whether another must follow them, for stores or outer folds. */
  bool custom,
      ordered; /* Whether a fold has a user's combiner, and whether any keeps index order. */
} kg_survey;

/* Fills in everything from `terms` on. */
void kg_survey_kernel(kg_survey *s);

/* The axis with that tag, or null. */
kg_expr kg_find_axis(const kg_kernel *kernel, int tag);

/* The axis of `span` along which most bytes are contiguous, or null; and those bytes. */
kg_expr kg_best_lane_axis(const kg_survey *s, const kg_span *span, double *bytes);

/* Takes `axis` out of `span`, with those that every index treats as its continuation. */
kg_span kg_take_run(const kg_survey *s, kg_span *span, kg_expr axis);

/* The typical extent of that run. */
double kg_run_extent(const kg_survey *s, const kg_span *span, int lane_axis);

/* `best`, unless schedules are random: then any power of two between the bounds, or either truth.
 * Tuning may take the same, or a power between those and `best`, and mixes them with best choices.
 */
int kg_vary(kg_survey *s, int best, int least, int most);
bool kg_decide(kg_survey *s, bool best);

/* 1, or under tuning from a quarter to 4: a factor for a size that only speed depends on. */
double kg_leeway(kg_survey *s);

/* A modelled time. Tuning adds an error that depends on the option's bytes, to try the runners-up.
 */
double kg_doubt(const kg_survey *s, double time, const void *option, size_t size);

/* The least power of two that reaches `value`, within the bounds. */
int kg_power_reaching(double value, int least, int most);

/* Applies the rescaling and moments rules if the options allow, and surveys the kernel again. */
void kg_go_online(kg_survey *s, kg_schedule *schedule);

/* The same for attention, which may also drop the roundings of its weights to f16 or bf16. */
void kg_go_online_unrounded(kg_survey *s, kg_schedule *schedule);

/* Whether blocks could each fold a segment. */
static inline bool kg_can_split(const kg_survey *s) {
  return s->fold_passes == 1 && !s->outer_folds;
}

/* Each completes a schedule whose family and axes are set, and gives the one that combines. */
void kg_schedule_for_cpu(kg_survey *s, kg_schedule *schedule, kg_schedule *combine);
void kg_schedule_for_gpu(kg_survey *s, kg_schedule *schedule, kg_schedule *combine);

/* Null unless the folds are matrix products. Their columns are the side that holds `lane_axis`, or
 * the better one if that is -1. Raises KGEN_ERROR_LIMIT for a kernel that only attention's
 * schedule could take, where that cannot either. */
const kg_contraction *kg_find_contraction(kg_survey *s, int lane_axis, kg_schedule *schedule);

/* Each completes a DOT or ATTENTION schedule, or returns false where tiles would not serve. */
bool kg_tile_for_gpu(kg_survey *s, const kg_contraction *c, kg_schedule *schedule,
                     kg_schedule *combine);
bool kg_tile_for_cpu(kg_survey *s, const kg_contraction *c, kg_schedule *schedule,
                     kg_schedule *combine);

/* Whether a CPU could keep the factors in bf16, and multiply two steps at once. */
bool kg_can_pair(const kg_survey *s, const kg_contraction *c);
/* How many times as fast as in f32 a CPU then multiplies. */
enum { KG_PAIRED_SPEED = 2, KG_AMX_SPEED = 8 };
/* For choosing which side of a CPU's product lies along its vectors. In multiply-adds of vectors.
 */
double kg_cpu_product_time(const kg_survey *s, const kg_contraction *c);

/* Sets a DOT's unit and tiles, or returns false where warpgroups would not serve. */
bool kg_tile_for_groups(kg_survey *s, const kg_contraction *c, kg_schedule *schedule);

void kg_estimate(const kg_survey *s, kg_nest *nest);
void kg_estimate_tiles(const kg_survey *s, kg_nest *nest);

#endif
