/* The cache key of a compilation. */
#ifndef KG_CODEGEN_KEY_H
#define KG_CODEGEN_KEY_H

#include "codegen/compilation.h"
#include "runtime/cache/key.h"

/* Covers the graph without its names and locations, the options, the targets, their tuning records
 * and the build. A kind of output that holds cubins also depends on the ptxas at hand. Raises. */
kg_key kg_key_of(kg_compilation *c, const char *kind, bool holds_cubins);

/* Of the graph's tuning records for a target. Raises. */
kg_key kg_tuning_key(kg_compilation *c, const kg_target *target);

#endif
