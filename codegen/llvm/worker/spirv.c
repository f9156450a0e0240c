/* SPIR-V for OpenCL and Level Zero, checked by SPIRV-Tools before it leaves. */
#include "codegen/llvm/worker/emit.h"
#include "codegen/targets/units.h"

#include <llvm-c/Target.h>
#include <spirv-tools/libspirv.h>

/* Sub-group shuffles arrived in version 1.3, and a kernel's annotations in 1.4. */
static int minor_version(const kg_target *target) {
  return target->capabilities & KG_CAN_DPAS ? 4 : target->warp > 1 ? 3 : 0;
}

/* An optimising code generator would reduce strength into integers such as i3, and then silently
 * widen them. */
static kg_machine set_up(kg_arena *arena, const kg_target *target) {
  KG_REGISTER_TARGET(SPIRV);
  return (kg_machine){kg_format(arena, "spirv64v1.%d-unknown-unknown", minor_version(target)), "",
                      "", .unoptimised = true};
}

static void begin_kernel(kg_llvm_emitter *e) {
  kg_gpu_begin_kernel(e, LLVMSPIRKERNELCallConv);
  kg_annotate(e, e->function, "reqd_work_group_size",
              KG_LIST(kg_i32(e, e->kernel->threads), kg_i32(e, 1), kg_i32(e, 1)));
  if (e->target->warp > 1)
    kg_annotate(e, e->function, "intel_reqd_sub_group_size", KG_LIST(kg_i32(e, e->target->warp)));
}

typedef enum reach { THIS_THREAD, OTHER_THREADS } reach;

static LLVMValueRef call_built_in(kg_llvm_emitter *e, const char *name, reach r, LLVMTypeRef result,
                                  LLVMValueRef *arguments) {
  LLVMValueRef call = kg_call(e, name, result, arguments), function = LLVMGetCalledValue(call);
  LLVMSetFunctionCallConv(function, LLVMSPIRFUNCCallConv);
  LLVMSetInstructionCallConv(call, LLVMSPIRFUNCCallConv);
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, kg_attribute(e, "nounwind", 0));
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                          kg_attribute(e, r == OTHER_THREADS ? "convergent" : "memory", 0));
  return call;
}

static LLVMValueRef wide_position(kg_llvm_emitter *e, const char *name) {
  return call_built_in(e, name, THIS_THREAD, kg_integer(e, 64), KG_LIST(kg_i32(e, 0)));
}

static LLVMValueRef position(kg_llvm_emitter *e, const char *name) {
  return KG_BUILD(e, Trunc, wide_position(e, name), kg_integer(e, 32));
}

static bool shuffles(const kg_tir_kernel *kernel) {
  for (int i = 0; i < kernel->code.count; i++)
    if (kernel->code.items[i].op == KG_TIR_SHUFFLE || kernel->code.items[i].op == KG_TIR_MATRIX ||
        kernel->code.items[i].op == KG_TIR_SHUFFLE_XOR)
      return true;
  return false;
}

/* Threads that shuffle are numbered by sub-group and lane, which OpenCL does not promise of local
 * ids. Given a test of a local id, Intel's CPU runtime also drops the work-items that will store
 * nothing, though others read their lanes. It solves some such tests wrongly and crashes on others,
 * so an `or` with the group id's upper half, a zero, hides the local id from it. Every bit of that
 * zero must be unknown to it, or it drops the `or` from tests that ignore the unknown bits. */
static LLVMValueRef thread(kg_llvm_emitter *e) {
  if (e->target->warp == 1 || !shuffles(e->kernel)) {
    LLVMValueRef upper = KG_BUILD(e, LShr, wide_position(e, "_Z12get_group_idj"),
                                  LLVMConstInt(kg_integer(e, 64), 32, false));
    LLVMValueRef zero = KG_BUILD(e, Trunc, upper, kg_integer(e, 32));
    return KG_BUILD(e, Or, position(e, "_Z12get_local_idj"), zero);
  }
  LLVMTypeRef word = kg_integer(e, 32);
  LLVMValueRef group = call_built_in(e, "_Z16get_sub_group_idv", THIS_THREAD, word, KG_LIST(NULL));
  LLVMValueRef lane =
      call_built_in(e, "_Z22get_sub_group_local_idv", THIS_THREAD, word, KG_LIST(NULL));
  return KG_BUILD(e, NSWAdd, KG_BUILD(e, NSWMul, group, kg_i32(e, e->target->warp)), lane);
}

