/* Finds a module's functions, aliases and resources, without reading inside them. */
#include "ir/stablehlo/stablehlo.h"
#include "ir/stablehlo/syntax.h"

enum { READINGS = 8, BYTES_FOR_CALLS = 1 << 30 };

void kg_hlo_spend(const kg_hlo_module *module, ptrdiff_t bytes, kgen_location at) {
  *module->bytes_left -= bytes;
  if (*module->bytes_left < 0)
    kg_raise_at(KGEN_ERROR_LIMIT, at,
                "with its calls and aliases expanded, the text grows by more than 1 GiB");
}

/* Passes a value with `skip`, and keeps its text. */
static void remember(kg_map *map, kg_span name, kg_scanner *in, void (*skip)(kg_scanner *)) {
  kg_hlo_peek(in);
  kg_scanner *value = KG_COPY(map->arena, kg_scanner, in, 1);
  skip(in);
  value->end = in->next;
  kg_map_slot(map, name.data, name.size)->pointer = value;
}

/* An alias's value, or an op that only annotates, ends with its line. */
static void skip_statement(kg_scanner *in) {
  do {
    int c = kg_hlo_peek(in);
    if (c == ':' || c == '=' || c == ',')
      in->next++;
    else
      kg_hlo_skip_atom(in);
    kg_scan_blanks(in);
  } while (kg_peek(in, 0) != KG_END_OF_TEXT && !kg_is_newline(kg_peek(in, 0)) &&
           !kg_scan_sees(in, "//"));
}

static kg_span alias_name(kg_scanner *in) {
  const char *start = in->next++;
  kg_hlo_name(in, "an alias's name");
  return (kg_span){start, (size_t)(in->next - start)};
}

static void index_alias(kg_hlo_module *module, kg_scanner *in) {
  kg_span name = alias_name(in);
  kg_hlo_expect(in, "=");
  if (kg_hlo_peek(in) == 'l' && kg_scan_sees(in, "loc(")) {
    kg_hlo_skip_location(in);
    return;
  }
  remember(&module->aliases, name, in, skip_statement);
}

kg_scanner *kg_hlo_follow_alias(const kg_hlo_module *module, kg_scanner *in, kg_scanner *storage) {
  int c = kg_hlo_peek(in);
  if (c != '#' && c != '!')
    return in;
  kg_scanner after = *in;
  kg_span name = alias_name(&after);
  const kg_map_value *found = kg_map_find(&module->aliases, name.data, name.size);
  if (!found)
    return in;
  *storage = *(const kg_scanner *)found->pointer;
  if (!kg_scan_sees(storage, "dense<")) /* Which counts itself, when it is read. */
    kg_hlo_spend(module, storage->end - storage->next, kg_scan_location(in));
  *in = after;
  return storage;
}

/* {-# dialect_resources: { builtin: { name: "0x..." } } #-}, of which only the leaves matter. */
static void index_resources(kg_hlo_module *module, kg_scanner *in) {
  while (!kg_hlo_accept(in, "#-}")) {
    if (kg_hlo_accept(in, ",") || kg_hlo_accept(in, "}"))
      continue;
    kg_span name = kg_hlo_name(in, "a resource's name or '#-}'");
    kg_hlo_expect(in, ":");
    if (kg_hlo_accept(in, "{"))
      continue;
    remember(&module->resources, name, in, kg_hlo_skip_atom);
  }
}

static void add_function(kg_hlo_module *module, kg_hlo_function function) {
  if (kg_map_find(&module->positions, function.name.data, function.name.size))
    kg_raise_at(KGEN_ERROR_INVALID, function.at, "function @%.*s is defined twice",
                KG_SPAN(function.name));
  kg_map_slot(&module->positions, function.name.data, function.name.size)->number =
      module->functions.count;
  KG_PUSH(module->arena, module->functions, function);
}

static void skip_group(kg_scanner *in, char open, const char *wanted) {
  if (kg_hlo_peek(in) != open)
    kg_scan_expected(in, wanted);
  kg_hlo_skip_atom(in);
}

static void index_pretty_function(kg_hlo_module *module, kg_scanner *in, kgen_location at) {
  kg_hlo_function function = {.at = at};
  function.is_private = kg_hlo_accept(in, "private") || kg_hlo_accept(in, "nested");
  kg_hlo_accept(in, "public");
  kg_hlo_expect(in, "@");
  function.name = kg_hlo_name(in, "a function's name");
  function.text = *in;
  skip_group(in, '(', "'(' and the function's arguments");
  if (kg_hlo_accept(in, "->"))
    kg_hlo_skip_atom(in);
  if (kg_hlo_accept(in, "attributes"))
    skip_group(in, '{', "'{' and the function's attributes");
  function.has_body = kg_hlo_peek(in) == '{' && !kg_scan_sees(in, "{-#");
  if (function.has_body)
    kg_hlo_skip_atom(in);
  function.text.end = in->next;
  add_function(module, function);
}

static kg_span string_attribute(const kg_hlo_attributes *attributes, const char *name) {
  const kg_hlo_attribute *found = kg_hlo_find(attributes, name);
  if (!found)
    return kg_span_of("");
  kg_scanner value = found->value;
  return kg_hlo_name(&value, "a string");
}

