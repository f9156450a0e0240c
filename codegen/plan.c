/* Gives each region's values their buffers, and writes its tasks, loops and branches as steps. */
#include "codegen/steps.h"
#include "runtime/trace/hooks.h"

static kg_expr bytes_of(const kg_plan *plan, kg_type type) {
  return kg_scale(plan->sizes, kg_element_count(plan->sizes, type), kg_dtype_bytes(type.dtype));
}

static kg_buffer *new_buffer(const kg_plan *plan, kg_buffer buffer) {
  return KG_COPY(plan->arena, kg_buffer, &buffer, 1);
}

kg_buffer *kg_new_intermediate(kg_plan *plan, kg_expr bytes) {
  kg_buffer *buffer = new_buffer(plan, (kg_buffer){KG_PLACE_WORKSPACE, .bytes = bytes});
  KG_PUSH(plan->arena, plan->intermediates, buffer);
  return buffer;
}

kg_buffer *kg_buffer_of(const kg_scope *s, kg_value value) {
  kg_plan *plan = s->planner->plan;
  kg_buffer **buffer = &s->buffers[s->region->lives[value].root];
  const kg_node *node = kg_node_of(s->region->function, value);
  if (!*buffer && kg_is_given(s->region, value))
    *buffer = new_buffer(plan, (kg_buffer){KG_PLACE_CONSTANT, 0, node->attributes.constant.data,
                                           bytes_of(plan, node->type)});
  if (!*buffer)
    *buffer = kg_new_intermediate(plan, bytes_of(plan, node->type));
  return *buffer;
}

/* Keeps a buffer in its place until the latest step has run. */
static void hold(const kg_plan *plan, kg_buffer *buffer) {
  buffer->last_step = plan->launches.count;
  buffer->first_step = buffer->first_step ? buffer->first_step : buffer->last_step;
}

kg_plan_launch *kg_add_step(kg_plan *plan, kg_plan_launch step) {
  KG_PUSH(plan->arena, plan->launches, step);
  return &plan->launches.items[plan->launches.count - 1];
}

void kg_bind_buffer(kg_plan *plan, kg_buffer *buffer, int alignment, bool written) {
  kg_plan_launch *step = &plan->launches.items[plan->launches.count - 1];
  KG_PUSH(plan->arena, step->bindings,
          (kg_plan_binding){buffer, alignment, written, buffer->writer, buffer->holds});
  hold(plan, buffer);
  buffer->alignment = alignment > buffer->alignment ? alignment : buffer->alignment;
  bool known = !buffer->writer || buffer->writer == plan->launches.count;
  for (int i = 0; i < step->dependencies.count; i++)
    known |= step->dependencies.items[i] == buffer->writer - 1;
  if (!known && step->action <= KG_DO_COPY)
    KG_PUSH(plan->arena, step->dependencies, buffer->writer - 1);
  if (written)
    buffer->writer = plan->launches.count;
}

static void copy(kg_plan *plan, kg_buffer *to, kg_buffer *from, const kg_node *reason) {
  if (to == from || kg_equals(to->bytes, 0))
    return;
  kg_add_step(plan, (kg_plan_launch){KG_DO_COPY, .node = reason, .grid = to->bytes});
  kg_bind_buffer(plan, to, 0, true);
  kg_bind_buffer(plan, from, 0, false);
  to->holds = from->holds;
}

/* Returns where a step with a body starts. */
static int open_body(kg_plan *plan, kg_action action, const kg_node *node, kg_expr rounds) {
  kg_add_step(plan, (kg_plan_launch){action, .node = node, .grid = rounds});
  return plan->launches.count - 1;
}

static void close_body(kg_plan *plan, int start) {
  plan->launches.items[start].body = plan->launches.count - 1 - start;
}

static kg_scope add_region(kg_planner *p, const kg_region *region, kg_buffer *const *parameters,
                           kg_buffer *const *results);

/* An output that is written over an operand already holds it. */
static kg_buffer **operand_buffers(const kg_scope *s, const kg_task *task, const kg_node *node) {
  kg_buffer **buffers = KG_NEW(s->planner->plan->arena, kg_buffer *, node->operand_count);
  for (int i = 0; i < node->operand_count; i++)
    buffers[i] = kg_buffer_of(s, kg_holder(s->region, node->operands[i]));
  for (int i = 0; i < task->outputs.count; i++)
    if (task->outputs.items[i].over != KG_NONE)
      buffers[task->outputs.items[i].operand] = kg_buffer_of(s, task->outputs.items[i].value);
  return buffers;
}

