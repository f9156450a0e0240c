/* The worker as a process: whatever befalls it, the host gets a status and is left undisturbed. */
#define _GNU_SOURCE
#include "base/os.h"
#include "codegen/llvm/client.h"
#include "codegen/llvm/message.h"
#include "codegen/llvm/pool.h"
#include "codegen/tir/builder.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static kg_arena arena;
static char folder[] = "/tmp/kgen-worker-XXXXXX";
static const char *real_worker;

typedef struct job {
  int length;     /* Of the kernel, in stores. */
  bool is_broken; /* Adds a float to an integer, behind the builder's back. */
  kg_text out;
} job;

static void build_job(void *context) {
  job *j = context;
  kg_target target;
  kg_target_find("sm_80", &target);
  kg_tir *b = kg_tir_begin(j->out.arena, &target, "probe", 32, 0);
  kg_ref thread = kg_tir_query(b, KG_TIR_THREAD, 0), one = kg_tir_float(b, KGEN_F32, 1);
  kg_tir_access access = {kg_tir_buffer(b, KGEN_F32, true), .offset = thread};
  for (int i = 0; i < j->length; i++) {
    access.offset = kg_tir_binary(b, KG_TIR_ADD, access.offset, thread);
    kg_tir_store(b, access, one);
  }
  const kg_tir_kernel *kernel = kg_tir_finish(b);
  for (int i = 0; j->is_broken && i < kernel->code.count; i++)
    if (kernel->code.items[i].op == KG_TIR_ADD)
      kernel->code.items[i].operands[1] = one;
  kg_llvm_build(&target, &kernel, 1, KG_LLVM_BINARY, &j->out);
}

static kgen_status compile(job j) {
  kg_arena own = {0};
  j.out.arena = &own;
  kgen_status status = kg_try(build_job, &j);
  if (status == KGEN_OK && !strstr(j.out.data, ".entry probe"))
    status = kg_fail(KGEN_ERROR_INVALID, "the PTX lacks the kernel");
  kg_arena_free(&own);
  return status;
}

static const job small = {.length = 1};

static const char *in_folder(const char *name) { return kg_format(&arena, "%s/%s", folder, name); }

/* Makes the next worker a shell script, which first notes its process. */
static void use_script(const char *commands) {
  FILE *file = fopen(in_folder("worker"), "we");
  if (file)
    (void)fprintf(file, "#!/bin/sh\necho $$ >%s\n%s\n", in_folder("process"), commands);
  assert_true(file && fclose(file) == 0);
  assert_int_equal(chmod(in_folder("worker"), 0700), 0);
  assert_int_equal(setenv("KGEN_LLVM", in_folder("worker"), 1), 0);
}

static void use_real_worker(void) { use_script(kg_format(&arena, "exec '%s'", real_worker)); }

static const char *first_line(const char *path) {
  char *line = KG_NEW(&arena, char, 256);
  FILE *file = fopen(path, "re");
  if (file && !fgets(line, 256, file))
    line[0] = '\0';
  if (file)
    (void)fclose(file);
  return line;
}

static pid_t latest_worker(void) {
  return (pid_t)strtol(first_line(in_folder("process")), NULL, 10);
}

static void expect_end_of(pid_t process) {
  assert_true(process > 0);
  for (int tries = 0; tries < 3000; tries++) {
    const char *state = first_line(kg_format(&arena, "/proc/%d/stat", process));
    if (!*state || strstr(state, ") Z"))
      return;
    poll(NULL, 0, 10);
  }
  fail_msg("the worker is still running");
}

static void expect_failure(job j, kgen_status status, const char *part) {
  assert_int_equal(compile(j), status);
  if (!strstr(kgen_error_message(), part))
    fail_msg("the message is: %s", kgen_error_message());
}

/* Runs the reproducer that the latest message names. */
static bool replay(kg_text *log) {
  const char *path = strstr(kgen_error_message(), "`kgen-llvm ");
  assert_non_null(path);
  path += strlen("`kgen-llvm ");
  path = kg_format(&arena, "%.*s", (int)strcspn(path, "`"), path);
  return kg_run_program((const char *[]){real_worker, path, NULL}, log);
}

static void a_death_leaves_a_reproducer(void **state) {
  (void)state;
  use_script("kill -KILL $$");
  /* Too long for the socket's buffer, so the send meets a closed end. */
  expect_failure((job){.length = 100000}, KGEN_ERROR_INTERNAL, "died");
  expect_failure(small, KGEN_ERROR_INTERNAL, "died");
  kg_text log = {.arena = &arena};
  assert_true(replay(&log));
  assert_non_null(strstr(log.data, ".entry probe"));
}

static void a_hang_is_cut_short(void **state) {
  (void)state;
  use_script("exec sleep 600");
  assert_int_equal(setenv("KGEN_LLVM_TIMEOUT", "0.5", 1), 0);
  expect_failure(small, KGEN_ERROR_INTERNAL, "took more than 0.5 s");
  expect_end_of(latest_worker());
}

