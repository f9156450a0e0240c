/* The table of targets. NVIDIA's and AMD's rows are in runtime/gpus.def, which the drivers read
 * too. */
#include "codegen/targets/target.h"

#include "base/cpu.h"
#include "base/status.h"
#include "base/suggest.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The figures of one typical CPU, so that the code never depends on the machine that compiles. */
#define CPU(bytes, vector_registers)                                                               \
  .vector_bytes = (bytes), .registers = (vector_registers), .warp = 1, .max_threads = 1,           \
  .shared_bytes = 1 << 20, .compute_units = 16, .bytes_per_ns = 40, .ops_per_ns = 300,             \
  .launch_ns = 1500

#define X86(level, bytes, vector_registers, can)                                                   \
  .isa = KG_ISA_X86, .generation = (level), .capabilities = KG_CAN_STREAM | (can),                 \
  CPU(bytes, vector_registers)

/* From the data sheet of the best-known part. An FMA counts as one operation. */
#define PART(units, bandwidth, operations)                                                         \
  .vector_bytes = 16, .compute_units = (units), .bytes_per_ns = (bandwidth),                       \
  .ops_per_ns = (operations)

#define NVIDIA(sm, ptx, can)                                                                       \
  .isa = KG_ISA_PTX, .generation = (sm), .ptx_version = (ptx),                                     \
  .capabilities = KG_CAN_CONVERT_F16 | KG_CAN_APPROXIMATE | (can) |                                \
                  ((sm) >= 80 ? KG_CAN_ROUND_BF16 | KG_CAN_COPY : 0),                              \
  .warp = 32, .max_threads = 1024, .shared_bytes = 48 << 10, .registers = 255, .launch_ns = 3000

#define AMD(gfx, wave)                                                                             \
  .isa = KG_ISA_AMDGPU, .generation = (gfx),                                                       \
  .capabilities = KG_CAN_CONVERT_F16 | KG_CAN_APPROXIMATE, .warp = (wave), .max_threads = 1024,    \
  .shared_bytes = 64 << 10, .registers = 256, .launch_ns = 4000

/* Only what every OpenCL device has: half precision is optional there. */
#define SPIRV(sub_group)                                                                           \
  .isa = KG_ISA_SPIRV, .warp = (sub_group), .max_threads = 256, .shared_bytes = 32 << 10,          \
  .registers = 64, .launch_ns = 8000, PART(32, 400, 6000)

/* At its native sub-group width, a thread has 128 registers. */
#define INTEL(sub_group)                                                                           \
  .isa = KG_ISA_SPIRV, .capabilities = KG_CAN_CONVERT_F16 | KG_CAN_DPAS, .warp = (sub_group),      \
  .max_threads = 64 * (sub_group), .shared_bytes = 64 << 10, .registers = 128, .launch_ns = 6000

enum { AVX2 = KG_CAN_CONVERT_F16 | KG_CAN_PERMUTE_LANES };
enum { AVX512 = AVX2 | KG_CAN_SCALE | KG_CAN_ESTIMATE_RSQRT };

static const kg_target targets[] = {
    {"x86-64", X86(1, 16, 16, 0)},
    {"x86-64-v2", X86(2, 16, 16, 0)},
    {"x86-64-v3", X86(3, 32, 16, AVX2)},
    {"x86-64-v4", X86(4, 64, 32, AVX512)},
    {"x86-64-v4-bf16", X86(4, 64, 32, AVX512 | KG_CAN_DOT_PAIRS)},
    {"x86-64-v4-amx", X86(4, 64, 32, AVX512 | KG_CAN_DOT_PAIRS | KG_CAN_AMX)},
    {"x86-64-windows", X86(1, 16, 16, 0), .windows = 1},
    {"x86-64-v2-windows", X86(2, 16, 16, 0), .windows = 1},
    {"x86-64-v3-windows", X86(3, 32, 16, AVX2), .windows = 1},
    {"x86-64-v4-windows", X86(4, 64, 32, AVX512), .windows = 1},
    {"x86-64-v4-bf16-windows", X86(4, 64, 32, AVX512 | KG_CAN_DOT_PAIRS), .windows = 1},
    {"aarch64", .isa = KG_ISA_AARCH64, .capabilities = KG_CAN_CONVERT_F16, CPU(16, 32)},
#define KG_SM(sm, suffix, ptx, can, units, bytes, ops)                                             \
  {"sm_" #sm suffix, NVIDIA(sm, ptx, can), PART(units, bytes, ops)},
#define KG_GFX(name, gfx, wave, units, bytes, ops) {name, AMD(gfx, wave), PART(units, bytes, ops)},
#include "runtime/gpus.def"
    {"spirv", SPIRV(16)},
    {"spirv-sg1", SPIRV(1)},
    {"spirv-sg32", SPIRV(32)},
    {"spirv-sg64", SPIRV(64)},
    {"pvc", INTEL(16), PART(64, 1638, 13100)}, /* a stack of a Max 1550 */
    {"dg2", INTEL(8), PART(32, 560, 8600)},    /* Arc A770 */
};

const kg_target *kg_target_at(int index) {
  return (size_t)index < KG_COUNT(targets) ? &targets[index] : NULL;
}

static kgen_status fail_unknown(const char *name) {
  char known[KG_COUNT(targets) * (sizeof targets->name + 2)];
  size_t size = 0;
  kg_suggestion nearest = {name};
  kg_consider(&nearest, "host");
  for (size_t i = 0; i < KG_COUNT(targets); i++) {
    size += (size_t)snprintf(known + size, sizeof known - size, ", %s", targets[i].name);
    kg_consider(&nearest, targets[i].name);
  }
  return kg_fail(KGEN_ERROR_INVALID, "unknown target '%.64s'%s; the known ones are host%s", name,
                 kg_hint_of(&nearest).text, known);
}

/* The version in a suffix such as "+ptx84", or 0. */
static int ptx_cap(const char *suffix) {
  if (strncmp(suffix, "+ptx", 4) != 0)
    return 0;
  size_t digits = strspn(suffix + 4, "0123456789");
  return digits <= 3 && !suffix[4 + digits] ? (int)strtol(suffix + 4, NULL, 10) : 0;
}

kgen_status kg_target_find(const char *name, kg_target *target) {
  if (strcmp(name, "host") == 0)
    name = kg_host_target();
  size_t length = strcspn(name, "+");
  int cap = ptx_cap(name + length);
  for (const kg_target *row = targets; row < targets + KG_COUNT(targets); row++) {
    if (strlen(row->name) != length || memcmp(row->name, name, length) != 0)
      continue;
    if (name[length] && (!cap || row->isa != KG_ISA_PTX))
      break;
    if (cap && cap < row->ptx_version)
      return kg_fail(KGEN_ERROR_UNSUPPORTED,
                     "%s needs PTX %d.%d, and the driver takes at most PTX %d.%d", row->name,
                     row->ptx_version / 10, row->ptx_version % 10, cap / 10, cap % 10);
    memcpy(target, row, sizeof *row);
    return KGEN_OK;
  }
  return fail_unknown(name);
}
