/* Walks everything that a compilation's output depends on, apart from names and locations.
 *
 * What is left out here gives one program another's code. So this file does not compile when a new
 * op has no function in it, or a struct has a field that its ALL_FIELDS does not list. */
#include "codegen/key.h"

#include "base/files.h"
#include "codegen/llvm/client.h"
#include "codegen/tune/record.h"

/* If the compiler points here, add the new field to the key, and then to the list. */
#ifdef __GNUC__
#pragma GCC diagnostic error "-Wmissing-field-initializers"
#define ALL_FIELDS(type, ...) (void)sizeof((__typeof__(type)){__VA_ARGS__})
#else
#define ALL_FIELDS(type, ...) (void)0
#endif

typedef struct walk {
  kg_key_maker maker;
  kg_map seen; /* The sizes and functions, each numbered at its first use. */
} walk;

static void add(walk *w, int64_t number) { kg_key_add(&w->maker, number); }

static void add_numbers(walk *w, const int64_t *numbers, int count) {
  for (int i = 0; i < count; i++)
    add(w, numbers[i]);
}

static void add_axes(walk *w, kg_axes axes) {
  ALL_FIELDS(kg_axes, axes.count, axes.items);
  add(w, axes.count);
  for (int i = 0; i < axes.count; i++)
    add(w, axes.items[i]);
}

/* Adds 0 for null, 1 for something new, which the caller must then spell, or else its number. */
static bool is_new(walk *w, const void *part) {
  kg_map_value *known = part ? kg_map_slot(&w->seen, (const void *)&part, sizeof part) : NULL;
  if (!known || known->number) {
    add(w, known ? known->number : 0);
    return false;
  }
  known->number = (int64_t)w->seen.count + 1;
  add(w, 1);
  return true;
}

static void add_size(walk *w, kg_expr e) {
  if (kg_is_const(e)) {
    add_numbers(w, (int64_t[]){-1, e->value}, 2);
    return;
  }
  if (!is_new(w, e))
    return;
  add_numbers(w, (int64_t[]){e->kind, e->value, e->low, e->high, e->multiple, e->count}, 6);
  for (int i = 0; i < e->count; i++) {
    add(w, e->coefficients ? e->coefficients[i] : 1);
    add_size(w, e->args[i]);
  }
}

static void add_sizes(walk *w, const kg_expr *sizes, int count) {
  for (int i = 0; i < count; i++)
    add_size(w, sizes[i]);
}

static void add_function(walk *w, const kg_function *function);

static void add_fold(walk *w, kg_op combiner, const kg_function *body) {
  add_function(w, body);
  if (!body)
    add(w, combiner);
}

/* The attributes, by op. `rank` is the first operand's. */
typedef void attribute_adder(walk *w, const kg_node *node, int rank);

static void add_nothing(walk *w, const kg_node *node, int rank) { (void)w, (void)node, (void)rank; }

static void add_index(walk *w, const kg_node *node, int rank) {
  (void)rank;
  add(w, node->attributes.index);
}

static void add_constant(walk *w, const kg_node *node, int rank) {
  (void)rank;
  const kg_attributes *a = &node->attributes;
  ALL_FIELDS(a->constant, a->constant.data, a->constant.splat);
  size_t bytes = kgen_dtype_size(node->type.dtype);
  for (int i = 0; !a->constant.splat && i < node->type.rank; i++) {
    KG_ASSERT(kg_is_const(node->type.dims[i]));
    bytes *= (size_t)node->type.dims[i]->value;
  }
  add(w, a->constant.splat);
  kg_key_add_bytes(&w->maker, a->constant.data, bytes);
}

static void add_own_size(walk *w, const kg_node *node, int rank) {
  (void)rank;
  add_size(w, node->attributes.size);
}

static void add_own_axes(walk *w, const kg_node *node, int rank) {
  (void)rank;
  add_axes(w, node->attributes.axes);
}

