/* Reading dictionaries, lists and constants. */
#include "ir/number.h"
#include "ir/stablehlo/syntax.h"

#include <string.h>

void kg_hlo_entries(kg_arena *arena, kg_scanner *in, const char *close, kg_hlo_attributes *into) {
  for (int i = 0; kg_hlo_next_item(in, i, close); i++) {
    kg_hlo_attribute attribute = {.name = kg_hlo_name(in, "an attribute's name")};
    bool has_value = kg_hlo_accept(in, "=");
    kg_hlo_peek(in);
    attribute.value = *in;
    KG_PUSH(arena, *into, attribute);
    while (has_value && kg_hlo_peek(in) != ',' && kg_hlo_peek(in) != close[0])
      if (!kg_hlo_accept(in, ":"))
        kg_hlo_skip_atom(in);
  }
}

bool kg_hlo_dictionary(kg_arena *arena, kg_scanner *in, kg_hlo_attributes *into) {
  bool properties = kg_hlo_accept(in, "<{");
  if (!properties && !kg_hlo_accept(in, "{"))
    return false;
  kg_hlo_entries(arena, in, "}", into);
  if (properties)
    kg_hlo_expect(in, ">");
  return true;
}

const kg_hlo_attribute *kg_hlo_find(const kg_hlo_attributes *attributes, const char *name) {
  for (int i = 0; i < attributes->count; i++)
    if (kg_span_is(attributes->items[i].name, name))
      return &attributes->items[i];
  return NULL;
}

const kg_hlo_attribute *kg_hlo_noted(kg_arena *arena, kg_hlo_note note, const char *name) {
  kg_hlo_attributes attributes = {0};
  kg_hlo_dictionary(arena, &note.dictionary, &attributes);
  return kg_hlo_find(&attributes, name);
}

typedef struct elements {
  kg_scanner in;
  kgen_location at;
  kg_arena *arena;
  kg_type type;
  int64_t count, filled;
  unsigned char *data;
} elements;

_Noreturn static void refuse_count(const elements *tensor) {
  kg_raise_at(KGEN_ERROR_INVALID, tensor->at,
              "this constant's elements do not match its type, which has %lld",
              (long long)tensor->count);
}

uint64_t kg_hlo_read_element(kg_scanner *in, kgen_dtype dtype) {
  kgen_location at = kg_hlo_location(in);
  kg_number number = kg_integer_number(kg_hlo_accept(in, "true"));
  if (!number.magnitude && !kg_hlo_accept(in, "false")) {
    bool hexadecimal = kg_scan_sees(in, "0x");
    number = kg_scan_number(in);
    /* MLIR's integers have no sign of their own: 255 is a fine i8. */
    if (number.kind == KG_NUMBER_INTEGER && !number.negative &&
        (hexadecimal || !kg_is_float(dtype)))
      number.kind = KG_NUMBER_BITS;
  }
  return kg_number_bits(number, dtype, at);
}

static void read_nested(elements *tensor, int axis) {
  if ((kg_hlo_peek(&tensor->in) == '[') != (axis < tensor->type.rank))
    refuse_count(tensor);
  if (!kg_hlo_accept(&tensor->in, "[")) {
    kg_store_element(tensor->data, tensor->type.dtype, (size_t)tensor->filled++,
                     kg_hlo_read_element(&tensor->in, tensor->type.dtype));
    return;
  }
  int64_t length = tensor->type.dims[axis]->value;
  for (int i = 0; kg_hlo_next_item(&tensor->in, i, "]"); i++) {
    if (!length--)
      refuse_count(tensor);
    read_nested(tensor, axis + 1);
  }
  if (length)
    refuse_count(tensor);
}

/* Decodes "0x..." into `data` less its first `header` bytes, and returns how many bytes remain. */
static int64_t read_hexadecimal(elements *tensor, size_t header) {
  kgen_location at = kg_hlo_location(&tensor->in);
  kg_span text = kg_hlo_name(&tensor->in, "a string of hexadecimal digits");
  size_t skipped = 2 + 2 * header;
  bool valid = text.size >= skipped && text.size % 2 == 0 && !memcmp(text.data, "0x", 2);
  size_t size = valid ? (text.size - skipped) / 2 : 0;
  tensor->data = KG_NEW(tensor->arena, unsigned char, size);
  for (size_t i = 0; i < size && valid; i++) {
    int high = kg_hex_digit(text.data[skipped + 2 * i]);
    int low = kg_hex_digit(text.data[skipped + 2 * i + 1]);
    valid = high >= 0 && low >= 0;
    tensor->data[i] = (unsigned char)(high * 16 + low);
  }
  if (!valid)
    kg_raise_at(KGEN_ERROR_INVALID, at, "expected \"0x\" and pairs of hexadecimal digits");
  return (int64_t)size;
}

/* Says whether the blob is a splat. MLIR has stored i1 both as bytes and as bits. */
static bool read_blob(elements *tensor, size_t header) {
  int64_t size = read_hexadecimal(tensor, header), each = kg_dtype_bytes(tensor->type.dtype);
  bool whole = size == tensor->count * each;
  if (tensor->type.dtype == KGEN_I1 && !whole && size == (tensor->count + 7) / 8) {
    const unsigned char *packed = tensor->data;
    tensor->data = KG_NEW(tensor->arena, unsigned char, tensor->count);
    for (int64_t i = 0; i < tensor->count; i++)
      tensor->data[i] = packed[i / 8] >> (i % 8) & 1;
    return false;
  }
  if (!whole && size != each)
    refuse_count(tensor);
  for (int64_t i = 0; tensor->type.dtype == KGEN_I1 && i < size; i++)
    tensor->data[i] = tensor->data[i] != 0;
  return !whole;
}

