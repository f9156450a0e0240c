/* A scatter's updates, sorted out by which of them can meet.
 *
 * Only updates of one *batch* and one *column* can reach the same element. What tells those apart
 * is their *item*, and they apply in the order of their items. An item goes to a *slot*: a point of
 * the input's indexed axes. Columns come in *runs*, which are contiguous in the input and the
 * updates. */
#ifndef KG_CODEGEN_ROUTINES_SCATTER_H
#define KG_CODEGEN_ROUTINES_SCATTER_H

#include "codegen/routines/writer.h"

typedef enum kg_axis_role { KG_BATCH_AXIS, KG_ITEM_AXIS, KG_COLUMN_AXIS } kg_axis_role;

typedef struct kg_update_axis {
  kg_axis_role role;
  kg_expr extent;
  int input_axis, index_axis; /* Or -1. */
} kg_update_axis;

typedef struct kg_scattering {
  const kg_scatter *scatter;
  kg_type input, indices;
  kg_array index_array;
  kg_arrays updates, results;
  int rank;
  kg_update_axis axes[KGEN_MAX_RANK];
  kg_expr batches, items, columns, slots;
  kg_expr run;
  bool unique; /* No two updates meet. */
} kg_scattering;

/* Layout: scatter_layout.c */

kg_scattering kg_lay_out_scatter(const kg_job *job);

/* The slot of an item, or of a vector of items. One that falls outside gets `slots`. */
kg_term kg_slot_of(kg_writer *w, const kg_scattering *s, kg_term batch, kg_spot items);

/* Where a thread works: the same vector of columns, for any item of a batch. */
typedef struct kg_site {
  kg_term batch;
  kg_spot columns;
} kg_site;

kg_spot kg_in_updates(kg_writer *w, const kg_scattering *s, kg_site site, kg_term item);
kg_spot kg_in_results(kg_writer *w, const kg_scattering *s, kg_site site, kg_term slot);

/* The lanes of a thread that takes one vector of columns, and how many such vectors there are. */
int kg_column_lanes(const kg_job *job, const kg_scattering *s);
kg_expr kg_column_vectors(const kg_job *job, const kg_scattering *s);
/* Takes the lowest digit of `*rest` for the number of a vector. */
kg_spot kg_take_columns(kg_writer *w, const kg_scattering *s, kg_term *rest);

/* Whether updates may combine with each other first, which needs a built-in combiner. Their
 * product could overflow where a small element's never does. */
static inline bool kg_may_regroup(const kg_job *job, const kg_scattering *s) {
  bool keeps_order = job->strict || s->scatter->combiner == KG_OP_MUL;
  return !s->scatter->body && !(keeps_order && kg_is_float(s->input.dtype));
}

/* Sorts the items by slot, and gives each slot's to one thread for each vector of columns. */
void kg_scatter_sorted(kg_job *job, const kg_scattering *s);

/* Of reading the updates, and reading and writing what they reach. */
void kg_end_scatter(kg_writer *w, const kg_scattering *s, kg_expr grid);

#endif