static void add_window(walk *w, const kg_node *node, int rank) {
  const kg_attributes *a = &node->attributes;
  ALL_FIELDS(a->window, a->window.start, a->window.step);
  add_sizes(w, a->window.start, rank);
  add_numbers(w, a->window.step, rank);
}

static void add_windows(walk *w, const kg_node *node, int rank) {
  (void)rank;
  const kg_windows *a = node->attributes.windows;
  ALL_FIELDS(kg_windows, a->axes, a->size, a->stride, a->dilation);
  add_axes(w, a->axes);
  add_sizes(w, a->size, a->axes.count);
  add_numbers(w, a->stride, a->axes.count);
  add_numbers(w, a->dilation, a->axes.count);
}

static void add_gather(walk *w, const kg_node *node, int rank) {
  const kg_gather *a = node->attributes.gather;
  ALL_FIELDS(kg_gather, a->offset_dims, a->collapsed_slice_dims, a->start_index_map,
             a->operand_batching_dims, a->start_indices_batching_dims, a->index_vector_dim,
             a->slice_sizes);
  add_axes(w, a->offset_dims);
  add_axes(w, a->collapsed_slice_dims);
  add_axes(w, a->start_index_map);
  add_axes(w, a->operand_batching_dims);
  add_axes(w, a->start_indices_batching_dims);
  add(w, a->index_vector_dim);
  add_sizes(w, a->slice_sizes, rank);
}

static void add_reduce(walk *w, const kg_node *node, int rank) {
  (void)rank;
  const kg_attributes *a = &node->attributes;
  ALL_FIELDS(a->reduce, a->reduce.axes, a->reduce.combiner, a->reduce.body);
  add_axes(w, a->reduce.axes);
  add_fold(w, a->reduce.combiner, a->reduce.body);
}

static void add_dot(walk *w, const kg_node *node, int rank) {
  (void)rank;
  const kg_dot *a = node->attributes.dot;
  ALL_FIELDS(kg_dot, a->lhs_batch, a->rhs_batch, a->lhs_contract, a->rhs_contract);
  add_axes(w, a->lhs_batch);
  add_axes(w, a->rhs_batch);
  add_axes(w, a->lhs_contract);
  add_axes(w, a->rhs_contract);
}

static void add_scan(walk *w, const kg_node *node, int rank) {
  (void)rank;
  const kg_attributes *a = &node->attributes;
  ALL_FIELDS(a->scan, a->scan.axis, a->scan.reverse, a->scan.combiner, a->scan.body);
  add(w, a->scan.axis);
  add(w, a->scan.reverse);
  add_fold(w, a->scan.combiner, a->scan.body);
}

static void add_sort(walk *w, const kg_node *node, int rank) {
  (void)rank;
  const kg_attributes *a = &node->attributes;
  ALL_FIELDS(a->sort, a->sort.axis, a->sort.body);
  add(w, a->sort.axis);
  add_function(w, a->sort.body);
}

static void add_scatter(walk *w, const kg_node *node, int rank) {
  (void)rank;
  const kg_scatter *a = node->attributes.scatter;
  ALL_FIELDS(kg_scatter, a->update_window_dims, a->inserted_window_dims,
             a->scatter_dims_to_operand_dims, a->input_batching_dims,
             a->scatter_indices_batching_dims, a->index_vector_dim, a->unique_indices,
             a->indices_are_sorted, a->combiner, a->body);
  add_axes(w, a->update_window_dims);
  add_axes(w, a->inserted_window_dims);
  add_axes(w, a->scatter_dims_to_operand_dims);
  add_axes(w, a->input_batching_dims);
  add_axes(w, a->scatter_indices_batching_dims);
  add_numbers(w, (int64_t[]){a->index_vector_dim, a->unique_indices, a->indices_are_sorted}, 3);
  add_fold(w, a->combiner, a->body);
}

static void add_loop(walk *w, const kg_node *node, int rank) {
  (void)rank;
  const kg_attributes *a = &node->attributes;
  ALL_FIELDS(a->loop, a->loop.condition, a->loop.body);
  add_function(w, a->loop.condition);
  add_function(w, a->loop.body);
}

