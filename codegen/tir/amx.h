/* Intel's AMX in thread IR: eight tile registers, each of 16 lines of 64 bytes. */
#ifndef KG_CODEGEN_TIR_AMX_H
#define KG_CODEGEN_TIR_AMX_H

#include "codegen/tir/builder.h"

/* AMX_BEGIN or AMX_END. The other ops come between the two. */
void kg_tir_amx_mark(kg_tir *b, kg_tir_op op);
void kg_tir_amx_zero(kg_tir *b, int tile);
/* AMX_LOAD or AMX_STORE, of scratch whose lines are `pitch` elements apart. */
void kg_tir_amx_move(kg_tir *b, kg_tir_op op, int tile, kg_tir_access corner, int64_t pitch);
void kg_tir_amx_dot(kg_tir *b, int sums, int left, int right);

#endif
