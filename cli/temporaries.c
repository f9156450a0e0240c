/* The list of temporary files. */
#include "cli/temporaries.h"

#include "cli/messages.h"

static const temporary_file *_Atomic newest;

void note_temporary(const char *name) {
  temporary_file *noted = allocate(1, sizeof *noted);
  *noted = (temporary_file){newest, format_text("%s", name)};
  newest = noted;
}

const temporary_file *newest_temporary(void) { return newest; }
