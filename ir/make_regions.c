/* Loops and branches, and turning what their regions capture into parameters. */
#include "ir/make.h"

typedef struct capture {
  kg_value outside, inside;
} capture;

struct kg_captures {
  kg_function *outer;
  KG_ARRAY(capture) list;
  kg_map known; /* From a value outside to one more than its parameter. */
};

kg_cursor kg_make_region(const kg_cursor *cursor) {
  kg_arena *arena = cursor->function->arena;
  kg_cursor region = kg_make_body(cursor);
  region.function->captures = KG_NEW(arena, struct kg_captures, 1);
  *region.function->captures =
      (struct kg_captures){.outer = cursor->function, .known.arena = arena};
  return region;
}

static bool encloses(const kg_function *outer, const kg_function *inner) {
  while (inner != outer && inner->captures)
    inner = inner->captures->outer;
  return inner == outer;
}

static kg_value capture_value(const kg_cursor *cursor, const kg_function *owner, kg_value value) {
  if (owner == cursor->function)
    return value;
  struct kg_captures *captures = cursor->function->captures;
  kg_cursor outer = {captures->outer, cursor->at};
  value = capture_value(&outer, owner, value);
  kg_map_value *known = kg_map_slot(&captures->known, &value, sizeof value);
  if (!known->number) {
    kg_value inside = kg_make_parameter(cursor, kg_type_at(&outer, value));
    KG_PUSH(cursor->function->arena, captures->list, (capture){value, inside});
    known->number = inside + 1;
  }
  return (kg_value)known->number - 1;
}

kg_value kg_make_visible(const kg_cursor *cursor, const kg_function *owner, kg_value value) {
  if (owner == cursor->function)
    return value;
  if (kg_node_of(owner, value)->op == KG_OP_CONSTANT)
    return kg_append_node(cursor->function, kg_node_of(owner, value));
  if (encloses(owner, cursor->function))
    return capture_value(cursor, owner, value);
  if (owner->captures && encloses(cursor->function, owner))
    KG_REFUSE(cursor, "a value can leave a loop or a branch only as its result");
  kg_raise_at(KGEN_ERROR_UNSUPPORTED, cursor->at,
              "only constants may pass into or out of a combining function; make this value an "
              "input of the reduction");
}

/* A node's operands: those given, and then whatever its regions captured, once each. */
typedef struct inputs {
  KG_ARRAY(kg_value) operands;
  int given;
  kg_map places; /* From a captured value to one more than its place among the captured. */
} inputs;

static void add_operands(inputs *all, const kg_value *operands, int count) {
  for (int i = 0; i < count; i++)
    KG_PUSH(all->places.arena, all->operands, operands[i]);
  all->given += count;
}

static void add_captures(const kg_cursor *cursor, inputs *all, const kg_function *region) {
  KG_ASSERT(region->captures && region->captures->outer == cursor->function);
  for (int i = 0; i < region->captures->list.count; i++) {
    kg_value value = region->captures->list.items[i].outside;
    kg_map_value *place = kg_map_slot(&all->places, &value, sizeof value);
    if (place->number)
      continue;
    KG_PUSH(all->places.arena, all->operands, value);
    place->number = all->operands.count - all->given;
  }
}

/* A copy of the region that starts with its own parameters and then one for each captured value. */
static kg_function *close_region(const kg_cursor *cursor, const inputs *all,
                                 const kg_function *region) {
  kg_cursor closed = kg_make_body(cursor);
  kg_arena *arena = closed.function->arena;
  const struct kg_captures *captures = region->captures;
  kg_value *moved = KG_NEW(arena, kg_value, region->nodes.count);
  for (int i = 0, captured = 0; i < region->parameters.count; i++) {
    kg_value value = region->parameters.items[i].value;
    if (captured < captures->list.count && captures->list.items[captured].inside == value)
      captured++;
    else
      moved[value] = kg_append_node(closed.function, kg_node_of(region, value));
  }
  kg_value first = closed.function->nodes.count;
  for (int i = all->given; i < all->operands.count; i++)
    kg_make_parameter(&closed, kg_type_at(cursor, all->operands.items[i]));
  for (int i = 0; i < captures->list.count; i++) {
    capture c = captures->list.items[i];
    moved[c.inside] =
        first + (kg_value)kg_map_find(&all->places, &c.outside, sizeof c.outside)->number - 1;
  }
  for (kg_value value = 0; value < region->nodes.count; value++) {
    kg_node node = *kg_node_of(region, value);
    if (node.op == KG_OP_PARAMETER)
      continue;
    kg_value *operands = KG_NEW(arena, kg_value, node.operand_count);
    for (int i = 0; i < node.operand_count; i++)
      operands[i] = moved[node.operands[i]];
    node.operands = operands;
    moved[value] = closed.function->nodes.count;
    KG_PUSH(arena, closed.function->nodes, node);
  }
  for (int i = 0; i < region->results.count; i++)
    kg_make_result(&closed, NULL, moved[region->results.items[i].value]);
  for (int i = 0; i < region->requirements.count; i++)
    KG_PUSH(arena, closed.function->requirements, region->requirements.items[i]);
  return closed.function;
}

kg_value kg_make_while(const kg_cursor *cursor, const kg_value *operands, int count,
                       const kg_function *condition, const kg_function *body) {
  if (body->results.count != count)
    KG_REFUSE(cursor, "the loop carries %d value%s, but its body returns %d", count,
              count == 1 ? "" : "s", body->results.count);
  inputs all = {.places.arena = cursor->function->arena};
  add_operands(&all, operands, count);
  add_captures(cursor, &all, condition);
  add_captures(cursor, &all, body);
  kg_cursor closed = {close_region(cursor, &all, body), cursor->at};
  for (int i = count; i < closed.function->parameters.count; i++)
    kg_make_result(&closed, NULL, closed.function->parameters.items[i].value);
  kg_node node = {.op = KG_OP_WHILE,
                  .operand_count = all.operands.count,
                  .operands = all.operands.items,
                  .attributes.loop = {close_region(cursor, &all, condition), closed.function}};
  return kg_make_node(cursor, node);
}

kg_value kg_make_case(const kg_cursor *cursor, kg_value index, const kg_value *operands, int count,
                      const kg_function *const *branches, int branch_count) {
  inputs all = {.places.arena = cursor->function->arena};
  add_operands(&all, &index, 1);
  add_operands(&all, operands, count);
  for (int i = 0; i < branch_count; i++)
    add_captures(cursor, &all, branches[i]);
  if ((int64_t)branch_count * all.operands.count > KG_MAX_OPS)
    kg_raise_at(KGEN_ERROR_LIMIT, cursor->at,
                "each branch takes every value that any uses, which makes more than %d ops",
                KG_MAX_OPS);
  const kg_function **closed = KG_NEW(cursor->function->arena, const kg_function *, branch_count);
  for (int i = 0; i < branch_count; i++)
    closed[i] = close_region(cursor, &all, branches[i]);
  return kg_make_node(cursor, (kg_node){.op = KG_OP_CASE,
                                        .operand_count = all.operands.count,
                                        .operands = all.operands.items,
                                        .attributes.branches = {branch_count, closed}});
}
