/* Ctrl-C ends the command at once, with all that it started, and leaves no file half made. */
#include "tests/cli/shell.h"

#include <stdio.h>

/* The command gets stuck in a ptxas that never ends, and then the signal. */
static void expect_clean_end(const char *arguments, const char *signal, int status) {
  write_text("old.out", "old");
  write_text("ptxas",
             "#!/bin/sh\necho $PPID $$ >$FOLDER/.started\nmv $FOLDER/.started $FOLDER/.pids\n"
             "exec sleep 60\n");
  char command[1024];
  (void)snprintf(command, sizeof command,
                 "chmod +x ptxas; rm -f .pids; export FOLDER=$PWD KGEN_PTXAS=$PWD/ptxas\n"
                 "env --default-signal kgen %s & command=$!\n"
                 "for i in $(seq 3000); do [ -e .pids ] || sleep 0.01; done\n"
                 "kill -%s $command; wait $command",
                 arguments, signal);
  expect(command, status, "");
  expect("for i in $(seq 500); do\n"
         "  for p in $(cat .pids); do grep -qs '^State:.[^Z]' /proc/$p/status && sleep 0.01 && "
         "continue 2; done\n"
         "  exit 0\n"
         "done; exit 1",
         0, "");
  expect("! ls -A | grep tmp && cat old.out", 0, "old");
}

static void an_interrupted_compile_leaves_nothing(void **state) {
  (void)state;
  expect_clean_end("compile twice.kir -t sm_90 -o old.out", "INT", 130);
  expect_clean_end("compile twice.kir -t sm_90 -o old.out", "KILL", 137);
}

/* It opens its output first, so that a wrong path costs no time. */
static void an_interrupted_profile_leaves_nothing(void **state) {
  (void)state;
  expect_clean_end("profile twice.kir -d cpu -t host,sm_90 --trace old.out", "INT", 130);
  expect_clean_end("profile twice.kir -d cpu -t host,sm_90 --trace old.out", "TERM", 143);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SHELL_TEST(an_interrupted_compile_leaves_nothing),
      SHELL_TEST(an_interrupted_profile_leaves_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
