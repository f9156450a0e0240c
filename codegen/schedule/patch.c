/* Finds windows in a factor: pairs of axes that it uses only through `stride * row + dilation *
 * tap`. */
#include "codegen/schedule/patch.h"

#include "codegen/schedule/schedule.h"
#include "ir/expr_form.h"

#include <math.h>

enum {
  LONGEST_STEP = 64, /* A stride or a dilation. */
  DEEPEST = 1 << 16,
  MOST_PLACES = 1 << 24, /* Under the first axis. */
  FEW_ROWS = 48,
  MOST_ELEMENTS = 1 << 18, /* In the patch of that few. */
  MANY_ROWS = 192          /* Their patch is no larger than their windows. */
};

typedef struct window {
  kg_expr row, tap;
  int64_t stride, dilation; /* One of the two is 1. */
  kg_expr place;            /* What the axis that steps by 1 becomes. The other becomes 0. */
  kg_expr zero;
} window;

static kg_expr join_axes(void *context, kg_expr variable) {
  const window *w = context;
  if (variable != w->row && variable != w->tap)
    return variable;
  return variable == (w->stride == 1 ? w->row : w->tap) ? w->place : w->zero;
}

static kg_expr joined(kg_exprs *exprs, kg_expr e, window w) {
  return e ? kg_substitute(exprs, e, join_axes, &w, &(kg_map){.arena = exprs->arena}) : NULL;
}

static kg_term *joined_term(kg_kernel *kernel, kg_term *root, window w) {
  kg_terms terms = kg_terms_behind(kernel, root);
  kg_term **copies = KG_NEW(kernel->arena, kg_term *, kernel->term_count), *copy = root;
  for (int i = 0; i < terms.count; i++) {
    kg_term term = *terms.items[i], *args[3];
    KG_ASSERT(term.count <= (int)KG_COUNT(args));
    for (int j = 0; j < term.count; j++)
      args[j] = copies[kg_resolved(term.args[j])->id];
    term.args = args;
    term.index = joined(kernel->exprs, term.index, w);
    term.guard = joined(kernel->exprs, term.guard, w);
    copy = copies[terms.items[i]->id] = kg_make_term(kernel, term);
  }
  return copy;
}

/* Sets the stride and the dilation as the first load that uses both axes suggests. */
static bool guess_steps(kg_terms terms, window *w) {
  for (int i = 0; i < terms.count; i++) {
    kg_expr index = terms.items[i]->index;
    if (terms.items[i]->kind != KG_TERM_LOAD || !(index->uses & w->row->uses) ||
        !(index->uses & w->tap->uses))
      continue;
    double row = kg_stride(index, w->row), tap = kg_stride(index, w->tap);
    double stride = row == tap ? 1 : row / tap, dilation = row == tap ? 1 : tap / row;
    if (!(stride > 0 && fmax(stride, dilation) <= LONGEST_STEP))
      return false;
    w->stride = (int64_t)fmax(stride, 1);
    w->dilation = (int64_t)fmax(dilation, 1);
    return true;
  }
  return false;
}

/* Windows that overlap reach every place between their ends, so the factor is defined at each. */
static bool is_window(kg_kernel *kernel, kg_term *factor, window *w) {
  kg_exprs *exprs = kernel->exprs;
  kg_terms terms = kg_terms_behind(kernel, factor);
  if (!guess_steps(terms, w) || w->tap->extent->low <= w->stride ||
      w->row->extent->low < w->dilation)
    return false;
  w->place =
      kg_add(exprs, kg_scale(exprs, w->row, w->stride), kg_scale(exprs, w->tap, w->dilation));
  for (int i = 0; i < terms.count; i++)
    if (joined(exprs, terms.items[i]->index, *w) != terms.items[i]->index ||
        joined(exprs, terms.items[i]->guard, *w) != terms.items[i]->guard)
      return false;
  return true;
}

