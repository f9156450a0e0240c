/* AMD's CDNA and RDNA, as linked code objects. */
#include "codegen/llvm/worker/emit.h"
#include "codegen/llvm/worker/tools.h"
#include "codegen/targets/units.h"

#include <llvm-c/Target.h>

#include <string.h>

static kg_machine set_up(kg_arena *arena, const kg_target *target) {
  (void)arena;
  KG_REGISTER_TARGET(AMDGPU);
  /* On RDNA, a block that keeps to one compute unit needs no cache flush at a barrier. */
  return (kg_machine){.triple = "amdgcn-amd-amdhsa",
                      target->name,
                      target->warp == 32 ? "+wavefrontsize32,+cumode" : "+wavefrontsize64"};
}

static void begin_kernel(kg_llvm_emitter *e) {
  /* Each of these would cost registers, or hidden arguments for the driver to fill. */
  static const char *const unused[] = {
      "dispatch-ptr",      "dispatch-id",    "queue-ptr",        "implicitarg-ptr",
      "hostcall-ptr",      "heap-ptr",       "default-queue",    "multigrid-sync-arg",
      "completion-action", "lds-kernel-id",  "workitem-id-y",    "workitem-id-z",
      "workgroup-id-y",    "workgroup-id-z", "flat-scratch-init"};
  kg_gpu_begin_kernel(e, LLVMAMDGPUKERNELCallConv);
  LLVMSetVisibility(e->function, LLVMProtectedVisibility);
  for (size_t i = 0; i < KG_COUNT(unused); i++)
    kg_set_option(e, kg_format(e->arena, "amdgpu-no-%s", unused[i]), "");
  int threads = e->kernel->threads;
  kg_set_option(e, "amdgpu-flat-work-group-size", kg_format(e->arena, "%d,%d", threads, threads));
  /* With its sums in the second register file, an MFMA loop would copy them all every turn. */
  kg_set_option(e, "amdgpu-agpr-alloc", "0");
  kg_set_option(e, "uniform-work-group-size", "true");
  kg_annotate(e, e->function, "reqd_work_group_size",
              KG_LIST(kg_i32(e, threads), kg_i32(e, 1), kg_i32(e, 1)));
}

/* Version 4 is the one that every ROCm since 4.1 loads. */
static void finish_module(kg_llvm_emitter *e) {
  static const char key[] = "amdhsa_code_object_version";
  LLVMAddModuleFlag(e->module, LLVMModuleFlagBehaviorError, key, strlen(key),
                    LLVMValueAsMetadata(kg_i32(e, 400)));
}

static LLVMValueRef thread(kg_llvm_emitter *e) {
  return kg_read_index(e, "llvm.amdgcn.workitem.id.x", e->kernel->threads);
}

static LLVMValueRef shuffle_word(kg_llvm_emitter *e, LLVMValueRef word, kg_step s) {
  if (s.y && LLVMIsConstant(s.y))
    return kg_overloaded(e, "llvm.amdgcn.readlane", KG_LIST(word, s.y));
  LLVMValueRef lane = s.y ? s.y : KG_BUILD(e, Xor, thread(e), kg_i32(e, s.in->immediate));
  lane = KG_BUILD(e, And, lane, kg_i32(e, e->target->warp - 1));
  LLVMValueRef byte = KG_BUILD(e, Shl, lane, kg_i32(e, 2));
  return kg_call(e, "llvm.amdgcn.ds.bpermute", LLVMTypeOf(word), KG_LIST(byte, word));
}

static LLVMValueRef barrier(kg_llvm_emitter *e) {
  unsigned block = LLVMGetSyncScopeID(e->context, "workgroup", strlen("workgroup"));
  KG_BUILD(e, FenceSyncScope, LLVMAtomicOrderingRelease, block);
  kg_call(e, "llvm.amdgcn.s.barrier", LLVMVoidTypeInContext(e->context), KG_LIST(NULL));
  return KG_BUILD(e, FenceSyncScope, LLVMAtomicOrderingAcquire, block);
}

static LLVMValueRef zeros(const kg_llvm_emitter *e) {
  LLVMValueRef global = LLVMGetNamedGlobal(e->module, "kgen.zeros");
  if (!global) {
    LLVMTypeRef type = kg_vector_of(kg_integer(e, 8), e->target->vector_bytes);
    global = kg_add_constant(e, "kgen.zeros", LLVMConstNull(type));
  }
  return global;
}

