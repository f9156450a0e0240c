/* The table of flags, and the parsing and help that follow from it. */
#include "cli/options.h"

#include "cli/progress.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum value_kind {
  SWITCH,
  TEXT,
  TEXT_LIST,
  NUMBER,
  COUNTING_NUMBER,
  SECONDS,
  BINDING
} value_kind;

static const struct {
  const char *name, *letter;
  value_kind kind;
  const char *value, *help;
} flags[FLAG_COUNT] = {
    [FLAG_DEVICE] =
        {"--device", "-d", TEXT, "D",
         "cpu, cuda, hip, xpu or opencl, with an optional :INDEX (first GPU, else cpu)"},
    [FLAG_TARGET] = {"--target", "-t", TEXT, "T",
                     "such as host, x86-64-v3, sm_90 or spirv (the device's, else host)"},
    [FLAG_EMIT] = {"--emit", NULL, TEXT, "KIND",
                   "bundle, c, h, manifest, ptx, cubin, hsaco, spirv, asm, llvm, or a stage: kir, "
                   "simplified, indexed, scheduled, tir (bundle)"},
    [FLAG_NAME] = {"--name", NULL, TEXT, "NAME",
                   "for --emit c, which then declares NAME_run (the program's name)"},
    [FLAG_INPUTS] = {"--inputs", "-i", TEXT_LIST, "FILE...",
                     ".npy files in argument order, or one .safetensors file (random values)"},
    [FLAG_OUTPUT] = {"--output", "-o", TEXT, "FILE", "where to write; - is standard output"},
    [FLAG_DIM] = {"--dim", NULL, BINDING, "NAME=N",
                  "a symbolic size (from the inputs, else the allowed value nearest 128)"},
    [FLAG_SEED] = {"--seed", NULL, NUMBER, "N", "the seed of random inputs (0)"},
    [FLAG_SWEEP] =
        {"--sweep", NULL, TEXT, "NAME=SIZES",
         "a dimension's sizes, as in rows=8,100, rows=64:4096, which doubles, or rows=100:500:100"},
    [FLAG_RUNS] = {"--runs", NULL, COUNTING_NUMBER, "N",
                   "timed runs (as many as fill --time; 10 in a profile)"},
    [FLAG_TIME] = {"--time", NULL, COUNTING_NUMBER, "MS", "how long to time each program (500)"},
    [FLAG_ROTATE] =
        {"--rotate", NULL, SWITCH, "",
         "take turns on copies of the tensors, to keep them out of the caches (on for GPUs)"},
    [FLAG_NO_ROTATE] = {"--no-rotate", NULL, SWITCH, "", "use the same tensors in every run"},
    [FLAG_NO_ROOFLINE] = {"--no-roofline", NULL, SWITCH, "", "leave out the device's peak rates"},
    [FLAG_REMEASURE] = {"--remeasure", NULL, SWITCH, "",
                        "measure the peak rates again, though the cache remembers them"},
    [FLAG_BASELINE] = {"--baseline", NULL, TEXT, "FILE",
                       "compare with what --json printed earlier"},
    [FLAG_PLOT] = {"--plot", NULL, TEXT, "FILE", "draw the roofline as SVG"},
    [FLAG_STRICT] = {"--strict", NULL, SWITCH, "",
                     "round after every op, and neither contract nor rescale"},
    [FLAG_TF32] = {"--tf32", NULL, SWITCH, "",
                   "let matrix instructions round f32 factors to 10 bits"},
    [FLAG_SCHEDULE_SEED] = {"--schedule-seed", NULL, NUMBER, "N",
                            "pick legal schedules at random, to test the compiler"},
    [FLAG_TRACE] = {"--trace", NULL, TEXT, "OUT.json",
                    "write every event, for ui.perfetto.dev; - is standard output"},
    [FLAG_UNTUNED] = {"--untuned", NULL, SWITCH, "", "ignore what kgen tune has stored"},
    [FLAG_BUDGET] = {"--budget", NULL, SECONDS, "SECONDS", "the most time for each file (20)"},
    [FLAG_JSON] = {"--json", NULL, SWITCH, "", "print JSON"},
    [FLAG_CSV] = {"--csv", NULL, SWITCH, "", "print CSV"},
    [FLAG_DOT] = {"--dot", NULL, SWITCH, "", "print a Graphviz graph"},
    [FLAG_HELP] = {"--help", "-h", SWITCH, "", "print this help"},
};

