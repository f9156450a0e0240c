/* Prefetching one tile in the shadow of another's multiplication. */
#include "codegen/lower/cpu/matrix.h"

#include "ir/expr_form.h"

#include <math.h>

enum { CACHE_LINE = 64, LEAST_FETCHED = 256 << 10, MOST_A_STEP = 8, LONGEST_STRETCH = 16 };

double kg_loaded_bytes(const kg_emitter *e, const kg_term *load) {
  kg_type type = kg_node_of(e->kernel->function, (kg_value)load->number)->type;
  return kg_typical(kg_element_count(e->exprs, type)) * kg_dtype_bytes(type.dtype);
}

kg_expr kg_line_stride(kg_emitter *e, kg_tile tile, const kg_term *term) {
  kg_expr axis = kg_last_axis(tile.lines.span);
  if (!axis || term->kind != KG_TERM_LOAD || term->uses & KG_USES_DATA ||
      kg_stride(term->index, kg_last_axis(tile.along.span)) != 1 ||
      kg_loaded_bytes(e, term) < LEAST_FETCHED)
    return NULL;
  kg_expr stride = kg_coefficient(e->exprs, term->index, axis);
  return stride && !kg_equals(stride, 0) ? stride : NULL;
}

kg_fetch kg_plan_fetch(kg_emitter *e, kg_tile tile, int64_t lines_on, int64_t turns) {
  if (kg_runs_across(e, tile))
    return (kg_fetch){0};
  kg_terms terms = kg_terms_behind(e->kernel, tile.term);
  for (int i = 0; i < terms.count; i++) {
    const kg_term *term = terms.items[i];
    const kg_span *along = tile.along.span;
    kg_expr stride = kg_line_stride(e, tile, term);
    if (!stride || kg_index_run_axes(e, along, term->index, along->count) < along->count)
      continue;
    kg_point *corner =
        kg_enter(e, tile.point, tile.lines.span, kg_step_at(e, tile.lines.range.from, 1, NULL));
    corner = kg_enter(e, corner, along, kg_step_at(e, tile.along.range.from, 1, NULL));
    int elements = CACHE_LINE / kg_dtype_bytes(term->dtype);
    return (kg_fetch){
        kg_tensor_cell(e, (kg_value)term->number, NULL, false).memory,
        kg_add(e->exprs, kg_index_at(e, corner, term->index), kg_scale(e->exprs, stride, lines_on)),
        stride,
        elements,
        tile.lines.range.length->high,
        (tile.along.range.length->high + elements - 1) / elements,
        turns};
  }
  return (kg_fetch){0};
}

int kg_fetch_stretch(const kg_fetch *fetch, int64_t steps) {
  int stretch = LONGEST_STRETCH;
  while (stretch > 1 && stretch * fetch->lines * fetch->width > MOST_A_STEP * fetch->turns * steps)
    stretch /= 2;
  return stretch;
}

void kg_fetch_share(kg_emitter *e, const kg_fetch *fetch, kg_expr step, int64_t steps) {
  kg_exprs *exprs = e->exprs;
  if (!fetch->width || !fetch->lines || !steps)
    return;
  /* A step takes `count` neighbouring cache lines, or else several steps repeat one. */
  int64_t wanted = fetch->lines * fetch->width, all = fetch->turns * steps, count = 1;
  while (count * all < wanted && count < MOST_A_STEP && count < fetch->width)
    count *= 2;
  kg_expr share = kg_add(exprs, kg_scale(exprs, fetch->turn, steps), step);
  share = kg_div(exprs, share, kg_number(e, kg_greatest(all / wanted, 1)));
  kg_expr shares = kg_number(e, (fetch->width + count - 1) / count);
  kg_expr first = kg_add(exprs, kg_mul(exprs, kg_div(exprs, share, shares), fetch->stride),
                         kg_scale(exprs, kg_mod(exprs, share, shares), count * fetch->elements));
  kg_ref start = kg_emit_index(e, fetch->start);
  for (int64_t i = 0; i < count; i++)
    kg_tir_prefetch(e->b, fetch->memory,
                    kg_tir_binary(e->b, KG_TIR_ADD, start,
                                  kg_emit_index(e, kg_offset(exprs, first, i * fetch->elements))));
}
