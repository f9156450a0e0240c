/* The compiler's pipeline up to thread IR: a graph becomes an ordered list of steps over buffers.
 */
#ifndef KG_CODEGEN_PLAN_H
#define KG_CODEGEN_PLAN_H

#include "codegen/lower/lower.h"
#include "codegen/progress.h"
#include "runtime/bundle.h"

typedef struct kg_buffer {
  kg_place place;
  int index;        /* Which argument, result or carried value. */
  const void *data; /* Of a constant. */
  kg_expr bytes;
  kg_expr offset;                  /* Into the workspace. */
  int alignment;                   /* The most that any step assumes. */
  int first_step, last_step;       /* Over which it must keep its place; counted from 1. */
  int writer;                      /* The latest step to write it, counted from 1. */
  const struct kg_buffer *ends_in; /* Of a loop's next value: where its last round leaves it. */
  const kg_node *holds;            /* What that wrote, if it is a value. */
  const struct kg_buffer *shares;  /* Of an argument: the result that may be the same memory. */
} kg_buffer;

typedef struct kg_plan_binding {
  kg_buffer *buffer;
  int alignment;
  bool written;
  int writer;           /* The buffer's, before this step, */
  const kg_node *holds; /* and what it held. */
} kg_plan_binding;

/* A step, as kg_launch describes it. */
typedef struct kg_plan_launch {
  kg_action action;
  int kernel;
  KG_ARRAY(const kg_nest *) nests; /* One, or several small independent ones; or else */
  const kg_node *node;             /* the opaque node that it serves, if any, and these sizes. */
  kg_expr grid, work, extra;
  int body;
  KG_ARRAY(kg_plan_binding) bindings;
  kg_lowered_maps maps;
  KG_ARRAY(int) dependencies; /* Earlier steps whose results it reads. */
} kg_plan_launch;

typedef struct kg_plan {
  kg_arena *arena;
  const struct kgen_graph *graph;
  const kg_target *target;
  bool strict;
  KG_ARRAY(kg_plan_launch) launches;
  KG_ARRAY(const kg_tir_kernel *) kernels; /* Launches with equal code share one. */
  KG_ARRAY(kg_buffer *) intermediates;
  KG_ARRAY(int) in_place; /* The results that may be written over the arguments that they alias. */
  kg_exprs *sizes;        /* The pool of the buffers' sizes and offsets. */
  kg_expr workspace_bytes;
  KG_ARRAY(kg_requirement) requirements; /* What the kernels need beyond the graph's own. */
} kg_plan;

/* The plan lives in `arena`, and `scratch` is reset freely. */
kg_plan kg_make_plan(kg_arena *arena, kg_arena *scratch, const struct kgen_graph *graph,
                     const kg_function *simplified, const kg_schedule_options *options,
                     kg_progress *progress);

/* Its last stage, which gives the intermediates their offsets. */
void kg_plan_memory(kg_plan *plan);

#endif
