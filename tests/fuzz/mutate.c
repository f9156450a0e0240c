/* Changing programs by tokens and lines. The words come from the parsers' own tables. */
#include "base/hash.h"
#include "ir/kir/run.h"
#include "ir/stablehlo/ops/site.h"
#include "ir/stablehlo/stablehlo.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

typedef enum kind { NUMBER, TYPE, CALLEE, NAME, KINDS } kind;
typedef KG_ARRAY(kg_span) spans;

typedef struct mutation {
  kg_arena *arena;
  kg_span text;
  bool is_stablehlo;
  uint64_t random;
  spans tokens[KINDS], lines;
} mutation;

static const char *const numbers[] = {"0",
                                      "0",
                                      "1",
                                      "1",
                                      "2",
                                      "3",
                                      "4",
                                      "5",
                                      "7",
                                      "8",
                                      "15",
                                      "16",
                                      "17",
                                      "31",
                                      "32",
                                      "33",
                                      "63",
                                      "64",
                                      "65",
                                      "128",
                                      "255",
                                      "256",
                                      "513",
                                      "1024",
                                      "4097",
                                      "65536",
                                      "1000003",
                                      "-1",
                                      "-1",
                                      "-2",
                                      "2147483647",
                                      "2147483648",
                                      "4294967296",
                                      "-2147483649",
                                      "140737488355328",
                                      "281474976710656",
                                      "4611686018427387904",
                                      "9223372036854775807",
                                      "-9223372036854775807",
                                      "-9223372036854775808",
                                      "18446744073709551615",
                                      "0.5",
                                      "1e39",
                                      "-0.0",
                                      "0x7FC00001"};
static const char *const kir_values[] = {"none",    "true",   "false",   "inf", "nan",    "[]",
                                         "[0]",     "[1, 0]", "[2, 3]",  "n",   "n + 1",  "n // 2",
                                         "n % 3",   "n * n",  "i32",     "f16", "f32[n]", "add",
                                         "maximum", "lt",     "\"same\""};
static const char *const kir_suffixes[] = {
    ".T",     "[none]", "[..., none]", "[0]",       "[-1]",      "[1:]",    "[:0]",
    "[::-1]", "[::2]",  "[..., ::3]",  "[..., :1]", ".shape[0]", "[[1, 0]]"};
static const char *const kir_operators[] = {"+", "-",  "*", "/",  "//", "%",
                                            "@", "**", "<", "==", "&",  ">>"};

static size_t below(mutation *m, size_t count) {
  m->random = kg_hash(&m->random, sizeof m->random);
  return m->random % count;
}
#define ONE_OF(m, array) ((array)[below(m, KG_COUNT(array))])

static kg_span any_of(mutation *m, spans list) {
  return list.count ? list.items[below(m, (size_t)list.count)] : (kg_span){m->text.data, 0};
}

static const char *any_token(mutation *m, kind wanted) {
  return kg_span_copy(m->arena, any_of(m, m->tokens[wanted]));
}

static const char *type_name(const mutation *m, size_t dtype) {
  const char *name = kgen_dtype_name((kgen_dtype)dtype);
  return m->is_stablehlo && *name == 'u' ? kg_format(m->arena, "ui%s", name + 1) : name;
}

static kind kind_of(const mutation *m, kg_span word, int next) {
  for (size_t dtype = 0; dtype < KG_DTYPE_COUNT; dtype++)
    if (kg_span_is(word, type_name(m, dtype)))
      return TYPE;
  return (m->is_stablehlo ? kg_stablehlo_knows(word) : next == '(') ? CALLEE : NAME;
}

/* In 2x3xf32, each x stands between tokens. */
static void split(mutation *m) {
  kg_scanner in = {m->text.data, m->text.data + m->text.size, m->text.data};
  for (size_t size = 0; in.next < in.end; in.next += size ? size : 1, size = 0) {
    int c = kg_peek(&in, 0);
    if (c == '\n') {
      KG_PUSH(m->arena, m->lines, (kg_span){in.line_start, (size_t)(in.next + 1 - in.line_start)});
      in.line_start = in.next + 1;
    } else if (kg_is_digit(c) || (c == '?' && m->is_stablehlo)) {
      for (size = 1; kg_is_digit(kg_peek(&in, size)) || kg_peek(&in, size) == '.';)
        size++;
      KG_PUSH(m->arena, m->tokens[NUMBER], (kg_span){in.next, size});
      size += kg_peek(&in, size) == 'x';
    } else if (kg_is_letter(c) || (c == '%' && m->is_stablehlo)) {
      do
        c = kg_peek(&in, ++size);
      while (kg_is_letter(c) || kg_is_digit(c) || (c == '.' && m->is_stablehlo));
      kg_span word = {in.next, size};
      kind its = kind_of(m, word, c);
      bool is_value = m->is_stablehlo
                          ? *in.next == '%'
                          : c != '=' && !kg_span_is(word, "func") && !kg_span_is(word, "return");
      if (its != NAME || is_value)
        KG_PUSH(m->arena, m->tokens[its], word);
    }
  }
}

