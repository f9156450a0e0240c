/* Loops, branches and maps, and the ops that dissolve: calls, composites, tuples and annotations.
 */
#include "ir/stablehlo/ops/site.h"

#include <string.h>

static kg_value *new_values(const kg_hlo_site *site, int count) {
  return KG_NEW(scratch_of(site), kg_value, count);
}

static void bind(const kg_hlo_site *site, const kg_hlo_region *region, int argument,
                 const kg_function *owner, kg_value value) {
  *kg_hlo_slot_at(site->reader, region->arguments.items[argument]) = (kg_hlo_slot){owner, value};
}

/* Each function has a limit of its own, but there may be any number of them. */
static void count_held_ops(const kg_hlo_site *site, int64_t count) {
  site->reader->held_op_count += count;
  if (site->reader->held_op_count > KG_MAX_OPS)
    kg_raise_at(KGEN_ERROR_LIMIT, site->cursor.at, "the program's regions have more than %d ops",
                KG_MAX_OPS);
}

static kg_value *run(const kg_hlo_site *site, kg_cursor cursor, const kg_hlo_region *region) {
  kg_value *results = new_values(site, region->terminator->operands.count);
  kg_hlo_run_region(site->reader, cursor, region, results);
  count_held_ops(site, cursor.function->nodes.count);
  return results;
}

static void check_region(const kg_hlo_site *site, const kg_hlo_region *region, int arguments,
                         int results) {
  if (region->arguments.count != arguments || region->terminator->operands.count != results)
    KG_REFUSE(&site->cursor, "a region of %.*s must take %d values and return %d, not %d and %d",
              KG_SPAN(site->op->name), arguments, results, region->arguments.count,
              region->terminator->operands.count);
}

/* The region's arguments and what it returns become the function's parameters and results. */
static const kg_function *fill(const kg_hlo_site *site, kg_cursor body,
                               const kg_hlo_region *region) {
  for (int i = 0; i < region->arguments.count; i++) {
    kg_type type = region->argument_types.items[i];
    if (!kg_hlo_is_fixed(type))
      KG_REFUSE(&body, "this function must take scalars, not %s",
                kg_hlo_type_text(body.function, type));
    bind(site, region, i, body.function, kg_make_parameter(&body, type));
  }
  const kg_value *results = run(site, body, region);
  for (int i = 0; i < region->terminator->operands.count; i++)
    kg_make_result(&body, NULL, results[i]);
  return body.function;
}

const kg_function *kg_hlo_scalar_region(const kg_hlo_site *site, int index) {
  return fill(site, kg_make_body(&site->cursor), site->op->regions.items[index]);
}

static const kg_hlo_function *function_named(const kg_hlo_site *site, kg_span name) {
  const kg_hlo_module *module = site->reader->context.module;
  const kg_map_value *position = kg_map_find(&module->positions, name.data, name.size);
  if (!position)
    KG_REFUSE(&site->cursor, "there is no function @%.*s", KG_SPAN(name));
  return &module->functions.items[position->number];
}

const kg_function *kg_hlo_scalar_function(const kg_hlo_site *site, kg_span name) {
  const kg_hlo_function *function = function_named(site, name);
  int caller_frame = site->reader->frame;
  const kg_hlo_region *region = kg_hlo_enter(site->reader, function, site->cursor.at);
  const kg_function *body = fill(site, kg_make_body(&site->cursor), region);
  kg_hlo_leave(site->reader, function, caller_frame);
  return body;
}

static void inline_function(kg_hlo_site *site, const char *attribute) {
  kg_span name = kg_hlo_symbol(kg_hlo_attribute_of(site, attribute, NULL));
  const kg_hlo_function *function = function_named(site, name);
  int caller_frame = site->reader->frame;
  const kg_hlo_region *region = kg_hlo_enter(site->reader, function, site->cursor.at);
  if (region->arguments.count != site->op->operands.count ||
      region->terminator->operands.count != site->op->result_types.count)
    KG_REFUSE(&site->cursor, "@%.*s takes %d values and returns %d, but the call has %d and %d",
              KG_SPAN(name), region->arguments.count, region->terminator->operands.count,
              site->op->operands.count, site->op->result_types.count);
  kg_hlo_conform(&site->cursor, "the callee's argument", site->operands, region->argument_types);
  for (int i = 0; i < region->arguments.count; i++)
    bind(site, region, i, site->cursor.function, site->operands[i]);
  kg_hlo_run_region(site->reader, site->cursor, region, site->results);
  kg_hlo_leave(site->reader, function, caller_frame);
}