static bool takes(const command *chosen, flag which) {
  return which == FLAG_HELP || (chosen->flags & TAKES(which));
}

/* Fills the second column, on a line that is `used` wide so far. */
static void print_wrapped(const char *text, int used) {
  enum { COLUMN = 26, WIDTH = 100 - COLUMN };
  for (; *text; text += *text == ' ', used = 0) {
    int length = (int)strlen(text);
    if (length > WIDTH)
      for (length = WIDTH; length > 1 && text[length] != ' ';)
        length--;
    printf("%*s%.*s\n", used < COLUMN ? COLUMN - used : 1, "", length, text);
    text += length;
  }
}

void print_command_help(const command *chosen) {
  printf("%s\n\nUsage: kgen %s %s\n\nOptions (defaults in parentheses):\n", chosen->summary,
         chosen->name, chosen->usage);
  for (flag which = 0; which < FLAG_COUNT; which++) {
    if (!takes(chosen, which))
      continue;
    const char *letter = flags[which].letter;
    int width = printf("  %s%s %s %s", letter ? letter : "  ", letter ? "," : " ",
                       flags[which].name, flags[which].value);
    print_wrapped(flags[which].help, width);
  }
  printf("\nExample:\n  %s\n", chosen->example);
}

static bool is_number(const char *text, uint64_t least, uint64_t most) {
  if (!*text || text[strspn(text, "0123456789")])
    return false;
  errno = 0;
  uint64_t value = strtoull(text, NULL, 10);
  return errno == 0 && value >= least && value <= most;
}

static bool is_duration(const char *text) {
  char *end = NULL;
  double seconds = strtod(text, &end);
  return !*end && seconds >= 0.001 && seconds <= 1e6;
}

static outcome add_value(options *given, flag which, const char *value) {
  const char *name = flags[which].name, *equals = strchr(value, '=');
  value_kind kind = flags[which].kind;
  if (!*value)
    return BAD_INPUT_AT(NULL, "%s needs a value: %s %s", name, name, flags[which].value);
  if (kind == NUMBER && !is_number(value, 0, UINT64_MAX))
    return BAD_INPUT_AT(NULL, "%s takes a whole number, not '%s'", name, value);
  if (kind == COUNTING_NUMBER && !is_number(value, 1, 10000000))
    return BAD_INPUT_AT(NULL, "%s takes a number from 1 to 10000000, not '%s'", name, value);
  if (kind == SECONDS && !is_duration(value))
    return BAD_INPUT_AT(NULL, "%s takes seconds from 0.001 to 1000000, not '%s'", name, value);
  if (kind == BINDING && (!equals || equals == value || !is_number(equals + 1, 0, INT64_MAX)))
    return BAD_INPUT_AT(NULL, "%s takes a name and a size, as in rows=64, not '%s'", name, value);
  given->flags[which].items[given->flags[which].count++] = value;
  return SUCCEEDED;
}

static outcome find_flag(const command *chosen, const char *name, flag *found) {
  kg_suggestion nearest = {.name = name};
  for (flag which = 0; which < FLAG_COUNT; which++) {
    const char *letter = flags[which].letter;
    if (strcmp(name, flags[which].name) == 0 || (letter && strcmp(name, letter) == 0)) {
      *found = which;
      if (takes(chosen, which))
        return SUCCEEDED;
      return BAD_INPUT_AT(NULL, "%s does not take %s; see 'kgen %s --help'", chosen->name, name,
                          chosen->name);
    }
    if (takes(chosen, which))
      kg_consider(&nearest, flags[which].name);
  }
  print_error(NULL, "unknown option '%s'; see 'kgen %s --help'", name, chosen->name);
  print_suggestion(&nearest);
  return BAD_INPUT;
}