/* A load that is switched off reads zeros. Behind branches, each load would wait for the last. */
static LLVMValueRef guarded_access(kg_llvm_emitter *e, kg_access a) {
  if (a.stored || a.space == KG_SPACE_SHARED)
    return NULL;
  a.address = KG_BUILD(e, Select, a.mask, a.address, zeros(e));
  return kg_plain_access(e, a);
}

static LLVMValueRef approximate(kg_llvm_emitter *e, kg_step s) {
  switch (s.in->op) {
  case KG_TIR_EXP2_APPROX: return kg_overloaded(e, "llvm.amdgcn.exp2", KG_LIST(s.x));
  case KG_TIR_LOG2_APPROX: return kg_overloaded(e, "llvm.amdgcn.log", KG_LIST(s.x));
  case KG_TIR_RCP_APPROX: return kg_overloaded(e, "llvm.amdgcn.rcp", KG_LIST(s.x));
  default: return kg_overloaded(e, "llvm.amdgcn.rsq", KG_LIST(s.x));
  }
}

/* Bytes go as words, which MFMA takes as one integer. */
static LLVMValueRef as_factor(kg_llvm_emitter *e, const kg_unit *unit, LLVMValueRef words) {
  int count = kg_lane_count(words);
  LLVMTypeRef type = unit->lanes == 64 ? kg_integer(e, 32 * count) : LLVMTypeOf(words);
  if (unit->factor_dtype == KGEN_F32)
    type = LLVMFloatTypeInContext(e->context);
  if (kg_is_half(unit->factor_dtype))
    type = kg_vector_of(unit->factor_dtype == KGEN_F16 ? LLVMHalfTypeInContext(e->context)
                                                       : kg_integer(e, 16),
                        2 * count);
  return KG_BUILD(e, BitCast, words, type);
}

static LLVMValueRef multiply(kg_llvm_emitter *e, kg_step s) {
  const kg_unit *unit = kg_unit_at((int)s.in->immediate);
  LLVMValueRef a = as_factor(e, unit, s.y), b = as_factor(e, unit, s.x), zero = kg_i32(e, 0);
  if (unit->lanes == 64)
    return kg_call(e, unit->instruction, LLVMTypeOf(s.z), KG_LIST(a, b, s.z, zero, zero, zero));
  LLVMTypeRef types[] = {LLVMTypeOf(s.z), LLVMTypeOf(a), NULL};
  LLVMValueRef is_signed = LLVMConstAllOnes(kg_integer(e, 1)),
               clamps = LLVMConstNull(kg_integer(e, 1));
  return kg_intrinsic(e, unit->instruction, types,
                      unit->factor_dtype == KGEN_I8
                          ? KG_LIST(is_signed, a, is_signed, b, s.z, clamps)
                          : KG_LIST(a, b, s.z));
}

static LLVMValueRef emit(kg_llvm_emitter *e, kg_step s) {
  switch (s.in->op) {
  case KG_TIR_THREAD: return thread(e);
  case KG_TIR_BLOCK: return kg_read_index(e, "llvm.amdgcn.workgroup.id.x", INT32_MAX);
  case KG_TIR_BARRIER: return barrier(e);
  case KG_TIR_PIN:
    return kg_call(e, "llvm.amdgcn.sched.barrier", LLVMVoidTypeInContext(e->context),
                   KG_LIST(kg_i32(e, 0)));
  case KG_TIR_MATRIX: return multiply(e, s);
  case KG_TIR_EXP2_APPROX:
  case KG_TIR_LOG2_APPROX:
  case KG_TIR_RCP_APPROX:
  case KG_TIR_RSQRT_APPROX: return kg_in_parts(e, s, 1, approximate);
  default: return kg_gpu_emit(e, s);
  }
}

/* Without instcombine, which would narrow f16 arithmetic to instructions that round less well. */
const kg_backend kg_amdgpu_backend = {.set_up = set_up,
                                      .passes =
                                          "function(mem2reg,early-cse,simplifycfg,loop-mssa(licm))",
                                      .table_space = 1,
                                      .begin_kernel = begin_kernel,
                                      .emit = emit,
                                      .shuffle_word = shuffle_word,
                                      .guarded_access = guarded_access,
                                      .finish_module = finish_module,
                                      .package = kg_link};
