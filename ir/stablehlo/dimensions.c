/* Gives the entry's `?` lengths names and formulas, and learns what the program demands of them.
 *
 * JAX's types say only `?`, but each of its shape assertions quotes the shapes that the user gave:
 * "args[0].shape = (b, 2*t + 1),args[1].shape = (b,)". Any other `?` is a dimension of its own. */
#include "ir/expr_form.h"
#include "ir/stablehlo/lower.h"

enum { HIGHEST_POWER = 16, LARGEST_MULTIPLE = 1 << 24 };

typedef struct declaration {
  const kg_cursor *cursor;
  const kg_hlo_context *context;
  kg_hlo_types declared;
  kg_hlo_dimensions *dimensions; /* Null on a trial, which declares nothing. */
  kg_map places;                 /* From a name to one more than its place in that list. */
  kg_scanner in;
  kg_expr **lengths; /* Of each argument. */
  int depth;
} declaration;

static kg_exprs *pool(const declaration *d) { return d->cursor->function->exprs; }

static kg_hlo_dimension *leader(const kg_hlo_dimensions *dimensions, int place) {
  kg_hlo_dimension *all = dimensions->items;
  while (all[place].same_as != place)
    place = all[place].same_as = all[all[place].same_as].same_as;
  return &all[place];
}

/* Every reading meets the names in one order. JAX's dimensions are at least 1. */
static kg_expr dimension(declaration *d, kg_span name, bool is_named) {
  if (!d->dimensions)
    return kg_const(pool(d), 1);
  kg_map_value *known = kg_map_slot(&d->places, name.data, name.size);
  if (!known->number)
    known->number = (int64_t)d->places.count;
  int place = (int)known->number - 1;
  if (place == d->dimensions->count) {
    kgen_dimension_info info = {kg_span_copy(d->context->scratch, name), is_named, INT64_MAX, 1};
    KG_PUSH(d->context->scratch, *d->dimensions, (kg_hlo_dimension){info, is_named, place, -1});
  }
  kgen_graph *graph = d->context->graph;
  kg_hlo_dimension *found = leader(d->dimensions, place);
  if (found->position < 0) {
    found->position = graph->dimensions.count;
    kg_add_dimension(graph, found->info, d->cursor->at);
  }
  return graph->dimensions.items[found->position].variable;
}

static kg_span identifier(kg_scanner *in) {
  if (!kg_is_letter(kg_hlo_peek(in)))
    kg_scan_expected(in, "a dimension's name");
  const char *start = in->next;
  while (kg_is_letter(kg_peek(in, 0)) || kg_is_digit(kg_peek(in, 0)))
    in->next++;
  return (kg_span){start, (size_t)(in->next - start)};
}

static kg_expr read_sum(declaration *d);

static kg_expr read_atom(declaration *d) {
  static const struct {
    const char *name;
    kg_expr (*make)(kg_exprs *pool, kg_expr a, kg_expr b);
  } functions[] = {{"floordiv(", kg_div}, {"mod(", kg_mod}, {"min(", kg_min}, {"max(", kg_max}};
  if (kg_is_digit(kg_hlo_peek(&d->in)))
    return kg_const(pool(d), kg_hlo_integer(&d->in));
  for (size_t i = 0; i < KG_COUNT(functions); i++)
    if (kg_hlo_accept(&d->in, functions[i].name)) {
      kg_expr a = read_sum(d);
      kg_hlo_expect(&d->in, ",");
      kg_expr b = read_sum(d);
      kg_hlo_expect(&d->in, ")");
      return functions[i].make(pool(d), a, b);
    }
  return dimension(d, identifier(&d->in), true);
}

static kg_expr read_product(declaration *d) {
  kg_expr product = kg_const(pool(d), 1);
  do {
    kg_expr atom = read_atom(d);
    int64_t power = kg_hlo_accept(&d->in, "^") ? kg_hlo_integer(&d->in) : 1;
    if (power > HIGHEST_POWER)
      kg_scan_expected(&d->in, "a smaller power");
    for (; power > 0; power--)
      product = kg_mul(pool(d), product, atom);
  } while (kg_hlo_accept(&d->in, "*"));
  return product;
}

static kg_expr read_sum(declaration *d) {
  kg_nest(&d->depth, d->cursor->at);
  kg_expr sum = kg_const(pool(d), 0);
  do {
    int sign = kg_hlo_accept(&d->in, "-") ? -1 : 1;
    sum = kg_add(pool(d), sum, kg_scale(pool(d), read_product(d), sign));
  } while (kg_hlo_accept(&d->in, "+") || kg_hlo_peek(&d->in) == '-');
  d->depth--;
  return sum;
}

/* The quoted shapes are those of the arguments that have a `?`, in order. A random key's leaves out
 * its last axes. */
static void read_shapes(void *context) {
  declaration *d = context;
  for (int i = 0; i < d->declared.count; i++) {
    kg_type type = d->declared.items[i];
    if (kg_hlo_is_fixed(type))
      continue;
    if (!kg_hlo_seek(&d->in, ".shape = ("))
      kg_scan_expected(&d->in, "a shape");
    for (int axis = 0; axis < type.rank; axis++) {
      if (type.dims[axis] && kg_hlo_peek(&d->in) == ')')
        continue;
      kg_expr length = read_sum(d);
      kg_hlo_accept(&d->in, ",");
      if (d->dimensions && !type.dims[axis])
        d->lengths[i][axis] = length;
    }
    kg_hlo_expect(&d->in, ")");
  }
}

