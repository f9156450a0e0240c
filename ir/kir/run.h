/* Running .kir code: the items on its stack, and the built-in functions' view of a call. */
#ifndef KG_IR_KIR_RUN_H
#define KG_IR_KIR_RUN_H

#include "ir/kir/code.h"
#include "ir/term.h"

typedef enum kg_kir_kind {
  KG_KIR_UNSET, /* A variable before its assignment, or an argument that is left out. */
  KG_KIR_NONE,
  KG_KIR_ELLIPSIS,
  KG_KIR_TERM,
  KG_KIR_TEXT,
  KG_KIR_ELEMENT_TYPE,
  KG_KIR_TYPE,
  KG_KIR_FUNCTION,
  KG_KIR_LIST,
  KG_KIR_TUPLE, /* Several results. */
  KG_KIR_RANGE  /* start, stop and step, each perhaps none. */
} kg_kir_kind;

typedef struct kg_kir_item {
  kg_kir_kind kind;
  kgen_location at;
  const char *keyword;
  /* A function's name, or that of the variable which was read: `reduce(add, ...)` means the
   * function even beside a variable `add`. */
  const char *name;
  union {
    kg_term term;
    kg_type type;
    const char *text;
    struct {
      int count;
      const struct kg_kir_item *items;
    } list;
  };
} kg_kir_item;

typedef struct kg_kir_machine {
  kg_arena *arena;
  kg_kir_file file;
  kg_map builtins;
  kg_cursor cursor;
  const kg_kir_function *function;
  KG_ARRAY(kg_kir_item) stack; /* Each call's variables, and above them what it is working on. */
  int frame, depth;
  int64_t steps_left;
} kg_kir_machine;

enum { KG_KIR_MAX_PARAMETERS = 12 };

typedef struct kg_kir_builtin kg_kir_builtin;

/* `arguments` has an item for each parameter. */
typedef kg_kir_item kg_kir_action(kg_kir_machine *machine, const kg_kir_item *arguments, int tag);

struct kg_kir_builtin {
  const char *name;
  kg_kir_action *action;
  int tag; /* Tells apart the functions that share an action. */
  int required;
  const char *parameters[KG_KIR_MAX_PARAMETERS];
};

void kg_kir_add_builtins(kg_kir_machine *machine);

/* The built-in functions, by file, apart from those of the op table. Each list ends with a row that
 * has no name. */
extern const kg_kir_builtin kg_kir_basics[], kg_kir_folds[], kg_kir_products[], kg_kir_control[];

/* Calls a function of the file or a built-in one. */
kg_kir_item kg_kir_call(kg_kir_machine *machine, const char *name, const kg_kir_item *arguments,
                        int count);

/* Calls can multiply work without adding an op, so all work is counted against a limit. */
void kg_kir_spend(kg_kir_machine *machine, int64_t steps);

kg_kir_item kg_kir_index(kg_kir_machine *machine, const kg_kir_item *base,
                         const kg_kir_item *subscripts, int count);
kg_kir_item kg_kir_field(kg_kir_machine *machine, const kg_kir_item *base, const char *name);

static inline kg_kir_item kg_kir_of_term(kg_term term) {
  return (kg_kir_item){.kind = KG_KIR_TERM, .term = term};
}
static inline kg_kir_item kg_kir_of_value(kg_value value) {
  return kg_kir_of_term(kg_tensor_term(value));
}
static inline bool kg_kir_is_given(const kg_kir_item *item) { return item->kind > KG_KIR_NONE; }
static inline bool kg_kir_is_term(const kg_kir_item *item, kg_term_kind kind) {
  return item->kind == KG_KIR_TERM && item->term.kind == kind;
}

/* A node's first `count` results: one item, or else a tuple. */
kg_kir_item kg_kir_of_values(kg_kir_machine *machine, kg_value first, int count);

/* A list's items; none if it is left out; or else the item itself. */
const kg_kir_item *kg_kir_several(kg_kir_machine *machine, const kg_kir_item *item, int *count);

/* A tuple's items, or else the item itself. */
const kg_kir_item *kg_kir_results(const kg_kir_item *item, int *count);

/* Each of these takes an item as what its name says, or raises at the item. */
_Noreturn void kg_kir_expected(const kg_kir_machine *machine, const kg_kir_item *item,
                               const char *wanted);
kg_value kg_kir_tensor(kg_kir_machine *machine, const kg_kir_item *item);
/* A literal takes that element type; a tensor keeps its own. */
kg_value kg_kir_tensor_as(kg_kir_machine *machine, const kg_kir_item *item, kgen_dtype dtype);
/* Of a tensor, or the default for a literal. */
kgen_dtype kg_kir_dtype_of(kg_kir_machine *machine, const kg_kir_item *item);
/* A number fills the type; a list is flat, or nested as the type is. */
kg_value kg_kir_constant(kg_kir_machine *machine, const kg_kir_item *item, kg_type type);
int64_t kg_kir_integer(const kg_kir_machine *machine, const kg_kir_item *item);
kg_expr kg_kir_size(const kg_kir_machine *machine, const kg_kir_item *item);
kg_type kg_kir_shape(kg_kir_machine *machine, const kg_kir_item *item);
/* One axis or a list; left out, all of them. */
kg_axes kg_kir_axes(kg_kir_machine *machine, const kg_kir_item *item, int rank);
/* As in StableHLO's dimension numbers: never negative, and none unless given. */
kg_axes kg_kir_listed_axes(kg_kir_machine *machine, const kg_kir_item *item);
int kg_kir_axis(const kg_kir_machine *machine, const kg_kir_item *item, int rank, int otherwise);
/* Left out, it is false. */
bool kg_kir_flag(const kg_kir_machine *machine, const kg_kir_item *item);
const char *kg_kir_text(const kg_kir_machine *machine, const kg_kir_item *item);
kgen_dtype kg_kir_element_type(const kg_kir_machine *machine, const kg_kir_item *item);
kg_type kg_kir_tensor_type(const kg_kir_machine *machine, const kg_kir_item *item);
/* A list with an entry for each of `rank` axes. Left out, each is `otherwise`. */
void kg_kir_per_axis(kg_kir_machine *machine, const kg_kir_item *item, int rank, int64_t otherwise,
                     kg_expr *sizes);
void kg_kir_fixed_per_axis(kg_kir_machine *machine, const kg_kir_item *item, int rank,
                           int64_t otherwise, int64_t *numbers);

/* Completes `inner` by calling `function` on its parameters and then the `extra` items, whose
 * tensors it captures. A literal result takes its element type from the same result of `like`, or
 * from the same parameter while `like` has no results. */
const kg_function *kg_kir_fill(kg_kir_machine *machine, kg_cursor inner,
                               const kg_kir_item *function, const kg_kir_item *extra,
                               int extra_count, const kg_function *like);
/* A scalar body that folds `inputs`. */
const kg_function *kg_kir_combiner(kg_kir_machine *machine, const kg_kir_item *function,
                                   const kg_value *inputs, int count);
/* A scalar body that orders them. */
const kg_function *kg_kir_comparator(kg_kir_machine *machine, const kg_kir_item *function,
                                     const kg_value *inputs, int count);
/* From an input and an initial value, or a list of each: `count` inputs and then their values. */
kg_value *kg_kir_folded(kg_kir_machine *machine, const kg_kir_item *inputs,
                        const kg_kir_item *initial, int *count);

#endif
