/* Interning of integer expressions, and their sums and products. */
#include "ir/expr_form.h"

enum { MAX_DEPTH = 200, MAX_WEIGHT = 1 << 14, MAX_ARGS = 128 };

static bool add_overflows(int64_t a, int64_t b) {
  return b > 0 ? a >= INT64_MAX - b : a <= INT64_MIN - b;
}

static bool mul_overflows(int64_t a, int64_t b) {
  if (a == 0 || b == 0)
    return false;
  if (a == INT64_MIN || b == INT64_MIN)
    return true;
  return (a < 0 ? -a : a) > (INT64_MAX - 1) / (b < 0 ? -b : b);
}

static _Noreturn void raise_overflow(void) {
  kg_raise(KGEN_ERROR_LIMIT, "a size does not fit in 64 bits");
}

static _Noreturn void raise_too_complex(void) {
  kg_raise(KGEN_ERROR_LIMIT, "a size expression is too complex");
}

int64_t kg_checked_add(int64_t a, int64_t b) {
  if (add_overflows(a, b))
    raise_overflow();
  return a + b;
}

int64_t kg_checked_mul(int64_t a, int64_t b) {
  if (mul_overflows(a, b))
    raise_overflow();
  return a * b;
}

/* Arithmetic on bounds, where the extremes stand for infinities. */
static int64_t bound_add(int64_t a, int64_t b, int64_t unbounded) {
  return a == unbounded || b == unbounded || add_overflows(a, b) ? unbounded : a + b;
}

static int64_t bound_mul(int64_t a, int64_t b) {
  if (!mul_overflows(a, b))
    return a * b;
  return (a < 0) == (b < 0) ? INT64_MAX : INT64_MIN;
}

static int64_t multiple_mul(int64_t a, int64_t b) {
  return mul_overflows(a, b) ? kg_gcd(a, 0) : kg_gcd(a * b, 0);
}

