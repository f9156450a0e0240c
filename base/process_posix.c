/* Helper programs on Linux, over a socket pair, which unlike a pipe can fail without a SIGPIPE. */
#define _GNU_SOURCE
#include "base/process.h"

#include "base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FIRST_FREE_DESCRIPTOR = 3, LAUNCH_STACK_BYTES = 32 << 10 };

static bool await(kg_channel channel, short events, int64_t deadline) {
  for (int64_t left = 0; (left = deadline - kg_now_ns()) > 0;) {
    int64_t milliseconds = (left / 1000000) + 1;
    struct pollfd wanted = {(int)channel.handle, events, 0};
    if (poll(&wanted, 1, milliseconds < INT_MAX ? (int)milliseconds : INT_MAX) > 0)
      return true;
  }
  return false;
}

static bool would_block(ssize_t moved) { return moved < 0 && (errno == EAGAIN || errno == EINTR); }

kg_transfer kg_channel_send(kg_channel channel, const void *bytes, size_t size, int64_t deadline) {
  for (size_t done = 0; done < size;) {
    ssize_t moved = send((int)channel.handle, (const char *)bytes + done, size - done,
                         MSG_DONTWAIT | MSG_NOSIGNAL);
    if (moved > 0)
      done += (size_t)moved;
    else if (!would_block(moved))
      return KG_TRANSFER_CLOSED;
    else if (!await(channel, POLLOUT, deadline))
      return KG_TRANSFER_LATE;
  }
  return KG_TRANSFER_DONE;
}

kg_transfer kg_channel_receive(kg_channel channel, void *bytes, size_t size, int64_t deadline) {
  for (size_t done = 0; done < size;) {
    ssize_t moved = recv((int)channel.handle, (char *)bytes + done, size - done, MSG_DONTWAIT);
    if (moved > 0)
      done += (size_t)moved;
    else if (!would_block(moved))
      return KG_TRANSFER_CLOSED;
    else if (!await(channel, POLLIN, deadline))
      return KG_TRANSFER_LATE;
  }
  return KG_TRANSFER_DONE;
}

typedef struct launch {
  const char *const *arguments;
  int stream; /* Becomes all three standard streams. */
  bool own_session;
  pid_t process;
  int error;
} launch;

typedef struct spawning {
  launch *job;
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
} spawning;

static int spawn_now(void *context) {
  spawning *s = context;
  s->job->error = posix_spawn(&s->job->process, s->job->arguments[0], &s->actions, &s->attributes,
                              (char *const *)s->job->arguments, environ);
  return 0;
}

/* The C library's clone, under the name that sanitizers do not mistake for a fork. */
extern int kg_clone(int (*body)(void *), void *stack, int flags, void *context,
                    ...) __asm__("__clone");

/* Spawns from a short-lived process that shares our memory and, having no exit signal, is hidden
 * from the host's waits. Where that is refused, the helper is an ordinary child. */
static void spawn_orphan(spawning *s) {
  _Alignas(16) char stack[LAUNCH_STACK_BYTES];
  sigset_t all, earlier;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &earlier);
  int middle = kg_clone(spawn_now, stack + sizeof stack, CLONE_VM | CLONE_VFORK, s);
  if (middle > 0)
    waitpid(middle, NULL, (int)__WCLONE);
  else
    spawn_now(s);
  pthread_sigmask(SIG_SETMASK, &earlier, NULL);
}

static void spawn(launch *job) {
  spawning s = {.job = job};
  sigset_t none, all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_init(&s.attributes);
  posix_spawnattr_setsigmask(&s.attributes, &none);
  posix_spawnattr_setsigdefault(&s.attributes, &all);
  posix_spawnattr_setflags(&s.attributes, (short)(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                                  (job->own_session ? POSIX_SPAWN_SETSID : 0)));
  posix_spawn_file_actions_init(&s.actions);
  for (int standard = 0; standard < FIRST_FREE_DESCRIPTOR && !job->error; standard++)
    job->error = posix_spawn_file_actions_adddup2(&s.actions, job->stream, standard);
  if (!job->error && job->own_session)
    spawn_orphan(&s);
  else if (!job->error)
    spawn_now(&s);
  posix_spawn_file_actions_destroy(&s.actions);
  posix_spawnattr_destroy(&s.attributes);
}

