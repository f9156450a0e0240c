/* Runs .kir code to build a graph: variables, calls, and the entry function's signature. */
#include "ir/kir/run.h"

#include "ir/kir/kir.h"

#include <string.h>

/* Each instruction may run a few times, as a list's elements do; calls share the rest. */
enum { STEPS_AN_INSTRUCTION = 4, STEPS_FOR_CALLS = 16 * KG_MAX_OPS };

void kg_kir_spend(kg_kir_machine *machine, int64_t steps) {
  machine->steps_left -= steps;
  if (machine->steps_left < 0)
    kg_raise_at(KGEN_ERROR_LIMIT, machine->cursor.at,
                "with its calls and lists expanded, the program takes more than %d steps to read",
                STEPS_FOR_CALLS);
}

static void *find(const kg_map *map, const char *name) {
  const kg_map_value *found = kg_map_find(map, name, strlen(name));
  return found ? found->pointer : NULL;
}

static void push(kg_kir_machine *machine, kg_kir_item item) {
  KG_PUSH(machine->arena, machine->stack, item);
}

/* The items stay readable until the next push. */
static kg_kir_item *pop(kg_kir_machine *machine, int count) {
  machine->stack.count -= count;
  return machine->stack.items + machine->stack.count;
}

static kg_kir_item *variable(const kg_kir_machine *machine, int slot) {
  return &machine->stack.items[machine->frame + slot];
}

static bool is_bound(const kg_kir_machine *machine, const kg_kir_instruction *load) {
  return variable(machine, load->count)->kind != KG_KIR_UNSET ||
         find(&machine->file.dimensions, load->name);
}

static kg_hint hint_for(const kg_kir_machine *machine, const char *name) {
  const kg_kir_function *function = machine->function;
  kg_suggestion nearest = {name};
  for (int i = 0; i < function->parameters.count; i++)
    kg_consider(&nearest, function->parameters.items[i].name);
  for (int i = 0; i < function->code.count; i++) {
    const kg_kir_instruction *use = &function->code.items[i];
    if ((use->opcode == KG_KIR_LOAD || use->opcode == KG_KIR_STORE) && is_bound(machine, use))
      kg_consider(&nearest, use->name);
  }
  kg_map_suggest(&machine->file.dimensions, &nearest);
  kg_map_suggest(&machine->file.functions, &nearest);
  kg_map_suggest(&machine->builtins, &nearest);
  kg_consider(&nearest, "true");
  kg_consider(&nearest, "false");
  return kg_hint_of(&nearest);
}

static kg_kir_item load(const kg_kir_machine *machine, const kg_kir_instruction *instruction) {
  const char *name = instruction->name;
  kg_kir_item item = *variable(machine, instruction->count);
  if (item.kind != KG_KIR_UNSET) {
    item.name = item.kind == KG_KIR_FUNCTION ? item.name : name;
    return item;
  }
  kg_expr dimension = find(&machine->file.dimensions, name);
  if (!dimension && !find(&machine->file.functions, name) && !find(&machine->builtins, name))
    KG_REFUSE(&machine->cursor, "'%s' is not defined%s", name, hint_for(machine, name).text);
  item =
      dimension ? kg_kir_of_term(kg_size_term(dimension)) : (kg_kir_item){.kind = KG_KIR_FUNCTION};
  item.name = name;
  return item;
}

typedef struct signature {
  const char *name;
  const char *const *parameters;
  int count, required;
} signature;

static int position_of(const signature *callee, const kg_kir_item *argument) {
  for (int i = 0; i < callee->count; i++)
    if (!strcmp(callee->parameters[i], argument->keyword))
      return i;
  return -1;
}

_Noreturn static void refuse_call(const kg_kir_machine *machine, const signature *callee,
                                  kgen_location at, const char *cause, const char *subject) {
  kg_text usage = {.arena = machine->arena};
  kg_print(&usage, "%s(", callee->name);
  for (int i = 0; i < callee->count; i++)
    kg_print(&usage, "%s%s", i ? ", " : "", callee->parameters[i]);
  kg_raise_at(KGEN_ERROR_INVALID, at.line ? at : machine->cursor.at, "%s) %s%s", usage.data, cause,
              subject);
}

