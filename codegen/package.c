/* From plans and size expressions to the bundle's flat tables. */
#include "codegen/package.h"

#include "codegen/obstacles.h"

#include <math.h>

kg_size kg_add_size_step(kg_package *p, kg_size_op op, int64_t a, int64_t b) {
  int64_t key[] = {op, a, b};
  kg_map_value *known = kg_map_slot(&p->sizes, key, sizeof key);
  if (!known->number) {
    KG_PUSH(p->arena, p->bundle.sizes, (kg_size_step){op, a, b});
    known->number = p->bundle.sizes.count;
  }
  return (kg_size)known->number - 1;
}

static kg_size add_number(kg_package *p, int64_t value) {
  return kg_add_size_step(p, KG_SIZE_CONST, value, 0);
}

kg_size kg_add_size(kg_package *p, kg_expr e) {
  static const kg_size_op ops[] = {[KG_EXPR_SUM] = KG_SIZE_ADD, [KG_EXPR_PRODUCT] = KG_SIZE_MUL,
                                   [KG_EXPR_DIV] = KG_SIZE_DIV, [KG_EXPR_MOD] = KG_SIZE_MOD,
                                   [KG_EXPR_MIN] = KG_SIZE_MIN, [KG_EXPR_MAX] = KG_SIZE_MAX};
  KG_ASSERT(!e->uses && e->kind != KG_EXPR_NONNEGATIVE);
  if (!e->count)
    return kg_add_size_step(p, kg_is_const(e) ? KG_SIZE_CONST : KG_SIZE_DIM, e->value, 0);
  kg_size result = 0;
  for (int i = 0; i < e->count; i++) {
    kg_size next = kg_add_size(p, e->args[i]);
    if (e->coefficients && e->coefficients[i] != 1)
      next = kg_add_size_step(p, KG_SIZE_MUL, next, add_number(p, e->coefficients[i]));
    result = i ? kg_add_size_step(p, ops[e->kind], result, next) : next;
  }
  return e->value ? kg_add_size_step(p, KG_SIZE_ADD, result, add_number(p, e->value)) : result;
}

static kg_bundle_tensor describe(kg_package *p, const kg_function *function, kg_port port) {
  kg_type type = kg_node_of(function, port.value)->type;
  kg_bundle_tensor tensor = {port.name, type.dtype, type.rank, .alias = port.alias};
  for (int i = 0; i < type.rank; i++)
    tensor.dims[i] = kg_add_size(p, type.dims[i]);
  return tensor;
}

kg_package *kg_package_begin(kg_arena *arena, const struct kgen_graph *graph) {
  const kg_function *main = graph->main;
  kg_package *p = KG_NEW(arena, kg_package, 1);
  *p = (kg_package){arena, {graph->name}, {.arena = arena}, {.arena = arena}};
  for (int i = 0; i < graph->dimensions.count; i++) {
    kg_dimension dim = graph->dimensions.items[i];
    KG_PUSH(
        arena, p->bundle.dims,
        (kg_bundle_dim){dim.name, dim.variable->low, dim.variable->high, dim.variable->multiple});
  }
  for (int i = 0; i < main->requirements.count; i++)
    KG_PUSH(arena, p->bundle.requirements,
            (kg_bundle_requirement){kg_add_size(p, main->requirements.items[i].slack),
                                    main->requirements.items[i].failure});
  for (int i = 0; i < main->parameters.count; i++)
    KG_PUSH(arena, p->bundle.arguments, describe(p, main, main->parameters.items[i]));
  for (int i = 0; i < main->results.count; i++)
    KG_PUSH(arena, p->bundle.results, describe(p, main, main->results.items[i]));
  return p;
}

static int add_constant(kg_package *p, kg_bytes bytes) {
  kg_map_value *known = kg_map_slot(&p->constants, &bytes, sizeof bytes);
  if (!known->number) {
    KG_PUSH(p->arena, p->bundle.constants, bytes);
    known->number = p->bundle.constants.count;
  }
  return (int)known->number - 1;
}

static kg_binding bind(kg_package *p, kg_plan_binding planned) {
  const kg_buffer *buffer = planned.buffer;
  kg_binding binding = {buffer->place, buffer->index, planned.alignment};
  if (buffer->place == KG_PLACE_WORKSPACE)
    binding.index = kg_add_size(p, buffer->offset);
  if (buffer->place == KG_PLACE_CONSTANT)
    binding.index = add_constant(p, (kg_bytes){buffer->data, (size_t)buffer->bytes->value});
  return binding;
}

