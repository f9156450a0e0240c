/* Turning parsed StableHLO into graph nodes, with calls inlined. */
#ifndef KG_IR_STABLEHLO_LOWER_H
#define KG_IR_STABLEHLO_LOWER_H

#include "ir/expand/expand.h"
#include "ir/stablehlo/syntax.h"
#include "kgen/checks.h"

/* Calls and tuples can multiply work without adding a node, so what is read is counted as well. */
enum { KG_HLO_MAX_OPERANDS = 16 * KG_MAX_OPS };

/* A `check.*` op that was met: the comparison is filled in, and the places of its tensors not. */
typedef struct kg_hlo_check {
  kg_value actual, expected;
  kgen_expectation expectation;
} kg_hlo_check;

typedef struct kg_hlo_slot {
  const kg_function *owner;
  kg_value value;
} kg_hlo_slot;

/* Set `context` and zero the rest. */
typedef struct kg_hlo_reader {
  kg_hlo_context context;
  kg_map callees, constants, formulas;
  KG_ARRAY(kg_hlo_slot) slots; /* The frames of the calls in progress. */
  KG_ARRAY(kg_hlo_check) checks;
  KG_ARRAY(kg_value) literals; /* The entry's constants that the text spells out. */
  int frame, depth;
  int64_t op_count, operand_count;
  int64_t held_op_count; /* In regions and scalar bodies. */
} kg_hlo_reader;

/* One op as it is lowered. The cursor is at the op. */
typedef struct kg_hlo_site {
  kg_hlo_reader *reader;
  const kg_hlo_op *op;
  kg_cursor cursor;
  kg_value *operands, *results;
} kg_hlo_site;

enum { KG_HLO_VARIADIC = -1 };

/* All that the reader knows of one op. The counts are of tensors. */
typedef struct kg_hlo_row {
  const char *name;
  void (*lower)(kg_hlo_site *site);
  int operand_count, result_count, region_count;
  /* For a lowering that several ops share. */
  kg_op op;
  /* The names of the attributes that pretty syntax gives without one, in order. */
  const char *unnamed[2];
  /* Whether pretty syntax lists one set of types, for the operands and the results alike. */
  bool passes_types;
  kg_hlo_parsing *parse;
} kg_hlo_row;

/* A custom call's row is named "@target". The first is null if there is none; the second raises. */
const kg_hlo_row *kg_hlo_find_row(const kg_hlo_module *module, kg_span name);
const kg_hlo_row *kg_hlo_row_of(const kg_hlo_module *module, kg_span name, kgen_location at);

/* Raises unless the op has the `wanted` number of these, which may be KG_HLO_VARIADIC. */
void kg_hlo_check_count(const kg_hlo_op *op, const char *what, int64_t count, int wanted);

static inline kg_hlo_slot *kg_hlo_slot_at(const kg_hlo_reader *reader, int slot) {
  return &reader->slots.items[reader->frame + slot];
}

/* Parses the function if it is new, and gives it a frame until it is left. */
const kg_hlo_region *kg_hlo_enter(kg_hlo_reader *reader, const kg_hlo_function *function,
                                  kgen_location at);
void kg_hlo_leave(kg_hlo_reader *reader, const kg_hlo_function *function, int caller_frame);

/* Lowers a region at the cursor. Its arguments' slots must be filled; `results` gets what it
 * returns. */
void kg_hlo_run_region(kg_hlo_reader *reader, kg_cursor cursor, const kg_hlo_region *region,
                       kg_value *results);

/* Holds values to their declared types. Where a length is symbolic on one side and fixed on the
 * other, or spelled differently, the value takes the declared one and the launch checks it. */
void kg_hlo_conform(const kg_cursor *cursor, const char *what, kg_value *values,
                    kg_hlo_types declared);

/* What is known of one of the entry's dimensions. */
typedef struct kg_hlo_dimension {
  kgen_dimension_info info;
  bool is_named;
  int same_as;  /* Its own place in the list, or else that of one which stands for it. */
  int position; /* Among the graph's dimensions, where it is one. */
} kg_hlo_dimension;

typedef KG_ARRAY(kg_hlo_dimension) kg_hlo_dimensions;

/* Adds the entry's dimensions and parameters, and gives a value for each argument. It fills an
 * empty list of dimensions, and follows one that an earlier reading filled. */
void kg_hlo_declare_arguments(const kg_hlo_reader *reader, const kg_cursor *cursor,
                              const kg_hlo_region *region, kg_hlo_dimensions *dimensions,
                              kg_value *arguments);

/* Turns the entry's simple requirements into facts of its dimensions. Says whether any is new. */
bool kg_hlo_learn_dimensions(const kg_function *entry, kg_hlo_dimensions *dimensions);

/* Fills the graph's entry with the function's parameters, ops and results. */
void kg_hlo_lower_entry(kg_hlo_reader *reader, const kg_hlo_function *function,
                        kg_hlo_dimensions *dimensions);

/* Names a graph after a symbol, with whatever does not suit a name made an underscore. */
void kg_hlo_name_graph(kgen_graph *graph, kg_span symbol);

#endif
