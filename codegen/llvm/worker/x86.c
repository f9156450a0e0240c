/* x86-64, from SSE2 to AVX-512 and AMX, for Linux and Windows. */
#include "codegen/llvm/worker/emit.h"
#include "codegen/llvm/worker/tools.h"

#include <llvm-c/Target.h>

#include <math.h>
#include <string.h>

static kg_machine set_up(kg_arena *arena, const kg_target *target) {
  KG_REGISTER_TARGET(X86);
  LLVMInitializeX86AsmParser();
  return (kg_machine){
      .triple = target->windows ? "x86_64-w64-windows-gnu" : "x86_64-unknown-linux-gnu",
      target->generation > 1 ? kg_format(arena, "x86-64-v%d", target->generation) : "x86-64",
      kg_format(arena, "%s%s%s", target->generation >= 3 ? "+fast-gather,-prefer-256-bit" : "",
                target->capabilities & KG_CAN_DOT_PAIRS ? ",+avx512bf16" : "",
                target->capabilities & KG_CAN_AMX ? ",+amx-tile,+amx-bf16" : "")};
}

static void begin_kernel(kg_llvm_emitter *e) {
  kg_cpu_begin_kernel(e);
  if (e->target->windows) {
    LLVMSetDLLStorageClass(e->function, LLVMDLLExportStorageClass);
    LLVMAddAttributeAtIndex(e->function, LLVMAttributeFunctionIndex, kg_attribute(e, "uwtable", 2));
  }
}

/* Windows grows a stack a page at a time, so a large frame, whose size is in rax, calls this. */
static void finish_module(kg_llvm_emitter *e) {
  static const char probe[] = ".text\n"
                              "___chkstk_ms:\n"
                              "  pushq %rax\n"
                              "  pushq %rcx\n"
                              "  movq %rsp, %rcx\n"
                              "1:subq $4096, %rcx\n"
                              "  testq %rcx, (%rcx)\n"
                              "  subq $4096, %rax\n"
                              "  ja 1b\n"
                              "  popq %rcx\n"
                              "  popq %rax\n"
                              "  retq\n";
  if (e->target->windows)
    LLVMSetModuleInlineAsm2(e->module, probe, strlen(probe));
}

/* An AVX-512 float instruction with every lane on. `given` ends with a null, and has room for the
 * three arguments that say so. */
static LLVMValueRef unmasked(kg_llvm_emitter *e, kg_step s, const char *stem, LLVMValueRef *given) {
  enum { CURRENT_ROUNDING = 4 };
  int lanes = kg_lane_count(s.x), bits = lanes * kg_tir_width(s.from), count = 0;
  while (given[count])
    count++;
  given[count] = LLVMConstNull(LLVMTypeOf(s.x));
  given[count + 1] = LLVMConstAllOnes(kg_integer(e, lanes < 8 ? 8 : lanes));
  given[count + 2] = bits == 512 && s.y ? kg_i32(e, CURRENT_ROUNDING) : NULL;
  const char *name =
      kg_format(e->arena, "llvm.x86.avx512.%s.%s.%d", stem, s.from == KGEN_F32 ? "ps" : "pd", bits);
  return kg_call(e, name, LLVMTypeOf(s.x), given);
}

enum { ROOM = 7, RANGE_MIN = 4, RANGE_MAX = 5 };

/* If `*value` came from `extreme`, leaves its number there, and returns where it is NaN instead. */
static LLVMValueRef take_nans(LLVMValueRef *value) {
  static const char range[] = "llvm.x86.avx512.mask.range";
  LLVMValueRef select = *value,
               number = LLVMIsASelectInst(select) ? LLVMGetOperand(select, 2) : NULL;
  size_t length = 0;
  if (!number || !LLVMIsACallInst(number) ||
      strncmp(LLVMGetValueName2(LLVMGetCalledValue(number), &length), range, sizeof range - 1) != 0)
    return NULL;
  *value = number;
  return LLVMGetOperand(select, 0);
}

/* vrange orders the zeros, but prefers a number to a NaN. A tree of them puts its NaNs back once.
 */
static LLVMValueRef extreme(kg_llvm_emitter *e, kg_step s) {
  LLVMValueRef x = take_nans(&s.x), y = take_nans(&s.y);
  LLVMValueRef which = kg_i32(e, s.in->op == KG_TIR_MAX ? RANGE_MAX : RANGE_MIN);
  LLVMValueRef number = unmasked(e, s, "mask.range", (LLVMValueRef[ROOM]){s.x, s.y, which});
  if (!x && !y)
    return KG_BUILD(e, Select, KG_BUILD(e, FCmp, LLVMRealUNO, s.x, s.y),
                    KG_BUILD(e, FAdd, s.x, s.y), number);
  x = x ? x : KG_BUILD(e, FCmp, LLVMRealUNO, s.x, s.x);
  y = y ? y : KG_BUILD(e, FCmp, LLVMRealUNO, s.y, s.y);
  return KG_BUILD(e, Select, KG_BUILD(e, Or, x, y), LLVMConstReal(LLVMTypeOf(number), NAN), number);
}

static LLVMValueRef in_one_register(kg_llvm_emitter *e, kg_step s) {
  if (s.in->op == KG_TIR_SCALE)
    return unmasked(e, s, "mask.scalef", (LLVMValueRef[ROOM]){s.x, s.y});
  if (s.in->op == KG_TIR_RSQRT_APPROX)
    return unmasked(e, s, "rsqrt14", (LLVMValueRef[ROOM]){s.x});
  return extreme(e, s);
}

static LLVMValueRef in_registers(kg_llvm_emitter *e, kg_step s) {
  int bytes = kg_tir_bytes(s.in->type);
  bytes = bytes < 16 ? 16 : bytes;
  bytes = bytes > 64 ? 64 : bytes;
  return kg_in_parts(e, s, bytes / kg_dtype_bytes(s.from), in_one_register);
}

