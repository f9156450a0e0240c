/* The command's operating-system calls, for POSIX. */
#include "cli/platform.h"

#include "cli/messages.h"
#include "cli/temporaries.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static void end_by(int number) {
  for (const temporary_file *file = newest_temporary(); file; file = file->earlier)
    unlink(file->name);
  (void)signal(number, SIG_DFL);
  (void)raise(number);
}

/* A signal that the command was started to ignore stays so. */
static void handle(int number, void (*handler)(int)) {
  struct sigaction old, wanted = {.sa_handler = handler, .sa_flags = SA_RESTART};
  if (sigaction(number, NULL, &old) == 0 && old.sa_handler != SIG_IGN)
    sigaction(number, &wanted, NULL);
}

void platform_start(void) {
  static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
  for (size_t i = 0; i < COUNT(endings); i++)
    handle(endings[i], end_by);
  (void)signal(SIGXFSZ, SIG_IGN);
  /* The library then reaps its workers. A container's init process may never do so. */
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static volatile sig_atomic_t interrupt, interrupted_at;

/* A program such as `timeout` sends two at once. */
static void note_interrupt(int number) {
  sig_atomic_t now = (sig_atomic_t)(time(NULL) % 1000000);
  if (!interrupt) {
    interrupt = number;
    interrupted_at = now;
  } else if (now - interrupted_at > 1) {
    end_by(number);
  }
}

void platform_defer_interrupts(bool defers) {
  handle(SIGINT, defers ? note_interrupt : end_by);
  handle(SIGTERM, defers ? note_interrupt : end_by);
}

bool platform_was_interrupted(void) { return interrupt; }

void platform_end_as_interrupted(void) {
  (void)fflush(NULL);
  (void)raise(interrupt);
  exit(128 + interrupt);
}

double platform_now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

bool platform_is_terminal(FILE *stream) { return isatty(fileno(stream)); }

int64_t platform_file_size(FILE *stream) {
  struct stat file;
  return fstat(fileno(stream), &file) == 0 && S_ISREG(file.st_mode) ? file.st_size : -1;
}

bool platform_seek(FILE *stream, int64_t offset) { return fseeko(stream, offset, SEEK_SET) == 0; }

static bool names_file(const char *path, const struct stat *file) {
  struct stat named;
  return stat(path, &named) == 0 && named.st_dev == file->st_dev && named.st_ino == file->st_ino;
}

bool platform_same_file(const char *a, const char *b) {
  struct stat file;
  return stat(a, &file) == 0 && S_ISREG(file.st_mode) && names_file(b, &file);
}

bool platform_is_standard_output(const char *path) {
  struct stat file;
  return fstat(STDOUT_FILENO, &file) == 0 && names_file(path, &file);
}

bool platform_is_stream(const char *path) {
  struct stat file;
  return (stat(path, &file) == 0 && !S_ISREG(file.st_mode)) || strcmp(path, "/dev/stderr") == 0 ||
         strstr(path, "/dev/fd/") == path || strstr(path, "/proc/self/fd/") == path;
}

char *platform_follow_links(const char *path) {
  char *resolved = realpath(path, NULL);
  return resolved ? resolved : format_text("%s", path);
}

FILE *platform_create_beside(const char *path, char **temporary) {
  struct stat existing;
  bool exists = stat(path, &existing) == 0;
  *temporary = NULL;
  if (exists && access(path, W_OK) != 0)
    return NULL;
  const char *slash = strrchr(path, '/');
  int folder_length = slash ? (int)(slash - path) + 1 : 0;
  for (int attempt = 0;; attempt++) {
    char *name = format_text("%.*s.kgen-%ld-%d.tmp", folder_length, path, (long)getpid(), attempt);
    FILE *stream = fopen(name, "wbx");
    if (stream) {
      if (exists)
        (void)fchmod(fileno(stream), existing.st_mode & 0777);
      note_temporary(name);
      *temporary = name;
      return stream;
    }
    int cause = errno;
    free(name);
    errno = cause;
    if (cause != EEXIST)
      return NULL;
  }
}

bool platform_replace(const char *from, const char *to) { return rename(from, to) == 0; }

void platform_remove(const char *path) { (void)remove(path); }
