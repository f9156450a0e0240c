/* The state and the steps that the generic and the pretty syntax share. */
#ifndef KG_IR_STABLEHLO_PARSER_H
#define KG_IR_STABLEHLO_PARSER_H

#include "ir/stablehlo/lower.h"

/* A %name's run of values, where a count of 0 means that it has none; or a value's run of slots. */
typedef struct kg_hlo_run {
  int first, count;
} kg_hlo_run;

/* A %name as it is written, and how many values it is to stand for. */
typedef struct kg_hlo_definition {
  kg_span name;
  kgen_location at;
  int count;
} kg_hlo_definition;

struct kg_hlo_parser {
  const kg_hlo_context *context;
  kg_arena *arena;
  kg_scanner in;
  kg_map bindings;
  KG_ARRAY(kg_hlo_run *) in_scope;
  KG_ARRAY(kg_hlo_run) values;
  KG_ARRAY(kg_hlo_definition) pending; /* The results of the ops being read, not yet in scope. */
  int slot_count, tensor_count, op_count, depth;
  ptrdiff_t text_size; /* Of the ops so far. */
};

kg_hlo_definition kg_hlo_value_name(kg_scanner *in);

/* Gives the region an argument of `width` tensors. Their types are the caller's to add. */
void kg_hlo_define_argument(kg_hlo_parser *parser, kg_hlo_region *region, kg_hlo_definition name,
                            int width);
void kg_hlo_parse_arguments(kg_hlo_parser *parser, kg_hlo_region *region);

kg_hlo_region *kg_hlo_add_region(kg_hlo_parser *parser, kg_hlo_op *op);
/* Reads the braces of a region, and then forgets the names defined since `scope`. */
void kg_hlo_parse_block(kg_hlo_parser *parser, kg_hlo_region *region, int scope);

kg_hlo_parsing kg_hlo_parse_operand, kg_hlo_parse_pretty;
/* Reads what follows an op's colon. Without an arrow, the last types are the results'. */
kg_hlo_parsing kg_hlo_parse_signature;

#endif
