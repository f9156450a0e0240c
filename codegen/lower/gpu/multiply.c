/* Reading fragments from sheets and multiplying them, on any unit of the table. */
#include "codegen/lower/gpu/tiles.h"

enum {
  VECTOR_BYTES = 16,
  WORD_BYTES = 4,
  MOST_UNROLLED = 512 /* Plain multiply-adds in a loop's body; half that where a driver compiles. */
};

static const kg_fragment *fragment_of(const kg_tiling *t, int side) {
  return side ? &t->unit->right : &t->unit->left;
}

kg_tiling kg_new_tiling(const kg_emitter *e, int columns, int column_warps, int depth) {
  const kg_schedule *schedule = &e->nest->schedule;
  const kg_unit *unit = kg_unit_at(schedule->unit);
  int repeats = columns / column_warps / kg_fragment_extent(&unit->sums, 1);
  return (kg_tiling){unit,
                     {{schedule->height, 1, 1, schedule->across, schedule->along},
                      {repeats, 1, 1, column_warps, unit->lanes}},
                     {1, 1, 1, 1, 1},
                     depth / kg_fragment_extent(&unit->left, KG_DEPTH)};
}

/* Only 16-bit elements can be transposed on the way. */
static bool loads_matrices(const kg_tiling *t, int side, const kg_sheet *sheet) {
  return t->unit->flags & KG_UNIT_LOADS && t->sides[side].woven == 1 &&
         (sheet->along == KG_DEPTH || kg_dtype_bytes(sheet->dtype) == 2);
}

static int weaving_for(const kg_sheet *sheet, int run, int repeats) {
  return (int)kg_gcd(repeats, kg_greatest(VECTOR_BYTES / kg_dtype_bytes(sheet->dtype) / run, 1));
}

void kg_weave_side(kg_tiling *t, int side, const kg_sheet *sheet) {
  kg_cut *cut = &t->sides[side];
  if (sheet->along == KG_DEPTH || loads_matrices(t, side, sheet))
    return;
  cut->run = kg_fragment_run(fragment_of(t, side), KG_OUTER);
  cut->woven = weaving_for(sheet, cut->run, cut->repeats);
}

/* All the woven steps are in registers at once. */
void kg_weave_depth(const kg_emitter *e, kg_tiling *t, const kg_sheet *left,
                    const kg_sheet *right) {
  int bytes = 0, woven = 1, steps = t->groups;
  for (int side = 0; side < 2; side++) {
    const kg_sheet *sheet = side ? right : left;
    if (!sheet || t->unit->flags & KG_UNIT_LOADS)
      continue;
    int run = kg_fragment_run(fragment_of(t, side), KG_DEPTH);
    bytes += kg_fragment_elements(fragment_of(t, side)) * t->sides[side].repeats *
             kg_dtype_bytes(sheet->dtype);
    if (sheet->along == KG_DEPTH && weaving_for(sheet, run, steps) > woven) {
      woven = weaving_for(sheet, run, steps);
      t->depth.run = run;
    }
  }
  while (woven > 1 &&
         woven * bytes > kg_unit_registers(e->module->target, t->unit) / 4 * WORD_BYTES)
    woven /= 2;
  t->depth.repeats = t->depth.woven = woven;
  t->groups = steps / woven;
}

static kg_layout group_layout(kg_emitter *e, const kg_tiling *t, int side) {
  return kg_lay_out(e->arena, fragment_of(t, side), t->sides[side], t->depth);
}

kg_layout kg_factor_layout(kg_emitter *e, const kg_tiling *t, int side) {
  kg_cut depth = t->depth;
  depth.repeats *= t->groups;
  return kg_lay_out(e->arena, fragment_of(t, side), t->sides[side], depth);
}

kg_layout kg_sums_layout(kg_emitter *e, const kg_tiling *t) {
  return kg_lay_out(e->arena, &t->unit->sums, t->sides[0], t->sides[1]);
}

