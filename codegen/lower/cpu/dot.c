/* Matrix products on a CPU.
 *
 * The right factor is staged as panels, each as wide as the registers' block of sums. A chunk of
 * the depth of all a tile's panels stays in L2 while strips of the left factor pass over it. Rows
 * count fastest in the grid, so a thread keeps its panels from one block to the next. Where the
 * stores run along the rows, a block's sums are transposed for them at its end. */
#include "codegen/lower/cpu/matrix.h"

#include "ir/expr_form.h"

enum {
  MOST_KEPT_BYTES = 4 << 20, /* Of a thread's panels. A longer depth is staged for every block. */
  FEW_PANELS = 3,
  TURNED_BAND = 48 /* Rows to stage at once when that takes transposing. */
};

typedef struct dot {
  kg_emitter *e;
  const kg_contraction *c;
  kg_block block;
  kg_point *batch;
  kg_side rows, columns, depth;
  int64_t panel, panels, panel_lines, slots;
  bool one_chunk, turned;
  bool holds_sums; /* Whether those of all the rows stay in scratch until the end. */
  kg_staged_patch patch;
  kg_matrix rights[KG_MAX_PRODUCTS];
  kg_outcome sums[KG_MAX_PRODUCTS];
} dot;

static kg_term *staged_form(const dot *d, kg_term *factor) {
  return d->e->nest->schedule.paired ? kg_narrow_factor(factor) : factor;
}

/* The first product whose factor is the same term as product `which` has on that side. */
static int first_alike(const dot *d, int which, bool right) {
  const kg_matmul *products = d->c->products;
  int first = 0;
  while (right ? products[first].right != products[which].right
               : products[first].left != products[which].left)
    first++;
  return first;
}

static kg_matrix panel_of(const dot *d, int product, kg_expr chunk, kg_expr panel) {
  kg_exprs *exprs = d->e->exprs;
  kg_expr slot =
      d->slots > 1 ? kg_mod(exprs, chunk, kg_const(exprs, d->slots)) : kg_const(exprs, 0);
  kg_expr which = kg_add(exprs, kg_scale(exprs, slot, d->panels), panel);
  return kg_submatrix(d->e, d->rights[first_alike(d, product, true)],
                      kg_scale(exprs, which, d->panel_lines), NULL);
}

static void stage_panels(const dot *d, kg_expr chunk, kg_side depth, bool fetched) {
  kg_emitter *e = d->e;
  kg_expr panel = kg_open_pieces(e, d->columns, d->panel);
  kg_side columns = kg_piece_of_side(e, d->columns, panel, d->panel);
  for (int i = 0; i < d->c->count; i++)
    if (first_alike(d, i, true) == i)
      kg_stage_padded(e,
                      (kg_tile){staged_form(d, d->c->products[i].right), d->batch, depth, columns,
                                fetched && !i},
                      panel_of(d, i, chunk, panel));
  kg_tir_close(e->b);
}

static void write_sums(kg_emitter *e, kg_matrix to, const kg_ref *sums, bool adding) {
  const kg_schedule *schedule = &e->nest->schedule;
  for (int i = 0; i < schedule->height * schedule->unroll; i++) {
    kg_matrix line = kg_submatrix(e, to, kg_number(e, i / schedule->unroll), NULL);
    kg_ref sum = sums[i];
    if (adding)
      sum = kg_tir_binary(e->b, KG_TIR_ADD, kg_read_vector(e, line, i % schedule->unroll), sum);
    kg_write_vector(e, line, i % schedule->unroll, sum);
  }
}

static void multiply_in_registers(kg_emitter *e, const kg_left *left, kg_expr line, kg_matrix right,
                                  const kg_fetch *fetch, kg_matrix to, kg_expr adding) {
  kg_ref sums[KG_MAX_SUMS];
  kg_multiply(e, left, line, right, fetch, sums);
  if (kg_equals(adding, 0)) {
    write_sums(e, to, sums, false);
    return;
  }
  kg_tir_if(e->b, kg_emit_condition(e, adding), 0);
  write_sums(e, to, sums, true);
  kg_tir_else(e->b);
  write_sums(e, to, sums, false);
  kg_tir_close(e->b);
}

