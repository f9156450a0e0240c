/* The functions of .kir that loop and branch, and how any op calls the function that it is given.
 */
#include "ir/kir/run.h"

enum { STEPS_A_PARAMETER = 16, STEPS_AN_OP = 12 };

static kgen_dtype result_dtype(kg_kir_machine *machine, const kg_kir_item *result, int index,
                               const kg_function *like) {
  if (like && index < like->results.count)
    return kg_node_of(like, like->results.items[index].value)->type.dtype;
  if (like && !like->results.count && index < like->parameters.count)
    return kg_node_of(like, like->parameters.items[index].value)->type.dtype;
  return kg_kir_dtype_of(machine, result);
}

/* The item as the function at `inner` sees it. */
static kg_kir_item captured(kg_kir_machine *machine, const kg_cursor *inner, kg_kir_item item) {
  if (kg_kir_is_term(&item, KG_TERM_TENSOR))
    item.term.value = kg_make_visible(inner, machine->cursor.function, item.term.value);
  if (item.kind != KG_KIR_LIST && item.kind != KG_KIR_TUPLE)
    return item;
  kg_kir_spend(machine, item.list.count);
  kg_nest(&machine->depth, item.at);
  kg_kir_item *items = KG_NEW(machine->arena, kg_kir_item, item.list.count);
  for (int i = 0; i < item.list.count; i++)
    items[i] = captured(machine, inner, item.list.items[i]);
  item.list.items = items;
  machine->depth--;
  return item;
}

const kg_function *kg_kir_fill(kg_kir_machine *machine, kg_cursor inner,
                               const kg_kir_item *function, const kg_kir_item *extra,
                               int extra_count, const kg_function *like) {
  if (!function->name)
    kg_kir_expected(machine, function, "a function's name");
  int own = inner.function->parameters.count, count = own + extra_count;
  kg_kir_spend(machine, (int64_t)STEPS_A_PARAMETER * (count + 1));
  kg_kir_item *arguments = KG_NEW(machine->arena, kg_kir_item, count);
  for (int i = 0; i < count; i++) {
    arguments[i] = i < own ? kg_kir_of_value(i) : captured(machine, &inner, extra[i - own]);
    arguments[i].keyword = NULL;
  }
  kg_cursor outer = machine->cursor;
  machine->cursor = inner;
  kg_kir_item returned = kg_kir_call(machine, function->name, arguments, count);
  const kg_kir_item *results = kg_kir_results(&returned, &count);
  kg_value *values = KG_NEW(machine->arena, kg_value, count);
  for (int i = 0; i < count; i++)
    values[i] = kg_kir_tensor_as(machine, &results[i], result_dtype(machine, &results[i], i, like));
  for (int i = 0; i < count; i++)
    kg_make_result(&inner, NULL, values[i]);
  machine->cursor = outer;
  /* Each function has a limit of its own on ops, but there may be any number of them. */
  kg_kir_spend(machine, (int64_t)STEPS_AN_OP * inner.function->nodes.count);
  return inner.function;
}

static kg_value *tensors(kg_kir_machine *machine, const kg_kir_item *items, int count) {
  kg_value *values = KG_NEW(machine->arena, kg_value, count);
  for (int i = 0; i < count; i++)
    values[i] = kg_kir_tensor(machine, &items[i]);
  return values;
}

static kg_kir_item while_loop(kg_kir_machine *machine, const kg_kir_item *arguments, int tag) {
  (void)tag;
  const kg_cursor *cursor = &machine->cursor;
  int count = 0, extra_count = 0;
  const kg_kir_item *items = kg_kir_several(machine, &arguments[2], &count);
  const kg_kir_item *extra = kg_kir_several(machine, &arguments[3], &extra_count);
  if (!count)
    KG_REFUSE(cursor, "a loop must carry at least one value");
  const kg_value *carried = tensors(machine, items, count);
  const kg_function *condition = kg_kir_fill(machine, kg_begin_region(cursor, carried, count),
                                             &arguments[0], extra, extra_count, NULL);
  kg_cursor body = kg_begin_region(cursor, carried, count);
  kg_kir_fill(machine, body, &arguments[1], extra, extra_count, body.function);
  return kg_kir_of_values(machine, kg_make_while(cursor, carried, count, condition, body.function),
                          count);
}

/* The operands are parameters as far as they are tensors. After that they are passed as they are,
 * so that a size or a literal stays one. */
static kg_kir_item branch(kg_kir_machine *machine, kg_value index, const kg_kir_item *functions,
                          int branch_count, const kg_kir_item *operands) {
  const kg_cursor *cursor = &machine->cursor;
  int total = 0, count = 0;
  const kg_kir_item *items = kg_kir_several(machine, operands, &total);
  while (count < total && kg_kir_is_term(&items[count], KG_TERM_TENSOR))
    count++;
  const kg_value *values = tensors(machine, items, count);
  const kg_function **branches = KG_NEW(machine->arena, const kg_function *, branch_count);
  for (int i = 0; i < branch_count; i++)
    branches[i] = kg_kir_fill(machine, kg_begin_region(cursor, values, count), &functions[i],
                              items + count, total - count, branches[0]);
  kg_value first = kg_make_case(cursor, index, values, count, branches, branch_count);
  return kg_kir_of_values(machine, first, branches[0]->results.count);
}

static kg_kir_item pick(kg_kir_machine *machine, const kg_kir_item *arguments, int tag) {
  (void)tag;
  int count = 0;
  const kg_kir_item *functions = kg_kir_several(machine, &arguments[1], &count);
  return branch(machine, kg_kir_tensor_as(machine, arguments, KGEN_I32), functions, count,
                &arguments[2]);
}

static kg_kir_item cond(kg_kir_machine *machine, const kg_kir_item *arguments, int tag) {
  (void)tag;
  kg_value condition = kg_kir_tensor(machine, arguments);
  if (!kg_same_type(kg_type_at(&machine->cursor, condition), (kg_type){.dtype = KGEN_I1}))
    kg_kir_expected(machine, arguments, "a scalar i1");
  condition = kg_make_from(&machine->cursor, condition, (kg_node){.op = KG_OP_NOT});
  return branch(machine, kg_make_convert(&machine->cursor, condition, KGEN_I32), &arguments[1], 2,
                &arguments[3]);
}

const kg_kir_builtin kg_kir_control[] = {
    {"while_loop", while_loop, 0, 3, {"condition", "body", "values", "using"}},
    {"case", pick, 0, 2, {"index", "branches", "operands"}},
    {"cond", cond, 0, 3, {"condition", "if_true", "if_false", "operands"}},
    {0},
};
