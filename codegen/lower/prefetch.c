/* Which loads are prefetched, and from where. */
#include "codegen/lower/prefetch.h"

enum { CACHED_BYTES = 1 << 20, LONGEST_STRIDE = 4, LINE_BYTES = 64 };

static bool is_stream(kg_emitter *e, const kg_term *term, kg_expr axis) {
  if (term->kind != KG_TERM_LOAD || term->uses & KG_USES_DATA || e->kept[term->id].index)
    return false;
  kg_type type = kg_node_of(e->kernel->function, (kg_value)term->number)->type;
  double stride = kg_stride(term->index, axis);
  return stride >= 1 && stride <= LONGEST_STRIDE &&
         kg_typical(kg_element_count(e->exprs, type)) * kg_dtype_bytes(type.dtype) > CACHED_BYTES;
}

static kg_expr first_lane(kg_emitter *e, kg_step step) {
  return kg_sub(e->exprs, step.position, kg_lane(e, step.lanes));
}

void kg_prefetch(kg_emitter *e, kg_point *parent, const kg_span *span, kg_step step,
                 int ahead_bytes) {
  kg_point *point = kg_enter(e, parent, span, kg_step_at(e, first_lane(e, step), 1, NULL));
  for (int i = 0; i < e->terms.count; i++) {
    const kg_term *term = e->terms.items[i];
    if (!is_stream(e, term, kg_last_axis(span)))
      continue;
    int bytes = kg_dtype_bytes(term->dtype);
    for (int line = 0; line < step.lanes * bytes; line += LINE_BYTES) {
      kg_expr index =
          kg_offset(e->exprs, kg_index_at(e, point, term->index), (ahead_bytes + line) / bytes);
      kg_tir_prefetch(e->b, kg_tensor_cell(e, (kg_value)term->number, NULL, false).memory,
                      kg_emit_index(e, index));
    }
  }
}

void kg_prefetch_line(kg_emitter *e, kg_point *parent, const kg_span *lines, kg_step line,
                      int lines_on, const kg_span *span, kg_step step) {
  kg_step later = kg_step_at(e, kg_offset(e->exprs, line.position, lines_on), 1, NULL);
  kg_prefetch(e, kg_enter(e, parent, lines, later), span, step, 0);
}

void kg_prefetch_row(kg_emitter *e, kg_expr next_row, int pass, int passes, kg_step step) {
  kg_exprs *exprs = e->exprs;
  const kg_nest *nest = e->nest;
  kg_expr shares = kg_number(e, passes - 1), length = kg_span_extent(exprs, &nest->minor);
  kg_expr position = kg_add(exprs, kg_div(exprs, first_lane(e, step), shares),
                            kg_div(exprs, kg_scale(exprs, length, pass - 1), shares));
  kg_point *row = kg_enter(e, e->root, &nest->batch, kg_step_at(e, next_row, 1, NULL));
  kg_prefetch(e, row, &nest->minor, kg_step_at(e, position, 1, NULL), 0);
}