/* Each eight threads name the lines of the matrix from which the next word comes. */
static int name_matrices(const kg_sheet *sheet, const kg_layout *layout, kg_spot *threads) {
  int packed = WORD_BYTES / kg_dtype_bytes(sheet->dtype);
  int count = (int)kg_gcd(layout->count / packed, 4);
  for (int bit = 0; bit < KG_MAX_THREAD_BITS; bit++)
    threads[bit] = bit < 5 ? (kg_spot){0} : layout->threads[bit];
  for (int bit = 0; bit < 3; bit++)
    threads[bit].at[!sheet->along] = 1 << bit;
  for (int bit = 0; 1 << bit < count; bit++)
    threads[3 + bit] = layout->registers[packed << bit];
  return count;
}

void kg_swizzle_factor(kg_emitter *e, const kg_tiling *t, int side, kg_sheet *sheet) {
  kg_layout layout = group_layout(e, t, side);
  kg_spot threads[KG_MAX_THREAD_BITS];
  if (!loads_matrices(t, side, sheet)) {
    kg_swizzle(sheet, layout.threads, kg_sheet_lanes(sheet, &layout));
    return;
  }
  name_matrices(sheet, &layout, threads);
  kg_swizzle(sheet, threads, VECTOR_BYTES / kg_dtype_bytes(sheet->dtype));
}

kg_ref kg_join_words(kg_emitter *e, const kg_ref *words, int count) {
  kg_ref fragment = kg_tir_splat(e->b, words[0], count);
  for (int i = 1; i < count; i++)
    fragment = kg_tir_insert(e->b, fragment, words[i], i);
  return fragment;
}

/* Where in the depth a group starts: `trip` of a loop over `span`, and then `within`. */
typedef struct start {
  kg_expr trip;
  int span, within;
} start;

static kg_tir_access reach(kg_emitter *e, const kg_sheet *sheet, kg_expr mine, start from,
                           kg_spot spot, int lanes) {
  kg_exprs *exprs = e->exprs;
  spot.at[KG_DEPTH] += from.within;
  if (from.trip)
    mine = kg_add(exprs, mine, kg_depth_offset(e, sheet, kg_scale(exprs, from.trip, from.span)));
  return kg_reach_sheet(e, sheet, mine, kg_spot_offset(sheet, spot), lanes);
}

static void load_matrices(kg_emitter *e, const kg_sheet *sheet, const kg_layout *layout, start from,
                          kg_ref *words) {
  kg_spot threads[KG_MAX_THREAD_BITS];
  int count = name_matrices(sheet, layout, threads);
  int packed = WORD_BYTES / kg_dtype_bytes(sheet->dtype);
  kg_expr mine = kg_thread_offset(e, sheet, threads);
  for (int i = 0; i < layout->count; i += count * packed) {
    kg_ref loaded = kg_tir_load_matrices(
        e->b, sheet->memory, reach(e, sheet, mine, from, layout->registers[i], 1).offset, count,
        sheet->along == KG_DEPTH ? 0 : KG_TIR_TRANSPOSED);
    for (int j = 0; j < count; j++)
      *words++ = kg_tir_extract(e->b, loaded, j);
  }
}

/* A lane of a vector that was loaded. */
typedef struct element {
  kg_ref vector;
  int lane;
} element;

static kg_ref pack_word(kg_emitter *e, const element *parts, int packed) {
  bool whole = parts[0].lane % packed == 0;
  for (int i = 1; i < packed; i++)
    whole &= parts[i].vector == parts[0].vector && parts[i].lane == parts[0].lane + i;
  if (whole)
    return kg_tir_extract(e->b, kg_tir_bitcast(e->b, KGEN_U32, parts[0].vector),
                          parts[0].lane / packed);
  kg_ref scalars[WORD_BYTES] = {0};
  for (int i = 0; i < packed; i++)
    scalars[i] = kg_tir_extract(e->b, parts[i].vector, parts[i].lane);
  return kg_tir_bitcast(e->b, KGEN_U32, kg_join_words(e, scalars, packed));
}