static void hold_all(const kg_plan *plan, kg_buffer *const *buffers, int count) {
  for (int i = 0; i < count; i++)
    hold(plan, buffers[i]);
}

/* Has the loop that was just opened alternate a value between its result and a spare buffer. */
static void alternate(kg_planner *p, kg_buffer *result, kg_buffer **current, kg_buffer **next) {
  kg_buffer *initial = *current;
  kg_bind_buffer(p->plan, initial, 0, false);
  kg_bind_buffer(p->plan, result, 0, false);
  kg_bind_buffer(p->plan, kg_new_intermediate(p->plan, result->bytes), 0, false);
  *current = new_buffer(p->plan, (kg_buffer){KG_PLACE_CURRENT, p->carried, .bytes = result->bytes,
                                             .writer = initial->writer, .holds = initial->holds});
  *next = new_buffer(
      p->plan, (kg_buffer){KG_PLACE_NEXT, p->carried++, .bytes = result->bytes, .ends_in = result});
}

/* What the body assumes of an alternating value, it assumes of each buffer behind it. */
static void finish_alternating(const kg_plan *plan, kg_plan_binding *bindings,
                               const kg_buffer *current, const kg_buffer *next) {
  int alignment = current->alignment > next->alignment ? current->alignment : next->alignment;
  for (int i = 0; i < KG_CARRY_BINDINGS; i++) {
    kg_buffer *buffer = bindings[i].buffer;
    bindings[i].alignment = alignment;
    buffer->alignment = alignment > buffer->alignment ? alignment : buffer->alignment;
    hold(plan, buffer);
  }
  bindings[KG_CARRY_RESULT].buffer->writer = next->writer;
  bindings[KG_CARRY_RESULT].buffer->holds = next->holds;
}

static void add_loop(const kg_scope *s, const kg_task *task, const kg_node *node) {
  kg_planner *p = s->planner;
  kg_plan *plan = p->plan;
  int count = node->operand_count, outside = p->carried;
  kg_buffer **current = operand_buffers(s, task, node);
  kg_buffer **next = KG_COPY(plan->arena, kg_buffer *, current, count);
  int start = open_body(plan, task->rounds ? KG_DO_REPEAT : KG_DO_WHILE, node, task->rounds);
  hold_all(plan, current, count);
  for (int i = 0; i < task->outputs.count; i++) {
    kg_output output = task->outputs.items[i];
    if (output.over == KG_NONE)
      alternate(p, kg_buffer_of(s, output.value), &current[output.operand], &next[output.operand]);
  }
  if (!task->rounds) {
    kg_scope condition = add_region(p, task->inner.items[1], current, NULL);
    kg_add_step(plan, (kg_plan_launch){KG_DO_TEST, .node = node});
    kg_bind_buffer(plan,
                   kg_buffer_of(&condition, condition.region->function->results.items[0].value), 0,
                   false);
  }
  add_region(p, task->inner.items[0], current, next);
  hold_all(plan, current, count);
  kg_plan_binding *bindings = plan->launches.items[start].bindings.items;
  for (int i = 0; i < count; i++)
    if (current[i] != next[i]) {
      finish_alternating(plan, bindings, current[i], next[i]);
      bindings += KG_CARRY_BINDINGS;
    }
  close_body(plan, start);
  p->carried = outside;
}

static void add_case(const kg_scope *s, const kg_task *task, const kg_node *node) {
  kg_plan *plan = s->planner->plan;
  kg_buffer **operands = operand_buffers(s, task, node);
  kg_buffer **results = KG_NEW(plan->arena, kg_buffer *, task->outputs.count);
  for (int i = 0; i < task->outputs.count; i++)
    results[i] = kg_buffer_of(s, task->outputs.items[i].value);
  int start = open_body(plan, KG_DO_CASE, node, NULL);
  kg_bind_buffer(plan, operands[0], 0, false);
  hold_all(plan, results, task->outputs.count);
  for (int i = 0; i < task->inner.count; i++) {
    int branch = open_body(plan, KG_DO_BRANCH, node, NULL);
    add_region(s->planner, task->inner.items[i], operands + 1, results);
    close_body(plan, branch);
  }
  hold_all(plan, results, task->outputs.count);
  close_body(plan, start);
}

