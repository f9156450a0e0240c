/* What all GPUs share: the kernel's parameters, shared memory, and shuffles of any type. */
#include "codegen/llvm/worker/emit.h"

#include <string.h>

/* PTX, AMDGPU and SPIR-V number these address spaces alike. */
enum { GLOBAL_SPACE = 1, SHARED_SPACE = 3 };
enum { SWIZZLE_PERIOD = 1024, MAP_BYTES = 128, MAP_ALIGNMENT = 64 };

/* PoCL tells a block's own memory by the kernel's name and a dot. */
static LLVMValueRef declare_shared(const kg_llvm_emitter *e, int index) {
  const kg_tir_memory *memory = &e->kernel->memories.items[index];
  LLVMTypeRef type = LLVMArrayType2(kg_llvm_type(e, (kg_tir_type){memory->dtype, 1}),
                                    (uint64_t)(memory->count ? memory->count : 1));
  const char *name = kg_format(e->arena, "%s%cshared%d", e->kernel->name,
                               e->target->isa == KG_ISA_SPIRV ? '.' : '_', index);
  LLVMValueRef global = LLVMAddGlobalInAddressSpace(e->module, type, name, SHARED_SPACE);
  LLVMSetInitializer(global, LLVMGetUndef(type));
  LLVMSetLinkage(global, LLVMInternalLinkage);
  LLVMSetAlignment(global, 16);
  return global;
}

/* CUDA gives a block more than the target's usual amount only as one array, sized at the launch. */
static LLVMValueRef place_in_dynamic(kg_llvm_emitter *e, const kg_tir_memory *memory) {
  const char *name = kg_format(e->arena, "%s_shared", e->kernel->name);
  LLVMValueRef global = LLVMGetNamedGlobal(e->module, name), offset = kg_i32(e, memory->position);
  if (!global) {
    global = LLVMAddGlobalInAddressSpace(e->module, LLVMArrayType2(kg_integer(e, 8), 0), name,
                                         SHARED_SPACE);
    LLVMSetAlignment(global, SWIZZLE_PERIOD);
  }
  return KG_BUILD(e, GEP2, kg_integer(e, 8), global, &offset, 1);
}

/* A tensor map is read where it lies among the parameters, so it must never be copied. */
static void declare_map(const kg_llvm_emitter *e, unsigned position) {
  static const char by_value[] = "byval", in_place[] = "nvvm.grid_constant";
  LLVMAttributeRef attributes[] = {
      LLVMCreateTypeAttribute(e->context,
                              LLVMGetEnumAttributeKindForName(by_value, strlen(by_value)),
                              LLVMArrayType2(kg_integer(e, 8), MAP_BYTES)),
      LLVMCreateStringAttribute(e->context, in_place, (unsigned)strlen(in_place), "", 0),
      kg_attribute(e, "align", MAP_ALIGNMENT)};
  for (size_t i = 0; i < KG_COUNT(attributes); i++)
    LLVMAddAttributeAtIndex(e->function, position + 1, attributes[i]);
}

void kg_gpu_begin_kernel(kg_llvm_emitter *e, LLVMCallConv convention) {
  const kg_tir_kernel *kernel = e->kernel;
  int count = kernel->buffer_count + kernel->dim_count;
  LLVMTypeRef *parameters = KG_NEW(e->arena, LLVMTypeRef, count + kernel->map_count);
  for (int i = 0; i < count; i++)
    parameters[i] = i < kernel->buffer_count ? LLVMPointerTypeInContext(e->context, GLOBAL_SPACE)
                                             : kg_integer(e, 64);
  for (int i = 0; i < kernel->map_count; i++)
    parameters[count + i] = LLVMPointerTypeInContext(e->context, 0);
  kg_begin_function(e, parameters, count + kernel->map_count);
  for (int i = 0; i < kernel->map_count; i++)
    declare_map(e, (unsigned)(count + i));
  LLVMSetFunctionCallConv(e->function, convention);
  kg_set_option(e, "no-jump-tables", "true");
  bool dynamic = e->target->isa == KG_ISA_PTX && kernel->shared_bytes > e->target->shared_bytes;
  for (int i = 0; i < kernel->memories.count; i++) {
    const kg_tir_memory *memory = &kernel->memories.items[i];
    unsigned position = (unsigned)memory->position;
    if (memory->space == KG_SPACE_SHARED)
      e->memories[i] = memory->original ? e->memories[memory->original - 1]
                       : dynamic        ? place_in_dynamic(e, memory)
                                        : declare_shared(e, i);
    if (memory->space != KG_SPACE_INPUT && memory->space != KG_SPACE_OUTPUT)
      continue;
    e->memories[i] = LLVMGetParam(e->function, position);
    /* Threads may pass values through an output, across a barrier that noalias would ignore. */
    if (memory->space == KG_SPACE_INPUT) {
      LLVMAddAttributeAtIndex(e->function, position + 1, kg_attribute(e, "noalias", 0));
      LLVMAddAttributeAtIndex(e->function, position + 1, kg_attribute(e, "readonly", 0));
    }
  }
}

LLVMValueRef kg_read_index(kg_llvm_emitter *e, const char *name, int64_t below) {
  LLVMValueRef value = kg_call(e, name, kg_integer(e, 32), KG_LIST(NULL));
  kg_annotate(e, value, "range", KG_LIST(kg_i32(e, 0), kg_i32(e, below)));
  return value;
}

