/* Parses one function into regions and ops. Tuples dissolve here, into runs of slots. */
#include "ir/stablehlo/parser.h"

kg_hlo_definition kg_hlo_value_name(kg_scanner *in) {
  kgen_location at = kg_hlo_location(in);
  kg_hlo_expect(in, "%");
  const char *start = in->next;
  while (kg_hlo_is_word_byte(kg_peek(in, 0)) || kg_peek(in, 0) == '-')
    in->next++;
  if (in->next == start)
    kg_scan_expected(in, "a value's name");
  return (kg_hlo_definition){{start, (size_t)(in->next - start)}, at, 1};
}

/* Gives each of the name's values as many new slots as its entry in `widths`. */
static void define(kg_hlo_parser *parser, kg_hlo_definition defined, const int *widths) {
  kg_map_value *entry = kg_map_slot(&parser->bindings, defined.name.data, defined.name.size);
  if (!entry->pointer)
    entry->pointer = KG_NEW(parser->arena, kg_hlo_run, 1);
  kg_hlo_run *bound = entry->pointer;
  if (bound->count)
    kg_raise_at(KGEN_ERROR_INVALID, defined.at, "%%%.*s is defined twice", KG_SPAN(defined.name));
  *bound = (kg_hlo_run){parser->values.count, defined.count};
  KG_PUSH(parser->arena, parser->in_scope, bound);
  for (int i = 0; i < defined.count; i++) {
    KG_PUSH(parser->arena, parser->values, (kg_hlo_run){parser->slot_count, widths[i]});
    parser->slot_count += widths[i];
  }
}

void kg_hlo_define_argument(kg_hlo_parser *parser, kg_hlo_region *region, kg_hlo_definition name,
                            int width) {
  for (int i = 0; i < width; i++)
    KG_PUSH(parser->arena, region->arguments, parser->slot_count + i);
  define(parser, name, &width);
}

/* One mention of a tuple stands for all its tensors, so they are counted. */
static void count_tensors(kg_hlo_parser *parser, int count) {
  parser->tensor_count += count;
  if (parser->tensor_count > KG_HLO_MAX_OPERANDS)
    kg_raise_at(KGEN_ERROR_LIMIT, kg_hlo_location(&parser->in),
                "the function has more than %d operands and types", KG_HLO_MAX_OPERANDS);
}

void kg_hlo_parse_operand(kg_hlo_parser *parser, kg_hlo_op *op) {
  kg_scanner *in = &parser->in;
  kg_hlo_definition used = kg_hlo_value_name(in);
  int64_t index = kg_peek(in, 0) == '#' && kg_hlo_accept(in, "#") ? kg_hlo_integer(in) : 0;
  const kg_map_value *entry = kg_map_find(&parser->bindings, used.name.data, used.name.size);
  const kg_hlo_run *bound = entry ? entry->pointer : NULL;
  if (!bound || !bound->count)
    kg_raise_at(KGEN_ERROR_INVALID, used.at, "%%%.*s is not defined", KG_SPAN(used.name));
  if (index < 0 || index >= bound->count)
    kg_raise_at(KGEN_ERROR_INVALID, used.at, "%%%.*s has no result %lld", KG_SPAN(used.name),
                (long long)index);
  kg_hlo_run slots = parser->values.items[bound->first + index];
  count_tensors(parser, slots.count);
  for (int i = 0; i < slots.count; i++)
    KG_PUSH(parser->arena, op->operands, slots.first + i);
}

/* Returns how many tensors the type holds. */
static int add_type(kg_hlo_parser *parser, kg_hlo_types *types) {
  int before = types->count;
  kg_hlo_read_type(parser->context, &parser->in, types);
  count_tensors(parser, types->count - before);
  return types->count - before;
}

static void skip_dictionary(kg_scanner *in) {
  if (kg_hlo_peek(in) == '{')
    kg_hlo_skip_atom(in);
}

/* Adds to the op's results one type, or any number in parentheses. */
static void parse_type_group(kg_hlo_parser *parser, kg_hlo_op *op) {
  bool is_list = kg_hlo_accept(&parser->in, "(");
  for (int i = 0; is_list ? kg_hlo_next_item(&parser->in, i, ")") : !i; i++) {
    int width = add_type(parser, &op->result_types);
    KG_PUSH(parser->arena, op->result_widths, width);
    if (is_list)
      skip_dictionary(&parser->in);
  }
}

