/* Thread IR as text, for people. Constants appear where they are used. */
#include "codegen/tir/tir.h"

#include "base/decimal.h"
#include "codegen/targets/units.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void print_type(kg_text *out, kg_tir_type type) {
  kg_print(out, "%s", kgen_dtype_name(type.dtype));
  if (type.lanes > 1)
    kg_print(out, "x%d", type.lanes);
}

static void print_number(kg_text *out, kgen_dtype dtype, uint64_t bits) {
  int spare = 64 - kg_tir_width(dtype);
  if (dtype == KGEN_I1)
    kg_print(out, "%s", bits ? "true" : "false");
  else if (kg_is_signed(dtype))
    kg_print(out, "%" PRId64, (int64_t)(bits << spare) >> spare);
  else if (kg_is_unsigned(dtype))
    kg_print(out, "%" PRIu64, bits);
  else if (isnan(kg_float_from_bits(dtype, bits)))
    kg_print(out, "nan(0x%" PRIx64 ")", bits);
  else
    kg_print(out, "%s",
             kg_spell_real(dtype == KGEN_F64 ? 17 : 9, kg_float_from_bits(dtype, bits)).text);
}

static void print_list(kg_text *out, const char *elements, kgen_dtype dtype, int lanes) {
  for (int i = 0; i < lanes; i++, elements += kgen_dtype_size(dtype)) {
    uint64_t bits = 0;
    memcpy(&bits, elements, kgen_dtype_size(dtype));
    kg_print(out, "%s", i ? ", " : " [");
    print_number(out, dtype, bits);
  }
  kg_print(out, "]");
}

static void print_value(kg_text *out, const kg_tir_kernel *kernel, const char *before, kg_ref ref) {
  const kg_tir_instruction *in = &kernel->code.items[ref];
  kg_print(out, "%s", before);
  if (in->op == KG_TIR_CONST)
    print_number(out, in->type.dtype, (uint64_t)in->immediate);
  else
    kg_print(out, "%%%d", ref);
}

static void print_access(kg_text *out, const kg_tir_kernel *kernel, const kg_tir_instruction *in) {
  kg_print(out, " m%d", (int32_t)in->immediate);
  print_value(out, kernel, "[", in->operands[0]);
  kg_print(out, "]");
  if (in->op == KG_TIR_COPY) {
    kg_print(out, " to m%" PRId64, in->immediate >> KG_TIR_DESTINATION_SHIFT);
    print_value(out, kernel, "[", in->operands[2]);
    kg_print(out, "]");
  } else if (in->operands[2])
    print_value(out, kernel, ", ", in->operands[2]);
  if (in->operands[1])
    print_value(out, kernel, " if ", in->operands[1]);
  if (in->alignment > kgen_dtype_size(in->type.dtype))
    kg_print(out, " align %" PRIu32, in->alignment);
}

static void print_operands(kg_text *out, const kg_tir_kernel *kernel,
                           const kg_tir_instruction *in) {
  if (in->op == KG_TIR_LOAD || in->op == KG_TIR_STORE || in->op == KG_TIR_PREFETCH ||
      in->op == KG_TIR_COPY || in->op == KG_TIR_LOAD_MATRICES) {
    print_access(out, kernel, in);
    return;
  }
  for (int i = 0; i < kg_tir_ops[in->op].operand_count && in->operands[i]; i++)
    print_value(out, kernel, i ? ", " : " ", in->operands[i]);
  switch (in->op) {
  case KG_TIR_VECTOR:
  case KG_TIR_PERMUTE:
    print_list(out, kernel->data.data + in->immediate,
               in->op == KG_TIR_VECTOR ? in->type.dtype : KGEN_U8, in->type.lanes);
    break;
  case KG_TIR_EXTRACT:
  case KG_TIR_INSERT:
  case KG_TIR_GROUP_SUM:
  case KG_TIR_SHUFFLE_XOR: kg_print(out, ", %" PRId64, in->immediate); break;
  case KG_TIR_MATRIX: kg_print(out, " on %s", kg_unit_at((int)in->immediate)->name); break;
  case KG_TIR_GROUP_MATRIX:
    kg_print(out, " on %s%s%s", kg_unit_at((int)in->immediate)->name,
             in->flags & KG_TIR_LEFT_TURNED ? ", left turned" : "",
             in->flags & KG_TIR_RIGHT_TURNED ? ", right turned" : "");
    break;
  case KG_TIR_COPY_BOX: kg_print(out, " of map %d", (int32_t)in->immediate); break;
  case KG_TIR_GROUP_SUMS:
  case KG_TIR_GROUP_AWAIT:
  case KG_TIR_AWAIT:
  case KG_TIR_DIM: kg_print(out, " %" PRId64, in->immediate); break;
  case KG_TIR_AMX_LOAD:
  case KG_TIR_AMX_STORE:
  case KG_TIR_ADDRESS: kg_print(out, " m%" PRId64, in->immediate); break;
  default: break;
  }
}

static void print_instruction(kg_text *out, const kg_tir_kernel *kernel, kg_ref ref) {
  const kg_tir_instruction *in = &kernel->code.items[ref];
  bool has_value = kg_tir_ops[in->op].effect != KG_TIR_WRITE || in->op == KG_TIR_LOOP;
  if (has_value)
    kg_print(out, "%%%d = ", ref);
  kg_print(out, "%s", kg_tir_ops[in->op].name);
  if (has_value || in->op == KG_TIR_STORE || in->op == KG_TIR_COPY) {
    kg_print(out, " ");
    print_type(out, in->type);
  }
  print_operands(out, kernel, in);
  kg_print(out, "%s%s%s%s\n", in->flags & KG_TIR_TRANSPOSED ? " transposed" : "",
           in->flags & KG_TIR_STREAM ? " stream" : "", in->flags & KG_TIR_NO_WRAP ? " exact" : "",
           in->flags & KG_TIR_UNLIKELY ? " unlikely" : "");
}

static void print_memories(kg_text *out, const kg_tir_kernel *kernel) {
  static const char *const spaces[] = {"input", "output", "shared", "table"};
  for (int i = 0; i < kernel->memories.count; i++) {
    const kg_tir_memory *memory = &kernel->memories.items[i];
    kg_print(out, "  m%d = %s %s", i, spaces[memory->space], kgen_dtype_name(memory->dtype));
    if (memory->count)
      kg_print(out, "[%" PRId64 "]", memory->count);
    if (memory->original)
      kg_print(out, " over m%" PRId64, memory->original - 1);
    kg_print(out, "\n");
  }
}

void kg_tir_print(kg_text *out, const kg_tir_kernel *kernel) {
  kg_print(out, "kernel %s, threads %d\n", kernel->name, kernel->threads);
  print_memories(out, kernel);
  int depth = 1;
  for (kg_ref ref = 1; ref < kernel->code.count; ref++) {
    kg_tir_op op = kernel->code.items[ref].op;
    if (op == KG_TIR_CONST)
      continue;
    depth -= op == KG_TIR_ELSE || op == KG_TIR_CLOSE;
    kg_print(out, "%*s", 2 * depth, "");
    print_instruction(out, kernel, ref);
    depth += op == KG_TIR_LOOP || op == KG_TIR_IF || op == KG_TIR_ELSE;
  }
}
