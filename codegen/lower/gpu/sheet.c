/* Matrices in shared memory, swizzled so that a warp's accesses meet in no bank. */
#include "codegen/lower/gpu/layout.h"

enum { CHUNK_BYTES = 16, BANKS_BYTES = 128, WARP_BITS = 5 };

static bool is_power_of_two(int n) { return !(n & (n - 1)); }

kg_sheet kg_new_sheet(kgen_dtype dtype, int first, int second, int along) {
  kg_sheet sheet = {dtype, {first, second}};
  sheet.along = is_power_of_two(sheet.extents[!along]) ? along : !along;
  KG_ASSERT(is_power_of_two(sheet.extents[!sheet.along]));
  sheet.panel = sheet.extents[sheet.along] & -sheet.extents[sheet.along];
  return sheet;
}

static int elements_of(const kg_sheet *sheet) { return sheet->extents[0] * sheet->extents[1]; }

int64_t kg_sheet_bytes(const kg_sheet *sheet) {
  return ((int64_t)elements_of(sheet) * kg_dtype_bytes(sheet->dtype) + BANKS_BYTES - 1) &
         -BANKS_BYTES;
}

int kg_new_pool(kg_emitter *e, const kg_sheet *like, int64_t bytes) {
  return kg_tir_shared(e->b, like->dtype, bytes / kg_dtype_bytes(like->dtype));
}

void kg_place_sheet(kg_emitter *e, kg_sheet *sheet, int pool, int64_t *bytes) {
  sheet->memory = kg_tir_view(e->b, pool, sheet->dtype);
  sheet->origin = kg_number(e, *bytes / kg_dtype_bytes(sheet->dtype));
  *bytes += kg_sheet_bytes(sheet);
}

int kg_spot_offset(const kg_sheet *sheet, kg_spot spot) {
  int position = spot.at[sheet->along], line = spot.at[!sheet->along];
  return (position / sheet->panel * sheet->extents[!sheet->along] + line) * sheet->panel +
         position % sheet->panel;
}

/* The bit of an offset that flips[which] flips. */
static int flipped_bit(const kg_sheet *sheet, int which) {
  return CHUNK_BYTES / kg_dtype_bytes(sheet->dtype) << which;
}

/* The banks serve 128 bytes of neighbouring threads at once. Each of those threads' bits that moves
 * to another 128 bytes is given a bit of the bank that none of them moves already. */
void kg_swizzle(kg_sheet *sheet, const kg_spot *threads, int lanes) {
  int bytes = kg_dtype_bytes(sheet->dtype), together = BANKS_BYTES / (lanes * bytes);
  int far[KG_SWIZZLED_BITS], count = 0, near = 0, unused = KG_SWIZZLED_BITS;
  for (int bit = 0; bit < WARP_BITS && (1 << bit < together || count < unused); bit++) {
    int offset = kg_spot_offset(sheet, threads[bit]);
    if (offset * bytes >= BANKS_BYTES && count < KG_SWIZZLED_BITS) {
      far[count++] = offset;
    } else if (offset * bytes >= CHUNK_BYTES && offset * bytes < BANKS_BYTES) {
      near |= offset;
      unused--;
    }
  }
  count = (int)kg_least(count, unused);
  for (int which = KG_SWIZZLED_BITS - 1; which >= 0; which--)
    sheet->flips[which] = count && !(near & flipped_bit(sheet, which)) ? far[--count] : 0;
}

int kg_sheet_lanes(const kg_sheet *sheet, const kg_layout *layout) {
  return kg_layout_lanes(layout, sheet->along,
                         (int)kg_least(CHUNK_BYTES / kg_dtype_bytes(sheet->dtype), sheet->panel));
}

kg_expr kg_thread_offset(kg_emitter *e, const kg_sheet *sheet, const kg_spot *threads) {
  int weights[KG_MAX_THREAD_BITS];
  for (int bit = 0; bit < KG_MAX_THREAD_BITS; bit++)
    weights[bit] = kg_spot_offset(sheet, threads[bit]);
  return kg_weigh_thread(e, weights);
}

kg_expr kg_depth_offset(kg_emitter *e, const kg_sheet *sheet, kg_expr depth) {
  kg_exprs *exprs = e->exprs;
  kg_expr panel = kg_number(e, sheet->panel);
  if (sheet->along != KG_DEPTH)
    return kg_mul(exprs, depth, panel);
  return kg_add(exprs, kg_mod(exprs, depth, panel),
                kg_scale(exprs, kg_div(exprs, depth, panel),
                         (int64_t)sheet->panel * sheet->extents[KG_OUTER]));
}

