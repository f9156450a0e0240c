/* The fuzz targets. libfuzzer.c drives them in search of faults, and replay.c in the tests. */
#ifndef KG_TESTS_FUZZ_FUZZ_H
#define KG_TESTS_FUZZ_FUZZ_H

#include "kgen/compile.h"
#include "kgen/graph.h"
#include "runtime/bundle.h"

typedef struct seeds {
  kg_arena *arena;
  int most; /* Any more are dropped, so a maker may stop there. */
  KG_ARRAY(kg_bytes) inputs;
} seeds;

typedef enum language { BINARY, KIR, STABLEHLO, EITHER } language;

typedef struct fuzz_target {
  const char *name;
  /* Both may raise, which is a finding. `run` returns whether kgen accepted the input. */
  bool (*run)(kg_arena *arena, kg_bytes input);
  void (*make_seeds)(seeds *out);
  language language;
  bool has_settings;
} fuzz_target;

extern const fuzz_target fuzz_kir, fuzz_stablehlo, fuzz_compile, fuzz_results, fuzz_bundle,
    fuzz_cache, fuzz_ledger, fuzz_tuning, fuzz_npy, fuzz_safetensors;

/* targets.c */

/* Null follows the last. */
extern const fuzz_target *const fuzz_targets[];

/* A failure is a finding, and has set this thread's message. */
kgen_status try_input(const fuzz_target *target, kg_bytes input, bool *accepted);

#define EXPECT(condition)                                                                          \
  ((condition) ? (void)0                                                                           \
               : kg_raise(KGEN_ERROR_INTERNAL, "%s expected %s; the latest error was: %s",         \
                          __func__, #condition, kgen_error_message()))

/* False for a clean refusal of bad input. It raises any other failure. */
bool is_accepted(kgen_status status);

/* files.c */

kg_bytes read_file(kg_arena *arena, const char *path);
void write_file(const char *path, kg_bytes content);

typedef KG_ARRAY(const char *) paths;
/* Every file under the folder, in order. */
paths list_files(kg_arena *arena, const char *folder);

static inline bool wants_more(const seeds *out) { return out->inputs.count < out->most; }
/* Adds a copy. */
void add_seed(seeds *out, kg_bytes input);
/* The small programs of the repository, with files of several cases cut apart. */
void add_sources(seeds *out, language wanted);

/* text.c */

/* Null if the text is refused. */
kgen_graph *parse_input(kg_bytes text);

/* bundle.c */

/* Mends the checksum. */
void seal_bundle(unsigned char *bytes, size_t size);

/* compile.c */

/* The graph's bundle with a byte for its machine code, or nothing if the target refuses it. */
kg_bytes hollow_bundle(kg_arena *arena, const kgen_graph *graph, const char *target);

/* settings.c */

typedef struct settings {
  const char *line;
  kgen_compile_options options;
} settings;

const char *settings_line(kg_arena *arena, unsigned choice);
/* Takes the first line off the input. */
settings read_settings(kg_arena *arena, kg_bytes *input);
/* Those that parse. */
void add_sources_with_settings(seeds *out, language wanted);

/* mutate.c */

/* Changes a word, a number or a line of a program, so that it often still parses. */
kg_bytes mutate_text(kg_arena *arena, kg_bytes text, unsigned seed);

#endif