static void add_task(const kg_scope *s, const kg_task *task) {
  const kg_function *f = s->region->function;
  for (int i = 0; i < task->outputs.count; i++) {
    kg_output output = task->outputs.items[i];
    if (output.over != KG_NONE)
      copy(s->planner->plan, kg_buffer_of(s, output.value), kg_buffer_of(s, output.over),
           kg_node_of(f, output.value));
  }
  const kg_node *node = task->opaque == KG_NONE ? NULL : kg_node_of(f, task->opaque);
  if (!node)
    kg_launch_nests(s, task);
  else if (node->op == KG_OP_WHILE)
    add_loop(s, task, node);
  else if (node->op == KG_OP_CASE)
    add_case(s, task, node);
  else
    kg_launch_routine(s, task);
}

/* With null `results`, they stay wherever they are made. */
static kg_scope add_region(kg_planner *p, const kg_region *region, kg_buffer *const *parameters,
                           kg_buffer *const *results) {
  const kg_function *f = region->function;
  kg_scope s = {p, region, KG_NEW(p->plan->arena, kg_buffer *, f->nodes.count)};
  for (int i = 0; i < f->parameters.count; i++)
    s.buffers[f->parameters.items[i].value] = parameters[i];
  for (int i = 0; results && i < f->results.count; i++) {
    const kg_value_life *life = &region->lives[f->results.items[i].value];
    if (life->first_write != KG_NONE && life->result == i + 1)
      s.buffers[life->root] = results[i];
  }
  for (int i = 0; i < region->tasks.count; i++)
    add_task(&s, &region->tasks.items[i]);
  for (int i = 0; results && i < f->results.count; i++)
    copy(p->plan, results[i], kg_buffer_of(&s, f->results.items[i].value), NULL);
  return s;
}

static kg_buffer **port_buffers(const kg_plan *plan, const kg_function *f, kg_place place) {
  const kg_port *ports = place == KG_PLACE_RESULT ? f->results.items : f->parameters.items;
  int count = place == KG_PLACE_RESULT ? f->results.count : f->parameters.count;
  kg_buffer **buffers = KG_NEW(plan->arena, kg_buffer *, count);
  for (int i = 0; i < count; i++) {
    const kg_node *node = kg_node_of(f, ports[i].value);
    buffers[i] = new_buffer(plan, (kg_buffer){place, i, .bytes = bytes_of(plan, node->type),
                                              .holds = place == KG_PLACE_ARGUMENT ? node : NULL});
  }
  return buffers;
}

kg_plan kg_make_plan(kg_arena *arena, kg_arena *scratch, const struct kgen_graph *graph,
                     const kg_function *simplified, const kg_schedule_options *options,
                     kg_progress *progress) {
  kg_plan plan = {arena, graph, options->target, options->strict,
                  .sizes = kg_exprs_create(arena, simplified->exprs)};
  kg_fusion fusion = {*options,         progress,         scratch,
                      {.arena = arena}, {.arena = arena}, {.arena = arena}};
  int64_t began = kg_trace_clock();
  const kg_region *entry = kg_arrange_region(&(kg_region_context){plan.sizes, &fusion}, simplified,
                                             options->model, KG_REGION_ENTRY);
  kg_trace_stage(began, "fuse");
  began = kg_trace_clock();
  kg_buffer **arguments = port_buffers(&plan, simplified, KG_PLACE_ARGUMENT);
  kg_buffer **results = port_buffers(&plan, simplified, KG_PLACE_RESULT);
  for (int i = 0; i < simplified->results.count; i++) {
    int argument = simplified->results.items[i].alias - 1;
    if (argument < 0 || arguments[argument]->shares || !kg_may_overlay(entry, i, argument))
      continue;
    arguments[argument]->shares = results[i];
    KG_PUSH(arena, plan.in_place, i);
  }
  add_region(&(kg_planner){&plan, scratch, options, {.arena = arena}, {.arena = arena}}, entry,
             arguments, results);
  kg_plan_memory(&plan);
  kg_trace_stage(began, "lower");
  return plan;
}
