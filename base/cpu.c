/* Processor features and floating-point modes, for x86-64 and AArch64. */
#include "base/cpu.h"

#include "base/hash.h"
#include "base/os.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#if defined(__x86_64__) || defined(_M_X64)

#include <immintrin.h>
#ifdef _MSC_VER
#include <intrin.h>
#else
#include <cpuid.h>
#endif

typedef struct registers {
  uint32_t eax, ebx, ecx, edx;
} registers;

static registers cpuid_part(uint32_t leaf, uint32_t part) {
  registers out = {0};
#ifdef _MSC_VER
  __cpuidex((int *)&out, (int)leaf, (int)part);
#else
  __cpuid_count(leaf, part, out.eax, out.ebx, out.ecx, out.edx);
#endif
  return out;
}

static registers cpuid(uint32_t leaf) { return cpuid_part(leaf, 0); }

/* The register files that the operating system saves. */
static uint32_t saved_state(void) {
#ifdef _MSC_VER
  return (uint32_t)_xgetbv(0);
#else
  uint32_t low = 0, high = 0;
  __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
#endif
}

static bool has(uint32_t word, uint32_t bits) { return (word & bits) == bits; }

/* The levels of the x86-64 psABI. */
static const char *detect_target(void) {
  enum {
    SSE3_TO_SSE42 = 1 << 0 | 1 << 9 | 1 << 19 | 1 << 20,
    CX16_POPCNT = 1 << 13 | 1 << 23,
    LAHF = 1 << 0,
    FMA_MOVBE_OSXSAVE_AVX_F16C = 1 << 12 | 1 << 22 | 1 << 27 | 1 << 28 | 1 << 29,
    BMI_AVX2_BMI2 = 1 << 3 | 1 << 5 | 1 << 8,
    LZCNT = 1 << 5,
    AVX512_BF16 = 1 << 5,
    AMX_BF16_TILE = 1 << 22 | 1 << 24,
    YMM_STATE = 0x06,
    ZMM_STATE = 0xe6,
    TILE_STATE = 0x60000
  };
  const uint32_t avx512_f_dq_cd_bw_vl = 1U << 16 | 1U << 17 | 1U << 28 | 1U << 30 | 1U << 31;
  uint32_t basic = cpuid(1).ecx, extended = cpuid(0x80000001).ecx;
  uint32_t structured = cpuid(0).eax >= 7 ? cpuid(7).ebx : 0;
  if (!has(basic, SSE3_TO_SSE42 | CX16_POPCNT) || !has(extended, LAHF))
    return "x86-64" KG_SYSTEM_SUFFIX;
  if (!has(basic, FMA_MOVBE_OSXSAVE_AVX_F16C) || !has(structured, BMI_AVX2_BMI2) ||
      !has(extended, LZCNT) || !has(saved_state(), YMM_STATE))
    return "x86-64-v2" KG_SYSTEM_SUFFIX;
  if (!has(structured, avx512_f_dq_cd_bw_vl) || !has(saved_state(), ZMM_STATE))
    return "x86-64-v3" KG_SYSTEM_SUFFIX;
  if (cpuid(7).eax < 1 || !has(cpuid_part(7, 1).eax, AVX512_BF16))
    return "x86-64-v4" KG_SYSTEM_SUFFIX;
  if (!has(cpuid(7).edx, AMX_BF16_TILE) || !has(saved_state(), TILE_STATE) || !kg_request_amx())
    return "x86-64-v4-bf16" KG_SYSTEM_SUFFIX;
  return "x86-64-v4-amx";
}

const char *kg_host_target(void) {
  /* Remembered, because a hypervisor takes microseconds over each cpuid. */
  static _Atomic(const char *) target;
  if (!target)
    target = detect_target();
  return target;
}

void kg_cpu_name(char name[KG_CPU_NAME_BYTES]) {
  registers brand[4] = {{0}};
  if (cpuid(0x80000000).eax >= 0x80000004)
    for (uint32_t i = 0; i < 3; i++)
      brand[i] = cpuid(0x80000002 + i);
  const char *text = (const char *)brand;
  text += strspn(text, " ");
  memcpy(name, text, strlen(text) + 1);
}

uint64_t kg_cpu_signature(void) {
  registers leaves[] = {cpuid(1), cpuid(0).eax >= 7 ? cpuid(7) : (registers){0}};
  leaves[0].ebx = 0; /* Which core this is. */
  return kg_hash(leaves, sizeof leaves);
}

void kg_cpu_pause(void) { _mm_pause(); }

enum { DEFAULT_MXCSR = 0x1f80, MXCSR_FLAGS = 0x3f };

uint64_t kg_float_mode_reset(void) {
  unsigned mode = _mm_getcsr();
  if ((mode & ~(unsigned)MXCSR_FLAGS) != DEFAULT_MXCSR)
    _mm_setcsr(DEFAULT_MXCSR);
  return mode;
}

void kg_float_mode_restore(uint64_t mode) {
  if (_mm_getcsr() != mode)
    _mm_setcsr((unsigned)mode);
}

#elif defined(__aarch64__)

const char *kg_host_target(void) { return "aarch64"; }

void kg_cpu_name(char name[KG_CPU_NAME_BYTES]) { name[0] = '\0'; }

uint64_t kg_cpu_signature(void) { return 0; }

void kg_cpu_pause(void) { __asm__ volatile("yield"); }

void kg_float_mode_restore(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }

uint64_t kg_float_mode_reset(void) {
  uint64_t mode = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  kg_float_mode_restore(0);
  return mode;
}

#else
#error "kgen runs on x86-64 and AArch64"
#endif