void kg_hlo_parse_signature(kg_hlo_parser *parser, kg_hlo_op *op) {
  op->signature = parser->in;
  do
    parse_type_group(parser, op);
  while (kg_hlo_accept(&parser->in, ","));
  if (op->row && op->row->passes_types && kg_hlo_peek(&parser->in) != '-')
    return;
  bool has_arrow = kg_hlo_accept(&parser->in, "->");
  if (has_arrow || !op->row) {
    op->operand_types = op->result_types;
    op->result_types = (kg_hlo_types){0};
    op->result_widths.count = 0;
    if (has_arrow)
      parse_type_group(parser, op);
    return;
  }
  int results = op->row->result_count, surplus = op->result_types.count - results;
  if (results == KG_HLO_VARIADIC || surplus < 0 ||
      op->result_widths.count != op->result_types.count)
    kg_scan_expected(&parser->in, "'->' and the result types");
  for (int i = 0; i < results; i++) {
    op->result_types.items[i] = op->result_types.items[surplus + i];
    op->result_widths.items[i] = 1;
  }
  op->result_types.count = op->result_widths.count = results;
}

void kg_hlo_parse_arguments(kg_hlo_parser *parser, kg_hlo_region *region) {
  kg_scanner *in = &parser->in;
  kg_hlo_expect(in, "(");
  for (int i = 0; kg_hlo_next_item(in, i, ")"); i++) {
    kg_hlo_definition name = kg_hlo_value_name(in);
    kg_hlo_expect(in, ":");
    int width = add_type(parser, &region->argument_types);
    if (kg_hlo_peek(in) == '{' && width == 1)
      KG_PUSH(parser->arena, region->notes, (kg_hlo_note){region->arguments.count, *in});
    kg_hlo_define_argument(parser, region, name, width);
    skip_dictionary(in);
    kg_hlo_skip_location(in);
  }
}

static kg_hlo_op *parse_op(kg_hlo_parser *parser);

void kg_hlo_parse_block(kg_hlo_parser *parser, kg_hlo_region *region, int scope) {
  kg_scanner *in = &parser->in;
  kg_nest(&parser->depth, kg_hlo_location(in));
  kg_hlo_expect(in, "{");
  if (kg_hlo_accept(in, "^")) {
    kg_hlo_name(in, "a block's name");
    if (kg_hlo_peek(in) == '(')
      kg_hlo_parse_arguments(parser, region);
    kg_hlo_expect(in, ":");
  }
  for (region->terminator = parse_op(parser); region->terminator->row;
       region->terminator = parse_op(parser))
    KG_PUSH(parser->arena, region->ops, region->terminator);
  kg_hlo_expect(in, "}");
  while (parser->in_scope.count > scope)
    parser->in_scope.items[--parser->in_scope.count]->count = 0;
  parser->depth--;
}

kg_hlo_region *kg_hlo_add_region(kg_hlo_parser *parser, kg_hlo_op *op) {
  kg_hlo_region *region = KG_NEW(parser->arena, kg_hlo_region, 1);
  KG_PUSH(parser->arena, op->regions, region);
  return region;
}

static void parse_generic(kg_hlo_parser *parser, kg_hlo_op *op) {
  kg_scanner *in = &parser->in;
  kg_hlo_expect(in, "(");
  for (int i = 0; kg_hlo_next_item(in, i, ")"); i++)
    kg_hlo_parse_operand(parser, op);
  kg_hlo_dictionary(parser->arena, in, &op->attributes);
  if (kg_hlo_accept(in, "("))
    for (int i = 0; kg_hlo_next_item(in, i, ")"); i++)
      kg_hlo_parse_block(parser, kg_hlo_add_region(parser, op), parser->in_scope.count);
  kg_hlo_dictionary(parser->arena, in, &op->attributes);
  kg_hlo_expect(in, ":");
  kg_hlo_parse_signature(parser, op);
}

static void parse_return(kg_hlo_parser *parser, kg_hlo_op *op) {
  if (kg_hlo_peek(&parser->in) != '%')
    return;
  do
    kg_hlo_parse_operand(parser, op);
  while (kg_hlo_accept(&parser->in, ","));
  skip_dictionary(&parser->in);
  kg_hlo_expect(&parser->in, ":");
  kg_hlo_parse_signature(parser, op);
}

/* Reads `%a, %b:2 =` onto the pending names, and returns how many values they name. */
static int64_t parse_result_names(kg_hlo_parser *parser) {
  kg_scanner *in = &parser->in;
  int64_t total = 0;
  if (kg_hlo_peek(in) != '%')
    return 0;
  do {
    kg_hlo_definition name = kg_hlo_value_name(in);
    int64_t count = kg_hlo_accept(in, ":") ? kg_hlo_integer(in) : 1;
    if (count < 1 || count > KG_MAX_OPS)
      kg_raise_at(KGEN_ERROR_INVALID, name.at, "an op cannot have %lld results", (long long)count);
    name.count = (int)count;
    KG_PUSH(parser->arena, parser->pending, name);
    total += count;
  } while (kg_hlo_accept(in, ","));
  kg_hlo_expect(in, "=");
  return total;
}

