/* Exit statuses, and the errors that lead to them. Whoever first meets a failure prints it. */
#ifndef KGEN_CLI_MESSAGES_H
#define KGEN_CLI_MESSAGES_H

#include "base/suggest.h"
#include "kgen/status.h"

#include <stddef.h>

#if defined(__MINGW32__) && !defined(__clang__)
#define PRINTF_LIKE(string, first) __attribute__((format(gnu_printf, string, first)))
#elif defined(__GNUC__)
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#else
#define PRINTF_LIKE(string, first)
#endif

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* The exit status. */
typedef enum outcome { SUCCEEDED = 0, FAILED = 1, BAD_INPUT = 2 } outcome;

#define TRY(call)                                                                                  \
  do {                                                                                             \
    outcome tried_ = (call);                                                                       \
    if (tried_ != SUCCEEDED)                                                                       \
      return tried_;                                                                               \
  } while (0)

static inline outcome worse(outcome a, outcome b) { return a > b ? a : b; }

/* Prints "place: error: cause". A null place is the command itself. */
void print_error(const char *place, const char *format, ...) PRINTF_LIKE(2, 3);
#define BAD_INPUT_AT(place, ...) (print_error(place, __VA_ARGS__), BAD_INPUT)

void print_warning(const char *text);

outcome outcome_of(kgen_status status);

/* Prints the library's message if `status` is a failure. */
outcome report(const char *place, kgen_status status);

/* Prints "did you mean" if any candidate came near. */
void print_suggestion(const kg_suggestion *nearest);

/* For bookkeeping, not for tensors: these end the process when memory runs out. */
void *allocate(size_t count, size_t size);
char *format_text(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