static void add_branches(walk *w, const kg_node *node, int rank) {
  (void)rank;
  const kg_attributes *a = &node->attributes;
  ALL_FIELDS(a->branches, a->branches.count, a->branches.items);
  add(w, a->branches.count);
  for (int i = 0; i < a->branches.count; i++)
    add_function(w, a->branches.items[i]);
}

/* Elementwise ops have no attributes. Every other op needs a line here. */
#define OF_PARAMETER add_index
#define OF_CONSTANT add_constant
#define OF_SIZE add_own_size
#define OF_IOTA add_index
#define OF_RESHAPE add_nothing
#define OF_BROADCAST add_own_axes
#define OF_TRANSPOSE add_own_axes
#define OF_REVERSE add_own_axes
#define OF_SLICE add_window
#define OF_WINDOWS add_windows
#define OF_PAD add_window
#define OF_CONCATENATE add_index
#define OF_GATHER add_gather
#define OF_UPDATE add_nothing
#define OF_REDUCE add_reduce
#define OF_RESULT add_index
#define OF_DOT add_dot
#define OF_SCAN add_scan
#define OF_SORT add_sort
#define OF_TOP_K add_own_size
#define OF_SCATTER add_scatter
#define OF_WHILE add_loop
#define OF_CASE add_branches

#define IN_MAP(own) add_nothing
#define IN_TEST(own) add_nothing
#define IN_CHOICE(own) add_nothing
#define IN_CAST(own) add_nothing
#define IN_SOURCE(own) own
#define IN_VIEW(own) own
#define IN_MOVE(own) own
#define IN_FOLD(own) own
#define IN_PRODUCT(own) own
#define IN_ROUTINE(own) own
#define IN_CONTROL(own) own

static attribute_adder *const adders[KG_OP_COUNT] = {
#define KG_OP(id, name, stablehlo, operands, op_class, ...) IN_##op_class(OF_##id),
#include "ir/ops.def"
};

static void add_node(walk *w, const kg_function *function, const kg_node *n) {
  ALL_FIELDS(kg_node, n->op, n->operand_count, n->operands, n->type, n->attributes, n->location);
  ALL_FIELDS(kg_type, n->type.dtype, n->type.rank, n->type.dims);
  add_numbers(w, (int64_t[]){n->op, n->operand_count, n->type.dtype, n->type.rank}, 4);
  for (int i = 0; i < n->operand_count; i++)
    add(w, n->operands[i]);
  add_sizes(w, n->type.dims, n->type.rank);
  adders[n->op](w, n, n->operand_count ? kg_node_of(function, n->operands[0])->type.rank : 0);
}

static void add_ports(walk *w, const kg_port *ports, int count) {
  add(w, count);
  for (const kg_port *port = ports; count-- > 0; port++) {
    ALL_FIELDS(kg_port, port->name, port->value, port->alias);
    add_numbers(w, (int64_t[]){port->value, port->alias}, 2);
  }
}

static void add_function(walk *w, const kg_function *f) {
  ALL_FIELDS(kg_function, f->arena, f->exprs, f->graph, f->nodes, f->parameters, f->results,
             f->requirements, f->captures);
  if (!is_new(w, f))
    return;
  add(w, f->nodes.count);
  for (int i = 0; i < f->nodes.count; i++)
    add_node(w, f, &f->nodes.items[i]);
  add_ports(w, f->parameters.items, f->parameters.count);
  add_ports(w, f->results.items, f->results.count);
  add(w, f->requirements.count);
  for (int i = 0; i < f->requirements.count; i++) {
    const kg_requirement *r = &f->requirements.items[i];
    ALL_FIELDS(kg_requirement, r->slack, r->failure, r->location);
    add_size(w, r->slack);
  }
}

