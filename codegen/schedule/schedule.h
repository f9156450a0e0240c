/* How a kernel's axes map onto blocks, threads, loops and vectors. */
#ifndef KG_CODEGEN_SCHEDULE_SCHEDULE_H
#define KG_CODEGEN_SCHEDULE_SCHEDULE_H

#include "codegen/schedule/choices.h"
#include "codegen/schedule/contraction.h"
#include "codegen/targets/target.h"

typedef enum kg_family {
  KG_POINTWISE,
  KG_TRANSPOSE, /* Pointwise, with the loads that run the other way staged through a tile. */
  KG_ROWS,      /* Vectors lie along the folds. */
  KG_COLUMNS,   /* Vectors lie across them, and each thread keeps one vector of state. */
  KG_PANELS,   /* The same on a CPU, with many vectors of state, so that memory is read in order. */
  KG_DOT,      /* Sums of products, a tile of rows by columns at a time. */
  KG_ATTENTION /* The same, where one factor is the exponential of a score, rescaled as it goes. */
} kg_family;

enum { KG_MAX_UNROLL = 32, KG_MAX_STAGED = 3 };

/* Plain data. Axes are given by tag. */
typedef struct kg_schedule {
  kg_family family;
  int lane_axis;   /* The axis that vectors lie along; -1 if there is none. */
  int staged_axis; /* TRANSPOSE: the one that the staged loads lie along. */
  int vector;      /* Lanes. */
  int unroll;      /* Vectors that a thread takes in one step. */
  int along;       /* Threads of a block that share one sweep, */
  int across;      /* and how many sweeps it runs side by side. */
  int64_t segment; /* Elements of the sweep that one block takes; 0 for all. Splits any folds. */
  int64_t tile; /* TRANSPOSE, PANELS: a block's extent across. ROWS with outer folds: its rows. */
  /* Nonzero where sizes are symbolic. The segment, or else the tile of rows, is then the shortest,
   * and a launch takes the multiple of it that leaves about this many blocks. */
  int blocks;
  /* DOT and ATTENTION. `lane_axis` is among the columns, of which a block takes `tile`. */
  int64_t rows;  /* Those that a block takes. */
  int64_t depth; /* Inner positions that it stages at a time. */
  int height;    /* On a CPU, the sums in registers are this many by `unroll` vectors. */
  /* On a GPU they are that many fragments of this unit (codegen/targets/units.h). A block has
   * `across` warps down the rows, and `along` threads across the columns. */
  int unit, stages;
  kgen_dtype weights; /* What the program rounds attention's weights to, if f16 or bf16. */
  bool contracts;     /* Whether products join their sums as FMAs. */
  bool paired;   /* On a CPU, whether bf16 factors stay narrow and multiply two steps at once. */
  bool amx;      /* Whether they then multiply in tiles, and `height` is 16 or 32. */
  bool resident; /* What one pass over a row computes is kept for the next. */
  bool online;   /* Folds that depend on others were merged with them where a rule allowed. */
} kg_schedule;

typedef enum kg_phase {
  KG_PHASE_WHOLE,
  KG_PHASE_PARTIAL, /* Leaves the states of split or outer folds in memory, a set for each block. */
  KG_PHASE_COMBINE  /* Merges those, and computes what depends on them. */
} kg_phase;

/* One launch of a scheduled kernel. The grid counts batch, segments and tiles, slowest first. */
typedef struct kg_nest {
  const kg_kernel *kernel;
  kg_schedule schedule;
  kg_phase phase;
  kg_span batch;
  kg_span rows;    /* DOT and ATTENTION. Cut into tiles, which count faster than the columns'. */
  kg_span columns; /* Cut into tiles. Empty for POINTWISE and ROWS. */
  kg_span major, minor; /* Swept by two nested loops. Segments cut the major one, if it has axes. */
  const kg_contraction *contraction;        /* DOT and ATTENTION. */
  kg_expr segments, tiles, row_tiles, grid; /* `tiles` is those of the columns times `row_tiles`. */
  kg_expr segment_length, tile_rows;        /* At a launch; null without segments, or such tiles. */
  kg_expr partials;                         /* Sets of states between the two phases, */
  kg_expr states;                           /* and the length of each. */
  kg_expr streams;                          /* The condition for stores to bypass the caches. */
  /* Estimates, at typical sizes. */
  double bytes_read, bytes_written, flops, operations, nanoseconds;
  int form; /* Its group's, where the options have a tuning. */
  bool is_tuned;
} kg_nest;

typedef struct kg_nests {
  int count;
  kg_nest items[2];
} kg_nests;

typedef struct kg_schedule_options {
  const kg_target *target;
  bool strict;
  uint64_t seed;            /* Nonzero picks among the legal schedules at random. */
  const kg_function *model; /* Null, or the function whose sizes the choices are made for. */
  struct kg_tuning *tuning; /* Null, or the choices for the program's kernels; */
  kg_steering *steering;    /* and for the one at hand. */
  struct kg_cuts *cuts;     /* Null, or where fusion says why it kept groups apart. */
} kg_schedule_options;

/* Takes the schedules of `like`, or chooses them if that is null. Raises KGEN_ERROR_LIMIT if no
 * launch can hold the kernel. */
kg_nests kg_schedule_kernel(kg_kernel *kernel, const kg_schedule_options *options,
                            const kg_nests *like);

/* Raises unless `function` is `model` at sizes that are no larger. */
void kg_check_model(const kg_function *function, const kg_function *model);

static inline bool kg_is_tiled(kg_family family) {
  return family == KG_DOT || family == KG_ATTENTION;
}

const char *kg_family_name(kg_family family);
void kg_print_schedule(kg_text *out, const kg_nest *nest);

/* An expression's value when every symbolic size is a typical one. */
double kg_typical(kg_expr e);

/* About how far an index moves when an axis steps by one. */
double kg_stride(kg_expr index, kg_expr axis);

/* What `axis` is multiplied by in `e`; null if it also appears in any other way. */
kg_expr kg_coefficient(kg_exprs *exprs, kg_expr e, kg_expr axis);

/* Whether stepping `slow` moves `index` as far as a whole turn of `fast` does. */
bool kg_continues(kg_exprs *exprs, kg_expr index, kg_expr slow, kg_expr fast);

/* By term id: how many passes over the inner span must finish before the term can be computed. */
const int *kg_term_levels(const kg_kernel *kernel, kg_terms terms);

/* Whether, of two phases, it is the combining one that makes this store. */
static inline bool kg_waits_for_partials(const kg_store *store, int level, bool has_outer_folds) {
  return has_outer_folds ? store->reach == KG_REACH_INNER
                         : store->reach != KG_REACH_ALL || level > 0;
}

/* Whether a transposing nest reads this term through its tile. */
bool kg_is_staged(const kg_term *term, kg_expr lane_axis, kg_expr staged_axis);

#endif
