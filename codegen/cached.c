/* Graphs that differ only in their names share a key, so an entry must hold none. */
#include "codegen/cached.h"

#include "codegen/obstacles.h"
#include "runtime/cache/cache.h"

#include <string.h>

typedef struct naming {
  kg_compilation *c;
  const kg_key *key;
  bool erases;
  kg_bytes input;
  kg_text output;
} naming;

static void name_tensors(const naming *n, kg_bundle_tensor *tensors, const kg_port *ports,
                         int count) {
  for (int i = 0; i < count; i++)
    tensors[i].name = n->erases ? "" : ports[i].name;
}

static void rewrite(void *context) {
  naming *n = context;
  if (strcmp(n->key->kind, "bundle") != 0) {
    kg_append(&n->output, n->input.data, n->input.size);
    return;
  }
  const kgen_graph *graph = n->c->graph;
  const kg_function *entry = graph->main;
  kg_bundle *bundle = kg_bundle_read(&n->c->scratch, n->input);
  KG_ASSERT(bundle->dims.count == graph->dimensions.count &&
            bundle->requirements.count >= entry->requirements.count &&
            bundle->arguments.count == entry->parameters.count &&
            bundle->results.count == entry->results.count);
  bundle->name = n->erases ? "" : graph->name;
  for (int i = 0; i < bundle->dims.count; i++)
    bundle->dims.items[i].name = n->erases ? "" : graph->dimensions.items[i].name;
  for (int i = 0; i < entry->requirements.count; i++) /* The plans' own follow, and name nothing. */
    bundle->requirements.items[i].message = n->erases ? "" : entry->requirements.items[i].failure;
  name_tensors(n, bundle->arguments.items, entry->parameters.items, entry->parameters.count);
  name_tensors(n, bundle->results.items, entry->results.items, entry->results.count);
  kg_relocate_products(&n->c->scratch, bundle, graph, n->erases);
  kg_bundle_write(bundle, &n->output);
}

bool kg_recall_output(kg_compilation *c, const kg_key *key, kg_text *out) {
  naming n = {c, key, .output = *out};
  if (!kg_cache_find(c->options.cache, key, &c->scratch, &n.input) ||
      kg_try(rewrite, &n) != KGEN_OK)
    return false;
  *out = n.output;
  return true;
}

void kg_keep_output(kg_compilation *c, const kg_key *key, const kg_text *output) {
  naming n = {c, key, true, {output->data, output->size}, {.arena = &c->scratch}};
  if (kg_try(rewrite, &n) == KGEN_OK)
    kg_cache_store(c->options.cache, key, (kg_bytes){n.output.data, n.output.size});
  else
    kg_cache_warn(c->options.cache, "nothing was saved in the cache: %s", kgen_error_message());
}
