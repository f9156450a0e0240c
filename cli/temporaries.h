/* The command's temporary files so far, for an interrupt to remove. A name holds this process's
 * number, so one that is gone is no one else's, and the list need never change under a handler. */
#ifndef KGEN_CLI_TEMPORARIES_H
#define KGEN_CLI_TEMPORARIES_H

typedef struct temporary_file {
  const struct temporary_file *earlier;
  char *name;
} temporary_file;

/* Copies the name. Only the main thread calls this. */
void note_temporary(const char *name);

/* Safe in a signal handler, and on any thread. */
const temporary_file *newest_temporary(void);

#endif