/* Shuffles up to four bytes, or one 64-bit lane. */
static LLVMValueRef shuffle_part(kg_llvm_emitter *e, kg_step s) {
  LLVMTypeRef word = kg_integer(e, 32);
  s.y = e->values[s.in->operands[1]];
  int bits = kg_lane_count(s.x) * kg_tir_width(s.from);
  LLVMTypeRef packed = kg_integer(e, bits);
  LLVMValueRef given = KG_BUILD(e, BitCast, s.x, packed);
  LLVMValueRef moved = e->backend->shuffle_word(e, KG_BUILD(e, IntCast2, given, word, false), s);
  if (bits == 1) /* LLVM makes invalid SPIR-V of a truncation to a boolean. */
    return KG_BUILD(e, IsNotNull, moved);
  moved = KG_BUILD(e, IntCast2, moved, packed, false);
  if (bits == 64) {
    LLVMValueRef half = kg_integer_constant(packed, 32);
    LLVMValueRef high = KG_BUILD(e, Trunc, KG_BUILD(e, LShr, given, half), word);
    high = KG_BUILD(e, ZExt, e->backend->shuffle_word(e, high, s), packed);
    moved = KG_BUILD(e, Or, moved, KG_BUILD(e, Shl, high, half));
  }
  return KG_BUILD(e, BitCast, moved, LLVMTypeOf(s.x));
}

static LLVMValueRef shuffle(kg_llvm_emitter *e, kg_step s) {
  int width = kg_tir_width(s.from), together = width == 8 || width == 16 ? 32 / width : 1;
  s.y = NULL;
  return kg_in_parts(e, s, together < s.in->type.lanes ? together : s.in->type.lanes, shuffle_part);
}

static LLVMValueRef any(kg_llvm_emitter *e, LLVMValueRef flags) {
  LLVMValueRef found = kg_slice(e, flags, 0, 1);
  for (int i = 1; i < kg_lane_count(flags); i++)
    found = KG_BUILD(e, Or, found, kg_slice(e, flags, i, 1));
  return found;
}

/* A register holds two bf16 values, and one shift or one mask widens either. */
static LLVMValueRef widen_bf16_pair(kg_llvm_emitter *e, kg_step s) {
  LLVMValueRef pair = KG_BUILD(e, BitCast, s.x, kg_integer(e, 32));
  LLVMValueRef halves[] = {KG_BUILD(e, Shl, pair, kg_i32(e, 16)),
                           KG_BUILD(e, And, pair, kg_i32(e, 0xffff0000))};
  for (int i = 0; i < 2; i++)
    halves[i] = KG_BUILD(e, BitCast, halves[i], LLVMFloatTypeInContext(e->context));
  return kg_join(e, halves, 2);
}

static LLVMValueRef on_half_pair(kg_llvm_emitter *e, kg_step s) {
  kg_tir_op op = e->kernel->code.items[s.in->operands[0]].op;
  LLVMOpcode opcode = op == KG_TIR_ADD ? LLVMFAdd : op == KG_TIR_SUB ? LLVMFSub : LLVMFMul;
  LLVMTypeRef pair =
      kg_shaped_like(s.x, s.in->type.dtype == KGEN_BF16 ? LLVMBFloatTypeInContext(e->context)
                                                        : LLVMHalfTypeInContext(e->context));
  LLVMValueRef x = KG_BUILD(e, BitCast, s.x, pair), y = KG_BUILD(e, BitCast, s.y, pair);
  return KG_BUILD(e, BitCast, KG_BUILD(e, BinOp, opcode, x, y), LLVMTypeOf(s.x));
}

/* The halves that an f32 vector was widened from, or null. */
static LLVMValueRef halves_behind(kg_llvm_emitter *e, kg_ref wide, kg_tir_type halves) {
  const kg_tir_instruction *code = e->kernel->code.items, *in = &code[wide];
  if (in->op == KG_TIR_SPLAT)
    in = &code[in->operands[0]];
  if (in->op != KG_TIR_CONVERT || code[in->operands[0]].type.dtype != halves.dtype)
    return NULL;
  LLVMValueRef narrow = e->values[in->operands[0]];
  return in->type.lanes == 1 ? kg_broadcast(e, narrow, halves.lanes) : narrow;
}

/* f32 has over twice the digits of a half, so rounding its sum or product of two halves gives what
 * the halves' own arithmetic does, which takes two lanes at once. */
static LLVMValueRef round_as_pairs(kg_llvm_emitter *e, kg_step s) {
  const kg_tir_instruction *exact = &e->kernel->code.items[s.in->operands[0]];
  if (exact->op != KG_TIR_ADD && exact->op != KG_TIR_SUB && exact->op != KG_TIR_MUL)
    return NULL;
  s.x = halves_behind(e, exact->operands[0], s.in->type);
  s.y = halves_behind(e, exact->operands[1], s.in->type);
  return s.x && s.y ? kg_in_parts(e, s, 2, on_half_pair) : NULL;
}

static LLVMValueRef convert(kg_llvm_emitter *e, kg_step s) {
  if (s.in->type.lanes == 1 || e->target->isa == KG_ISA_SPIRV)
    return NULL;
  if (s.from == KGEN_BF16)
    return kg_in_parts(e, s, 2, widen_bf16_pair);
  return kg_is_half(s.in->type.dtype) ? round_as_pairs(e, s) : NULL;
}

LLVMValueRef kg_gpu_emit(kg_llvm_emitter *e, kg_step s) {
  switch (s.in->op) {
  case KG_TIR_DIM:
    return LLVMGetParam(e->function, (unsigned)(e->kernel->buffer_count + s.in->immediate));
  case KG_TIR_MAX_NUMBER: return kg_overloaded(e, "llvm.maxnum", KG_LIST(s.x, s.y));
  case KG_TIR_ANY: return any(e, s.x);
  case KG_TIR_SHUFFLE:
  case KG_TIR_SHUFFLE_XOR: return shuffle(e, s);
  case KG_TIR_CONVERT: return convert(e, s);
  default: return NULL;
  }
}
