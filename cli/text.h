/* Users' names and measured numbers, made fit to print. The caller frees each `char *`. */
#ifndef KGEN_CLI_TEXT_H
#define KGEN_CLI_TEXT_H

/* A copy with U+FFFD for each byte that is not UTF-8, as a file's name may have. */
char *valid_text(const char *text);

/* The same for control characters too, which terminals obey and XML forbids. */
char *printable_text(const char *text);

typedef struct figure {
  char text[32];
} figure;

/* To three digits or the whole part, with no exponent; "-" for what is no number. */
figure figure_text(double value);

#endif