static bool read_resource(const kg_hlo_module *module, elements *tensor) {
  enum { ALIGNMENT_BYTES = 4 };
  kg_span name = kg_hlo_name(&tensor->in, "a resource's name");
  const kg_map_value *found = kg_map_find(&module->resources, name.data, name.size);
  if (!found)
    kg_raise_at(KGEN_ERROR_INVALID, tensor->at,
                "the resource '%.*s' is not in the text; print the module without eliding its "
                "large constants",
                KG_SPAN(name));
  tensor->in = *(const kg_scanner *)found->pointer;
  kg_hlo_spend(module, tensor->in.end - tensor->in.next, tensor->at);
  return read_blob(tensor, ALIGNMENT_BYTES);
}

/* Says whether the constant is a splat. `room` is the size of its text. */
static bool read_dense(elements *tensor, ptrdiff_t room) {
  int first = kg_hlo_peek(&tensor->in);
  bool splat = first != '[' && first != '>';
  if (first == '"') {
    splat = read_blob(tensor, 0);
  } else {
    if (!splat && tensor->count > (first == '[' ? room : 0))
      refuse_count(tensor);
    tensor->data = kg_alloc(tensor->arena, splat ? 1 : (size_t)tensor->count,
                            kgen_dtype_size(tensor->type.dtype));
    if (first != '>')
      read_nested(tensor, splat ? tensor->type.rank : 0);
  }
  kg_hlo_expect(&tensor->in, ">");
  return splat;
}

kg_hlo_constant kg_hlo_read_constant(const kg_hlo_context *context, kg_scanner in) {
  elements tensor = {.at = kg_hlo_location(&in), .arena = &context->graph->arena};
  if (kg_scan_sees(&in, "sparse<"))
    kg_raise_at(KGEN_ERROR_UNSUPPORTED, tensor.at, "sparse constants are not supported; use dense");
  bool is_resource = kg_hlo_accept(&in, "dense_resource");
  if (!is_resource)
    kg_hlo_expect(&in, "dense");
  tensor.in = in;
  kg_hlo_expect(&tensor.in, "<");
  kg_hlo_skip_atom(&in);
  ptrdiff_t room = in.next - tensor.in.next;
  kg_hlo_expect(&in, ":");
  tensor.type = kg_hlo_read_fixed_type(context, &in);
  kg_hlo_spend(context->module, in.next - tensor.in.next, tensor.at);
  tensor.count = kg_element_count(context->graph->main->exprs, tensor.type)->value;
  bool splat = is_resource ? read_resource(context->module, &tensor) : read_dense(&tensor, room);
  return (kg_hlo_constant){tensor.type, tensor.data, splat};
}

static void add_item(kg_hlo_list *list, int64_t item, kgen_location at) {
  if (list->count == KG_HLO_LONGEST_LIST)
    kg_raise_at(KGEN_ERROR_LIMIT, at, "a tensor may have at most %d axes", KGEN_MAX_RANK);
  list->items[list->count++] = item;
}

static kg_hlo_list list_from_constant(const kg_hlo_context *context, kg_scanner in) {
  kg_hlo_constant constant = kg_hlo_read_constant(context, in);
  kgen_dtype dtype = constant.type.dtype;
  if (dtype != KGEN_I64 && dtype != KGEN_I1)
    kg_scan_expected(&in, "a list of i64");
  kg_hlo_list list = {0};
  while (list.count < kg_element_count(context->graph->main->exprs, constant.type)->value)
    add_item(
        &list,
        (int64_t)kg_load_element(constant.data, dtype, constant.splat ? 0 : (size_t)list.count),
        kg_scan_location(&in));
  return list;
}

static void read_items(kg_scanner *in, const char *close, bool may_nest, kg_hlo_list *list) {
  for (int i = 0; kg_hlo_next_item(in, i, close); i++) {
    kgen_location at = kg_hlo_location(in);
    if (may_nest && kg_hlo_accept(in, "["))
      read_items(in, "]", false, list);
    else if (kg_hlo_accept(in, "true"))
      add_item(list, 1, at);
    else
      add_item(list, kg_hlo_accept(in, "false") ? 0 : kg_hlo_integer(in), at);
  }
}

kg_hlo_list kg_hlo_read_list(const kg_hlo_context *context, kg_scanner in) {
  if (kg_hlo_peek(&in) == 'd')
    return list_from_constant(context, in);
  bool is_array = kg_hlo_accept(&in, "array");
  kg_hlo_expect(&in, is_array ? "<" : "[");
  if (is_array && !kg_hlo_accept(&in, "i1"))
    kg_hlo_expect(&in, "i64");
  if (is_array)
    kg_hlo_accept(&in, ":");
  kg_hlo_list list = {0};
  read_items(&in, is_array ? ">" : "]", !is_array, &list);
  return list;
}
