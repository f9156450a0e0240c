/* The indexed form: a kernel as scalar terms over named axes.
 *
 * Views have dissolved into the index of each load. The axes form an outer and an inner span, and a
 * fold runs over one of the two, binding the same variables that the stores use. A sum inside an
 * inner fold's elements, such as attention's scores, runs over a third span, the nested one. Terms
 * are hash-consed, so what a fold and a store both compute is one term. A kernel never reads what
 * it writes, so any order of evaluation is right. */
#ifndef KG_CODEGEN_INDEX_KERNEL_H
#define KG_CODEGEN_INDEX_KERNEL_H

#include "codegen/index/span.h"

/* The `uses` of terms and index expressions. Axis n is bit n, and its variable's tag is n. */
#define KG_USES_AXES ((UINT64_C(1) << KGEN_MAX_RANK) - 1)
#define KG_USES_DATA (UINT64_C(1) << 32)       /* An index read from a tensor. */
#define KG_USES_INNER_FOLD (UINT64_C(1) << 33) /* The result of a fold over the inner span, */
#define KG_USES_OUTER_FOLD (UINT64_C(1) << 34) /* or over the outer one. */
#define KG_USES_NESTED_FOLD (UINT64_C(1) << 38)
#define KG_USES_ARGUMENT (UINT64_C(1) << 35)
#define KG_USES_RUN_TIME (UINT64_C(1) << 36) /* In the lowering: a value in thread IR, */
#define KG_USES_LANES (UINT64_C(1) << 37)    /* and one that differs across a vector. */

typedef enum kg_term_kind {
  KG_TERM_CONSTANT, /* `number` holds the bits. */
  KG_TERM_INDEX,    /* The value of `index`; as an i1, a condition. */
  KG_TERM_LOAD,     /* Element `index` of graph value `number`. Wanted only where `guard` holds. */
  KG_TERM_OP,       /* Elementwise; `number` is its kg_slack. */
  KG_TERM_FOLD,     /* Has no value; its args are the elements that it folds. */
  KG_TERM_STATE,    /* Component `number` of the fold that is its arg. */
  KG_TERM_ARGUMENT  /* Of a combiner: the accumulators, then the elements. */
} kg_term_kind;

typedef enum kg_fold_kind {
  KG_FOLD_PLAIN,   /* By `op`, from its identity, in any order. */
  KG_FOLD_BEST,    /* (value, index): the first NaN, else the first value that wins by `op`. */
  KG_FOLD_CUSTOM,  /* By `combiner`, from `initial`, in index order. */
  KG_FOLD_RESCALE, /* Elements (a, g), state (m, s): m = max a, s = sum g exp(a - m). */
  KG_FOLD_MOMENTS  /* Elements (a, b), state (count, mean a, mean b, co-moment). */
} kg_fold_kind;

typedef struct kg_term kg_term;

typedef struct kg_combiner {
  kg_term **initial, **results;
} kg_combiner;

struct kg_term {
  kg_term_kind kind;
  kgen_dtype dtype;
  kg_op op;
  kg_fold_kind fold;
  bool over_outer, nested; /* A fold's span, if it is not the inner one. */
  int count;
  int64_t number;
  kg_expr index, guard;
  const kg_combiner *combiner;
  /* What it needs first. For a load or an index, those are the terms behind its data variables. */
  kg_term **args;
  int id;
  uint64_t uses;
  kg_term *replacement; /* An equal term, which a schedule computes in its place. */
};

typedef enum kg_reach { KG_REACH_ALL, KG_REACH_OUTER, KG_REACH_INNER } kg_reach;

/* Writes the whole of a graph value, one element at each point of the spans that it reaches. */
typedef struct kg_store {
  kg_value buffer;
  kg_reach reach;
  kg_expr index;
  kg_term *value;
} kg_store;

typedef KG_ARRAY(kg_term *) kg_terms;

typedef struct kg_kernel {
  kg_arena *arena;
  kg_exprs *exprs;
  const kg_function *function;
  kg_span outer, inner, nested; /* The last two are empty when nothing folds over them. */
  KG_ARRAY(kg_store) stores;
  KG_ARRAY(kg_value) computed; /* The nodes that it stands for; some may repeat. */
  kg_terms data;               /* By data variable's tag, less KGEN_MAX_RANK. */
  kg_map interned;
  int term_count;
} kg_kernel;

/* An axis with a tag that none of the spans has, nor is among `taken`. Raises KGEN_ERROR_LIMIT if
 * there is none. */
kg_expr kg_new_axis(kg_kernel *kernel, kg_expr extent, uint64_t taken);

/* The one term like `term`, whose `id` and `uses` are filled in here. */
kg_term *kg_make_term(kg_kernel *kernel, kg_term term);
kg_term *kg_constant_term(kg_kernel *kernel, kgen_dtype dtype, uint64_t bits);
kg_term *kg_index_term(kg_kernel *kernel, kgen_dtype dtype, kg_expr index);
kg_term *kg_state_term(kg_kernel *kernel, kg_term *fold, int component);
kg_term *kg_convert_term(kg_kernel *kernel, kgen_dtype dtype, kg_term *x);
/* An op whose type follows from its operands; those that it does not take are null. */
kg_term *kg_op_term(kg_kernel *kernel, kg_op op, kg_term *a, kg_term *b, kg_term *c);
/* A variable that stands for `value`, an integer in [0, extent). */
kg_expr kg_data_variable(kg_kernel *kernel, kg_term *value, kg_expr extent);

int kg_state_count(const kg_term *fold);
kgen_dtype kg_state_dtype(const kg_term *fold, int component);

static inline kg_term *kg_resolved(kg_term *term) {
  return term->replacement ? term->replacement : term;
}

/* Every term that the stores need, each after its args. Combiners' terms are left out. */
kg_terms kg_live_terms(const kg_kernel *kernel);

/* Those that `root` needs, itself last. */
kg_terms kg_terms_behind(const kg_kernel *kernel, kg_term *root);

/* A fold counts as using the whole of the span that it does not run over. This narrows every live
 * term's `uses` to the axes that its value depends on. */
void kg_narrow_uses(const kg_kernel *kernel);

static inline bool kg_is_op(const kg_term *term, kg_op op) {
  return term->kind == KG_TERM_OP && term->op == op;
}

void kg_print_kernel(kg_text *out, const kg_kernel *kernel);

#endif
