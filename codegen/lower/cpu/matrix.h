/* What a CPU's matrix products are made of: matrices in scratch, staging a factor into one,
 * multiplying in registers, and the epilogue. Vectors have the schedule's lanes throughout. */
#ifndef KG_CODEGEN_LOWER_CPU_MATRIX_H
#define KG_CODEGEN_LOWER_CPU_MATRIX_H

#include "codegen/lower/nest.h"
#include "codegen/lower/runs.h"

enum { KG_MAX_HEIGHT = 8, KG_MAX_SUMS = 32 };

/* Scratch: matrix.c */

/* Element (line, position) is at origin + line * pitch + position. */
typedef struct kg_matrix {
  int memory;
  kgen_dtype dtype;
  kg_expr origin;
  int64_t pitch;
} kg_matrix;

/* With room for whole squares of vectors. */
kg_matrix kg_new_matrix(kg_emitter *e, kgen_dtype dtype, int64_t lines, int64_t length);
/* The part that starts at this element. */
kg_matrix kg_submatrix(kg_emitter *e, kg_matrix m, kg_expr line, kg_expr position);
/* These two reach vector number `vector` of the first line. */
kg_ref kg_read_vector(kg_emitter *e, kg_matrix m, int vector);
void kg_write_vector(kg_emitter *e, kg_matrix m, int vector, kg_ref value);
/* Reaches the elements of the first line at a walk's step. */
kg_tir_access kg_access_step(kg_emitter *e, kg_matrix m, kg_step step);
void kg_clear_matrix(kg_emitter *e, kg_matrix m, kg_expr lines);
/* Moves whole squares, enough to cover `lines` by `length` of `from`. */
void kg_transpose_matrix(kg_emitter *e, kg_matrix from, kg_expr lines, kg_expr length,
                         kg_matrix to);

/* Staging: stage.c */

/* A term over two sides of a tile. `point` binds its other axes. */
typedef struct kg_tile {
  kg_term *term;
  kg_point *point;
  kg_side lines, along;
  bool fetched; /* Already prefetched, or in the cache anyway. */
} kg_tile;

/* Whether its loads are contiguous across the lines rather than along them. */
bool kg_runs_across(kg_emitter *e, kg_tile tile);
void kg_stage_along(kg_emitter *e, kg_tile tile, kg_matrix to);
/* The same, by way of a transposition if that reads better. */
void kg_stage(kg_emitter *e, kg_tile tile, kg_matrix to);
/* For a right factor: zeros follow a short line, up to the pitch. Under a paired schedule each
 * element of `to` takes the bf16 of two lines, and for AMX zeros fill the last step. */
void kg_stage_padded(kg_emitter *e, kg_tile tile, kg_matrix to);

/* Prefetching: fetch.c */

double kg_loaded_bytes(const kg_emitter *e, const kg_term *load);
/* How far apart a tile's lines lie, if `term` loads them whole from a large tensor; else null. */
kg_expr kg_line_stride(kg_emitter *e, kg_tile tile, const kg_term *term);

/* The cache lines of a tile's main load, to be fetched in the course of `turns` multiplications.
 * `start` is null if there are none. */
typedef struct kg_fetch {
  int memory;
  kg_expr start, stride;
  int elements;         /* In a cache line. */
  int64_t lines, width; /* The width is in cache lines. */
  int64_t turns;
  kg_expr turn; /* The caller sets it for each. */
} kg_fetch;

/* For the tile that lies `lines_on` lines past this one. */
kg_fetch kg_plan_fetch(kg_emitter *e, kg_tile tile, int64_t lines_on, int64_t turns);
/* How many of a turn's steps to take between fetches, which stay out of the innermost loop. */
int kg_fetch_stretch(const kg_fetch *fetch, int64_t steps);
/* Fetches what falls to one of a turn's stretches. */
void kg_fetch_share(kg_emitter *e, const kg_fetch *fetch, kg_expr step, int64_t steps);

/* Patches: patch.c */

/* The factor at a row and a depth is element `spacing` * (start - `corner`) + table[depth] of
 * `memory`, where the start is the patch's for that row. */
typedef struct kg_staged_patch {
  int memory, table;
  kg_expr corner;
  int64_t spacing;
} kg_staged_patch;

/* For a block's rows. A thread keeps the table, so it is written only if `is_new` holds. */
kg_staged_patch kg_stage_patch(kg_emitter *e, kg_point *batch, kg_side rows, kg_ref is_new);
kg_expr kg_start_in_patch(kg_emitter *e, const kg_staged_patch *staged, kg_expr row);

/* Multiplying: multiply.c */

/* A left factor: a tile whose lines run along the depth. It is read where it lies if it can be. */
typedef struct kg_left {
  kg_tile tile;
  kg_expr step;                 /* Along a line in its tensor; null if it is staged. */
  kg_matrix staged;             /* By lines, or else by depth. */
  const kg_staged_patch *patch; /* Null, or where it is instead. */
  bool by_depth;
  bool yields; /* A zero on the right makes a product nothing, even if this side is not finite. */
} kg_left;

/* `any_layout` takes lines that are not contiguous as they are, which suits a small tile. */
kg_left kg_prepare_left(kg_emitter *e, kg_tile tile, bool any_layout);

/* The sums for `height` lines of `left` from `line` on, by `unroll` vectors of `right`, whose lines
 * are the depth: line by line. Lines past the tile's last give something harmless. */
void kg_multiply(kg_emitter *e, const kg_left *left, kg_expr line, kg_matrix right,
                 const kg_fetch *fetch, kg_ref *sums);

/* The same on AMX: amx.c */

/* A depth, rounded up to whole steps. */
static inline int64_t kg_amx_depth(int64_t depth) {
  return (depth + KG_AMX_DEPTH - 1) / KG_AMX_DEPTH * KG_AMX_DEPTH;
}

/* For a tile of at most `height` lines. */
kg_left kg_prepare_left_for_amx(kg_emitter *e, kg_tile tile);
/* Writes the products to `sums`, or where `adding` holds, adds them. */
void kg_multiply_on_amx(kg_emitter *e, const kg_left *left, kg_matrix right, const kg_fetch *fetch,
                        kg_matrix sums, kg_expr adding);

/* The epilogue: epilogue.c */

/* Where a component of a fold's state lies: by row and column, or else along the first line. */
typedef struct kg_outcome {
  kg_term *fold;
  int component;
  kg_matrix matrix;
  bool by_row;
} kg_outcome;

/* Makes a tile's stores, or else leaves its partial states. */
void kg_finish_tile(kg_emitter *e, kg_block block, kg_tile tile, const kg_outcome *outcomes,
                    int count);
/* The same with vectors across the tile's lines. */
void kg_finish_turned(kg_emitter *e, kg_block block, kg_tile tile, const kg_outcome *outcomes,
                      int count);

#endif
