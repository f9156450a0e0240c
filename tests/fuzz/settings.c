/* The line that says how to compile an input, as in "# sm_80 strict tf32 explain seed=3". */
#include "base/hash.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

const char *settings_line(kg_arena *arena, unsigned choice) {
  static const char *const targets[] = {
      "x86-64-v3", "x86-64-v4-amx", "x86-64-v4-bf16", "x86-64", "x86-64-v4-windows",
      "aarch64",   "sm_75",         "sm_80",          "sm_90a", "sm_120",
      "gfx942",    "gfx1100",       "gfx1201",        "spirv",  "spirv-sg1",
      "pvc"};
  uint64_t bits = kg_hash(&choice, sizeof choice);
  return kg_format(arena, "# %s%s%s%s%s\n", targets[(bits >> 32) % KG_COUNT(targets)],
                   bits & 7 ? "" : " strict", bits >> 3 & 7 ? "" : " tf32",
                   bits >> 6 & 7 ? "" : " explain",
                   bits >> 9 & 3 ? "" : kg_format(arena, " seed=%u", choice % 99 + 1));
}

settings read_settings(kg_arena *arena, kg_bytes *input) {
  const char *text = input->data, *end = input->size ? memchr(text, '\n', input->size) : NULL;
  if (!end || end - text < 2)
    return (settings){"", {sizeof(kgen_compile_options)}};
  *input = (kg_bytes){end + 1, input->size - (size_t)(end + 1 - text)};
  const char *line = kg_format(arena, "%.*s", (int)(end - text - 2), text + 2);
  const char *seed = strstr(line, " seed=");
  return (settings){
      line,
      {sizeof(kgen_compile_options), kg_format(arena, "%.*s", (int)strcspn(line, " "), line),
       .strict = strstr(line, " strict") != NULL, .tf32 = strstr(line, " tf32") != NULL,
       .schedule_seed = seed ? strtoull(seed + strlen(" seed="), NULL, 10) : 0}};
}

void add_sources_with_settings(seeds *out, language wanted) {
  seeds sources = {out->arena, out->most};
  add_sources(&sources, wanted);
  for (int i = 0; i < sources.inputs.count; i++) {
    kg_text text = {.arena = out->arena};
    kg_print(&text, "%s", settings_line(out->arena, (unsigned)i));
    kg_append(&text, sources.inputs.items[i].data, sources.inputs.items[i].size);
    kgen_graph *graph = parse_input(sources.inputs.items[i]);
    if (graph)
      add_seed(out, (kg_bytes){text.data, text.size});
    kgen_graph_release(graph);
  }
}