static LLVMValueRef permute_register(kg_llvm_emitter *e, kg_step s) {
  LLVMValueRef table = e->values[s.in->operands[0]];
  int lanes = kg_lane_count(s.y);
  LLVMTypeRef floats = kg_llvm_type(e, (kg_tir_type){KGEN_F32, lanes});
  LLVMValueRef low = KG_BUILD(e, BitCast, kg_slice(e, table, 0, lanes), floats), found = NULL;
  if (kg_lane_count(table) > lanes) {
    LLVMValueRef high = KG_BUILD(e, BitCast, kg_slice(e, table, lanes, lanes), floats);
    found = kg_call(e, "llvm.x86.avx512.vpermi2var.ps.512", floats, KG_LIST(low, s.y, high));
  } else {
    const char *name = lanes == 16 ? "llvm.x86.avx512.permvar.sf.512" : "llvm.x86.avx2.permps";
    found = kg_call(e, name, floats, KG_LIST(low, s.y));
  }
  return KG_BUILD(e, BitCast, found, kg_llvm_type(e, (kg_tir_type){s.from, lanes}));
}

static LLVMValueRef look_up(kg_llvm_emitter *e, kg_step s) {
  int level = e->target->generation;
  if (level < 3 || kg_dtype_bytes(s.from) != 4 || kg_lane_count(s.x) > (level == 4 ? 32 : 8))
    return NULL;
  s.x = NULL;
  return kg_in_parts(e, s, e->target->vector_bytes / 4, permute_register);
}

static LLVMValueRef dot_pairs(kg_llvm_emitter *e, kg_step s) {
  LLVMTypeRef pairs = LLVMVectorType(LLVMBFloatTypeInContext(e->context), 32);
  return kg_call(e, "llvm.x86.avx512bf16.dpbf16ps.512", LLVMTypeOf(s.z),
                 KG_LIST(s.z, KG_BUILD(e, BitCast, s.y, pairs), KG_BUILD(e, BitCast, s.x, pairs)));
}

static LLVMValueRef run(kg_llvm_emitter *e, const char *name, LLVMValueRef *arguments) {
  return kg_call(e, name, LLVMVoidTypeInContext(e->context), arguments);
}

/* A palette's number, then each tile's bytes a line as a u16, then each one's lines. */
static LLVMValueRef tile_configuration(kg_llvm_emitter *e) {
  enum { BYTES = 64, WIDTHS = 16, HEIGHTS = 48 };
  static const char name[] = "kgen_tiles";
  LLVMValueRef known = LLVMGetNamedGlobal(e->module, name);
  char bytes[BYTES] = {1};
  for (int i = 0; i < KG_AMX_TILES; i++) {
    bytes[WIDTHS + 2 * i] = 2 * KG_AMX_DEPTH;
    bytes[HEIGHTS + i] = KG_AMX_LINES;
  }
  return known ? known
               : kg_add_constant(e, name, LLVMConstStringInContext(e->context, bytes, BYTES, true));
}

static LLVMValueRef move_tile(kg_llvm_emitter *e, kg_step s) {
  const char *name = s.in->op == KG_TIR_AMX_STORE  ? "llvm.x86.tilestored64"
                     : s.in->flags & KG_TIR_STREAM ? "llvm.x86.tileloaddt164"
                                                   : "llvm.x86.tileloadd64";
  return run(e, name, KG_LIST(s.z, kg_element_address(e, s.in, s.x), s.y));
}

static LLVMValueRef emit(kg_llvm_emitter *e, kg_step s) {
  int level = e->target->generation;
  switch (s.in->op) {
  case KG_TIR_MIN:
  case KG_TIR_MAX:
    if (!kg_is_float(s.from))
      return NULL;
    if (level < 4 || LLVMIsConstant(s.x) || LLVMIsConstant(s.y))
      return kg_compare_extremes(e, s);
    return in_registers(e, s);
  case KG_TIR_SCALE:
  case KG_TIR_RSQRT_APPROX: return in_registers(e, s);
  case KG_TIR_LOOKUP: return look_up(e, s);
  case KG_TIR_FMA: return level < 3 ? kg_soft_fma(e, s) : NULL;
  case KG_TIR_DOT_PAIRS: return kg_in_parts(e, s, 16, dot_pairs);
  case KG_TIR_FLOOR:
  case KG_TIR_CEIL:
  case KG_TIR_TRUNC:
  case KG_TIR_RINT: return level < 2 ? kg_soft_round(e, s) : NULL;
  case KG_TIR_FENCE: return run(e, "llvm.x86.sse.sfence", KG_LIST(NULL));
  case KG_TIR_AMX_BEGIN: return run(e, "llvm.x86.ldtilecfg", KG_LIST(tile_configuration(e)));
  case KG_TIR_AMX_END: return run(e, "llvm.x86.tilerelease", KG_LIST(NULL));
  case KG_TIR_AMX_ZERO: return run(e, "llvm.x86.tilezero", KG_LIST(s.x));
  case KG_TIR_AMX_LOAD:
  case KG_TIR_AMX_STORE: return move_tile(e, s);
  case KG_TIR_AMX_DOT: return run(e, "llvm.x86.tdpbf16ps", KG_LIST(s.x, s.y, s.z));
  default: return kg_cpu_emit(e, s);
  }
}

const kg_backend kg_x86_backend = {.set_up = set_up,
                                   .passes = KG_CPU_PASSES,
                                   .begin_kernel = begin_kernel,
                                   .emit = emit,
                                   .finish_module = finish_module,
                                   .package = kg_link};
