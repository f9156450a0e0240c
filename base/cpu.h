/* What the host's processor can do. */
#ifndef KG_BASE_CPU_H
#define KG_BASE_CPU_H

#include <stdint.h>

/* What ends the name of each CPU target whose libraries this system loads. */
#ifdef _WIN32
#define KG_SYSTEM_SUFFIX "-windows"
#else
#define KG_SYSTEM_SUFFIX ""
#endif

/* "x86-64", perhaps with "-v2", "-v3", "-v4", "-v4-bf16" or "-v4-amx", or "aarch64", and that
 * suffix. The first call asks the system for AMX, where there is some. */
const char *kg_host_target(void);

/* The maker's name for the processor, or an empty text. */
enum { KG_CPU_NAME_BYTES = 49 };
void kg_cpu_name(char name[KG_CPU_NAME_BYTES]);

/* Differs between x86 processors whose models or features do. It is 0 on AArch64. */
uint64_t kg_cpu_signature(void);

/* Tells the processor that this thread is spinning. */
void kg_cpu_pause(void);

/* Makes this thread round to nearest, keep subnormals and trap nothing. Returns the earlier state,
 * which kg_float_mode_restore takes. */
uint64_t kg_float_mode_reset(void);
void kg_float_mode_restore(uint64_t mode);

#endif
