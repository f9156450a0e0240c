/* How a block's tile is dealt out among its threads' registers, and how it lies in shared memory.
 *
 * Every bit of a coordinate comes from one bit of the thread's number or of the register's. So an
 * element's place is the sum of a thread's part and a constant, and swizzling, which is linear over
 * those bits, can be done to each part by itself. */
#ifndef KG_CODEGEN_LOWER_GPU_LAYOUT_H
#define KG_CODEGEN_LOWER_GPU_LAYOUT_H

#include "codegen/lower/emitter.h"
#include "codegen/schedule/factor.h"
#include "ir/expr_form.h"

/* Registers: layout.c */

typedef struct kg_spot {
  int at[2];
} kg_spot;

/* One side of a tile, in fragments. A thread has `repeats` of them, of which each `woven` take
 * turns every `run` positions, so that it holds longer vectors. Then come the other warps'
 * fragments. */
typedef struct kg_cut {
  int repeats, run, woven;
  int warps, warp_stride; /* In threads. */
} kg_cut;

enum { KG_MAX_THREAD_BITS = 10 };

/* Registers count through a fragment's elements, the first side's repeats, and then the second's.
 */
typedef struct kg_layout {
  int count, elements;
  const kg_spot *registers;
  kg_spot threads[KG_MAX_THREAD_BITS]; /* What each bit of the thread's number adds. */
} kg_layout;

kg_layout kg_lay_out(kg_arena *arena, const kg_fragment *fragment, kg_cut first, kg_cut second);

/* The register at a spot, or -1. */
int kg_register_at(const kg_layout *layout, kg_spot spot);
/* The register `by` positions along a side from another, or -1. */
int kg_register_after(const kg_layout *layout, int from, int side, int by);
/* The longest vectors, up to `most` lanes, that the registers make along a side. */
int kg_layout_lanes(const kg_layout *layout, int side, int most);
kg_expr kg_thread_coordinate(kg_emitter *e, const kg_layout *layout, int side);
/* The sum of weights[i] over the bits i of the thread's number. */
kg_expr kg_weigh_thread(kg_emitter *e, const int *weights);
/* A vector of the `lanes` values from register `first` on along a side. */
kg_ref kg_gather_registers(kg_emitter *e, const kg_layout *layout, const kg_ref *values, int first,
                           int side, int lanes);

kg_ref kg_convert_lanes(kg_emitter *e, kgen_dtype dtype, kg_ref value);

/* Shared memory: sheet.c */

enum { KG_SWIZZLED_BITS = 3 };

/* Panels follow one another. Each has all the lines, a power of two of them, and `panel` of the
 * positions along them. Some higher bits of an offset flip those that pick 16 bytes out of 128. */
typedef struct kg_sheet {
  kgen_dtype dtype;
  int extents[2], along, panel;
  int flips[KG_SWIZZLED_BITS]; /* For each bit that can be flipped, the bit that does it, or 0. */
  int memory;
  kg_expr origin;
} kg_sheet;

/* Lines run along `along` if the other side is a power of two, and else along that side. */
kg_sheet kg_new_sheet(kgen_dtype dtype, int first, int second, int along);
int64_t kg_sheet_bytes(const kg_sheet *sheet);
/* A shared memory for sheets of any type, most of them like this one. */
int kg_new_pool(kg_emitter *e, const kg_sheet *like, int64_t bytes);
/* Puts it `*bytes` into a pool, and moves that past it. */
void kg_place_sheet(kg_emitter *e, kg_sheet *sheet, int pool, int64_t *bytes);
/* Spreads over the banks the vectors of `lanes` that threads at these spots reach together. */
void kg_swizzle(kg_sheet *sheet, const kg_spot *threads, int lanes);
int kg_sheet_lanes(const kg_sheet *sheet, const kg_layout *layout);

/* Offsets before swizzling. */
int kg_spot_offset(const kg_sheet *sheet, kg_spot spot);
kg_expr kg_thread_offset(kg_emitter *e, const kg_sheet *sheet, const kg_spot *threads);
kg_expr kg_depth_offset(kg_emitter *e, const kg_sheet *sheet, kg_expr depth);
/* The element at the sum of two offsets that have no bit in common. */
kg_tir_access kg_reach_sheet(kg_emitter *e, const kg_sheet *sheet, kg_expr offset, int constant,
                             int lanes);

/* Turn `turn` of a block that goes through a sheet in order, a vector for each thread. */
typedef struct kg_turn {
  kg_tir_access access; /* Its mask is off past the sheet's end. */
  kg_expr at[2], inside;
} kg_turn;

int kg_count_turns(const kg_emitter *e, const kg_sheet *sheet, int lanes);
kg_turn kg_take_turn(kg_emitter *e, const kg_sheet *sheet, kg_expr turn, int lanes);

/* Converts the registers' scalars to the sheet's type, and stores them. */
void kg_write_sheet(kg_emitter *e, const kg_sheet *sheet, const kg_layout *layout,
                    const kg_ref *values);

#endif