/* Sorts arguments into `bound`, which has an unset item for each parameter. */
static void bind(kg_kir_machine *machine, const signature *callee, const kg_kir_item *arguments,
                 int count, kg_kir_item *bound) {
  for (int i = 0; i < count; i++) {
    const kg_kir_item *argument = &arguments[i];
    int position = argument->keyword ? position_of(callee, argument) : i;
    kg_kir_spend(machine, argument->keyword ? 1 + callee->count / KG_KIR_MAX_PARAMETERS : 0);
    if (position < 0)
      refuse_call(machine, callee, argument->at, "has no parameter ", argument->keyword);
    if (position >= callee->count)
      refuse_call(machine, callee, argument->at, "is given too many arguments", "");
    if (bound[position].kind != KG_KIR_UNSET)
      refuse_call(machine, callee, argument->at, "is given two values for ",
                  callee->parameters[position]);
    bound[position] = *argument;
  }
  for (int i = 0; i < callee->required; i++)
    if (bound[i].kind == KG_KIR_UNSET)
      refuse_call(machine, callee, machine->cursor.at, "is missing ", callee->parameters[i]);
}

static kg_kir_item call_builtin(kg_kir_machine *machine, const char *name,
                                const kg_kir_item *arguments, int count) {
  const kg_kir_builtin *builtin = find(&machine->builtins, name);
  if (!builtin)
    KG_REFUSE(&machine->cursor, "there is no function '%s'%s", name, hint_for(machine, name).text);
  signature callee = {name, builtin->parameters, 0, builtin->required};
  while (callee.count < KG_KIR_MAX_PARAMETERS && builtin->parameters[callee.count])
    callee.count++;
  kg_kir_item bound[KG_KIR_MAX_PARAMETERS] = {0};
  bind(machine, &callee, arguments, count, bound);
  return builtin->action(machine, bound, builtin->tag);
}

static kg_kir_item collect(kg_kir_machine *machine, kg_kir_kind kind, int count) {
  const kg_kir_item *items = KG_COPY(machine->arena, kg_kir_item, pop(machine, count), count);
  return (kg_kir_item){.kind = kind, .list = {count, items}};
}

static void unpack(kg_kir_machine *machine, int wanted) {
  kg_kir_item whole = *pop(machine, 1);
  int count = whole.kind == KG_KIR_TUPLE || whole.kind == KG_KIR_LIST ? whole.list.count : 1;
  if (count != wanted)
    KG_REFUSE(&machine->cursor, "there are %d names here, but %d value%s", wanted, count,
              count == 1 ? "" : "s");
  while (count--)
    push(machine, whole.list.items[count]);
}

static kg_kir_item produce(kg_kir_machine *machine, const kg_kir_instruction *instruction) {
  int count = instruction->count;
  switch (instruction->opcode) {
  case KG_KIR_PUSH_NUMBER: return kg_kir_of_term(kg_number_term(instruction->number));
  case KG_KIR_PUSH_DTYPE:
    return (kg_kir_item){.kind = KG_KIR_ELEMENT_TYPE, .type.dtype = (kgen_dtype)count};
  case KG_KIR_PUSH_TEXT: return (kg_kir_item){.kind = KG_KIR_TEXT, .text = instruction->name};
  case KG_KIR_PUSH_ELLIPSIS: return (kg_kir_item){.kind = KG_KIR_ELLIPSIS};
  case KG_KIR_LOAD: return load(machine, instruction);
  case KG_KIR_MAKE_LIST: return collect(machine, KG_KIR_LIST, count);
  case KG_KIR_MAKE_TUPLE: return collect(machine, KG_KIR_TUPLE, count);
  case KG_KIR_MAKE_RANGE: return collect(machine, KG_KIR_RANGE, count);
  case KG_KIR_CALL: return kg_kir_call(machine, instruction->name, pop(machine, count), count);
  case KG_KIR_OPERATOR: return call_builtin(machine, instruction->name, pop(machine, count), count);
  case KG_KIR_FIELD: return kg_kir_field(machine, pop(machine, 1), instruction->name);
  case KG_KIR_INDEX: {
    const kg_kir_item *base = pop(machine, count + 1);
    return kg_kir_index(machine, base, base + 1, count);
  }
  default: return (kg_kir_item){.kind = KG_KIR_NONE};
  }
}

