/* The steps that launch kernels: fused nests, which are lowered here, and routines. */
#include "codegen/routines/routines.h"
#include "codegen/steps.h"

/* Returns the number of a kernel with this code, and copies it into the plan if it is new. */
static int share_kernel(kg_planner *p, const kg_tir_kernel *code, const char *kind) {
  kg_plan *plan = p->plan;
  kg_text text = {.arena = p->scratch};
  kg_append(&text, (int[]){code->threads, code->dim_count, code->resident_blocks}, 3 * sizeof(int));
  for (int i = 0; i < code->memories.count; i++) {
    const kg_tir_memory *m = &code->memories.items[i];
    kg_append(&text, (int64_t[]){m->space, m->dtype, m->position, m->count}, 4 * sizeof(int64_t));
  }
  kg_append(&text, code->code.items, (size_t)code->code.count * sizeof *code->code.items);
  kg_append(&text, code->data.data, code->data.size);
  kg_map_value *number = kg_map_slot(&p->kernels, text.data, text.size);
  if (number->number)
    return (int)number->number - 1;
  kg_arena *arena = plan->arena;
  kg_tir_kernel *copy = KG_COPY(arena, kg_tir_kernel, code, 1);
  copy->name = kg_format(arena, "%s_%d", kind, plan->kernels.count);
  copy->memories.items = KG_COPY(arena, kg_tir_memory, code->memories.items, code->memories.count);
  copy->code.items = KG_COPY(arena, kg_tir_instruction, code->code.items, code->code.count);
  copy->data = (kg_text){.arena = arena};
  kg_append(&copy->data, code->data.data, code->data.size);
  KG_PUSH(arena, plan->kernels, copy);
  number->number = plan->kernels.count;
  return plan->kernels.count - 1;
}

/* Whether an input may be the same memory as an output, so that it must not promise otherwise. */
static bool is_overlaid(const kg_plan_launch *step, int input) {
  const kg_buffer *buffer = step->bindings.items[input].buffer;
  for (int i = 0; i < step->bindings.count && !step->bindings.items[input].written; i++) {
    kg_plan_binding other = step->bindings.items[i];
    if (other.written && (other.buffer == buffer || other.buffer == buffer->shares))
      return true;
  }
  return false;
}

/* A launch that was lowered. Its operands name their values by position among its groups'. */
typedef struct lowering {
  int kernel;
  KG_ARRAY(kg_operand) operands;
  kg_lowered_maps maps;
  bool *overlaid;               /* By operand. */
  const struct lowering *other; /* For the same forms, with other inputs overlaid. */
} lowering;

typedef struct launcher {
  const kg_scope *scope;
  kg_map partials; /* The buffers that pass between the nests of one group. */
  KG_ARRAY(kg_value) values;
  kg_map positions; /* By value: the first that it has in `values`. */
} launcher;

static void bind_operand(launcher *l, kg_operand operand) {
  kg_plan *plan = l->scope->planner->plan;
  kg_buffer *buffer = NULL;
  if (operand.fold) {
    intptr_t key[] = {operand.value, (intptr_t)operand.fold, operand.component};
    kg_map_value *known = kg_map_slot(&l->partials, key, sizeof key);
    if (!known->pointer)
      known->pointer = kg_new_intermediate(plan, operand.bytes);
    buffer = known->pointer;
  } else {
    KG_ASSERT(l->values.items && operand.value < l->values.count);
    buffer = kg_buffer_of(l->scope, l->values.items[operand.value]);
  }
  kg_bind_buffer(plan, buffer, operand.alignment, operand.written);
  if (operand.written && !operand.fold)
    buffer->holds = kg_node_of(l->scope->region->function, l->values.items[operand.value]);
}

static int position_of(launcher *l, kg_value value) {
  kg_map_value *known = kg_map_slot(&l->positions, &value, sizeof value);
  if (!known->number) {
    KG_PUSH(l->positions.arena, l->values, value);
    known->number = l->values.count;
  }
  return (int)known->number - 1;
}

static kg_lowered_map import_map(kg_plan *plan, kg_lowered_map map) {
  map.offset = kg_import_size(plan->sizes, map.offset);
  for (int i = 0; i < map.rank; i++) {
    map.extents[i] = kg_import_size(plan->sizes, map.extents[i]);
    map.strides[i] = kg_import_size(plan->sizes, map.strides[i]);
    kg_requirement fits = {
        .slack = kg_sub(plan->sizes, kg_const(plan->sizes, KG_LONGEST_MAP_AXIS), map.extents[i]),
        .failure = "on sm_90a, each side of a matrix product must be shorter than 2^31"};
    bool holds = fits.slack->low >= 0;
    for (int j = 0; j < plan->requirements.count; j++)
      holds |= plan->requirements.items[j].slack == fits.slack;
    if (!holds)
      KG_PUSH(plan->arena, plan->requirements, fits);
  }
  return map;
}