/* Takes the row axis's tap, if it has one, out of the channels. */
static window take_window(kg_kernel *kernel, kg_patch *patch, kg_expr row, uint64_t *taken) {
  kg_exprs *exprs = kernel->exprs;
  kg_span *channels = &patch->channels;
  kg_expr zero = kg_const(exprs, 0);
  for (int i = 0; i < channels->count && *taken != KG_USES_AXES; i++) {
    window w = {row, channels->axes[i], .zero = zero};
    if (!is_window(kernel, patch->term, &w))
      continue;
    int64_t reach = w.dilation * (w.tap->extent->value - 1) + 1;
    w.place = kg_new_axis(
        kernel, kg_offset(exprs, kg_scale(exprs, row->extent, w.stride), reach - w.stride), *taken);
    *taken |= w.place->uses;
    patch->term = joined_term(kernel, patch->term, w);
    patch->taps *= w.tap->extent->value;
    for (channels->count--; i < channels->count; i++)
      channels->axes[i] = channels->axes[i + 1];
    return w;
  }
  return (window){row, zero, 1, 1, row};
}

static bool is_plain(const kg_kernel *kernel, kg_term *factor) {
  kg_terms terms = kg_terms_behind(kernel, factor);
  for (int i = 0; i < terms.count; i++)
    if (terms.items[i]->uses & ~KG_USES_AXES)
      return false;
  return true;
}

const kg_patch *kg_find_patch(kg_kernel *kernel, kg_term *factor, const kg_span *rows,
                              const kg_span *depth) {
  kg_exprs *exprs = kernel->exprs;
  kg_expr deep = kg_span_extent(exprs, depth);
  if (!kg_is_const(deep) || deep->value < 1 || deep->value > DEEPEST || !is_plain(kernel, factor))
    return NULL;
  kg_expr zero = kg_const(exprs, 0);
  kg_patch patch = {factor, *rows, *rows, *depth, zero, zero, .taps = 1};
  uint64_t taken = kg_span_uses(&kernel->outer) | kg_span_uses(&kernel->inner);
  int64_t below = 1;
  for (int i = rows->count - 1; i >= 0; i--) {
    window w = take_window(kernel, &patch, rows->axes[i], &taken);
    patch.places.axes[i] = w.place;
    patch.steps[i] = below * w.stride;
    patch.start = kg_add(exprs, patch.start, kg_scale(exprs, w.row, patch.steps[i]));
    patch.tap = kg_add(exprs, patch.tap, kg_scale(exprs, w.tap, below * w.dilation));
    if (i && (!kg_is_const(w.row->extent) || w.row->extent->value < 1 ||
              w.place->extent->value > MOST_PLACES / below))
      return NULL;
    below *= i ? w.place->extent->value : 1;
  }
  patch.channel_count = deep->value / patch.taps;
  int64_t many = kg_least(kg_span_extent(exprs, rows)->high, MANY_ROWS);
  if (patch.taps == 1 || many < 1 || kg_patch_length(&patch, many) > many * patch.taps ||
      kg_patch_length(&patch, kg_least(many, FEW_ROWS)) > MOST_ELEMENTS / patch.channel_count)
    return NULL;
  return KG_COPY(kernel->arena, kg_patch, &patch, 1);
}

/* Each row moves the start by the last step, and each carry into an axis by the gap before it. */
int64_t kg_patch_length(const kg_patch *patch, int64_t rows) {
  int last = patch->rows.count - 1;
  int64_t length = (rows - 1) * patch->steps[last] + patch->tap->high + 1, below = 1;
  for (int i = last; i > 0; i--) {
    int64_t extent = patch->rows.axes[i]->extent->value;
    below *= extent;
    int64_t carries = (rows - 1 + below - 1) / below;
    if (i == 1)
      carries = kg_least(carries, patch->rows.axes[0]->extent->high - 1);
    length += carries * (patch->steps[i - 1] - extent * patch->steps[i]);
  }
  return length;
}
