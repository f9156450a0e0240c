/* One call of kgen_compile or kgen_explain: its options, its memory and the simplified graph. */
#ifndef KG_CODEGEN_COMPILATION_H
#define KG_CODEGEN_COMPILATION_H

#include "base/hash.h"
#include "codegen/plan.h"
#include "codegen/targets/list.h"
#include "kgen/compile.h"

typedef struct kg_compilation {
  const kgen_graph *graph;
  kgen_compile_options options;
  kg_progress progress;
  kg_arena arena, scratch;
  kg_target_list targets;
  const kg_function *simplified, *model; /* Null until they are needed, which a hit spares. */
  void *output;
  const kgen_device_info *device; /* Null, or the one that will run it. */
  struct kg_record *records;      /* Null, or by target: how it was tuned. */
  struct kg_cuts *cuts;           /* Null, unless it is being explained. */
  kg_digest digest;               /* Of the graph, once a key has needed it. */
  bool has_digest;
} kg_compilation;

/* Reads a caller's options, and begins the use of their cache, which the caller ends. */
kgen_status kg_begin_compiling(const kgen_compile_options *given, kgen_compile_options *options);

/* Reads the options, runs `body` under kg_try, and frees everything. */
kgen_status kg_run_compilation(const kgen_graph *graph, const kgen_compile_options *options,
                               void (*body)(kg_compilation *), void *output);

const kg_function *kg_simplified(kg_compilation *c);
/* `target` is one of the compilation's. */
kg_plan kg_plan_for(kg_compilation *c, const kg_target *target);

/* Builds a plan's kernels, and adds it as the listed target asks. */
struct kg_package;
void kg_build_variant(kg_compilation *c, struct kg_package *package, const kg_plan *plan,
                      bool cubin_only);

/* Raises if several targets were named, though `what` takes only one. */
const kg_target *kg_only_target(const kg_compilation *c, const char *what);

#endif