static void open_generic(kg_hlo_module *module, kg_scanner *in, kg_hlo_attributes *attributes) {
  kg_hlo_expect(in, "(");
  kg_hlo_expect(in, ")");
  kg_hlo_dictionary(module->arena, in, attributes);
  kg_hlo_expect(in, "(");
}

static void close_generic(kg_hlo_module *module, kg_scanner *in, kg_hlo_attributes *attributes) {
  kg_hlo_expect(in, ")");
  kg_hlo_dictionary(module->arena, in, attributes);
  static const char *const no_values[] = {":", "(", ")", "->", "(", ")"};
  for (size_t i = 0; i < KG_COUNT(no_values); i++)
    kg_hlo_expect(in, no_values[i]);
}

static void index_generic_function(kg_hlo_module *module, kg_scanner *in, kgen_location at) {
  kg_hlo_attributes attributes = {0};
  open_generic(module, in, &attributes);
  kg_hlo_function function = {.at = at, .text = *in, .is_generic = true};
  kg_scanner inside = *in;
  function.has_body = kg_hlo_accept(&inside, "{") && !kg_hlo_accept(&inside, "}");
  skip_group(in, '{', "'{' and the function's body");
  function.text.end = in->next;
  close_generic(module, in, &attributes);
  function.name = string_attribute(&attributes, "sym_name");
  const kg_hlo_attribute *noted = kg_hlo_find(&attributes, "arg_attrs");
  if (noted)
    function.argument_attributes = noted->value;
  function.is_private = kg_span_is(string_attribute(&attributes, "sym_visibility"), "private");
  add_function(module, function);
}

static void index_item(kg_hlo_module *module, kg_scanner *in, int depth);

static void index_block(kg_hlo_module *module, kg_scanner *in, int depth) {
  kg_nest(&depth, kg_hlo_location(in));
  kg_hlo_expect(in, "{");
  while (!kg_hlo_accept(in, "}"))
    index_item(module, in, depth);
}

static void index_pretty_module(kg_hlo_module *module, kg_scanner *in, int depth) {
  if (kg_hlo_accept(in, "@"))
    module->name = kg_hlo_name(in, "the module's name");
  if (kg_hlo_accept(in, "attributes"))
    skip_group(in, '{', "'{' and the module's attributes");
  index_block(module, in, depth);
}

static void index_generic_module(kg_hlo_module *module, kg_scanner *in, int depth) {
  kg_hlo_attributes attributes = {0};
  open_generic(module, in, &attributes);
  index_block(module, in, depth);
  close_generic(module, in, &attributes);
  module->name = string_attribute(&attributes, "sym_name");
}

static void index_item(kg_hlo_module *module, kg_scanner *in, int depth) {
  kgen_location at = kg_hlo_location(in);
  if (kg_hlo_accept(in, "func.func"))
    index_pretty_function(module, in, at);
  else if (kg_hlo_accept(in, "\"func.func\""))
    index_generic_function(module, in, at);
  else if (kg_hlo_accept(in, "module") || kg_hlo_accept(in, "builtin.module"))
    index_pretty_module(module, in, depth);
  else if (kg_hlo_accept(in, "\"builtin.module\""))
    index_generic_module(module, in, depth);
  else if (kg_hlo_accept(in, "sdy.mesh") || kg_hlo_accept(in, "\"sdy.mesh\""))
    skip_statement(in);
  else if (kg_scan_sees(in, "vhlo.") || kg_scan_sees(in, "\"vhlo."))
    kg_raise_at(KGEN_ERROR_UNSUPPORTED, at,
                "VHLO is not supported; turn it into StableHLO with "
                "`stablehlo-translate --deserialize`");
  else
    kg_scan_expected(in, depth ? "'func.func' or '}'" : "'module' or 'func.func'");
  kg_hlo_skip_location(in);
}

kg_hlo_module *kg_hlo_index(kg_arena *arena, kg_scanner text) {
  kg_hlo_module *module = KG_NEW(arena, kg_hlo_module, 1);
  module->arena = module->positions.arena = module->aliases.arena = module->resources.arena = arena;
  module->rows = KG_COPY(arena, kg_map, &(kg_map){.arena = arena}, 1);
  module->bytes_left = KG_NEW(arena, int64_t, 1);
  *module->bytes_left = BYTES_FOR_CALLS + READINGS * (int64_t)(text.end - text.next);
  for (int c = kg_hlo_peek(&text); c != KG_END_OF_TEXT; c = kg_hlo_peek(&text)) {
    if (c == '#' || c == '!')
      index_alias(module, &text);
    else if (kg_hlo_accept(&text, "{-#"))
      index_resources(module, &text);
    else
      index_item(module, &text, 0);
  }
  return module;
}

/* An MLIR alias, `#loc = ...`, is also a .kir comment, so it decides nothing. */
bool kg_is_stablehlo(kg_scanner text) {
  static const char *const openings[] = {"module", "builtin.", "func.func", "\"", "!", "{-#"};
  if (kg_scan_sees(&text, "ML\xefR"))
    kg_raise(KGEN_ERROR_UNSUPPORTED,
             "MLIR bytecode is not supported; save the module as text, with `as_text()` or "
             "`mlir_module()` in JAX, or `stablehlo-translate --deserialize`");
  while (kg_hlo_peek(&text) == '#')
    kg_scan_rest_of_line(&text);
  for (size_t i = 0; i < KG_COUNT(openings); i++)
    if (kg_scan_sees(&text, openings[i]))
      return true;
  return false;
}
