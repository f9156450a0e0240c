/* Integer expressions: a graph's symbolic sizes, and the compiler's index arithmetic.
 *
 * They are hash-consed in a polynomial normal form, so equal pointers mean equal values, and each
 * carries its range and a number that divides it. Making one raises on overflow. */
#ifndef KG_IR_EXPR_H
#define KG_IR_EXPR_H

#include "base/map.h"

#include <stdbool.h>

typedef enum kg_expr_kind {
  KG_EXPR_CONST, /* value */
  KG_EXPR_VAR,   /* `value` is the tag that its maker gave; a graph's is its dimension's position */
  KG_EXPR_SUM,   /* value + the sum of coefficients[i] * args[i]; no arg is a sum or a constant */
  KG_EXPR_PRODUCT, /* of all args; none is a sum, a product or a constant */
  KG_EXPR_DIV,     /* floor(args[0] / args[1]); a divisor below 1 counts as 1 */
  KG_EXPR_MOD,     /* what that division leaves */
  KG_EXPR_MIN,
  KG_EXPR_MAX,
  KG_EXPR_NONNEGATIVE /* 1 if args[0] >= 0, else 0 */
} kg_expr_kind;

typedef const struct kg_expr_node *kg_expr;

struct kg_expr_node {
  kg_expr_kind kind;
  int id; /* Rises in order of creation. */
  int count;
  int64_t value;
  const kg_expr *args;
  const int64_t *coefficients;
  int64_t low, high; /* Inclusive; INT64_MIN and INT64_MAX mean unbounded. */
  int64_t multiple;  /* Divides every value; 0 for the constant 0. */
  uint64_t uses;     /* The union of its variables' bits. Dimensions have none. */
  kg_expr extent;    /* An axis variable lies in [0, extent). */
  kg_expr quotient;  /* Of the division that a MOD is left from. */
  bool symbolic;     /* Whether it, or the extent of a variable in it, holds a dimension. */
  int depth, weight; /* As a tree. Both are limited, so that a plain recursion is safe. */
};

/* A pool may extend a parent, which must then stay unchanged while the child is in use. */
typedef struct kg_exprs {
  kg_arena *arena;
  const struct kg_exprs *parent;
  kg_map interned;
  int next_id;
  int most_weight;     /* Raise it only where every walk over an expression is memoised. */
  kg_expr recent[127]; /* A cache of constants. */
} kg_exprs;

kg_exprs *kg_exprs_create(kg_arena *arena, const kg_exprs *parent);

kg_expr kg_const(kg_exprs *pool, int64_t value);

/* Each call makes a new variable. */
kg_expr kg_variable(kg_exprs *pool, int64_t tag, int64_t low, int64_t high, int64_t multiple);
kg_expr kg_axis(kg_exprs *pool, int64_t tag, kg_expr extent, uint64_t uses);

kg_expr kg_add(kg_exprs *pool, kg_expr a, kg_expr b);
kg_expr kg_sub(kg_exprs *pool, kg_expr a, kg_expr b);
/* Term by term, so that adding `b` gives `a` itself, and not another form of it. */
kg_expr kg_sub_terms(kg_exprs *pool, kg_expr a, kg_expr b);
kg_expr kg_mul(kg_exprs *pool, kg_expr a, kg_expr b);
kg_expr kg_div(kg_exprs *pool, kg_expr a, kg_expr b);
kg_expr kg_mod(kg_exprs *pool, kg_expr a, kg_expr b);
kg_expr kg_min(kg_exprs *pool, kg_expr a, kg_expr b);
kg_expr kg_max(kg_exprs *pool, kg_expr a, kg_expr b);
kg_expr kg_ceil_div(kg_exprs *pool, kg_expr a, kg_expr b);
kg_expr kg_offset(kg_exprs *pool, kg_expr a, int64_t addend);
kg_expr kg_scale(kg_exprs *pool, kg_expr a, int64_t factor);
kg_expr kg_product(kg_exprs *pool, const kg_expr *factors, int count);

/* Conditions are 0 or 1. */
kg_expr kg_less(kg_exprs *pool, kg_expr a, kg_expr b);
kg_expr kg_both(kg_exprs *pool, kg_expr a, kg_expr b);

static inline bool kg_is_const(kg_expr e) { return e->kind == KG_EXPR_CONST; }
static inline bool kg_equals(kg_expr e, int64_t value) {
  return kg_is_const(e) && e->value == value;
}

/* True only where a <= b for every value of the variables. */
bool kg_proves_at_most(kg_exprs *pool, kg_expr a, kg_expr b);

/* Rebuilds `e` with each variable replaced by what `replace` returns. `memo` remembers the parts
 * already rebuilt, and may be shared between calls that replace alike. */
typedef kg_expr kg_expr_replace(void *context, kg_expr variable);
kg_expr kg_substitute(kg_exprs *pool, kg_expr e, kg_expr_replace *replace, void *context,
                      kg_map *memo);

/* The same size in `pool`, from another pool that shares its dimensions. */
kg_expr kg_import_size(kg_exprs *pool, kg_expr size);

/* The value, given each variable's by its tag. Raises on overflow. */
int64_t kg_expr_evaluate(kg_expr e, const int64_t *variables);

/* Prints as .kir spells sizes: + - * // % min() max(). `names` is by tag; null prints v0, v1... */
void kg_expr_print(kg_text *out, kg_expr e, const char *const *names);

#endif
