/* A recursive-descent parser that calls kgen's builder as it goes, with no tree of its own.
 *
 *     formula = operand { ("<" | ">" | "+" | "-" | "*" | "/" | "^") operand }
 *     operand = "-" operand | number | "x" | "n" | name "(" formula { "," formula } ")"
 *             | "(" formula ")"
 *
 * Nothing here checks for errors. The builder keeps the first one, whether it is kgen's or ours. */
#include "parse.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { DEEPEST = 100, MOST_OPERANDS = 3, POWER = 4 };

typedef struct parser {
  kgen_builder *builder;
  const char *text, *next;
  kgen_value x, n;
  int depth;
} parser;

static const struct {
  char symbol;
  int level;
  kgen_op op;
} operators[] = {{'<', 1, KGEN_OP_LT},     {'>', 1, KGEN_OP_GT},  {'+', 2, KGEN_OP_ADD},
                 {'-', 2, KGEN_OP_SUB},    {'*', 3, KGEN_OP_MUL}, {'/', 3, KGEN_OP_DIV},
                 {'^', POWER, KGEN_OP_POW}};

static const struct {
  const char *name;
  kgen_reduction reduction;
} reductions[] = {{"sum", KGEN_REDUCE_SUM},
                  {"mean", KGEN_REDUCE_MEAN},
                  {"max", KGEN_REDUCE_MAX},
                  {"min", KGEN_REDUCE_MIN}};

/* The builder, whose next op or error will carry that place. */
static kgen_builder *at(const parser *p, const char *place) {
  kgen_builder_locate(p->builder, 1, (uint32_t)(place - p->text) + 1);
  return p->builder;
}

/* Skipping the rest of the text ends every loop. */
static kgen_value refuse(parser *p, const char *place, const char *message) {
  kgen_builder_fail(at(p, place), message);
  p->next += strlen(p->next);
  return p->x;
}

static char peek(parser *p) {
  p->next += strspn(p->next, " \t");
  return *p->next;
}

static bool take(parser *p, char symbol) {
  bool found = peek(p) == symbol;
  p->next += found;
  return found;
}

/* Every elementwise op that kgen has is a function, under its own name. */
static kgen_value apply(parser *p, const char *place, const char *name, const kgen_value *v,
                        int count) {
  kgen_builder *b = at(p, place);
  for (size_t i = 0; i < COUNT(reductions); i++)
    if (count == 1 && strcmp(name, reductions[i].name) == 0)
      return kgen_reduce_axis(b, reductions[i].reduction, v[0], 0, false);
  for (size_t i = 0; i < kgen_op_count(); i++) {
    kgen_op op = kgen_op_at(i);
    if (count == kgen_op_operand_count(op) && strcmp(name, kgen_op_name(op)) == 0)
      return count == 1   ? kgen_unary(b, op, v[0])
             : count == 2 ? kgen_binary(b, op, v[0], v[1])
                          : kgen_ternary(b, op, v[0], v[1], v[2]);
  }
  return refuse(p, place, "no function has this name and this many operands");
}

static kgen_value formula(parser *p, int level);

static kgen_value closed(parser *p, kgen_value value) {
  return take(p, ')') ? value : refuse(p, p->next, "expected ')'");
}

static kgen_value named(parser *p) {
  const char *place = p->next;
  while (isalnum((unsigned char)*p->next) || *p->next == '_')
    p->next++;
  char name[32];
  snprintf(name, sizeof name, "%.*s", (int)(p->next - place), place);
  if (strcmp(name, "x") == 0 || strcmp(name, "n") == 0)
    return *name == 'x' ? p->x : p->n;
  if (!take(p, '('))
    return refuse(p, place, "the variables are x and its length n");
  kgen_value operands[MOST_OPERANDS];
  int count = 0;
  do
    operands[count++] = formula(p, 1);
  while (count < MOST_OPERANDS && take(p, ','));
  operands[0] = closed(p, operands[0]);
  return apply(p, place, name, operands, count);
}

static kgen_value operand(parser *p) {
  unsigned char first = (unsigned char)peek(p);
  const char *place = p->next;
  if (take(p, '('))
    return closed(p, formula(p, 1));
  if (take(p, '-')) {
    kgen_value value = formula(p, POWER);
    return kgen_unary(at(p, place), KGEN_OP_NEG, value);
  }
  if (isalpha(first))
    return named(p);
  if (!isdigit(first))
    return refuse(p, place, "expected a number, a name or '('");
  char *end = NULL;
  double number = strtod(place, &end);
  p->next = end;
  return kgen_float(at(p, place), number);
}

/* Takes the operators of that level and above. A power groups to the right. */
static kgen_value formula(parser *p, int level) {
  if (p->depth == DEEPEST)
    return refuse(p, p->next, "the formula is nested too deeply");
  p->depth++;
  kgen_value left = operand(p);
  for (size_t i = 0; i < COUNT(operators);) {
    if (operators[i].level < level || !take(p, operators[i].symbol)) {
      i++;
      continue;
    }
    const char *place = p->next - 1;
    kgen_value right = formula(p, operators[i].level + (operators[i].level != POWER));
    left = kgen_binary(at(p, place), operators[i].op, left, right);
    i = 0;
  }
  p->depth--;
  return left;
}

kgen_status parse_formula(const char *text, kgen_graph **graph) {
  kgen_builder *b = kgen_builder_create("formula");
  kgen_size n = kgen_dimension(b, "n", 1, INT64_MAX, 1);
  kgen_value x = kgen_argument(b, "x", KGEN_F32, 1, &n);
  parser p = {b, text, text, x, kgen_convert(b, kgen_size_value(b, n), KGEN_F32), 0};
  kgen_value value = formula(&p, 1);
  if (peek(&p))
    refuse(&p, p.next, "expected an operator");
  kgen_result(b, "y", kgen_convert(b, value, KGEN_F32));
  kgen_status status = kgen_builder_finish(b, graph);
  kgen_builder_release(b);
  return status;
}
