/* What the command needs from the operating system beyond standard C. */
#ifndef KGEN_CLI_PLATFORM_H
#define KGEN_CLI_PLATFORM_H

#include "base/entry.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Makes a write past the file size limit fail, where it would end the process, and a Windows
 * console show UTF-8. */
void platform_start(void);

/* As fopen, with the path in UTF-8 on every system. */
static inline FILE *platform_open(const char *path, const char *mode) {
  return kg_fopen(path, mode);
}

/* While they are deferred, Ctrl-C is only noted, unless it was noted a while ago. So is SIGTERM. */
void platform_defer_interrupts(bool defers);
bool platform_was_interrupted(void);
/* Ends the process as the interrupt would have, so that a script that ran it stops too. */
_Noreturn void platform_end_as_interrupted(void);

double platform_now_ms(void);
bool platform_is_terminal(FILE *stream);

/* The size of a regular file; -1 for a pipe or a device. */
int64_t platform_file_size(FILE *stream);
bool platform_seek(FILE *stream, int64_t offset);

bool platform_same_file(const char *a, const char *b);
bool platform_is_standard_output(const char *path);

/* Whether `path` names a device, a pipe or an open descriptor, which a rename would destroy. */
bool platform_is_stream(const char *path);

/* The file that `path` leads to through links, or a copy of `path`. The caller frees it. */
char *platform_follow_links(const char *path);

/* Creates a file beside `path`, with its permissions if it exists, and sets `*temporary` to the new
 * name, which the caller frees. Returns null with errno set. */
FILE *platform_create_beside(const char *path, char **temporary);
/* Renames a file, over any that is there. Sets errno when it fails. */
bool platform_replace(const char *from, const char *to);
void platform_remove(const char *path);

#endif