static void lower_call(kg_hlo_site *site) { inline_function(site, "callee"); }

/* Serialising turns a CHLO op into a composite of its name. The op is faster and more accurate than
 * the decomposition. */
static void lower_composite(kg_hlo_site *site) {
  static const char dialect[] = "chlo.";
  kg_span name = kg_hlo_symbol(kg_hlo_attribute_of(site, "name", NULL));
  const kg_hlo_row *row = kg_hlo_find_row(site->reader->context.module, name);
  if (!row || strncmp(row->name, dialect, sizeof dialect - 1) != 0 ||
      row->operand_count != site->op->operands.count ||
      row->result_count != site->op->result_types.count) {
    inline_function(site, "decomposition");
    return;
  }
  kg_hlo_op op = *site->op;
  if (has(site, "composite_attributes"))
    op = *kg_hlo_fields(site, kg_hlo_attribute_of(site, "composite_attributes", NULL)).op;
  op.row = row;
  kg_hlo_lower_as(site, &op);
}

static void lower_identity(kg_hlo_site *site) {
  kg_hlo_expect_counts(site, ANY, site->op->operands.count, 0);
  for (int i = 0; i < site->op->operands.count; i++)
    site->results[i] = site->operands[i];
}

/* The operand's type says how many tensors come before the element. */
static void lower_tuple_element(kg_hlo_site *site) {
  kg_scanner number = kg_hlo_attribute_of(site, "index", NULL), signature = site->op->signature;
  kg_hlo_accept(&number, "[");
  int64_t index = kg_hlo_integer(&number);
  kg_scanner aliased;
  kg_hlo_accept(&signature, "(");
  kg_scanner *in = kg_hlo_follow_alias(site->reader->context.module, &signature, &aliased);
  kg_hlo_expect(in, "tuple");
  kg_hlo_expect(in, "<");
  kg_hlo_types types = {0};
  int first = 0;
  for (int i = 0; i <= index || !i; i++) {
    if (index < 0 || !kg_hlo_next_item(in, i, ">"))
      KG_REFUSE(&site->cursor, "the tuple has no element %lld", (long long)index);
    first = types.count;
    kg_hlo_read_type(&site->reader->context, in, &types);
  }
  kg_hlo_expect_counts(site, ANY, types.count - first, 0);
  if (types.count > site->op->operands.count)
    KG_REFUSE(&site->cursor, "the operand is not the tuple that its type says");
  for (int i = first; i < types.count; i++)
    site->results[i - first] = site->operands[i];
}

static void lower_map(kg_hlo_site *site) {
  int count = site->op->operands.count ? site->op->operands.count : 1;
  kg_hlo_expect_counts(site, count, 1, 1);
  check_region(site, site->op->regions.items[0], count, 1);
  kg_hlo_match_shapes(&site->cursor, site->operands, count, -1);
  kg_make_mapped(&site->cursor, kg_hlo_scalar_region(site, 0), operand_type(site, 0),
                 site->operands, site->results);
}

static kg_hlo_types types_of(const kg_hlo_site *site, const kg_cursor *cursor,
                             const kg_value *values, int count) {
  kg_hlo_types types = {KG_NEW(scratch_of(site), kg_type, count), count};
  for (int i = 0; i < count; i++)
    types.items[i] = kg_type_at(cursor, values[i]);
  return types;
}

/* A value that the body hands on untouched is not carried, so a constant or a size stays one. */
static bool is_carried(const kg_hlo_site *site, int index) {
  const kg_hlo_region *body = site->op->regions.items[1];
  return body->terminator->operands.items[index] != body->arguments.items[index];
}

static kg_cursor open_loop_region(const kg_hlo_site *site, const kg_hlo_region *region) {
  kg_cursor inside = kg_make_region(&site->cursor);
  for (int i = 0; i < region->arguments.count; i++)
    if (is_carried(site, i))
      bind(site, region, i, inside.function, kg_make_parameter(&inside, operand_type(site, i)));
    else
      bind(site, region, i, site->cursor.function, site->operands[i]);
  return inside;
}