static void garbage_is_quoted(void **state) {
  (void)state;
  use_script("echo 'error while loading shared libraries: libLLVM.so' >&2");
  expect_failure(small, KGEN_ERROR_INTERNAL, "is garbage: error while loading shared libraries");
  use_script("printf 'kgenllvm'; head -c 100 /dev/zero");
  expect_failure(small, KGEN_ERROR_INTERNAL, "another version");
}

/* The next worker sends this head, then this much of the body, and then does `last`. */
static void use_reply(kg_envelope head, size_t body_bytes, const char *last) {
  const char *path = kg_save_temporary(&arena, "head-", &head, sizeof head);
  use_script(kg_format(&arena, "cat %s; head -c %zu /dev/zero; %s", path, body_bytes, last));
}

static void a_broken_reply_is_refused(void **state) {
  (void)state;
  static const char body[100];
  kg_envelope head = kg_envelope_for(KGEN_OK, body, sizeof body);
  use_reply(head, 50, "kill -KILL $$");
  expect_failure(small, KGEN_ERROR_INTERNAL, "died");
  head.checksum++;
  use_reply(head, 100, "exec sleep 600");
  expect_failure(small, KGEN_ERROR_INTERNAL, "is damaged");
  expect_end_of(latest_worker());
  use_script("exec yes");
  expect_failure(small, KGEN_ERROR_INTERNAL, "is garbage");
  expect_end_of(latest_worker());

  /* A false length takes no memory. */
  struct rusage before, after;
  head.size = UINT32_MAX;
  use_reply(head, 100, "exit");
  assert_int_equal(getrusage(RUSAGE_SELF, &before), 0);
  expect_failure(small, KGEN_ERROR_INTERNAL, "died");
  assert_int_equal(getrusage(RUSAGE_SELF, &after), 0);
  assert_in_range(after.ru_maxrss - before.ru_maxrss, 0, 100 << 10);

  use_reply(head, 100, "exec sleep 600");
  assert_int_equal(setenv("KGEN_LLVM_TIMEOUT", "0.3", 1), 0);
  expect_failure(small, KGEN_ERROR_INTERNAL, "took more than");
  assert_int_equal(unsetenv("KGEN_LLVM_TIMEOUT"), 0);
  use_real_worker();
  assert_int_equal(compile(small), KGEN_OK);
}

static void a_stopped_worker_is_replaced(void **state) {
  (void)state;
  use_real_worker();
  assert_int_equal(compile(small), KGEN_OK);
  pid_t stopped = latest_worker();
  assert_true(stopped > 0 && kill(stopped, SIGSTOP) == 0);
  assert_int_equal(setenv("KGEN_LLVM_TIMEOUT", "0.3", 1), 0);
  expect_failure((job){.length = 100000}, KGEN_ERROR_INTERNAL, "took more than");
  expect_end_of(stopped);
  assert_int_equal(unsetenv("KGEN_LLVM_TIMEOUT"), 0);
  assert_int_equal(compile(small), KGEN_OK);
}

static void a_missing_worker_is_unavailable(void **state) {
  (void)state;
  assert_int_equal(setenv("KGEN_LLVM", in_folder("absent"), 1), 0);
  for (int i = 0; i <= kg_processor_count(); i++)
    expect_failure(small, KGEN_ERROR_UNAVAILABLE, "absent: No such file");
}

static void a_failure_in_llvm_is_reported_and_survived(void **state) {
  (void)state;
  expect_failure((job){1, .is_broken = true}, KGEN_ERROR_INTERNAL, "invalid LLVM IR");
  kg_text log = {.arena = &arena};
  assert_false(replay(&log));
  assert_non_null(strstr(log.data, "invalid LLVM IR"));
  assert_int_equal(compile(small), KGEN_OK);
}

static void a_worker_is_kept_and_replaced_if_killed(void **state) {
  (void)state;
  use_real_worker();
  assert_int_equal(compile(small), KGEN_OK);
  pid_t first = latest_worker();
  assert_int_equal(compile(small), KGEN_OK);
  assert_int_equal(latest_worker(), first);
  assert_true(first > 0 && kill(first, SIGKILL) == 0);
  assert_int_equal(compile(small), KGEN_OK);
  assert_int_not_equal(latest_worker(), first);
}

static bool has_no_child(void) { return waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD; }

static volatile sig_atomic_t signals_seen;
static void count_signal(int number) { signals_seen = number; }

static void the_host_gets_no_child_and_no_signal(void **state) {
  (void)state;
  assert_true(signal(SIGCHLD, count_signal) != SIG_ERR);
  assert_int_equal(compile(small), KGEN_OK);
  assert_true(has_no_child());
  kg_workers_stop();
  assert_true(signal(SIGCHLD, SIG_IGN) != SIG_ERR);
  assert_int_equal(compile(small), KGEN_OK);
  assert_int_equal(signals_seen, 0);
  assert_true(signal(SIGCHLD, SIG_DFL) != SIG_ERR);
}

