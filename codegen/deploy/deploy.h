/* Output for running a program without the compiler. docs/deploying.md describes it. All raise. */
#ifndef KG_CODEGEN_DEPLOY_DEPLOY_H
#define KG_CODEGEN_DEPLOY_DEPLOY_H

#include "kgen/graph.h"
#include "runtime/bundle.h"

#include <stdbool.h>

/* C for a typed function that runs the bundle. The source does not need the header. A null `name`
 * means the graph's. */
void kg_write_c_header(kg_text *out, const kgen_graph *graph, const char *name);
void kg_write_c_source(kg_text *out, const kgen_graph *graph, const char *name, kg_bytes bundle);

/* JSON that says how to launch the kernels of a bundle's first variant, whose code it ignores. */
void kg_write_manifest(kg_text *out, const kg_bundle *bundle, bool is_cuda);

#endif
