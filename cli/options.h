/* The command line. */
#ifndef KGEN_CLI_OPTIONS_H
#define KGEN_CLI_OPTIONS_H

#include "cli/messages.h"
#include "kgen/compile.h"

#include <stdbool.h>

typedef enum flag {
  FLAG_DEVICE,
  FLAG_TARGET,
  FLAG_EMIT,
  FLAG_NAME,
  FLAG_INPUTS,
  FLAG_OUTPUT,
  FLAG_DIM,
  FLAG_SEED,
  FLAG_SWEEP,
  FLAG_RUNS,
  FLAG_TIME,
  FLAG_ROTATE,
  FLAG_NO_ROTATE,
  FLAG_NO_ROOFLINE,
  FLAG_REMEASURE,
  FLAG_BASELINE,
  FLAG_PLOT,
  FLAG_STRICT,
  FLAG_TF32,
  FLAG_SCHEDULE_SEED,
  FLAG_UNTUNED,
  FLAG_BUDGET,
  FLAG_TRACE,
  FLAG_JSON,
  FLAG_CSV,
  FLAG_DOT,
  FLAG_HELP,
  FLAG_COUNT
} flag;

typedef struct words {
  const char **items;
  size_t count;
} words;

typedef struct options {
  words files;
  words flags[FLAG_COUNT]; /* What followed each use of a flag; a switch stands for itself. */
} options;

/* A word takes the place of a file, and the command checks it. */
typedef enum file_count { NO_FILE, ONE_FILE, SOME_FILES, ONE_WORD } file_count;

#define TAKES(which) (UINT64_C(1) << (which))

typedef struct command {
  const char *name, *usage, *summary, *example;
  file_count files;
  uint64_t flags; /* TAKES of each flag that it takes. */
  outcome (*run)(const options *given);
} command;

/* Reads the words after the command's name. Release the options whatever the outcome. */
outcome options_parse(options *given, const command *chosen, int count, char **arguments);
void options_release(options *given);

void print_command_help(const command *chosen);

static inline bool has_flag(const options *given, flag which) {
  return given->flags[which].count > 0;
}

/* Refuses two flags that exclude each other. */
outcome refuse_both(const options *given, flag one, flag other);

/* The last value given, or null. */
const char *flag_text(const options *given, flag which);

/* Parsing has checked the number. */
uint64_t flag_number(const options *given, flag which, uint64_t fallback);

/* `target` applies unless --target was given. */
kgen_compile_options compile_options_of(const options *given, const char *target);

#endif