/* As in a host that handles Ctrl-C itself. */
static void signals_that_the_host_handles_do_not_end_a_job(void **state) {
  (void)state;
  struct sigaction handler = {.sa_handler = count_signal}, earlier;
  assert_int_equal(sigaction(SIGINT, &handler, &earlier), 0);
  use_script(kg_format(&arena, "for i in 1 2 3; do sleep 0.02; kill -INT %d; done; exec '%s'",
                       getpid(), real_worker));
  assert_int_equal(compile(small), KGEN_OK);
  assert_int_equal(signals_seen, SIGINT);
  assert_int_not_equal(getsid(latest_worker()), getsid(0)); /* No terminal's signal reaches it. */
  signals_seen = 0;
  assert_int_equal(sigaction(SIGINT, &earlier, NULL), 0);
}

/* A subreaper stands for a container's init process, which inherits every orphan. */
static void a_host_that_inherits_workers_is_left_no_zombie(void **state) {
  (void)state;
  assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
  assert_int_equal(compile(small), KGEN_OK);
  assert_false(has_no_child());
  kg_workers_stop();
  assert_true(has_no_child());
  use_script("kill -KILL $$");
  expect_failure(small, KGEN_ERROR_INTERNAL, "died");
  assert_true(has_no_child());
  assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 0), 0);
}

static void the_command_leaves_no_orphan(void **state) {
  (void)state;
  static const char example[] = KGEN_SOURCE_DIR "/examples/softmax.kir";
  const char *kgen = kg_program_in(&arena, kg_own_folder(&arena), "kgen");
  const char *const command[] = {kgen,         "compile", example, "--target=sm_80",
                                 "--emit=ptx", "-o",      "-",     NULL};
  assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
  assert_true(kg_run_program(command, &(kg_text){.arena = &arena}));
  assert_true(has_no_child());
  assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 0), 0);
}

static void the_worker_keeps_none_of_the_hosts_files(void **state) {
  (void)state;
  int ends[2] = {0};
  assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
  assert_int_equal(compile(small), KGEN_OK);
  close(ends[1]);
  assert_int_equal(read(ends[0], &(char){0}, 1), 0);
  close(ends[0]);
}

static void a_forked_host_has_its_own_worker_which_ends_with_it(void **state) {
  (void)state;
  use_real_worker();
  assert_int_equal(compile(small), KGEN_OK);
  pid_t parents = latest_worker(), child = fork();
  if (child == 0) {
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    _exit(compile(small) == KGEN_OK ? 0 : 1);
  }
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
  pid_t childs = latest_worker();
  assert_int_not_equal(childs, parents);
  expect_end_of(childs);
  assert_int_equal(compile(small), KGEN_OK);
  assert_int_equal(latest_worker(), childs);
}

static void compile_several(void *successes) {
  for (int i = 0; i < 4; i++)
    *(atomic_int *)successes += compile(small) == KGEN_OK;
}

static void threads_share_the_workers(void **state) {
  (void)state;
  kg_thread *threads[8];
  atomic_int successes = 0;
  for (size_t i = 0; i < KG_COUNT(threads); i++)
    assert_int_equal(kg_thread_start(compile_several, &successes, &threads[i]), KGEN_OK);
  for (size_t i = 0; i < KG_COUNT(threads); i++)
    kg_thread_join(threads[i]);
  assert_int_equal(successes, 4 * KG_COUNT(threads));
}

static int start_afresh(void **state) {
  (void)state;
  kg_workers_stop();
  return unsetenv("KGEN_LLVM") | unsetenv("KGEN_LLVM_TIMEOUT");
}

#define TEST(name) cmocka_unit_test_setup(name, start_afresh)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(a_death_leaves_a_reproducer),
      TEST(a_hang_is_cut_short),
      TEST(garbage_is_quoted),
      TEST(a_broken_reply_is_refused),
      TEST(a_stopped_worker_is_replaced),
      TEST(a_missing_worker_is_unavailable),
      TEST(a_failure_in_llvm_is_reported_and_survived),
      TEST(a_worker_is_kept_and_replaced_if_killed),
      TEST(the_host_gets_no_child_and_no_signal),
      TEST(signals_that_the_host_handles_do_not_end_a_job),
      TEST(a_host_that_inherits_workers_is_left_no_zombie),
      TEST(the_command_leaves_no_orphan),
      TEST(the_worker_keeps_none_of_the_hosts_files),
      TEST(a_forked_host_has_its_own_worker_which_ends_with_it),
      TEST(threads_share_the_workers),
  };
  if (!mkdtemp(folder) || setenv("TMPDIR", folder, 1) != 0)
    return 1;
  real_worker = kg_program_in(&arena, kg_own_folder(&arena), "kgen-llvm");
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  kg_run_program((const char *[]){"/bin/rm", "-r", folder, NULL}, &(kg_text){.arena = &arena});
  kg_arena_free(&arena);
  return failures;
}
