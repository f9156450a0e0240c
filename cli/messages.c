/* Printing errors and suggestions. */
#include "cli/messages.h"

#include "cli/platform.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void print_error(const char *place, const char *format, ...) {
  const char *no_colour = getenv("NO_COLOR");
  bool colour = platform_is_terminal(stderr) && !(no_colour && *no_colour);
  (void)fflush(stdout);
  (void)fprintf(
      stderr, colour ? "\033[1m%s: \033[31merror:\033[0m " : "%s: error: ", place ? place : "kgen");
  va_list arguments;
  va_start(arguments, format);
  (void)vfprintf(stderr, format, arguments);
  va_end(arguments);
  (void)fputc('\n', stderr);
}

void print_warning(const char *text) {
  (void)fflush(stdout);
  (void)fprintf(stderr, "kgen: warning: %s\n", text);
}

outcome outcome_of(kgen_status status) {
  switch (status) {
  case KGEN_OK: return SUCCEEDED;
  case KGEN_ERROR_INVALID:
  case KGEN_ERROR_UNSUPPORTED:
  case KGEN_ERROR_LIMIT: return BAD_INPUT;
  default: return FAILED;
  }
}

outcome report(const char *place, kgen_status status) {
  if (status != KGEN_OK)
    print_error(place, "%s", kgen_error_message());
  return outcome_of(status);
}

void print_suggestion(const kg_suggestion *nearest) {
  if (nearest->best)
    (void)fprintf(stderr, "Did you mean '%s'?\n", nearest->best);
}

void *allocate(size_t count, size_t size) {
  void *memory = calloc(count ? count : 1, size);
  if (!memory) {
    print_error(NULL, "out of memory");
    exit(FAILED);
  }
  return memory;
}

char *format_text(const char *format, ...) {
  va_list measuring, writing;
  va_start(measuring, format);
  va_copy(writing, measuring);
  size_t size = (size_t)vsnprintf(NULL, 0, format, measuring) + 1;
  char *text = allocate(size, 1);
  (void)vsnprintf(text, size, format, writing);
  va_end(writing);
  va_end(measuring);
  return text;
}
