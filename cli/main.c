/* The kgen command: its table of commands, and the choice among them. */
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/platform.h"

#include <errno.h>
#include <string.h>

#define COMPILING                                                                                  \
  (TAKES(FLAG_TARGET) | TAKES(FLAG_STRICT) | TAKES(FLAG_TF32) | TAKES(FLAG_SCHEDULE_SEED) |        \
   TAKES(FLAG_UNTUNED))
#define LAUNCHING                                                                                  \
  (COMPILING | TAKES(FLAG_DEVICE) | TAKES(FLAG_INPUTS) | TAKES(FLAG_DIM) | TAKES(FLAG_SEED))
#define TIMING                                                                                     \
  (TAKES(FLAG_SWEEP) | TAKES(FLAG_RUNS) | TAKES(FLAG_TIME) | TAKES(FLAG_ROTATE) |                  \
   TAKES(FLAG_NO_ROTATE) | TAKES(FLAG_NO_ROOFLINE) | TAKES(FLAG_REMEASURE) |                       \
   TAKES(FLAG_BASELINE) | TAKES(FLAG_PLOT))

static const command commands[] = {
    {"devices", "[--json]", "List the devices, and say why any is unusable.", "kgen devices --json",
     NO_FILE, TAKES(FLAG_JSON), command_devices},
    {"run", "FILE [--device D] [--inputs FILE...] [--output FILE] [--dim NAME=N]... [--seed N]",
     "Run a program or a bundle, and write or summarise its results.",
     "kgen run softmax.kir --inputs x.npy --output y.npy", ONE_FILE, LAUNCHING | TAKES(FLAG_OUTPUT),
     command_run},
    {"check", "FILE... [--device D]",
     "Compare a device with the reference evaluator, or run a file's own checks.",
     "kgen check softmax.kir --device cpu --dim rows=33", SOME_FILES, LAUNCHING, command_check},
    {"compile", "FILE --target T[,T...] [--emit KIND] -o OUT",
     "Compile to a bundle, to a target's code or to the text of a stage.",
     "kgen compile softmax.kir --target sm_90 --emit ptx -o softmax.ptx", ONE_FILE,
     COMPILING | TAKES(FLAG_EMIT) | TAKES(FLAG_NAME) | TAKES(FLAG_OUTPUT), command_compile},
    {"explain", "FILE [--target T] [--json | --dot]",
     "Show the kernels that a program becomes, what was fused, and why the rest was not.",
     "kgen explain softmax.kir --target sm_90", ONE_FILE,
     COMPILING | TAKES(FLAG_JSON) | TAKES(FLAG_DOT), command_explain},
    {"bench", "FILE... [--device D] [--json | --csv]",
     "Time programs or bundles, and each kernel, against the device's roofline.",
     "kgen bench softmax.kir --sweep rows=256:4096 --plot roofline.svg", SOME_FILES,
     LAUNCHING | TIMING | TAKES(FLAG_JSON) | TAKES(FLAG_CSV), command_bench},
    {"tune", "FILE... [--device D] [--budget SECONDS]",
     "Search for faster schedules, and keep them for later compiles.",
     "kgen tune softmax.kir --dim rows=4096 --budget 60", SOME_FILES,
     (LAUNCHING & ~TAKES(FLAG_SCHEDULE_SEED)) | TAKES(FLAG_BUDGET) | TAKES(FLAG_ROTATE) |
         TAKES(FLAG_NO_ROTATE) | TAKES(FLAG_JSON),
     command_tune},
    {"profile", "FILE [--device D] [--trace OUT.json]",
     "Show where the time of compiling and running goes, with advice.",
     "kgen profile softmax.kir --trace softmax.json", ONE_FILE,
     LAUNCHING | TAKES(FLAG_RUNS) | TAKES(FLAG_TRACE), command_profile},
    {"cache", "info | list | verify | prune | clear [--json]",
     "Show, check, trim or empty the cache of compiled programs.", "kgen cache info", ONE_WORD,
     TAKES(FLAG_JSON), command_cache},
};

static void print_help(FILE *stream) {
  (void)fputs("kgen fuses tensor programs into GPU and CPU kernels, and runs them.\n\n"
              "Usage: kgen COMMAND [FILE...] [OPTIONS]\n\nCommands:\n",
              stream);
  for (size_t i = 0; i < COUNT(commands); i++)
    (void)fprintf(stream, "  %-8s %s\n             %s\n", commands[i].name, commands[i].summary,
                  commands[i].example);
  (void)fputs("\nFILE is .kir or StableHLO text, and - is standard input.\n"
              "'kgen COMMAND --help' lists a command's options; 'kgen --version' gives the "
              "version.\nExit status: 0; 1 for a failed check or a device error; 2 for wrong "
              "usage or input.\n",
              stream);
}

static const command *find_command(const char *name) {
  kg_suggestion nearest = {.name = name};
  for (size_t i = 0; i < COUNT(commands); i++) {
    if (strcmp(name, commands[i].name) == 0)
      return &commands[i];
    kg_consider(&nearest, commands[i].name);
  }
  kg_consider(&nearest, "--version");
  kg_consider(&nearest, "--help");
  print_error(NULL, "unknown command '%s'; see 'kgen --help'", name);
  print_suggestion(&nearest);
  return NULL;
}

static outcome dispatch(int count, char **arguments) {
  if (count < 1) {
    print_help(stderr);
    return BAD_INPUT;
  }
  const char *first = arguments[0];
  if (strcmp(first, "--version") == 0) {
    puts("kgen " KGEN_VERSION);
    return SUCCEEDED;
  }
  bool wants_help =
      strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0 || strcmp(first, "help") == 0;
  if (wants_help && count == 1) {
    print_help(stdout);
    return SUCCEEDED;
  }
  const command *chosen = find_command(arguments[wants_help]);
  if (!chosen)
    return BAD_INPUT;
  options given = {0};
  outcome result = wants_help ? SUCCEEDED : options_parse(&given, chosen, count - 1, arguments + 1);
  if (result == SUCCEEDED && (wants_help || has_flag(&given, FLAG_HELP)))
    print_command_help(chosen);
  else if (result == SUCCEEDED)
    result = chosen->run(&given);
  if (chosen->run != command_cache) /* For which a wrong setting is an error. */
    print_cache_warnings();
  options_release(&given);
  return result;
}

static int run(int argc, char **argv) {
  platform_start();
  json_start();
  outcome result = dispatch(argc - 1, argv + 1);
  if ((fflush(stdout) != 0 || ferror(stdout)) && result == SUCCEEDED)
    result = BAD_INPUT_AT(NULL, "cannot write to standard output: %s", strerror(errno));
  return (int)result;
}

KG_MAIN(run)