/* Lowers the latest step, and binds its operands unless `bound` says that they are. */
static lowering *lower(launcher *l, bool bound) {
  kg_planner *p = l->scope->planner;
  kg_plan *plan = p->plan;
  const kg_plan_launch *step = &plan->launches.items[plan->launches.count - 1];
  const kg_nest *first = step->nests.items[0];
  kg_lowered lowered = kg_lower(p->scratch, plan->target, "kernel", plan->graph->dimensions.count,
                                step->nests.items, step->nests.count);
  lowering *made = KG_NEW(plan->arena, lowering, 1);
  for (int i = 0; i < lowered.operands.count; i++) {
    kg_operand operand = lowered.operands.items[i];
    operand.value = operand.fold ? operand.value : position_of(l, operand.value);
    operand.bytes = operand.fold ? kg_import_size(plan->sizes, operand.bytes) : NULL;
    KG_PUSH(plan->arena, made->operands, operand);
    if (!bound)
      bind_operand(l, operand);
  }
  for (int i = 0; i < lowered.maps.count; i++)
    KG_PUSH(plan->arena, made->maps, import_map(plan, lowered.maps.items[i]));
  made->overlaid = KG_NEW(plan->arena, bool, lowered.operands.count);
  for (int i = 0; i < lowered.code->memories.count; i++) {
    kg_tir_memory *memory = &lowered.code->memories.items[i];
    if (memory->space == KG_SPACE_INPUT && is_overlaid(step, (int)memory->position)) {
      memory->space = KG_SPACE_OUTPUT;
      made->overlaid[memory->position] = true;
    }
  }
  const char *kind = step->nests.count > 1              ? "batch"
                     : first->phase == KG_PHASE_COMBINE ? "combine"
                                                        : kg_family_name(first->schedule.family);
  made->kernel = share_kernel(p, lowered.code, kind);
  return made;
}

static bool suits(const lowering *known, const kg_plan_launch *step) {
  for (int i = 0; i < known->operands.count; i++)
    if (known->overlaid[i] != is_overlaid(step, i))
      return false;
  return true;
}

/* `known` holds the lowerings of launches with the same forms. */
static void launch(launcher *l, const kg_task *task, int nest, kg_map_value *known) {
  kg_plan *plan = l->scope->planner->plan;
  kg_plan_launch *step = kg_add_step(plan, (kg_plan_launch){0});
  for (int i = 0; i < task->parts.count; i++)
    KG_PUSH(plan->arena, step->nests, &task->parts.items[i]->nests.items[nest]);
  const lowering *first = known->constant, *found = first;
  for (int i = 0; first && i < first->operands.count; i++)
    bind_operand(l, first->operands.items[i]);
  while (found && !suits(found, step))
    found = found->other;
  if (!found) {
    lowering *made = lower(l, first != NULL);
    made->other = first;
    /* The nests of a group must name its partial states alike. */
    if (first)
      made->operands = first->operands;
    known->constant = found = made;
  }
  step->kernel = found->kernel;
  step->maps = found->maps;
}

void kg_launch_nests(const kg_scope *s, const kg_task *task) {
  kg_planner *p = s->planner;
  kg_arena_reset(p->scratch);
  launcher l = {s, {.arena = p->scratch}, .positions = {.arena = p->scratch}};
  KG_ARRAY(int) key = {0};
  KG_PUSH(p->scratch, key, 0);
  for (int i = 0; i < task->parts.count; i++) {
    const kg_part *part = task->parts.items[i];
    KG_PUSH(p->scratch, key, part->form);
    for (int j = 0; j < part->value_count && task->parts.count > 1; j++)
      KG_PUSH(p->scratch, key, position_of(&l, part->values[j]));
  }
  const kg_part *first = task->parts.items[0];
  for (int i = 0; i < first->value_count; i++)
    position_of(&l, first->values[i]);
  for (; key.items[0] < first->nests.count; key.items[0]++)
    launch(&l, task, key.items[0],
           first->form ? kg_map_slot(&p->lowered, key.items, (size_t)key.count * sizeof(int))
                       : &(kg_map_value){0});
}

void kg_launch_routine(const kg_scope *s, const kg_task *task) {
  kg_planner *p = s->planner;
  kg_plan *plan = p->plan;
  const kg_node *node = kg_node_of(s->region->function, task->opaque);
  kg_function function = *s->region->function;
  function.exprs = plan->sizes;
  kg_arena_reset(p->scratch);
  kg_routine routine = kg_make_routine(p->scratch, plan->sizes, &function, task->opaque,
                                       plan->graph->dimensions.count, p->options);
  kg_buffer **temporaries = KG_NEW(p->scratch, kg_buffer *, routine.temporaries.count);
  for (int i = 0; i < routine.temporaries.count; i++)
    temporaries[i] = kg_new_intermediate(plan, routine.temporaries.items[i]);
  for (int i = 0; i < routine.requirements.count; i++) {
    kg_requirement requirement = routine.requirements.items[i];
    requirement.failure = kg_format(plan->arena, "%s", requirement.failure);
    KG_PUSH(plan->arena, plan->requirements, requirement);
  }
  for (int i = 0; i < routine.launches.count; i++) {
    const kg_routine_launch *l = &routine.launches.items[i];
    kg_add_step(plan,
                (kg_plan_launch){KG_DO_KERNEL, share_kernel(p, l->code, l->kind), .node = node,
                                 .grid = l->grid, .work = l->work, .extra = l->argument});
    for (int j = 0; j < l->buffers.count; j++) {
      kg_routine_buffer b = l->buffers.items[j];
      kg_buffer *buffer = b.place == KG_ROUTINE_TEMPORARY ? temporaries[b.index]
                          : b.place == KG_ROUTINE_RESULT
                              ? kg_buffer_of(s, task->opaque + b.index)
                              : kg_buffer_of(s, kg_holder(s->region, node->operands[b.index]));
      kg_bind_buffer(plan, buffer, b.alignment, b.written);
      if (b.place == KG_ROUTINE_RESULT)
        buffer->holds = node + b.index;
    }
  }
}