static kg_ref with_number(kg_emitter *e, kg_tir_op op, kg_ref x, int number) {
  return kg_tir_binary(e->b, op, x, kg_tir_int(e->b, KGEN_I32, number));
}

static kg_ref swizzled(kg_emitter *e, const kg_sheet *sheet, kg_ref offset) {
  kg_ref result = offset;
  for (int which = 0; which < KG_SWIZZLED_BITS; which++) {
    int from = sheet->flips[which], bits = from, shift = 0;
    if (!from)
      continue;
    while (from >> shift > flipped_bit(sheet, which))
      shift++;
    for (; which + 1 < KG_SWIZZLED_BITS && sheet->flips[which + 1] == 2 * sheet->flips[which];
         which++)
      bits |= sheet->flips[which + 1];
    result =
        kg_tir_binary(e->b, KG_TIR_XOR, result,
                      with_number(e, KG_TIR_SHR, with_number(e, KG_TIR_AND, offset, bits), shift));
  }
  return result;
}

kg_tir_access kg_reach_sheet(kg_emitter *e, const kg_sheet *sheet, kg_expr offset, int constant,
                             int lanes) {
  int flipped = 0, flippable = 0;
  for (int which = 0; which < KG_SWIZZLED_BITS; which++) {
    flippable |= sheet->flips[which] ? flipped_bit(sheet, which) : 0;
    flipped |= constant & sheet->flips[which] ? flipped_bit(sheet, which) : 0;
  }
  kg_ref place = with_number(e, KG_TIR_XOR, swizzled(e, sheet, kg_emit_index(e, offset)),
                             (constant & flippable) ^ flipped);
  /* The constant comes last, where it becomes part of the instruction. */
  int64_t fixed = kg_sum_constant(sheet->origin);
  place = kg_tir_exact(e->b, KG_TIR_ADD, place,
                       kg_emit_index(e, kg_offset(e->exprs, sheet->origin, -fixed)));
  place = kg_tir_exact(e->b, KG_TIR_ADD, place,
                       kg_tir_int(e->b, KGEN_I32, fixed + (constant & ~flippable)));
  return (kg_tir_access){sheet->memory, place, 0, lanes, lanes * kg_dtype_bytes(sheet->dtype)};
}

int kg_count_turns(const kg_emitter *e, const kg_sheet *sheet, int lanes) {
  int step = kg_nest_threads(e->nest) * lanes;
  return (elements_of(sheet) + step - 1) / step;
}

kg_turn kg_take_turn(kg_emitter *e, const kg_sheet *sheet, kg_expr turn, int lanes) {
  kg_exprs *exprs = e->exprs;
  kg_expr mine = kg_scale(exprs, e->thread, lanes);
  kg_expr start = kg_scale(exprs, turn, (int64_t)kg_nest_threads(e->nest) * lanes);
  kg_expr offset = kg_add(exprs, mine, start), panel = kg_number(e, sheet->panel);
  kg_expr line = kg_div(exprs, offset, panel), lines = kg_number(e, sheet->extents[!sheet->along]);
  kg_turn t = {kg_is_const(start) ? kg_reach_sheet(e, sheet, mine, (int)start->value, lanes)
                                  : kg_reach_sheet(e, sheet, offset, 0, lanes),
               .inside = kg_less(exprs, offset, kg_number(e, elements_of(sheet)))};
  t.access.mask = kg_emit_condition(e, t.inside);
  t.at[!sheet->along] = kg_mod(exprs, line, lines);
  t.at[sheet->along] = kg_mod(exprs, offset, panel);
  if (sheet->panel < sheet->extents[sheet->along])
    t.at[sheet->along] =
        kg_add(exprs, t.at[sheet->along], kg_mul(exprs, kg_div(exprs, line, lines), panel));
  return t;
}

void kg_write_sheet(kg_emitter *e, const kg_sheet *sheet, const kg_layout *layout,
                    const kg_ref *values) {
  int lanes = kg_sheet_lanes(sheet, layout);
  kg_expr mine = kg_thread_offset(e, sheet, layout->threads);
  for (int i = 0; i < layout->count; i++) {
    if (layout->registers[i].at[sheet->along] % lanes)
      continue;
    kg_ref vector = kg_gather_registers(e, layout, values, i, sheet->along, lanes);
    kg_tir_store(e->b,
                 kg_reach_sheet(e, sheet, mine, kg_spot_offset(sheet, layout->registers[i]), lanes),
                 kg_convert_lanes(e, sheet->dtype, vector));
  }
}