static LLVMValueRef shuffle_word(kg_llvm_emitter *e, LLVMValueRef word, kg_step s) {
  enum { SUB_GROUP_SCOPE = 3 };
  const char *name =
      s.y ? "_Z30__spirv_GroupNonUniformShuffleiij" : "_Z33__spirv_GroupNonUniformShuffleXoriij";
  LLVMValueRef lane =
      s.y ? KG_BUILD(e, And, s.y, kg_i32(e, e->target->warp - 1)) : kg_i32(e, s.in->immediate);
  return call_built_in(e, name, OTHER_THREADS, LLVMTypeOf(word),
                       KG_LIST(kg_i32(e, SUB_GROUP_SCOPE), word, lane));
}

static LLVMValueRef multiply_high(kg_llvm_emitter *e, kg_step s) {
  return call_built_in(e, s.from == KGEN_U64 ? "_Z6mul_himm" : "_Z6mul_hijj", THIS_THREAD,
                       LLVMTypeOf(s.x), KG_LIST(s.x, s.y));
}

static const char uses_dpas[] = "kgen-dpas";

/* The function is imported, and Intel's compiler supplies it. Sixteen lanes each take a short of
 * every row of the first factor, and eight lanes a word. */
static LLVMValueRef multiply(kg_llvm_emitter *e, kg_step s) {
  const kg_unit *unit = kg_unit_at((int)s.in->immediate);
  kg_set_option(e, uses_dpas, "");
  LLVMValueRef rows = KG_BUILD(e, BitCast, s.y, kg_vector_of(kg_integer(e, 256 / unit->lanes), 8));
  return call_built_in(e, unit->instruction, OTHER_THREADS, LLVMTypeOf(s.z),
                       KG_LIST(rows, s.x, s.z));
}

static LLVMValueRef emit(kg_llvm_emitter *e, kg_step s) {
  enum { LOCAL_FENCE = 1 };
  switch (s.in->op) {
  case KG_TIR_THREAD: return thread(e);
  case KG_TIR_BLOCK: return position(e, "_Z12get_group_idj");
  case KG_TIR_BARRIER:
    return call_built_in(e, "_Z7barrierj", OTHER_THREADS, LLVMVoidTypeInContext(e->context),
                         KG_LIST(kg_i32(e, LOCAL_FENCE)));
  case KG_TIR_MATRIX: return multiply(e, s);
  case KG_TIR_MUL_HIGH: return kg_in_parts(e, s, 1, multiply_high);
  case KG_TIR_MIN:
  case KG_TIR_MAX: return kg_is_float(s.from) ? kg_compare_extremes(e, s) : NULL;
  default: return kg_gpu_emit(e, s);
  }
}

static bool is_resize(LLVMValueRef value) {
  return LLVMIsATruncInst(value) || LLVMIsAZExtInst(value) || LLVMIsASExtInst(value);
}

/* LLVM merges two integer conversions in a row into instructions whose SPIR-V types disagree. A
 * freeze between them, which becomes a copy, keeps them apart. */
static void separate_resizes(kg_llvm_emitter *e, LLVMBasicBlockRef block) {
  for (LLVMValueRef v = LLVMGetFirstInstruction(block); v; v = LLVMGetNextInstruction(v)) {
    LLVMValueRef source = is_resize(v) ? LLVMGetOperand(v, 0) : NULL;
    if (source && (LLVMIsACastInst(source) || LLVMIsAPHINode(source))) {
      LLVMPositionBuilderBefore(e->builder, v);
      LLVMSetOperand(v, 0, KG_BUILD(e, Freeze, source));
    }
  }
}

