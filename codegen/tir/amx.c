/* Checks and appends the ops of AMX. */
#include "codegen/tir/amx.h"

#include "codegen/tir/state.h"

static const kg_tir_type flag = {KGEN_I1, 1};

static void emit(kg_tir *b, kg_tir_instruction in) {
  KG_ASSERT(b->target.capabilities & KG_CAN_AMX);
  kg_tir_emit(b, in);
}

static kg_ref name_tile(kg_tir *b, int tile) {
  KG_ASSERT(tile >= 0 && tile < KG_AMX_TILES);
  return kg_tir_int(b, KGEN_I8, tile);
}

void kg_tir_amx_mark(kg_tir *b, kg_tir_op op) {
  KG_ASSERT(op == KG_TIR_AMX_BEGIN || op == KG_TIR_AMX_END);
  emit(b, (kg_tir_instruction){op, flag});
}

void kg_tir_amx_zero(kg_tir *b, int tile) {
  emit(b, (kg_tir_instruction){KG_TIR_AMX_ZERO, flag, {name_tile(b, tile)}});
}

void kg_tir_amx_move(kg_tir *b, kg_tir_op op, int tile, kg_tir_access corner, int64_t pitch) {
  KG_ASSERT((op == KG_TIR_AMX_LOAD || op == KG_TIR_AMX_STORE) && !corner.mask);
  kg_tir_instruction move = kg_tir_describe(b, op, corner);
  KG_ASSERT(b->kernel->memories.items[corner.memory].space == KG_SPACE_SHARED);
  move.operands[1] = kg_tir_int(b, KGEN_I64, pitch * kg_dtype_bytes(move.type.dtype));
  move.operands[2] = name_tile(b, tile);
  emit(b, move);
}

void kg_tir_amx_dot(kg_tir *b, int sums, int left, int right) {
  KG_ASSERT(sums != left && sums != right && left != right);
  emit(b, (kg_tir_instruction){
              KG_TIR_AMX_DOT, flag, {name_tile(b, sums), name_tile(b, left), name_tile(b, right)}});
}
