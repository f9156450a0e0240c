/* Tuning records in the cache. A graph has one entry for each target, and in it a record for each
 * kind of device that it was tuned on, the latest first. */
#ifndef KG_CODEGEN_TUNE_RECORD_H
#define KG_CODEGEN_TUNE_RECORD_H

#include "codegen/compilation.h"
#include "codegen/fuse/tuning.h"

typedef struct kg_record {
  const char *device; /* For people. */
  kg_tuning tuning;
} kg_record;

/* Finds that of the compilation's device, or the latest where it has none. A damaged one is none.
 */
bool kg_recall_record(kg_compilation *c, const kg_target *target, kg_record *record);

/* Replaces that of the compilation's device, and with no forms removes it. */
void kg_keep_record(kg_compilation *c, const kg_target *target, const kg_tuning *tuning);

/* Runs `body` with any records of the compilation's targets; and if that fails, without them. */
void kg_prefer_tuned(kg_compilation *c, void (*body)(kg_compilation *));

#endif
