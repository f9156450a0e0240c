/* The values of --sweep: a list of sizes and ranges. */
#include "cli/bench.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Moves past a size, or returns -1. */
static int64_t read_size(const char **text) {
  if (**text < '0' || **text > '9')
    return -1;
  char *end = NULL;
  errno = 0;
  int64_t value = strtoll(*text, &end, 10);
  *text = end;
  return errno ? -1 : value;
}

static bool skip(const char **text, char mark) {
  bool found = **text == mark;
  *text += found;
  return found;
}

outcome sweep_parse(const char *text, sweep *sizes) {
  const char *next = text + strcspn(text, "=");
  sizes->name = format_text("%.*s", (int)(next - text), text);
  bool valid = next > text && skip(&next, '=');
  do {
    int64_t low = read_size(&next), high = skip(&next, ':') ? read_size(&next) : low;
    bool doubles = !skip(&next, ':');
    int64_t step = doubles ? 1 : read_size(&next);
    valid &= low >= 0 && high >= low && step > 0;
    for (int64_t value = low; valid; value += step) {
      if (sizes->count == LONGEST_SWEEP)
        return BAD_INPUT_AT(NULL, "--sweep takes at most %d sizes", LONGEST_SWEEP);
      sizes->values[sizes->count++] = value;
      step = doubles && value > 0 ? value : step;
      if (step > high - value)
        break;
    }
  } while (valid && skip(&next, ','));
  if (valid && !*next)
    return SUCCEEDED;
  return BAD_INPUT_AT(
      NULL,
      "--sweep takes a name and sizes, as in rows=8,100, rows=64:4096 (doubling) or "
      "rows=100:500:100, not '%s'",
      text);
}