static kg_kir_item run(kg_kir_machine *machine, kg_kir_range range) {
  kg_kir_spend(machine, range.end - range.begin);
  for (int i = range.begin; i < range.end; i++) {
    const kg_kir_instruction *instruction = &machine->function->code.items[i];
    machine->cursor.at = instruction->at;
    if (instruction->opcode == KG_KIR_STORE) {
      *variable(machine, instruction->count) = *pop(machine, 1);
    } else if (instruction->opcode == KG_KIR_UNPACK) {
      unpack(machine, instruction->count);
    } else if (instruction->opcode == KG_KIR_KEYWORD) {
      machine->stack.items[machine->stack.count - 1].keyword = instruction->name;
    } else {
      kg_kir_item item = produce(machine, instruction);
      item.at = instruction->at;
      item.keyword = NULL;
      push(machine, item);
    }
  }
  return *pop(machine, 1);
}

static bool is_typed(const kg_kir_port *port) { return port->type.end > port->type.begin; }

/* Gives the item the port's element type if it is a literal, and the unknown names among the port's
 * axes the item's lengths. */
static kg_kir_item adopt(kg_kir_machine *machine, const kg_kir_port *port, kg_kir_item item) {
  if (!is_typed(port))
    return item;
  const kg_kir_instruction *code = machine->function->code.items;
  kg_value value = kg_kir_tensor_as(machine, &item, (kgen_dtype)code[port->type.begin].count);
  kg_type type = kg_type_at(&machine->cursor, value);
  if (type.rank != port->axis_loads.count)
    kg_kir_expected(machine, &item,
                    kg_format(machine->arena, "a tensor of rank %d", port->axis_loads.count));
  for (int i = 0; i < type.rank; i++) {
    int named = port->axis_loads.items[i];
    if (named >= 0 && !is_bound(machine, &code[named]))
      *variable(machine, code[named].count) = kg_kir_of_term(kg_size_term(type.dims[i]));
  }
  item.kind = KG_KIR_TERM;
  item.term = kg_tensor_term(value);
  return item;
}

static void check_port(kg_kir_machine *machine, const kg_kir_port *port, const kg_kir_item *item) {
  if (!is_typed(port))
    return;
  kg_type declared = run(machine, port->type).type;
  if (!kg_same_type(declared, kg_type_at(&machine->cursor, item->term.value)))
    kg_kir_expected(machine, item, kg_type_text(machine->cursor.function, declared));
}

static kg_kir_item run_body(kg_kir_machine *machine) {
  const kg_kir_function *function = machine->function;
  kg_kir_item returned = run(machine, function->body);
  machine->cursor.at = function->return_at;
  if (!function->declares_results)
    return returned;
  int count = 0;
  const kg_kir_item *items = kg_kir_results(&returned, &count);
  if (count != function->results.count)
    KG_REFUSE(&machine->cursor, "'%s' declares %d result%s, but returns %d", function->name,
              function->results.count, function->results.count == 1 ? "" : "s", count);
  kg_kir_spend(machine, count);
  kg_kir_item *results = KG_NEW(machine->arena, kg_kir_item, count);
  for (int i = 0; i < count; i++) {
    results[i] = adopt(machine, &function->results.items[i], items[i]);
    check_port(machine, &function->results.items[i], &results[i]);
  }
  return count == 1 ? results[0] : (kg_kir_item){.kind = KG_KIR_TUPLE, .list = {count, results}};
}

static void enter(kg_kir_machine *machine, kg_kir_function *function) {
  if (function->running)
    KG_REFUSE(&machine->cursor, "'%s' calls itself, and recursion is not supported",
              function->name);
  kg_nest(&machine->depth, machine->cursor.at);
  kg_kir_spend(machine, function->slot_count);
  function->running = true;
  machine->function = function;
  machine->frame = machine->stack.count;
  for (int i = 0; i < function->slot_count; i++)
    push(machine, (kg_kir_item){0});
}