/* A host that has closed a standard stream must not find our socket in its place. */
static int lift(int descriptor) {
  if (descriptor >= FIRST_FREE_DESCRIPTOR)
    return descriptor;
  int lifted = fcntl(descriptor, F_DUPFD_CLOEXEC, FIRST_FREE_DESCRIPTOR);
  close(descriptor);
  return lifted;
}

kgen_status kg_helper_start(const char *path, kg_channel *channel) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return kg_fail(KGEN_ERROR_UNAVAILABLE, "cannot start %s: %s", path, strerror(errno));
  int ours = lift(ends[0]);
  /* In its own session, it is out of reach of the terminal's Ctrl-C. */
  launch job = {(const char *[]){path, NULL}, lift(ends[1]), .own_session = true};
  spawn(&job);
  close(job.stream);
  if (job.error) {
    close(ours);
    return kg_fail(KGEN_ERROR_UNAVAILABLE, "cannot start %s: %s", path, strerror(job.error));
  }
  *channel = (kg_channel){ours, job.process};
  return KGEN_OK;
}

/* Orphans come back to a host that is the init process or a subreaper. */
static bool is_our_child(pid_t helper) {
  siginfo_t state;
  return getsid(helper) == helper &&
         waitid(P_PID, (id_t)helper, &state, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void kg_helper_stop(kg_channel channel) {
  pid_t helper = (pid_t)channel.helper;
  bool must_reap = helper > 0 && is_our_child(helper);
  /* While its end is open it lives, so its number cannot yet be another process's. */
  struct pollfd hung_up = {(int)channel.handle, 0, 0};
  if (must_reap || (helper > 0 && poll(&hung_up, 1, 0) == 0))
    kill(-helper, SIGKILL);
  close((int)channel.handle);
  while (must_reap && waitpid(helper, NULL, 0) < 0 && errno == EINTR) {
  }
}

bool kg_helper_lacked_library(kg_channel channel) {
  (void)channel;
  return false;
}

static void end_with_host(void *context) {
  await(*(const kg_channel *)context, 0, KG_NO_DEADLINE);
  if (getpgrp() == getpid()) /* The group is then the helper and the programs that it runs. */
    kill(0, SIGKILL);
  _exit(0);
}

static void close_from(int first) {
  if (syscall(SYS_close_range, first, UINT_MAX, 0) != 0)
    for (int descriptor = first; descriptor < FD_SETSIZE; descriptor++)
      close(descriptor);
}

kgen_status kg_helper_attach(kg_channel *channel) {
  static kg_channel watched;
  struct stat input;
  if (fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode))
    return kg_fail(KGEN_ERROR_INVALID, "no host is on standard input");
  close_from(FIRST_FREE_DESCRIPTOR);
  *channel = watched = (kg_channel){fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, FIRST_FREE_DESCRIPTOR), 0};
  int sink = memfd_create("kgen-output", MFD_CLOEXEC);
  if (channel->handle < 0 || sink < 0 || chdir("/") != 0)
    return kg_fail(KGEN_ERROR_UNAVAILABLE, "cannot attach to the host: %s", strerror(errno));
  for (int standard = 0; standard < FIRST_FREE_DESCRIPTOR; standard++)
    dup2(sink, standard);
  close(sink);
  kg_thread *watcher = NULL;
  return kg_thread_start(end_with_host, &watched, &watcher);
}

void kg_helper_restart(kg_channel channel) {
  dup2((int)channel.handle, STDIN_FILENO);
  execv("/proc/self/exe", (char *[]){program_invocation_name, NULL});
  _exit(1);
}

