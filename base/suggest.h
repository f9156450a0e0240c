/* Finding the name that a mistyped one was meant to be. The command compiles this in too. */
#ifndef KG_BASE_SUGGEST_H
#define KG_BASE_SUGGEST_H

#include <stddef.h>

/* Set `name` and zero the rest. `best` is null while no candidate is both near and the nearest. */
typedef struct kg_suggestion {
  const char *name, *best;
  size_t score;
} kg_suggestion;

void kg_consider(kg_suggestion *nearest, const char *candidate);

/* " (did you mean 'best'?)", or an empty text. */
typedef struct kg_hint {
  char text[96];
} kg_hint;

kg_hint kg_hint_of(const kg_suggestion *nearest);

#endif