static bool looks_like_flag(const char *word) {
  return word[0] == '-' && word[1] && (word[1] < '0' || word[1] > '9');
}

/* Reads the flag at `*next`, and moves past it and its values. */
static outcome parse_flag(options *given, const command *chosen, char ***next, char **end) {
  const char *word = *(*next)++, *equals = strchr(word, '=');
  char *name = format_text("%.*s", (int)strcspn(word, "="), word);
  flag which = FLAG_HELP;
  outcome found = find_flag(chosen, name, &which);
  free(name);
  TRY(found);
  if (flags[which].kind == SWITCH)
    return equals ? BAD_INPUT_AT(NULL, "%s takes no value", flags[which].name)
                  : add_value(given, which, word);
  if (equals)
    return add_value(given, which, equals + 1);
  if (*next == end || looks_like_flag(**next))
    return add_value(given, which, "");
  do
    TRY(add_value(given, which, *(*next)++));
  while (flags[which].kind == TEXT_LIST && *next < end && !looks_like_flag(**next));
  return SUCCEEDED;
}

static outcome check_files(const options *given, const command *chosen) {
  size_t count = given->files.count;
  if (chosen->files == NO_FILE && count > 0)
    return BAD_INPUT_AT(NULL, "%s takes no file, but got '%s'", chosen->name,
                        given->files.items[0]);
  if (chosen->files == ONE_FILE && count > 1)
    return BAD_INPUT_AT(NULL, "%s takes one file, but also got '%s'", chosen->name,
                        given->files.items[1]);
  if (chosen->files != NO_FILE && chosen->files != ONE_WORD && count == 0)
    return BAD_INPUT_AT(NULL, "%s needs a file%s, as in: %s", chosen->name,
                        has_flag(given, FLAG_INPUTS) ? " before --inputs" : "", chosen->example);
  return SUCCEEDED;
}

outcome options_parse(options *given, const command *chosen, int count, char **arguments) {
  *given = (options){.files.items = (const char **)allocate((size_t)count, sizeof(char *))};
  for (flag which = 0; which < FLAG_COUNT; which++)
    given->flags[which].items = (const char **)allocate((size_t)count, sizeof(char *));
  bool only_files = false;
  for (char **next = arguments, **end = arguments + count; next < end;) {
    if (only_files || !looks_like_flag(*next)) {
      given->files.items[given->files.count++] = *next++;
    } else if (strcmp(*next, "--") == 0) {
      only_files = true;
      next++;
    } else {
      TRY(parse_flag(given, chosen, &next, end));
    }
  }
  return has_flag(given, FLAG_HELP) ? SUCCEEDED : check_files(given, chosen);
}

void options_release(options *given) {
  free((void *)given->files.items);
  for (flag which = 0; which < FLAG_COUNT; which++)
    free((void *)given->flags[which].items);
}

outcome refuse_both(const options *given, flag one, flag other) {
  if (has_flag(given, one) && has_flag(given, other))
    return BAD_INPUT_AT(NULL, "give %s or %s, not both", flags[one].name, flags[other].name);
  return SUCCEEDED;
}

const char *flag_text(const options *given, flag which) {
  return has_flag(given, which) ? given->flags[which].items[given->flags[which].count - 1] : NULL;
}

uint64_t flag_number(const options *given, flag which, uint64_t fallback) {
  const char *text = flag_text(given, which);
  return text ? strtoull(text, NULL, 10) : fallback;
}

kgen_compile_options compile_options_of(const options *given, const char *target) {
  kgen_compile_options settings = {
      .struct_size = sizeof(kgen_compile_options),
      .targets = has_flag(given, FLAG_TARGET) ? flag_text(given, FLAG_TARGET) : target,
      .emit = flag_text(given, FLAG_EMIT),
      .strict = has_flag(given, FLAG_STRICT),
      .tf32 = has_flag(given, FLAG_TF32),
      .schedule_seed = flag_number(given, FLAG_SCHEDULE_SEED, 0),
      .untuned = has_flag(given, FLAG_UNTUNED),
  };
  show_progress(&settings);
  return settings;
}
