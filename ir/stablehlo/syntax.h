/* StableHLO text as it is written: a module's index, and a function's regions and ops.
 *
 * Only what a program uses is read closely. A function is parsed when it is first called, and an
 * attribute when its op asks for it; the rest is skipped by its brackets. So unknown metadata is
 * harmless, and one function that is out of scope does not spoil another. */
#ifndef KG_IR_STABLEHLO_SYNTAX_H
#define KG_IR_STABLEHLO_SYNTAX_H

#include "ir/graph.h"
#include "ir/stablehlo/tokens.h"

typedef struct kg_hlo_function {
  kg_span name;
  kgen_location at;
  kg_scanner text; /* From the signature, or in generic syntax the region, to the body's end. */
  kg_scanner argument_attributes; /* In generic syntax, their list; or zeroed. */
  bool is_generic, is_private, has_body;
} kg_hlo_function;

typedef struct kg_hlo_module {
  kg_arena *arena;
  kg_span name;
  KG_ARRAY(kg_hlo_function) functions;
  kg_map positions;          /* Of the functions, by name. */
  kg_map aliases, resources; /* To a scanner at the value. An alias's key includes its # or !. */
  kg_map *rows;              /* Those of the ops met so far, by name. */
  int64_t *bytes_left;       /* To read. */
} kg_hlo_module;

kg_hlo_module *kg_hlo_index(kg_arena *arena, kg_scanner text);

/* Calls and aliases can have one text read any number of times, so reading counts against a limit.
 */
void kg_hlo_spend(const kg_hlo_module *module, ptrdiff_t bytes, kgen_location at);

typedef struct kg_hlo_attribute {
  kg_span name;
  kg_scanner value;
} kg_hlo_attribute;

typedef KG_ARRAY(kg_hlo_attribute) kg_hlo_attributes;
/* A declared type has a null length for each `?`. A tuple stands as the tensors in it. */
typedef KG_ARRAY(kg_type) kg_hlo_types;
typedef struct kg_hlo_op kg_hlo_op;

/* An argument's position, and where its dictionary of attributes starts. */
typedef struct kg_hlo_note {
  int argument;
  kg_scanner dictionary;
} kg_hlo_note;

/* Tensors are numbered through a function, its regions included; a number is a slot. */
typedef struct kg_hlo_region {
  kg_hlo_types argument_types;
  KG_ARRAY(int) arguments;
  KG_ARRAY(kg_hlo_note) notes;
  KG_ARRAY(kg_hlo_op *) ops;
  kg_hlo_op *terminator;
} kg_hlo_region;

struct kg_hlo_op {
  const struct kg_hlo_row *row;
  kg_span name;
  kgen_location at;
  KG_ARRAY(int) operands;
  kg_hlo_types operand_types; /* Empty where the syntax leaves them out. */
  kg_hlo_types result_types;
  KG_ARRAY(int) result_widths; /* How many tensors each result holds. */
  kg_scanner signature;
  int first_result;
  ptrdiff_t text_size; /* Without the ops of its regions. */
  kg_hlo_attributes attributes;
  KG_ARRAY(kg_hlo_region *) regions;
};

typedef struct kg_hlo_body {
  kg_hlo_region *region;
  int slot_count;
} kg_hlo_body;

/* What reading text needs: the module, and where types and constant data go. */
typedef struct kg_hlo_context {
  const kg_hlo_module *module;
  kg_arena *scratch;
  kgen_graph *graph;
} kg_hlo_context;

typedef struct kg_hlo_parser kg_hlo_parser;

kg_hlo_body kg_hlo_parse_function(const kg_hlo_context *context, const kg_hlo_function *function);

/* For the pretty syntax that is more than operands and attributes, then types. */
typedef void kg_hlo_parsing(kg_hlo_parser *parser, kg_hlo_op *op);
kg_hlo_parsing kg_hlo_parse_reduce, kg_hlo_parse_while;

/* If an alias stands here, passes it and returns a scanner at its value; else returns `in`. */
kg_scanner *kg_hlo_follow_alias(const kg_hlo_module *module, kg_scanner *in, kg_scanner *storage);

/* Appends a tensor's type, or those of all the tensors in a tuple. */
void kg_hlo_read_type(const kg_hlo_context *context, kg_scanner *in, kg_hlo_types *into);
/* A tensor's type, with no `?`. */
kg_type kg_hlo_read_fixed_type(const kg_hlo_context *context, kg_scanner *in);
bool kg_hlo_is_fixed(kg_type declared);
/* Whether the two could be one type, once `?` and the dimensions have values. */
bool kg_hlo_compatible(kg_type a, kg_type b);
const char *kg_hlo_type_text(const kg_function *function, kg_type declared);

/* Adds the entries of a dictionary whose opening bracket is read. */
void kg_hlo_entries(kg_arena *arena, kg_scanner *in, const char *close, kg_hlo_attributes *into);
/* Adds those of a `<{...}>` or `{...}` that stands here, and says whether one did. */
bool kg_hlo_dictionary(kg_arena *arena, kg_scanner *in, kg_hlo_attributes *into);
const kg_hlo_attribute *kg_hlo_find(const kg_hlo_attributes *attributes, const char *name);
const kg_hlo_attribute *kg_hlo_noted(kg_arena *arena, kg_hlo_note note, const char *name);

/* Returns its bits. */
uint64_t kg_hlo_read_element(kg_scanner *in, kgen_dtype dtype);

typedef struct kg_hlo_constant {
  kg_type type;
  const void *data;
  bool splat;
} kg_hlo_constant;

/* Reads `dense<...> : type` or `dense_resource<...> : type`, into the graph's arena. */
kg_hlo_constant kg_hlo_read_constant(const kg_hlo_context *context, kg_scanner in);

enum { KG_HLO_LONGEST_LIST = 2 * KGEN_MAX_RANK };

typedef struct kg_hlo_list {
  int count;
  int64_t items[KG_HLO_LONGEST_LIST];
} kg_hlo_list;

/* Reads integers, pairs of them or booleans, as `[...]`, `array<i64: ...>` or a constant. */
kg_hlo_list kg_hlo_read_list(const kg_hlo_context *context, kg_scanner in);

#endif