/* The kernel's list of mappings has absolute paths, however the file was named when loaded. */
const char *kg_own_folder(kg_arena *arena) {
  char *line = KG_NEW(arena, char, PATH_MAX + 256), *path = NULL;
  FILE *mappings = fopen("/proc/self/maps", "re");
  uintptr_t here = (uintptr_t)kg_own_folder;
  while (mappings && !path && fgets(line, PATH_MAX + 256, mappings)) {
    char *rest = NULL;
    if (strtoull(line, &rest, 16) <= here && *rest == '-' && here < strtoull(rest + 1, NULL, 16))
      path = strchr(line, '/');
  }
  if (mappings)
    (void)fclose(mappings);
  if (!path)
    kg_raise(KGEN_ERROR_UNAVAILABLE, "cannot find kgen's own folder in /proc/self/maps");
  *strrchr(path, '/') = '\0';
  return path;
}

const char *kg_program_in(kg_arena *arena, const char *folder, const char *name) {
  const char *path = kg_format(arena, "%s/%s", folder, name);
  return access(path, X_OK) == 0 ? path : NULL;
}

const char *kg_program_on_path(kg_arena *arena, const char *name) {
  const char *path = NULL;
  for (const char *list = kg_environment("PATH"); list && *list && !path;) {
    int length = (int)strcspn(list, ":");
    if (*list == '/')
      path = kg_program_in(arena, kg_format(arena, "%.*s", length, list), name);
    list += length + (list[length] == ':');
  }
  return path;
}

static bool write_all(int descriptor, const char *bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t moved = write(descriptor, bytes + done, size - done);
    if (moved < 0 && errno != EINTR)
      return false;
    done += moved > 0 ? (size_t)moved : 0;
  }
  return true;
}

const char *kg_save_temporary(kg_arena *arena, const char *prefix, const void *bytes, size_t size) {
  const char *folder = kg_environment("TMPDIR");
  char *path = kg_format(arena, "%s/%sXXXXXX", folder ? folder : "/tmp", prefix);
  int descriptor = mkostemp(path, O_CLOEXEC);
  if (descriptor < 0)
    return NULL;
  bool written = write_all(descriptor, bytes, size);
  if (close(descriptor) == 0 && written)
    return path;
  unlink(path);
  return NULL;
}

kg_memory_file kg_memory_file_open(const void *bytes, size_t size) {
  int descriptor = memfd_create("kgen", 0);
  if (descriptor < 0 || !write_all(descriptor, bytes, size)) {
    int error = errno;
    if (descriptor >= 0)
      close(descriptor);
    kg_raise(KGEN_ERROR_IO, "cannot make a file in memory: %s", strerror(error));
  }
  kg_memory_file file = {.handle = descriptor};
  (void)snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", descriptor);
  return file;
}

void kg_memory_file_close(kg_memory_file file, kg_text *out) {
  char chunk[16 << 10];
  ssize_t size = 0;
  for (off_t at = 0; out && (size = pread((int)file.handle, chunk, sizeof chunk, at)) > 0;
       at += size)
    kg_append(out, chunk, (size_t)size);
  close((int)file.handle);
}

void kg_capture_output(void (*body)(void *context), void *context, kg_text *out) {
  kg_memory_file file = kg_memory_file_open(NULL, 0);
  int earlier = dup(STDOUT_FILENO);
  KG_ASSERT(earlier >= 0);
  dup2((int)file.handle, STDOUT_FILENO);
  body(context);
  dup2(earlier, STDOUT_FILENO);
  close(earlier);
  kg_memory_file_close(file, out);
}

bool kg_run_program(const char *const *arguments, kg_text *log) {
  kg_memory_file file = kg_memory_file_open(NULL, 0);
  launch job = {arguments, .stream = (int)file.handle};
  spawn(&job);
  int status = -1;
  while (!job.error && waitpid(job.process, &status, 0) < 0 && errno == EINTR) {
  }
  kg_memory_file_close(file, log);
  if (job.error)
    kg_print(log, "cannot start %s: %s", arguments[0], strerror(job.error));
  return status == 0;
}