/* Gives words, or else plain elements if `packed` is 0. */
static void load_vectors(kg_emitter *e, const kg_sheet *sheet, const kg_layout *layout, start from,
                         int packed, kg_ref *words) {
  int lanes = kg_sheet_lanes(sheet, layout);
  kg_expr mine = kg_thread_offset(e, sheet, layout->threads);
  element *elements = KG_NEW(e->arena, element, layout->count);
  for (int i = 0; i < layout->count; i++) {
    if (layout->registers[i].at[sheet->along] % lanes)
      continue;
    kg_ref vector = kg_tir_load(e->b, reach(e, sheet, mine, from, layout->registers[i], lanes));
    for (int lane = 0; lane < lanes; lane++)
      elements[kg_register_after(layout, i, sheet->along, lane)] = (element){vector, lane};
  }
  for (int i = 0; i < layout->count; i += packed ? packed : 1)
    *words++ = packed ? pack_word(e, elements + i, packed)
                      : kg_tir_extract(e->b, elements[i].vector, elements[i].lane);
}

static int fragments_in_group(const kg_tiling *t, int side) {
  return t->sides[side].repeats * t->depth.repeats;
}

static int group_depth(const kg_tiling *t) {
  return t->depth.repeats * kg_fragment_extent(&t->unit->left, KG_DEPTH);
}

static void read_group(kg_emitter *e, const kg_tiling *t, int side, const kg_sheet *sheet,
                       start from, kg_ref *fragments) {
  kg_layout layout = group_layout(e, t, side);
  int packed = t->unit->instruction ? WORD_BYTES / kg_dtype_bytes(sheet->dtype) : 0;
  int count = packed ? layout.elements / packed : 1;
  kg_ref *words = KG_NEW(e->arena, kg_ref, layout.count);
  if (loads_matrices(t, side, sheet))
    load_matrices(e, sheet, &layout, from, words);
  else
    load_vectors(e, sheet, &layout, from, packed, words);
  for (int i = 0; i < fragments_in_group(t, side); i++, words += count)
    fragments[i] = kg_join_words(e, words, count);
}

const kg_ref *kg_read_factor(kg_emitter *e, const kg_tiling *t, int side, const kg_sheet *sheet) {
  kg_ref *fragments = KG_NEW(e->arena, kg_ref, t->groups * fragments_in_group(t, side));
  for (int group = 0; group < t->groups; group++)
    read_group(e, t, side, sheet, (start){.within = group * group_depth(t)},
               &fragments[(ptrdiff_t)group * fragments_in_group(t, side)]);
  return fragments;
}

static int count_sums(const kg_tiling *t) { return t->sides[0].repeats * t->sides[1].repeats; }

const kg_ref *kg_new_sums(kg_emitter *e, const kg_tiling *t) {
  kg_ref *sums = KG_NEW(e->arena, kg_ref, count_sums(t));
  kg_ref zeros = kg_tir_splat(e->b, kg_tir_bits(e->b, e->nest->contraction->dtype, 0),
                              kg_fragment_elements(&t->unit->sums));
  for (int i = 0; i < count_sums(t); i++)
    sums[i] = kg_tir_variable(e->b, zeros);
  return sums;
}

kg_ref *kg_get_sums(kg_emitter *e, const kg_tiling *t, const kg_ref *sums) {
  int lanes = kg_fragment_elements(&t->unit->sums);
  kg_ref *elements = KG_NEW(e->arena, kg_ref, count_sums(t) * lanes), *next = elements;
  for (int i = 0; i < count_sums(t); i++) {
    kg_ref fragment = kg_tir_get(e->b, sums[i]);
    for (int lane = 0; lane < lanes; lane++)
      *next++ = kg_tir_extract(e->b, fragment, lane);
  }
  return elements;
}

void kg_set_sums(kg_emitter *e, const kg_tiling *t, const kg_ref *sums, const kg_ref *elements) {
  int lanes = kg_fragment_elements(&t->unit->sums);
  for (int i = 0; i < count_sums(t); i++, elements += lanes)
    kg_tir_set(e->b, sums[i], kg_join_words(e, elements, lanes));
}