/* The points of a nest's spans, each at the bytes that its modelled time could have moved. */
static kg_size add_work(kg_package *p, const kg_plan *plan, const kg_nest *nest) {
  kg_exprs *exprs = nest->kernel->exprs;
  kg_expr points = kg_mul(exprs, kg_span_extent(exprs, &nest->kernel->outer),
                          kg_span_extent(exprs, &nest->kernel->inner));
  double work =
      fmin(1e15, nest->bytes_read + nest->bytes_written +
                     nest->operations * plan->target->bytes_per_ns / plan->target->ops_per_ns);
  if (kg_is_const(points))
    return add_number(p, (int64_t)work);
  return kg_add_size_step(
      p, KG_SIZE_MUL, kg_add_size(p, points),
      add_number(p, (int64_t)fmin(1e3, ceil(work / fmax(kg_typical(points), 1)))));
}

static kg_tensor_map describe_map(kg_package *p, const kg_lowered_map *lowered) {
  kg_tensor_map map = {lowered->operand, lowered->dtype, lowered->rank,
                       kg_add_size(p, lowered->offset)};
  for (int i = 0; i < map.rank; i++) {
    map.extents[i] = kg_add_size(p, lowered->extents[i]);
    map.strides[i] = kg_add_size(p, lowered->strides[i]);
    map.box[i] = lowered->box[i];
  }
  return map;
}

static kg_launch describe_launch(kg_package *p, const kg_plan *plan,
                                 const kg_plan_launch *planned) {
  kg_launch launch = {planned->kernel,
                      planned->grid ? kg_add_size(p, planned->grid) : add_number(p, 0),
                      planned->work ? kg_add_size(p, planned->work) : 0,
                      .action = planned->action,
                      .extra = planned->extra ? kg_add_size(p, planned->extra) + 1 : 0,
                      .body = planned->body};
  for (int i = 0; i < planned->nests.count; i++) {
    kg_size grid = kg_add_size(p, planned->nests.items[i]->grid),
            work = add_work(p, plan, planned->nests.items[i]);
    launch.grid = i ? kg_add_size_step(p, KG_SIZE_ADD, launch.grid, grid) : grid;
    launch.work = i ? kg_add_size_step(p, KG_SIZE_ADD, launch.work, work) : work;
  }
  for (int i = 0; i < planned->maps.count; i++)
    KG_PUSH(p->arena, launch.maps, describe_map(p, &planned->maps.items[i]));
  bool loops = planned->action == KG_DO_REPEAT || planned->action == KG_DO_WHILE;
  for (int i = 0; i < planned->bindings.count; i++) {
    KG_PUSH(p->arena, launch.bindings, bind(p, planned->bindings.items[i]));
    if (loops && i % KG_CARRY_BINDINGS == KG_CARRY_RESULT)
      KG_PUSH(p->arena, launch.carried, kg_add_size(p, planned->bindings.items[i].buffer->bytes));
  }
  kg_add_figures(p, plan, planned, &launch);
  launch.product = kg_find_obstacle(plan, planned);
  return launch;
}

static void add_module(kg_package *p, const kg_plan *plan, kg_variant *variant,
                       const kg_llvm_module *module) {
  kg_bytes binary = {module->code.data, module->code.size};
  if (variant->kernels.count)
    KG_PUSH(p->arena, variant->more_modules, binary);
  else
    variant->binary = binary;
  for (int i = 0; i < module->kernel_count; i++) {
    const kg_tir_kernel *kernel = plan->kernels.items[variant->kernels.count];
    KG_PUSH(p->arena, variant->kernels,
            (kg_bundle_kernel){kernel->name, kernel->threads, kernel->shared_bytes,
                               variant->more_modules.count});
  }
}

void kg_package_add(kg_package *p, const kg_plan *plan, kg_llvm_modules modules) {
  kg_variant variant = {kg_format(p->arena, "%s", plan->target->name),
                        .workspace_bytes = kg_add_size(p, plan->workspace_bytes)};
  for (int i = 0; i < modules.count; i++)
    add_module(p, plan, &variant, &modules.items[i]);
  for (int i = 0; i < plan->launches.count; i++)
    KG_PUSH(p->arena, variant.launches, describe_launch(p, plan, &plan->launches.items[i]));
  for (int i = 0; i < plan->in_place.count; i++)
    KG_PUSH(p->arena, variant.in_place, plan->in_place.items[i]);
  KG_PUSH(p->arena, p->bundle.variants, variant);
  for (int i = 0; i < plan->requirements.count; i++)
    KG_PUSH(
        p->arena, p->bundle.requirements,
        (kg_bundle_requirement){kg_add_size(p, plan->requirements.items[i].slack),
                                kg_format(p->arena, "%s", plan->requirements.items[i].failure)});
}