/* Shapes that cannot be read are metadata like any other, and are passed over. */
static void read_quoted_shapes(declaration *d, const kg_hlo_region *region) {
  const kg_hlo_attribute *message = NULL;
  for (int i = 0; i < region->ops.count && !message; i++)
    message = kg_hlo_find(&region->ops.items[i]->attributes, "error_message");
  if (!message)
    return;
  kg_scanner after = d->in = message->value;
  kg_hlo_skip_atom(&after);
  d->in.end = after.next;
  if (!kg_hlo_seek(&d->in, "shapes specifications:"))
    return;
  declaration trial = *d;
  trial.dimensions = NULL;
  kgen_status status = kg_try(read_shapes, &trial);
  if (status == KGEN_ERROR_OUT_OF_MEMORY)
    kg_reraise(status);
  if (status == KGEN_OK)
    read_shapes(d);
}

/* Before export, JAX passes each dimension as a scalar argument that carries its name. */
static kg_expr passed_dimension(declaration *d, kg_hlo_note note) {
  kg_type type = d->declared.items[note.argument];
  const kg_hlo_attribute *named = kg_hlo_noted(d->context->scratch, note, "jax.global_constant");
  if (!named || type.rank || !kg_is_integer(type.dtype))
    return NULL;
  kg_scanner name = named->value;
  if (!kg_hlo_accept(&name, "\"") || !kg_is_letter(kg_peek(&name, 0)) ||
      kg_scan_sees(&name, "_platform_index"))
    return NULL;
  return dimension(d, identifier(&name), true);
}

void kg_hlo_declare_arguments(const kg_hlo_reader *reader, const kg_cursor *cursor,
                              const kg_hlo_region *region, kg_hlo_dimensions *dimensions,
                              kg_value *arguments) {
  kg_arena *scratch = reader->context.scratch;
  kg_hlo_types declared = region->argument_types;
  declaration d = {cursor, &reader->context, declared, dimensions, {.arena = scratch}};
  kg_expr *passed = KG_NEW(scratch, kg_expr, declared.count);
  for (int i = 0; i < region->notes.count; i++)
    passed[region->notes.items[i].argument] = passed_dimension(&d, region->notes.items[i]);
  d.lengths = KG_NEW(scratch, kg_expr *, declared.count);
  for (int i = 0; i < declared.count; i++)
    d.lengths[i] = KG_COPY(scratch, kg_expr, declared.items[i].dims, declared.items[i].rank);
  read_quoted_shapes(&d, region);
  for (int i = 0; i < declared.count; i++) {
    kg_type type = {declared.items[i].dtype, declared.items[i].rank, d.lengths[i]};
    int number = cursor->function->parameters.count;
    for (int axis = 0; axis < type.rank; axis++)
      if (!type.dims[axis])
        d.lengths[i][axis] =
            dimension(&d, kg_span_of(kg_format(scratch, "arg%d_axis%d", number, axis)), false);
    arguments[i] =
        passed[i] ? kg_make_size(cursor, type.dtype, passed[i]) : kg_make_parameter(cursor, type);
  }
}

static bool narrow(kgen_dimension_info *info, int64_t min, int64_t max, int64_t multiple) {
  kgen_dimension_info old = *info;
  info->min = min > old.min ? min : old.min;
  info->max = max < old.max ? max : old.max;
  if (multiple <= LARGEST_MULTIPLE && old.multiple <= LARGEST_MULTIPLE)
    info->multiple *= multiple / kg_gcd(multiple, old.multiple);
  return info->min != old.min || info->max != old.max || info->multiple != old.multiple;
}

/* A name that the user gave is never lost. */
static bool unite(kg_hlo_dimension *a, kg_hlo_dimension *b) {
  if (a == b || (a->is_named && b->is_named))
    return false;
  kg_hlo_dimension *kept = b->is_named || (!a->is_named && b < a) ? b : a,
                   *lost = kept == a ? b : a;
  lost->same_as = kept->same_as;
  narrow(&kept->info, lost->info.min, lost->info.max, lost->info.multiple);
  return true;
}

/* A first reading's dimensions stand in the graph as they do in the list. */
static bool learn(kg_hlo_dimensions *dimensions, kg_expr slack, kg_map *orderings) {
  if (slack->kind != KG_EXPR_SUM)
    return false;
  kg_expr first = slack->args[0];
  int64_t factor = slack->coefficients[0], constant = slack->value;
  if (slack->count == 1 && first->kind == KG_EXPR_MOD)
    return factor < 0 && !constant && first->args[0]->kind == KG_EXPR_VAR &&
           kg_is_const(first->args[1]) &&
           narrow(&leader(dimensions, (int)first->args[0]->value)->info, 0, INT64_MAX,
                  first->args[1]->value);
  if (first->kind != KG_EXPR_VAR)
    return false;
  kg_hlo_dimension *subject = leader(dimensions, (int)first->value);
  if (slack->count == 1)
    return factor > 0
               ? constant < 0 && narrow(&subject->info, (-constant - 1) / factor + 1, INT64_MAX, 1)
               : constant >= 0 && narrow(&subject->info, 0, constant / -factor, 1);
  if (slack->count != 2 || constant || slack->args[1]->kind != KG_EXPR_VAR ||
      slack->coefficients[1] != -factor)
    return false;
  int64_t pair[] = {first->value, slack->args[1]->value};
  int64_t *ways = &kg_map_slot(orderings, pair, sizeof pair)->number;
  *ways |= factor > 0 ? 1 : 2;
  return *ways == 3 && unite(subject, leader(dimensions, (int)pair[1]));
}

bool kg_hlo_learn_dimensions(const kg_function *entry, kg_hlo_dimensions *dimensions) {
  kg_map orderings = {.arena = entry->arena};
  bool learned = false;
  for (int i = 0; i < entry->requirements.count; i++)
    learned |= learn(dimensions, entry->requirements.items[i].slack, &orderings);
  for (int i = 0; i < dimensions->count; i++)
    dimensions->items[i].position = -1;
  return learned;
}