/* `fetch` comes with the first of the strip's turns. */
static void multiply_strip(const dot *d, const kg_left *lefts, kg_fetch fetch, kg_expr line,
                           kg_expr chunk, const kg_outcome *outcomes) {
  kg_emitter *e = d->e;
  kg_fetch none = {0};
  kg_expr panel = kg_open_pieces(e, d->columns, d->panel);
  fetch.turn = fetch.start ? kg_add(e->exprs, fetch.turn, panel) : NULL;
  kg_expr adding = d->one_chunk ? kg_number(e, 0) : kg_less(e->exprs, kg_number(e, 0), chunk);
  for (int i = 0; i < d->c->count; i++) {
    kg_matrix to =
        kg_submatrix(e, outcomes[i].matrix, kg_number(e, 0), kg_scale(e->exprs, panel, d->panel));
    kg_matrix right = panel_of(d, i, chunk, panel);
    if (e->nest->schedule.amx)
      kg_multiply_on_amx(e, &lefts[i], right, i ? &none : &fetch, to, adding);
    else
      multiply_in_registers(e, &lefts[i], line, right, i ? &none : &fetch, to, adding);
  }
  kg_tir_close(e->b);
}

static kg_left prepare_left(const dot *d, kg_tile tile) {
  if (d->e->nest->schedule.amx)
    return kg_prepare_left_for_amx(d->e, tile);
  return d->c->patch ? (kg_left){tile, .patch = &d->patch} : kg_prepare_left(d->e, tile, false);
}

/* Where no other block shares the right factor, it comes from memory: the next chunk of the depth,
 * or after the last the next block's first, is fetched while this one multiplies. */
static kg_fetch fetch_next_chunk(const dot *d, kg_side depth, kg_expr is_last) {
  kg_emitter *e = d->e;
  const kg_schedule *schedule = &e->nest->schedule;
  kg_exprs *exprs = e->exprs;
  kg_tile tile = {staged_form(d, d->c->products[0].right), d->batch, depth, d->columns};
  kg_fetch fetch =
      kg_plan_fetch(e, tile, schedule->depth, schedule->rows / schedule->height * d->panels);
  if (!fetch.start || !kg_equals(e->nest->row_tiles, 1))
    return (kg_fetch){0};
  kg_expr lines =
      kg_offset(exprs, kg_sub(exprs, depth.range.from, d->depth.range.from), schedule->depth);
  kg_expr back = kg_sub(exprs, kg_number(e, schedule->tile), kg_mul(exprs, lines, fetch.stride));
  fetch.start = kg_add(exprs, fetch.start, kg_mul(exprs, is_last, back));
  return fetch;
}

static void multiply_chunk(const dot *d, kg_expr chunk, kg_side depth, kg_expr is_last,
                           kg_fetch fetch) {
  kg_emitter *e = d->e;
  int height = e->nest->schedule.height, band = height;
  for (int i = 0; i < d->c->count && !d->c->patch && !e->nest->schedule.amx; i++)
    if (kg_runs_across(e, (kg_tile){d->c->products[i].left, d->batch, d->rows, depth}))
      band = TURNED_BAND;
  kg_expr which = kg_open_pieces(e, d->rows, band);
  kg_side rows = kg_piece_of_side(e, d->rows, which, band);
  kg_fetch next = {0};
  if (!d->c->patch)
    next =
        kg_plan_fetch(e, (kg_tile){d->c->products[0].left, d->batch, rows, depth}, band, d->panels);
  kg_left lefts[KG_MAX_PRODUCTS] = {0};
  for (int i = 0; i < d->c->count; i++) {
    kg_tile tile = {staged_form(d, d->c->products[i].left), d->batch, rows, depth,
                    next.start && !i};
    lefts[i] =
        first_alike(d, i, false) < i ? lefts[first_alike(d, i, false)] : prepare_left(d, tile);
  }
  kg_expr strip = band > height ? kg_open_pieces(e, rows, height) : kg_number(e, 0);
  kg_expr line = kg_scale(e->exprs, strip, height);
  kg_outcome outcomes[KG_MAX_PRODUCTS];
  for (int i = 0; i < d->c->count; i++) {
    outcomes[i] = d->sums[i];
    if (d->holds_sums)
      outcomes[i].matrix = kg_submatrix(
          e, outcomes[i].matrix, kg_add(e->exprs, kg_scale(e->exprs, which, band), line), NULL);
  }
  if (fetch.start) {
    fetch.turn = kg_scale(
        e->exprs, kg_add(e->exprs, kg_scale(e->exprs, which, band / height), strip), d->panels);
  } else if (!lefts[0].step || d->panels < FEW_PANELS) {
    /* With more panels, the processor itself follows lines that are read where they lie. */
    fetch = next;
    fetch.turn = kg_number(e, 0);
  }
  multiply_strip(d, lefts, fetch, line, chunk, outcomes);
  if (!d->turned) {
    kg_tir_if(e->b, kg_emit_condition(e, is_last), 0);
    kg_finish_tile(e, d->block,
                   (kg_tile){NULL, d->batch, kg_piece_of_side(e, rows, strip, height), d->columns},
                   outcomes, d->c->count);
    kg_tir_close(e->b);
  }
  for (int i = 0; i < 1 + (band > height); i++)
    kg_tir_close(e->b);
}