/* Intel's compiler gives 256 registers to a kernel that asks for four threads in a vector engine.
 */
static void ask_for_registers(const kg_llvm_emitter *e) {
  static const char request[] = "num-thread-per-eu 4";
  KG_ARRAY(LLVMValueRef) notes = {0};
  LLVMValueRef text = NULL;
  for (LLVMValueRef f = LLVMGetFirstFunction(e->module); f; f = LLVMGetNextFunction(f)) {
    if (!LLVMGetStringAttributeAtIndex(f, LLVMAttributeFunctionIndex, uses_dpas,
                                       sizeof uses_dpas - 1))
      continue;
    if (!text)
      text = kg_add_constant(
          e, "kgen.registers",
          LLVMConstStringInContext2(e->context, request, sizeof request - 1, false));
    LLVMValueRef fields[] = {f, text, text, kg_i32(e, 0), LLVMConstNull(LLVMTypeOf(text))};
    KG_PUSH(e->arena, notes, LLVMConstStructInContext(e->context, fields, KG_COUNT(fields), false));
  }
  if (!text)
    return;
  LLVMValueRef list =
      LLVMConstArray2(LLVMTypeOf(notes.items[0]), notes.items, (uint64_t)notes.count);
  LLVMValueRef global = kg_add_constant(e, "llvm.global.annotations", list);
  LLVMSetLinkage(global, LLVMAppendingLinkage);
  LLVMSetSection(global, "llvm.metadata");
  LLVMSetSection(text, "llvm.metadata");
}

static void finish_module(kg_llvm_emitter *e) {
  ask_for_registers(e);
  for (LLVMValueRef f = LLVMGetFirstFunction(e->module); f; f = LLVMGetNextFunction(f))
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(f); b; b = LLVMGetNextBasicBlock(b))
      separate_resizes(e, b);
}

static void validate(const kg_target *target, const kg_text *module, kg_text *out) {
  static const spv_target_env versions[] = {SPV_ENV_UNIVERSAL_1_0, [3] = SPV_ENV_UNIVERSAL_1_3,
                                            SPV_ENV_UNIVERSAL_1_4};
  spv_context context = spvContextCreate(versions[minor_version(target)]);
  spv_diagnostic diagnostic = NULL;
  if (spvValidateBinary(context, (const void *)module->data, module->size / sizeof(uint32_t),
                        &diagnostic) != SPV_SUCCESS)
    kg_raise(KGEN_ERROR_INTERNAL, "LLVM made invalid SPIR-V: %s",
             diagnostic ? diagnostic->error : "no reason given");
  spvDiagnosticDestroy(diagnostic);
  spvContextDestroy(context);
  kg_append(out, module->data, module->size);
}

static void disassemble(const kg_target *target, const kg_text *module, kg_text *out) {
  (void)target;
  spv_context context = spvContextCreate(SPV_ENV_UNIVERSAL_1_4);
  spv_text text = NULL;
  uint32_t style = SPV_BINARY_TO_TEXT_OPTION_INDENT | SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES;
  if (spvBinaryToText(context, (const void *)module->data, module->size / sizeof(uint32_t), style,
                      &text, NULL) != SPV_SUCCESS)
    kg_raise(KGEN_ERROR_INTERNAL, "LLVM made SPIR-V that cannot be read");
  kg_append(out, text->str, text->length);
  spvTextDestroy(text);
  spvContextDestroy(context);
}

/* The driver optimises. Scalars are what it wants, and what LLVM's back end handles best;
 * instcombine would bring types and intrinsics that SPIR-V lacks. */
const kg_backend kg_spirv_backend = {.set_up = set_up,
                                     .passes = "function(mem2reg,scalarizer,early-cse,adce)",
                                     .table_space = 2,
                                     .begin_kernel = begin_kernel,
                                     .emit = emit,
                                     .shuffle_word = shuffle_word,
                                     .finish_module = finish_module,
                                     .package = validate,
                                     .disassemble = disassemble};