int64_t kg_gcd(int64_t a, int64_t b) {
  while (b) {
    int64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a < 0 ? -a : a;
}

kg_exprs *kg_exprs_create(kg_arena *arena, const kg_exprs *parent) {
  kg_exprs *pool = KG_NEW(arena, kg_exprs, 1);
  *pool = (kg_exprs){arena, parent, {.arena = arena}, parent ? parent->next_id : 0, MAX_WEIGHT};
  return pool;
}

static kg_expr store(kg_exprs *pool, const struct kg_expr_node *node) {
  struct kg_expr_node *e = KG_COPY(pool->arena, struct kg_expr_node, node, 1);
  e->args = KG_COPY(pool->arena, kg_expr, node->args, node->count);
  if (node->coefficients)
    e->coefficients = KG_COPY(pool->arena, int64_t, node->coefficients, node->count);
  e->depth = e->weight = 1;
  for (int i = 0; i < e->count; i++) {
    e->uses |= e->args[i]->uses;
    e->symbolic |= e->args[i]->symbolic;
    e->weight += e->args[i]->weight;
    e->depth = (int)kg_greatest(e->depth, e->args[i]->depth + 1);
  }
  if (e->depth > MAX_DEPTH || e->weight > pool->most_weight)
    raise_too_complex();
  e->id = pool->next_id++;
  return e;
}

kg_expr kg_intern(kg_exprs *pool, const struct kg_expr_node *node) {
  if (node->kind != KG_EXPR_CONST && node->low == node->high && node->low != INT64_MAX &&
      node->low != INT64_MIN)
    return kg_const(pool, node->low);
  int64_t key[2 + 2 * MAX_ARGS];
  size_t used = 0;
  key[used++] = node->kind;
  key[used++] = node->value;
  for (int i = 0; i < node->count; i++) {
    key[used++] = node->args[i]->id;
    key[used++] = node->coefficients ? node->coefficients[i] : 0;
  }
  for (const kg_exprs *owner = pool; owner; owner = owner->parent) {
    const kg_map_value *found = kg_map_find(&owner->interned, key, used * sizeof *key);
    if (found)
      return found->constant;
  }
  kg_expr e = store(pool, node);
  kg_map_slot(&pool->interned, key, used * sizeof *key)->constant = e;
  return e;
}

kg_expr kg_const(kg_exprs *pool, int64_t value) {
  kg_expr *recent = &pool->recent[(uint64_t)value % KG_COUNT(pool->recent)];
  if (*recent && (*recent)->value == value)
    return *recent;
  if (value == INT64_MIN || value == INT64_MAX)
    raise_overflow();
  struct kg_expr_node node = {KG_EXPR_CONST, .value = value, .low = value, .high = value,
                              .multiple = kg_gcd(value, 0)};
  return *recent = kg_intern(pool, &node);
}

kg_expr kg_variable(kg_exprs *pool, int64_t tag, int64_t low, int64_t high, int64_t multiple) {
  return store(pool, &(struct kg_expr_node){.kind = KG_EXPR_VAR,
                                            .value = tag,
                                            .low = low,
                                            .high = high,
                                            .multiple = kg_greatest(multiple, 1),
                                            .symbolic = true});
}

kg_expr kg_axis(kg_exprs *pool, int64_t tag, kg_expr extent, uint64_t uses) {
  /* Unless its extent is fixed, the axis must not vanish as a constant: it may have no point. */
  int64_t high = kg_greatest(extent->high, kg_is_const(extent) ? 1 : 2);
  high -= high != INT64_MAX;
  return store(pool, &(struct kg_expr_node){.kind = KG_EXPR_VAR,
                                            .value = tag,
                                            .high = high,
                                            .multiple = 1,
                                            .uses = uses,
                                            .extent = extent,
                                            .symbolic = extent->symbolic});
}

int kg_sum_count(kg_expr e) { return e->kind == KG_EXPR_SUM ? e->count : !kg_is_const(e); }

kg_expr kg_sum_atom(kg_expr e, int position) {
  return e->kind == KG_EXPR_SUM ? e->args[position] : e;
}

int64_t kg_sum_coefficient(kg_expr e, int position) {
  return e->kind == KG_EXPR_SUM ? e->coefficients[position] : 1;
}

int64_t kg_sum_constant(kg_expr e) {
  return e->kind == KG_EXPR_SUM || kg_is_const(e) ? e->value : 0;
}

int kg_factor_count(kg_expr atom) { return atom->kind == KG_EXPR_PRODUCT ? atom->count : 1; }

kg_expr kg_factor(kg_expr atom, int position) {
  return atom->kind == KG_EXPR_PRODUCT ? atom->args[position] : atom;
}

static kg_expr intern_sum(kg_exprs *pool, struct kg_expr_node *sum) {
  if (sum->count == 1 && sum->value == 0 && sum->coefficients[0] == 1)
    return sum->args[0];
  sum->low = sum->high = sum->value;
  sum->multiple = kg_gcd(sum->value, 0);
  for (int i = 0; i < sum->count; i++) {
    int64_t c = sum->coefficients[i];
    int64_t a = bound_mul(c, sum->args[i]->low), b = bound_mul(c, sum->args[i]->high);
    sum->low = bound_add(sum->low, kg_least(a, b), INT64_MIN);
    sum->high = bound_add(sum->high, kg_greatest(a, b), INT64_MAX);
    sum->multiple = kg_gcd(sum->multiple, multiple_mul(c, sum->args[i]->multiple));
  }
  return kg_intern(pool, sum);
}

/* a + factor * b, by a merge of their atoms, which are in order of creation. */
static kg_expr combine(kg_exprs *pool, kg_expr a, kg_expr b, int64_t factor) {
  kg_expr atoms[MAX_ARGS];
  int64_t coefficients[MAX_ARGS];
  struct kg_expr_node sum = {.kind = KG_EXPR_SUM, .args = atoms, .coefficients = coefficients};
  sum.value = kg_checked_add(kg_sum_constant(a), kg_checked_mul(factor, kg_sum_constant(b)));
  for (int i = 0, j = 0; i < kg_sum_count(a) || j < kg_sum_count(b);) {
    kg_expr left = i < kg_sum_count(a) ? kg_sum_atom(a, i) : NULL;
    kg_expr right = j < kg_sum_count(b) ? kg_sum_atom(b, j) : NULL;
    kg_expr atom = !right || (left && left->id < right->id) ? left : right;
    KG_ASSERT(atom);
    int64_t c = atom == left ? kg_sum_coefficient(a, i++) : 0;
    if (atom == right)
      c = kg_checked_add(c, kg_checked_mul(factor, kg_sum_coefficient(b, j++)));
    if (c == 0)
      continue;
    if (sum.count == MAX_ARGS)
      raise_too_complex();
    atoms[sum.count] = atom;
    coefficients[sum.count++] = c;
  }
  return intern_sum(pool, &sum);
}

/* Whether every atom of factor * part stands in `sum` with just that coefficient. */
static bool holds(kg_expr sum, kg_expr part, int64_t factor) {
  int matched = 0;
  for (int i = 0; i < kg_sum_count(part); i++)
    for (int j = 0; j < sum->count; j++)
      matched += sum->args[j] == kg_sum_atom(part, i) &&
                 sum->coefficients[j] == bound_mul(factor, kg_sum_coefficient(part, i));
  return matched > 0 && matched == kg_sum_count(part);
}

/* Puts digits together again: x // k * k + x % k is x, and x // k % m * k + x % k is x % (k m).
 * That is what makes a reshape of dense data free. */
static kg_expr join_digits(kg_exprs *pool, kg_expr sum) {
  if (sum->kind != KG_EXPR_SUM || sum->count < 2)
    return sum;
  for (int i = 0; i < sum->count; i++) {
    kg_expr digit = sum->args[i];
    if (digit->kind != KG_EXPR_MOD || digit->args[1]->low < 0)
      continue;
    kg_expr x = digit->args[0], k = digit->args[1];
    for (int j = -1; j < sum->count; j++) {
      kg_expr upper = j < 0 ? digit->quotient : sum->args[j];
      if (j >= 0 && (upper->kind != KG_EXPR_MOD || upper->args[0] != digit->quotient ||
                     !kg_is_const(k) || !kg_is_const(upper->args[1])))
        continue;
      kg_expr weighted = kg_mul(pool, upper, k);
      int64_t c = sum->coefficients[i];
      if (!holds(sum, weighted, c))
        continue;
      kg_expr joined = j < 0 ? x : kg_mod(pool, x, kg_mul(pool, k, upper->args[1]));
      kg_expr rest = combine(pool, combine(pool, sum, digit, -c), weighted, -c);
      return join_digits(pool, combine(pool, rest, joined, c));
    }
  }
  return sum;
}

kg_expr kg_add(kg_exprs *pool, kg_expr a, kg_expr b) {
  if (kg_equals(a, 0) || kg_equals(b, 0))
    return kg_equals(a, 0) ? b : a;
  return join_digits(pool, combine(pool, a, b, 1));
}

/* Sizes are compared by identity, and read back from text as sums, so every way of making one must
 * give the form that kg_add does. */
static kg_expr join_size(kg_exprs *pool, kg_expr sum) {
  return sum->uses ? sum : join_digits(pool, sum);
}

kg_expr kg_sub_terms(kg_exprs *pool, kg_expr a, kg_expr b) { return combine(pool, a, b, -1); }

kg_expr kg_sub(kg_exprs *pool, kg_expr a, kg_expr b) {
  return join_size(pool, kg_sub_terms(pool, a, b));
}

kg_expr kg_offset(kg_exprs *pool, kg_expr a, int64_t addend) {
  return addend ? combine(pool, a, kg_const(pool, addend), 1) : a;
}

kg_expr kg_scale(kg_exprs *pool, kg_expr a, int64_t factor) {
  return factor == 1 ? a : combine(pool, kg_const(pool, 0), a, factor);
}

static kg_expr multiply_atoms(kg_exprs *pool, kg_expr a, kg_expr b) {
  kg_expr factors[MAX_ARGS];
  struct kg_expr_node product = {
      .kind = KG_EXPR_PRODUCT, .args = factors, .low = 1, .high = 1, .multiple = 1};
  if (kg_factor_count(a) + kg_factor_count(b) > MAX_ARGS)
    raise_too_complex();
  for (int i = 0, j = 0; i < kg_factor_count(a) || j < kg_factor_count(b);) {
    bool from_a = j == kg_factor_count(b) ||
                  (i < kg_factor_count(a) && kg_factor(a, i)->id < kg_factor(b, j)->id);
    kg_expr f = from_a ? kg_factor(a, i++) : kg_factor(b, j++);
    if (product.count && factors[product.count - 1] == f && f->kind == KG_EXPR_NONNEGATIVE)
      continue;
    factors[product.count++] = f;
    int64_t p = bound_mul(product.low, f->low), q = bound_mul(product.low, f->high);
    int64_t r = bound_mul(product.high, f->low), s = bound_mul(product.high, f->high);
    product.low = kg_least(kg_least(p, q), kg_least(r, s));
    product.high = kg_greatest(kg_greatest(p, q), kg_greatest(r, s));
    product.multiple = multiple_mul(product.multiple, f->multiple);
  }
  return product.count == 1 ? factors[0] : kg_intern(pool, &product);
}

kg_expr kg_mul(kg_exprs *pool, kg_expr a, kg_expr b) {
  if (kg_is_const(a))
    return kg_scale(pool, b, a->value);
  kg_expr sum = kg_scale(pool, a, kg_sum_constant(b));
  for (int j = 0; j < kg_sum_count(b); j++) {
    kg_expr atom = kg_sum_atom(b, j);
    int64_t c = kg_sum_coefficient(b, j);
    sum = combine(pool, sum, atom, kg_checked_mul(c, kg_sum_constant(a)));
    for (int i = 0; i < kg_sum_count(a); i++)
      sum = combine(pool, sum, multiply_atoms(pool, kg_sum_atom(a, i), atom),
                    kg_checked_mul(c, kg_sum_coefficient(a, i)));
  }
  return join_size(pool, sum);
}

kg_expr kg_product(kg_exprs *pool, const kg_expr *factors, int count) {
  for (int i = 0; i < count; i++)
    if (kg_equals(factors[i], 0))
      return factors[i];
  kg_expr product = kg_const(pool, 1);
  for (int i = 0; i < count; i++)
    product = kg_mul(pool, product, factors[i]);
  return product;
}