void kg_hlo_check_count(const kg_hlo_op *op, const char *what, int64_t count, int wanted) {
  if (wanted != KG_HLO_VARIADIC && count != wanted)
    kg_raise_at(KGEN_ERROR_INVALID, op->at, "%.*s needs %d %s%s, but has %lld", KG_SPAN(op->name),
                wanted, what, wanted == 1 ? "" : "s", (long long)count);
}

static void check_counts(const kg_hlo_op *op, int64_t named_results) {
  if (op->operand_types.count)
    kg_hlo_check_count(op, "operand type", op->operand_types.count, op->operands.count);
  if (named_results)
    kg_hlo_check_count(op, "result name", named_results, op->result_widths.count);
  kg_hlo_check_count(op, "result", op->result_types.count, op->row ? op->row->result_count : 0);
  if (!op->row)
    return;
  kg_hlo_check_count(op, "operand", op->operands.count, op->row->operand_count);
  kg_hlo_check_count(op, "region", op->regions.count, op->row->region_count);
}

static bool is_return(kg_span name) {
  return kg_span_is(name, "return") || kg_span_is(name, "func.return") ||
         kg_span_is(name, "stablehlo.return");
}

/* A return has no row. */
static kg_hlo_op *parse_op(kg_hlo_parser *parser) {
  kg_scanner *in = &parser->in;
  const char *start = in->next;
  ptrdiff_t earlier = parser->text_size;
  int first_name = parser->pending.count;
  int64_t named_results = parse_result_names(parser);
  kg_hlo_op *op = KG_NEW(parser->arena, kg_hlo_op, 1);
  op->at = kg_hlo_location(in);
  if (++parser->op_count > KG_MAX_OPS)
    kg_raise_at(KGEN_ERROR_LIMIT, op->at, "the program has more than %d ops", KG_MAX_OPS);
  bool is_generic = kg_peek(in, 0) == '"';
  op->name = kg_hlo_name(in, "an op or a return");
  op->row = is_return(op->name) ? NULL : kg_hlo_row_of(parser->context->module, op->name, op->at);
  if (is_generic)
    parse_generic(parser, op);
  else if (!op->row)
    parse_return(parser, op);
  else
    (op->row->parse ? op->row->parse : kg_hlo_parse_pretty)(parser, op);
  kg_hlo_skip_location(in);
  op->text_size = in->next - start - (parser->text_size - earlier);
  parser->text_size += op->text_size;
  check_counts(op, named_results);
  op->first_result = parser->slot_count;
  for (int i = first_name, named = 0; i < parser->pending.count; i++) {
    define(parser, parser->pending.items[i], op->result_widths.items + named);
    named += parser->pending.items[i].count;
  }
  parser->pending.count = first_name;
  parser->slot_count = op->first_result + op->result_types.count;
  return op;
}

static void check_returned(const kg_hlo_parser *parser, const kg_hlo_op *op,
                           kg_hlo_types declared) {
  const kg_function *entry = parser->context->graph->main;
  kg_hlo_check_count(op, "operand", op->operand_types.count, declared.count);
  for (int i = 0; i < declared.count; i++)
    if (!kg_hlo_compatible(declared.items[i], op->operand_types.items[i]))
      kg_raise_at(KGEN_ERROR_INVALID, op->at, "the function declares %s, but returns %s",
                  kg_hlo_type_text(entry, declared.items[i]),
                  kg_hlo_type_text(entry, op->operand_types.items[i]));
}

static void note_arguments(kg_arena *arena, kg_scanner in, kg_hlo_region *region) {
  kg_hlo_expect(&in, "[");
  for (int i = 0; kg_hlo_next_item(&in, i, "]"); i++) {
    if (i < region->arguments.count)
      KG_PUSH(arena, region->notes, (kg_hlo_note){i, in});
    kg_hlo_skip_atom(&in);
  }
}

kg_hlo_body kg_hlo_parse_function(const kg_hlo_context *context, const kg_hlo_function *function) {
  kg_arena *arena = context->scratch;
  kg_hlo_parser parser = {
      .context = context, .arena = arena, .in = function->text, .bindings.arena = arena};
  kg_hlo_region *region = KG_NEW(arena, kg_hlo_region, 1);
  if (!function->has_body)
    kg_raise_at(KGEN_ERROR_INVALID, function->at, "function @%.*s has no body",
                KG_SPAN(function->name));
  kg_hlo_op declared = {0};
  if (!function->is_generic) {
    kg_hlo_parse_arguments(&parser, region);
    if (kg_hlo_accept(&parser.in, "->"))
      parse_type_group(&parser, &declared);
    if (kg_hlo_accept(&parser.in, "attributes"))
      skip_dictionary(&parser.in);
  }
  kg_hlo_parse_block(&parser, region, 0);
  if (!function->is_generic)
    check_returned(&parser, region->terminator, declared.result_types);
  else if (function->argument_attributes.next)
    note_arguments(arena, function->argument_attributes, region);
  return (kg_hlo_body){region, parser.slot_count};
}
