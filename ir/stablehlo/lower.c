/* Walks regions op by op, holding each op to the types that it declares. */
#include "ir/stablehlo/lower.h"

#include "ir/stablehlo/formulas.h"

enum { FEW_VALUES = 4 };

typedef struct callee {
  kg_hlo_body body;
  bool running;
} callee;

void kg_hlo_conform(const kg_cursor *cursor, const char *what, kg_value *values,
                    kg_hlo_types declared) {
  for (int i = 0; i < declared.count; i++) {
    kg_type type = declared.items[i], own = kg_type_at(cursor, values[i]);
    if (!kg_hlo_compatible(own, type))
      KG_REFUSE(cursor, "%s %d is declared as %s, but is %s", what, i,
                kg_hlo_type_text(cursor->function, type), kg_type_text(cursor->function, own));
    for (int axis = 0; axis < type.rank; axis++)
      if (type.dims[axis] && type.dims[axis] != own.dims[axis])
        values[i] = kg_make_with_length(cursor, values[i], axis, type.dims[axis]);
  }
}

/* A size needs no capturing, and JAX hands its dimensions even to calls in a scalar body. */
static kg_value take_from_outside(kg_hlo_reader *reader, const kg_cursor *cursor,
                                  kg_hlo_slot held) {
  const kg_node *node = kg_node_of(held.owner, held.value);
  bool must_be_remade = !cursor->function->captures && node->op != KG_OP_CONSTANT;
  if (!node->type.rank && (node->op == KG_OP_SIZE || must_be_remade)) {
    const kg_expr *formula = kg_hlo_formulas(reader, held);
    if (formula && kg_hlo_is_size(*formula))
      return kg_make_size(cursor, node->type.dtype, *formula);
  }
  kg_value value = kg_make_visible(cursor, held.owner, held.value);
  kg_hlo_inherit_formulas(reader, (kg_hlo_slot){cursor->function, value}, held);
  return value;
}

static void read_operands(kg_hlo_reader *reader, kg_cursor *cursor, const kg_hlo_op *op,
                          kg_value *values) {
  cursor->at = op->at;
  reader->op_count += op->row != NULL;
  reader->operand_count += op->operands.count;
  if (reader->op_count > KG_MAX_OPS || reader->operand_count > KG_HLO_MAX_OPERANDS)
    kg_raise_at(KGEN_ERROR_LIMIT, op->at,
                "with its calls inlined, the program has more than %d ops or %d operands",
                KG_MAX_OPS, KG_HLO_MAX_OPERANDS);
  for (int i = 0; i < op->operands.count; i++) {
    kg_hlo_slot held = *kg_hlo_slot_at(reader, op->operands.items[i]);
    values[i] =
        held.owner == cursor->function ? held.value : take_from_outside(reader, cursor, held);
  }
  kg_hlo_conform(cursor, "operand", values, op->operand_types);
}

static void lower_op(kg_hlo_reader *reader, kg_function *function, const kg_hlo_op *op) {
  kg_value few[FEW_VALUES];
  int count = op->operands.count + op->result_types.count;
  kg_value *values = count <= FEW_VALUES ? few : KG_NEW(reader->context.scratch, kg_value, count);
  kg_hlo_site site = {reader, op, {function, op->at}, values, values + op->operands.count};
  read_operands(reader, &site.cursor, op, site.operands);
  /* A constant's elements are read only once, and are counted then. */
  kg_hlo_spend(reader->context.module,
               op->row->op == KG_OP_CONSTANT ? op->attributes.count : op->text_size, op->at);
  op->row->lower(&site);
  kg_hlo_conform(&site.cursor, "result", site.results, op->result_types);
  for (int i = 0; i < op->result_types.count; i++)
    *kg_hlo_slot_at(reader, op->first_result + i) = (kg_hlo_slot){function, site.results[i]};
}

void kg_hlo_run_region(kg_hlo_reader *reader, kg_cursor cursor, const kg_hlo_region *region,
                       kg_value *results) {
  kg_nest(&reader->depth, cursor.at);
  for (int i = 0; i < region->ops.count; i++)
    lower_op(reader, cursor.function, region->ops.items[i]);
  read_operands(reader, &cursor, region->terminator, results);
  reader->depth--;
}

static kg_map_value *entry_of(kg_hlo_reader *reader, const kg_hlo_function *function) {
  return kg_map_slot(&reader->callees, function->name.data, function->name.size);
}

const kg_hlo_region *kg_hlo_enter(kg_hlo_reader *reader, const kg_hlo_function *function,
                                  kgen_location at) {
  kg_arena *scratch = reader->context.scratch;
  kg_map_value *entry = entry_of(reader, function);
  if (!entry->pointer) {
    callee parsed = {kg_hlo_parse_function(&reader->context, function), false};
    entry->pointer = KG_COPY(scratch, callee, &parsed, 1);
  }
  callee *called = entry->pointer;
  if (called->running)
    kg_raise_at(KGEN_ERROR_UNSUPPORTED, at, "@%.*s calls itself, and recursion is not supported",
                KG_SPAN(function->name));
  called->running = true;
  reader->frame = reader->slots.count;
  for (int i = 0; i < called->body.slot_count; i++)
    KG_PUSH(scratch, reader->slots, (kg_hlo_slot){0});
  return called->body.region;
}

void kg_hlo_leave(kg_hlo_reader *reader, const kg_hlo_function *function, int caller_frame) {
  ((callee *)entry_of(reader, function)->pointer)->running = false;
  reader->slots.count = reader->frame;
  reader->frame = caller_frame;
}
