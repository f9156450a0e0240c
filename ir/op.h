/* The op table's rows, as an enum and as data. */
#ifndef KG_IR_OP_H
#define KG_IR_OP_H

#include "kgen/dtype.h"

#include <stdbool.h>

typedef enum kg_op {
#define KG_OP(id, ...) KG_OP_##id,
#include "ir/ops.def"
  KG_OP_COUNT
} kg_op;

/* POLYGAMMA is NaN from this order up, where f32 cannot hold the next one. */
enum { KG_POLYGAMMA_ORDERS = 1 << 24 };

typedef enum kg_op_class {
  KG_CLASS_SOURCE,  /* No operands. */
  KG_CLASS_MAP,     /* Elementwise; operands and result have one type. */
  KG_CLASS_TEST,    /* Elementwise, to i1. */
  KG_CLASS_CHOICE,  /* Elementwise; an i1, then two of the result's type. */
  KG_CLASS_CAST,    /* Elementwise, to another element type. */
  KG_CLASS_VIEW,    /* Each element is one of its operand's, by index arithmetic alone. */
  KG_CLASS_MOVE,    /* Each element is copied from one of several places. */
  KG_CLASS_FOLD,    /* A reduction; and RESULT, whichever op it follows. */
  KG_CLASS_PRODUCT, /* A sum of products. */
  KG_CLASS_ROUTINE, /* An algorithm of its own, which fuses with nothing. */
  KG_CLASS_CONTROL  /* Runs functions on whole tensors. */
} kg_op_class;

typedef enum kg_op_types {
  KG_TYPES_ANY,
  KG_TYPES_NUMBER, /* All but i1. */
  KG_TYPES_FLOAT,
  KG_TYPES_INTEGER,
  KG_TYPES_BITS /* Integers and i1. */
} kg_op_types;

typedef struct kg_op_info {
  const char *name, *stablehlo;
  int operand_count;
  kg_op_class op_class;
  kg_op_types types;
  int cost;
} kg_op_info;

extern const kg_op_info kg_ops[KG_OP_COUNT];

/* All operands of an elementwise op have the result's shape: broadcasts are explicit. */
bool kg_is_elementwise(kg_op op);

bool kg_op_takes(kg_op op, kgen_dtype dtype);

#endif
