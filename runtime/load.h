/* Loading a bundle, as the compiler asks for it. */
#ifndef KG_RUNTIME_LOAD_H
#define KG_RUNTIME_LOAD_H

#include "kgen/program.h"
#include "runtime/bundle.h"

#include <stdbool.h>

typedef enum kg_origin { KG_FROM_CALLER, KG_FROM_CACHE, KG_FROM_COMPILER } kg_origin;

/* `*rejected` says whether a failure was the driver's refusal of the code. */
kgen_status kg_program_load(kgen_device *device, kg_bytes bundle, kg_origin origin,
                            kgen_cache *cache, kgen_program **program, bool *rejected);

/* Before anyone else has the program. */
void kg_program_mark_tuned(kgen_program *program);

#endif