static kg_kir_builtin any_builtin(mutation *m) {
  static const kg_kir_builtin *const tables[] = {kg_kir_basics, kg_kir_basics, kg_kir_folds,
                                                 kg_kir_products, kg_kir_control};
  kgen_op op = (kgen_op)below(m, KG_ELEMENTWISE_END);
  if (!below(m, 3) && kg_elementwise_name(op)) {
    int count = kg_elementwise_arity(op);
    return (kg_kir_builtin){kg_elementwise_name(op),
                            .required = count,
                            {"a", count > 1 ? "b" : NULL, count > 2 ? "c" : NULL}};
  }
  const kg_kir_builtin *rows = ONE_OF(m, tables);
  size_t count = 1;
  while (rows[count].name)
    count++;
  return rows[below(m, count)];
}

static const char *any_callee(mutation *m) {
  static const kg_hlo_row *const tables[] = {
      kg_hlo_shape_rows,   kg_hlo_control_rows, kg_hlo_fold_rows, kg_hlo_indexed_rows,
      kg_hlo_product_rows, kg_hlo_custom_rows,  kg_hlo_norm_rows, kg_hlo_elementwise_rows};
  if (!m->is_stablehlo)
    return any_builtin(m).name;
  const kg_hlo_row *rows = ONE_OF(m, tables);
  size_t count = 1;
  while (rows[count].lower)
    count++;
  const char *name = rows[below(m, count)].name;
  return name ? name : any_token(m, CALLEE);
}

static const char *any_value(mutation *m) {
  size_t choice = below(m, 4);
  return choice == 0   ? ONE_OF(m, numbers)
         : choice == 1 ? ONE_OF(m, kir_values)
                       : any_token(m, NAME);
}

static const char *any_replacement(mutation *m, kind wanted) {
  if (wanted == NAME || !below(m, 5))
    return any_token(m, wanted);
  if (wanted == NUMBER)
    return below(m, 12) ? ONE_OF(m, numbers) : m->is_stablehlo ? "?" : "n";
  return wanted == TYPE ? type_name(m, below(m, KG_DTYPE_COUNT)) : any_callee(m);
}

/* An expression of .kir around `operand`. */
static const char *wrap(mutation *m, const char *operand) {
  size_t choice = below(m, 4);
  if (choice == 0)
    return kg_format(m->arena, "%s%s", operand, ONE_OF(m, kir_suffixes));
  if (choice == 1) {
    const char *symbol = ONE_OF(m, kir_operators);
    return kg_format(m->arena, "(%s %s %s)", operand, symbol, any_value(m));
  }
  kg_kir_builtin row = any_builtin(m);
  kg_text call = {.arena = m->arena};
  kg_print(&call, "%s(%s", row.name, operand);
  for (int i = 1; i < KG_KIR_MAX_PARAMETERS && row.parameters[i]; i++)
    if (i < row.required || !below(m, 4))
      kg_print(&call, ", %s=%s", row.parameters[i], any_value(m));
  kg_print(&call, ")");
  return call.data;
}

/* Replaces `old`, and any of `others` that read the same. */
static kg_bytes replace(const mutation *m, kg_span old, spans others, const char *with) {
  kg_text out = {.arena = m->arena};
  const char *next = m->text.data;
  if (!others.count)
    others = (spans){&old, 1};
  for (const kg_span *token = others.items; token < others.items + others.count; token++)
    if (token->size == old.size && !memcmp(token->data, old.data, old.size)) {
      kg_append(&out, next, (size_t)(token->data - next));
      kg_print(&out, "%s", with);
      next = token->data + token->size;
    }
  kg_append(&out, next, (size_t)(m->text.data + m->text.size - next));
  return (kg_bytes){out.data, out.size};
}

kg_bytes mutate_text(kg_arena *arena, kg_bytes text, unsigned seed) {
  mutation own = {arena, {text.data, text.size}, .random = seed}, *m = &own;
  m->is_stablehlo = strstr(kg_span_copy(arena, m->text), "func.func") != NULL;
  split(m);
  size_t choice = below(m, m->is_stablehlo ? 10 : 14);
  if (choice == 0) {
    kg_span line = any_of(m, m->lines);
    const char *other = below(m, 2) ? "" : kg_span_copy(arena, any_of(m, m->lines));
    line.size *= !*other || below(m, 2);
    return replace(m, line, (spans){0}, other);
  }
  if (choice >= 10) {
    kg_span name = any_of(m, m->tokens[NAME]);
    return replace(m, name, (spans){0}, wrap(m, kg_span_copy(arena, name)));
  }
  /* Sizes and types must often change everywhere at once. */
  kind changed = choice < 6 ? NUMBER : choice < 8 ? TYPE : choice == 8 ? CALLEE : NAME;
  kg_span old = any_of(m, m->tokens[changed]);
  spans others = changed <= TYPE && below(m, 3) ? m->tokens[changed] : (spans){0};
  return replace(m, old, others, any_replacement(m, changed));
}