static kg_ref multiply_add(kg_emitter *e, const kg_tiling *t, kg_ref left, kg_ref right,
                           kg_ref sum) {
  const kg_schedule *schedule = &e->nest->schedule;
  if (t->unit->instruction)
    return kg_tir_matrix(e->b, schedule->unit, left, right, sum);
  if (schedule->contracts && kg_is_float(e->nest->contraction->dtype))
    return kg_tir_ternary(e->b, KG_TIR_FMA, left, right, sum);
  return kg_tir_binary(e->b, KG_TIR_ADD, sum, kg_tir_binary(e->b, KG_TIR_MUL, left, right));
}

static void multiply_group(kg_emitter *e, const kg_tiling *t, const kg_ref *left,
                           const kg_ref *right, kg_ref *sums) {
  int rows = t->sides[0].repeats, columns = t->sides[1].repeats;
  for (int step = 0; step < t->depth.repeats; step++, left += rows, right += columns)
    for (int i = 0; i < rows * columns; i++)
      sums[i] = multiply_add(e, t, left[i % rows], right[i / rows], sums[i]);
}

/* How many groups go in a loop's body. Fragments in registers cannot be picked by its counter. */
static int unrolled_groups(const kg_emitter *e, const kg_tiling *t, int products) {
  int most = MOST_UNROLLED / (e->module->target->isa == KG_ISA_SPIRV ? 2 : 1), groups = 1;
  int each = products * count_sums(t) * t->depth.repeats;
  if (t->unit->instruction || t->groups * each <= most)
    return t->groups;
  while (t->groups % (2 * groups) == 0 && 2 * groups * each <= most)
    groups *= 2;
  return groups;
}

/* How many groups' fragments may be read ahead. LLVM would read all that it thinks will fit, and
 * leave its allocator no room. */
static int groups_ahead(const kg_emitter *e, const kg_tiling *t) {
  int bytes = 0;
  for (int side = 0; side < 2; side++)
    bytes += fragments_in_group(t, side) * kg_fragment_elements(fragment_of(t, side)) *
             kg_dtype_bytes(t->unit->factor_dtype);
  int room = kg_unit_registers(e->module->target, t->unit) * 3 / 8 * WORD_BYTES;
  return t->unit->instruction ? (int)kg_greatest(room / bytes, 4) : t->groups;
}

void kg_add_products(kg_emitter *e, const kg_tiling *t, const kg_tile_product *products,
                     int count) {
  int groups = unrolled_groups(e, t, count), size = count_sums(t);
  start from = {groups < t->groups ? kg_open_loop(e, kg_number(e, t->groups / groups)) : NULL,
                groups * group_depth(t)};
  kg_ref *sums = KG_NEW(e->arena, kg_ref, count * size);
  for (int i = 0; i < count * size; i++)
    sums[i] = kg_tir_get(e->b, products[i / size].sums[i % size]);
  for (int group = 0; group < groups; group++, from.within += group_depth(t)) {
    const kg_ref *fragments[KG_MAX_PRODUCTS][2] = {0};
    if (group && group % groups_ahead(e, t) == 0)
      kg_tir_pin(e->b);
    for (int i = 0; i < count; i++) {
      if (products[i].held)
        fragments[i][0] = &products[i].held[(ptrdiff_t)group * fragments_in_group(t, 0)];
      for (int side = 0; side < 2; side++) {
        for (int j = 0; j < i && !fragments[i][side]; j++)
          if (products[j].factors[side] == products[i].factors[side])
            fragments[i][side] = fragments[j][side];
        if (fragments[i][side])
          continue;
        kg_ref *read = KG_NEW(e->arena, kg_ref, fragments_in_group(t, side));
        read_group(e, t, side, products[i].factors[side], from, read);
        fragments[i][side] = read;
      }
      /* Products that share their sums add to them in turn. */
      int first = products[i].sums == products[0].sums ? 0 : i;
      multiply_group(e, t, fragments[i][0], fragments[i][1], &sums[(ptrdiff_t)first * size]);
    }
  }
  for (int i = 0; i < count * size; i++)
    if (i < size || products[i / size].sums != products[0].sums)
      kg_tir_set(e->b, products[i / size].sums[i % size], sums[i]);
  if (from.trip)
    kg_tir_close(e->b);
}