static void lower_while(kg_hlo_site *site) {
  int count = site->op->operands.count, carried = 0;
  const kg_hlo_region *test = site->op->regions.items[0], *step = site->op->regions.items[1];
  kg_hlo_expect_counts(site, count, count, 2);
  check_region(site, test, count, 1);
  check_region(site, step, count, count);
  for (int i = 0; i < 2; i++)
    kg_hlo_conform(&site->cursor, "the loop's value", site->operands,
                   site->op->regions.items[i]->argument_types);
  kg_cursor condition = open_loop_region(site, test);
  kg_make_result(&condition, NULL, *run(site, condition, test));
  kg_cursor body = open_loop_region(site, step);
  kg_value *next = run(site, body, step), *initial = new_values(site, count);
  body.at = step->terminator->at;
  kg_hlo_conform(&body, "the loop's value", next,
                 types_of(site, &site->cursor, site->operands, count));
  for (int i = 0; i < count; i++)
    if (is_carried(site, i)) {
      kg_make_result(&body, NULL, next[i]);
      initial[carried++] = site->operands[i];
    }
  /* With nothing carried, the loop could only fail to end. */
  kg_value result =
      carried ? kg_make_while(&site->cursor, initial, carried, condition.function, body.function)
              : 0;
  for (int i = 0; i < count; i++)
    site->results[i] = is_carried(site, i) ? result++ : site->operands[i];
}

/* Every branch gives the types of the first. */
static void branch(kg_hlo_site *site, kg_value index, bool backward) {
  int count = site->op->regions.count, result_count = site->op->result_types.count;
  const kg_function **branches = KG_NEW(scratch_of(site), const kg_function *, count);
  kg_hlo_types types = site->op->result_types;
  for (int i = 0; i < count; i++) {
    const kg_hlo_region *region = site->op->regions.items[i];
    check_region(site, region, 0, result_count);
    kg_cursor inside = kg_make_region(&site->cursor);
    kg_value *results = run(site, inside, region);
    inside.at = region->terminator->at;
    kg_hlo_conform(&inside, "result", results, types);
    types = types_of(site, &inside, results, result_count);
    for (int k = 0; k < result_count; k++)
      kg_make_result(&inside, NULL, results[k]);
    branches[backward ? count - 1 - i : i] = inside.function;
  }
  if (!result_count)
    return;
  kg_value first = kg_make_case(&site->cursor, index, NULL, 0, branches, count);
  /* Each branch has gained a parameter for whatever another captures. */
  count_held_ops(site, (int64_t)count * kg_node_of(site->cursor.function, first)->operand_count);
  kg_hlo_take_results(site, first);
}

static void lower_case(kg_hlo_site *site) { branch(site, site->operands[0], false); }

static void lower_if(kg_hlo_site *site) {
  kg_hlo_conform(&site->cursor, "the condition, operand", site->operands,
                 (kg_hlo_types){&(kg_type){.dtype = KGEN_I1}, 1});
  branch(site, kg_make_convert(&site->cursor, site->operands[0], KGEN_I32), true);
}

const kg_hlo_row kg_hlo_control_rows[] = {
    ROW("call", lower_call, ANY, ANY, .unnamed = {"callee"}),
    ROW("func.call", lower_call, ANY, ANY, .unnamed = {"callee"}),
    ROW("stablehlo.composite", lower_composite, ANY, ANY, .unnamed = {"name"}),
    ROW("stablehlo.while", lower_while, ANY, ANY, .region_count = 2, .passes_types = true,
        .parse = kg_hlo_parse_while),
    ROW("stablehlo.case", lower_case, 1, ANY, .region_count = ANY),
    ROW("stablehlo.if", lower_if, 1, ANY, .region_count = 2),
    ROW("stablehlo.map", lower_map, ANY, 1, .region_count = 1),
    ROW("stablehlo.tuple", lower_identity, ANY, ANY, .passes_types = true),
    ROW("stablehlo.get_tuple_element", lower_tuple_element, ANY, ANY, .unnamed = {"index"}),
    ROW("stablehlo.optimization_barrier", lower_identity, ANY, ANY, .passes_types = true),
    ROW("sdy.sharding_constraint", lower_identity, 1, 1, .unnamed = {"sharding"}),
    ROW("@Sharding", lower_identity, 1, 1, ),
    ROW("@LayoutConstraint", lower_identity, 1, 1, ),
    ROW("@annotate_device_placement", lower_identity, 1, 1, ),
    {0},
};
