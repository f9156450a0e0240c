/* A program's file in memory, and errors that point into it. */
#ifndef KGEN_CLI_SOURCE_H
#define KGEN_CLI_SOURCE_H

#include "cli/messages.h"
#include "kgen/graph.h"

typedef struct source {
  const char *name; /* The path, or "<stdin>". */
  char *bytes;
  size_t size;
} source;

/* "-" is standard input. Release the source whatever the outcome. */
outcome source_read(source *file, const char *path);
void source_release(source *file);

/* Drops a byte order mark, and converts UTF-16. */
void source_make_utf8(source *file);

/* Prints "path:line:column: error: cause", over the line and a caret. */
void source_error(const source *file, kgen_location at, const char *cause);

/* The same for the library's latest failure, if `status` is one. */
outcome source_report(const source *file, kgen_status status);

/* Refuses a bundle, which holds no graph. */
outcome source_require_text(const source *file);
outcome source_parse(const source *file, kgen_graph **graph);

#endif