static void add_graph(walk *w, const kgen_graph *g) {
  ALL_FIELDS(kgen_graph, g->arena, g->name, g->dimensions, g->main, g->dimension_infos,
             g->argument_infos, g->result_infos);
  add(w, g ? g->dimensions.count : -1);
  if (!g)
    return;
  for (int i = 0; i < g->dimensions.count; i++) {
    const kg_dimension *dimension = &g->dimensions.items[i];
    ALL_FIELDS(kg_dimension, dimension->name, dimension->variable);
    add_size(w, dimension->variable);
  }
  add_function(w, g->main);
}

static void add_target(walk *w, const kg_listed_target *listed) {
  const kg_target *t = &listed->target;
#define COUNTS                                                                                     \
  t->isa, t->generation, t->ptx_version, t->windows, t->capabilities, t->vector_bytes, t->warp,    \
      t->max_threads, t->shared_bytes, t->registers, t->compute_units
#define RATES t->bytes_per_ns, t->ops_per_ns, t->launch_ns
  ALL_FIELDS(kg_listed_target, listed->target, listed->cubin_only);
  ALL_FIELDS(kg_target, "", COUNTS, RATES);
  const int64_t counts[] = {listed->cubin_only, COUNTS};
  const double rates[] = {RATES};
  kg_key_add_text(&w->maker, t->name);
  kg_key_add_bytes(&w->maker, counts, sizeof counts);
  kg_key_add_bytes(&w->maker, rates, sizeof rates);
}

/* By its file's size and time, since asking for its version would take longer than a hit may. */
static void add_ptxas(walk *w, kg_arena *arena) {
  const char *path = kg_find_ptxas(arena);
  kg_file_facts facts = {0};
  bool exists = path && kg_file_describe(path, &facts) == KG_FILE_DONE;
  add_numbers(w, (int64_t[]){exists, (int64_t)facts.size, facts.changed_ns}, 3);
}

/* The graph is walked once, however many keys hold it. */
static void add_program(walk *w, kg_compilation *c) {
  const kgen_compile_options *o = &c->options;
  ALL_FIELDS(kgen_compile_options, o->struct_size, o->targets, o->emit, o->strict, o->schedule_seed,
             o->schedule_like, o->cache, o->progress, o->progress_context, o->tf32, o->untuned,
             o->name);
  if (!c->has_digest) {
    walk own = {.seen.arena = &c->scratch};
    add(&own, o->strict != 0);
    add(&own, (int64_t)o->schedule_seed);
    add_graph(&own, c->graph);
    add_graph(&own, o->schedule_like);
    c->digest = kg_key_end(&own.maker).digest;
    c->has_digest = true;
  }
  add_numbers(w, (int64_t[]){(int64_t)c->digest.low, (int64_t)c->digest.high}, 2);
}

kg_key kg_tuning_key(kg_compilation *c, const kg_target *target) {
  walk w = {0};
  kg_key_begin(&w.maker, "tuning", target->name);
  add(&w, target->capabilities);
  add_program(&w, c);
  return kg_key_end(&w.maker);
}

kg_key kg_key_of(kg_compilation *c, const char *kind, bool holds_cubins) {
  walk w = {0};
  kg_text names = {.arena = &c->scratch};
  bool has_ptx = false;
  for (int i = 0; i < c->targets.count; i++) {
    kg_print(&names, "%s%s", i ? "," : "", c->targets.items[i].target.name);
    has_ptx |= c->targets.items[i].target.isa == KG_ISA_PTX;
  }
  kg_key_begin(&w.maker, kind, names.data);
  for (int i = 0; i < c->targets.count; i++)
    add_target(&w, &c->targets.items[i]);
  if (holds_cubins && has_ptx)
    add_ptxas(&w, &c->scratch);
  add_program(&w, c);
  for (int i = 0; c->records && i < c->targets.count; i++) {
    const kg_tuning *tuning = &c->records[i].tuning;
    kg_key_add_bytes(&w.maker, tuning->forms, (size_t)tuning->count * sizeof *tuning->forms);
  }
  return kg_key_end(&w.maker);
}