/* Whether scratch lacks this block's panels. Its first word, which is zero when a launch begins,
 * says whose it holds. */
static kg_ref claim_panels(kg_emitter *e, kg_block block) {
  kg_tir_access word = {kg_tir_shared(e->b, KGEN_I64, 1), kg_tir_int(e->b, KGEN_I64, 0),
                        .lanes = 1};
  kg_ref owner = kg_emit_index(
      e, kg_offset(e->exprs, kg_div(e->exprs, block.position, e->nest->row_tiles), 1));
  kg_ref lacks = kg_tir_binary(e->b, KG_TIR_NE, kg_tir_load(e->b, word), owner);
  kg_tir_store(e->b, word, owner);
  return lacks;
}

static void allocate(dot *d, kg_expr chunks) {
  kg_emitter *e = d->e;
  const kg_schedule *schedule = &e->nest->schedule;
  d->panel = (int64_t)schedule->unroll * schedule->vector;
  d->panels = schedule->tile / d->panel;
  d->panel_lines = (schedule->depth + schedule->vector - 1) / schedule->vector * schedule->vector;
  d->panel_lines = schedule->amx ? kg_amx_depth(d->panel_lines) : d->panel_lines;
  d->panel_lines /= schedule->paired ? 2 : 1;
  int64_t slot = d->panel_lines * schedule->tile;
  int64_t most = MOST_KEPT_BYTES / (slot * kg_dtype_bytes(d->c->dtype) * d->c->count);
  bool rereads = e->nest->row_tiles->high > 1 && chunks->low <= most;
  d->slots = rereads ? kg_least(chunks->high, most) : 1;
  d->one_chunk = chunks->high == 1;
  d->turned = d->c->turned && e->nest->phase == KG_PHASE_WHOLE;
  d->holds_sums = d->turned || !d->one_chunk;
  for (int i = 0; i < d->c->count; i++) {
    const kg_matmul *product = &d->c->products[i];
    if (first_alike(d, i, true) == i)
      d->rights[i] = (kg_matrix){kg_tir_shared(e->b, d->c->dtype, d->slots * slot), d->c->dtype,
                                 kg_number(e, 0), d->panel};
    d->sums[i] = (kg_outcome){product->fold, 0,
                              kg_new_matrix(e, d->c->dtype,
                                            d->holds_sums ? schedule->rows : schedule->height,
                                            schedule->tile)};
  }
}

void kg_lower_cpu_dot(kg_emitter *e, kg_block block) {
  kg_exprs *exprs = e->exprs;
  const kg_nest *nest = e->nest;
  const kg_schedule *schedule = &nest->schedule;
  dot d = {e,
           nest->contraction,
           block,
           kg_enter(e, e->root, &nest->batch, kg_step_at(e, block.batch, 1, NULL)),
           {&nest->rows, kg_piece_range(e, &nest->rows, block.row_tile, schedule->rows)},
           {&nest->columns, kg_piece_range(e, &nest->columns, block.tile, schedule->tile)},
           {&nest->minor, kg_piece_range(e, &nest->minor, block.segment, schedule->segment)}};
  kg_ref lacks = claim_panels(e, block);
  kg_expr chunks =
      kg_max(exprs, kg_ceil_div(exprs, d.depth.range.length, kg_number(e, schedule->depth)),
             kg_number(e, 1));
  allocate(&d, chunks);
  if (d.c->patch)
    d.patch = kg_stage_patch(e, d.batch, d.rows, lacks);
  lacks = kg_tir_binary(e->b, KG_TIR_OR, lacks,
                        kg_emit_condition(e, kg_less(exprs, kg_number(e, d.slots), chunks)));
  kg_expr chunk = kg_open_loop(e, chunks);
  kg_side depth = kg_piece_of_side(e, d.depth, chunk, schedule->depth);
  kg_expr is_last = kg_less(exprs, kg_offset(exprs, chunks, -2), chunk);
  kg_fetch fetch = fetch_next_chunk(&d, depth, is_last);
  kg_tir_if(e->b, lacks, 0);
  stage_panels(&d, chunk, depth, fetch.start != NULL);
  kg_tir_close(e->b);
  multiply_chunk(&d, chunk, depth, is_last, fetch);
  kg_tir_close(e->b);
  if (d.turned)
    kg_finish_turned(e, block, (kg_tile){NULL, d.batch, d.rows, d.columns}, d.sums, d.c->count);
}