static kg_kir_item call_function(kg_kir_machine *machine, kg_kir_function *function,
                                 const kg_kir_item *arguments, int count) {
  const kg_kir_port *ports = function->parameters.items;
  int wanted = function->parameters.count, caller_frame = machine->frame;
  const kg_kir_function *caller = machine->function;
  kgen_location at = machine->cursor.at;
  kg_kir_item *bound = KG_NEW(machine->arena, kg_kir_item, wanted);
  bind(machine, &(signature){function->name, function->parameter_names, wanted, wanted}, arguments,
       count, bound);
  enter(machine, function);
  for (int i = 0; i < wanted; i++)
    *variable(machine, ports[i].slot) = bound[i] = adopt(machine, &ports[i], bound[i]);
  for (int i = 0; i < wanted; i++)
    check_port(machine, &ports[i], &bound[i]);
  kg_kir_item result = run_body(machine);
  function->running = false;
  machine->depth--;
  machine->stack.count = machine->frame;
  machine->frame = caller_frame;
  machine->function = caller;
  machine->cursor.at = at;
  return result;
}

/* Inside a function that has a built-in's name, the name still means the built-in. */
kg_kir_item kg_kir_call(kg_kir_machine *machine, const char *name, const kg_kir_item *arguments,
                        int count) {
  kg_kir_function *function = find(&machine->file.functions, name);
  if (function && !(function->running && find(&machine->builtins, name)))
    return call_function(machine, function, arguments, count);
  return call_builtin(machine, name, arguments, count);
}

/* Any unknown name in the entry's parameter types is a dimension. */
static void add_dimensions(kg_kir_machine *machine, kgen_graph *graph, const kg_kir_port *port) {
  if (!is_typed(port))
    kg_raise_at(KGEN_ERROR_INVALID, port->at,
                "'%s' is the program, so its parameters need types, as in '%s: f32[rows, 16]'",
                graph->name, port->name);
  for (int i = port->type.begin; i < port->type.end; i++) {
    const kg_kir_instruction *use = &machine->function->code.items[i];
    if (use->opcode == KG_KIR_LOAD && !is_bound(machine, use))
      *variable(machine, use->count) = kg_kir_of_term(kg_size_term(
          kg_add_dimension(graph, (kgen_dimension_info){use->name, 0, INT64_MAX, 1}, use->at)));
  }
}

static void add_parameter(kg_kir_machine *machine, const kg_kir_port *port) {
  kg_function *entry = machine->cursor.function;
  if (is_bound(machine, &(kg_kir_instruction){.count = port->slot, .name = port->name}))
    kg_raise_at(KGEN_ERROR_INVALID, port->at, "'%s' names both a parameter and a dimension",
                port->name);
  kg_type type = run(machine, port->type).type;
  kg_value value = kg_make_parameter(&(kg_cursor){entry, port->at}, type);
  *variable(machine, port->slot) = kg_kir_of_value(value);
  entry->parameters.items[entry->parameters.count - 1].name = port->name;
}

static void run_entry(void *context) {
  kg_kir_machine *machine = context;
  const kg_kir_function *entry = machine->function;
  for (int i = 0; i < entry->parameters.count; i++)
    add_parameter(machine, &entry->parameters.items[i]);
  kg_kir_item returned = run_body(machine);
  int count = 0;
  const kg_kir_item *results = kg_kir_results(&returned, &count);
  for (int i = 0; i < count; i++) {
    kg_kir_port port = entry->declares_results ? entry->results.items[i] : (kg_kir_port){0};
    kg_make_result(&machine->cursor, port.name, kg_kir_tensor(machine, &results[i]));
    machine->cursor.function->results.items[i].alias = port.alias;
  }
}

void kg_read_kir(kgen_graph *graph, kg_arena *scratch, kg_scanner text) {
  kg_kir_machine machine = {.arena = scratch,
                            .file = kg_kir_parse(graph, scratch, text),
                            .builtins.arena = scratch,
                            .cursor.function = graph->main};
  kg_kir_function *entry = machine.file.entry;
  machine.steps_left = STEPS_FOR_CALLS + STEPS_AN_INSTRUCTION * machine.file.instruction_count;
  kg_kir_add_builtins(&machine);
  graph->name = kg_format(&graph->arena, "%s", entry->name);
  machine.stack.items = KG_NEW(scratch, kg_kir_item, machine.stack.capacity = 64);
  enter(&machine, entry);
  for (int i = 0; i < entry->parameters.count; i++)
    add_dimensions(&machine, graph, &entry->parameters.items[i]);
  /* Size arithmetic raises without a place. */
  kgen_status status = kg_try(run_entry, &machine);
  if (status != KGEN_OK)
    kg_raise_at(status, kgen_error_location().line ? kgen_error_location() : machine.cursor.at,
                "%s", kgen_error_message());
}
