/* Ranking candidates by edit distance, and then by how long they agree at the start. */
#include "base/suggest.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST = 64, FARTHEST = 2 };

static int folded(char letter) { return letter >= 'A' && letter <= 'Z' ? letter + 32 : letter; }

/* The insertions, deletions and replacements that turn one word into the other, in any case. */
static size_t edit_distance(const char *a, const char *b) {
  size_t row[LONGEST + 1], length = strlen(b);
  if (length > LONGEST)
    return SIZE_MAX;
  for (size_t j = 0; j <= length; j++)
    row[j] = j;
  for (; *a; a++) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= length; j++) {
      size_t replaced = diagonal + (folded(*a) != folded(b[j - 1]));
      size_t shifted = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;
      diagonal = row[j];
      row[j] = replaced < shifted ? replaced : shifted;
    }
  }
  return row[length];
}

void kg_consider(kg_suggestion *nearest, const char *candidate) {
  size_t distance = edit_distance(nearest->name, candidate), shared = 0;
  if (distance > FARTHEST || distance >= strlen(candidate))
    return;
  while (candidate[shared] && folded(candidate[shared]) == folded(nearest->name[shared]))
    shared++;
  size_t score = (FARTHEST + 1 - distance) * (LONGEST + 1) + shared;
  if (score >= nearest->score) {
    nearest->best = score > nearest->score ? candidate : NULL;
    nearest->score = score;
  }
}

kg_hint kg_hint_of(const kg_suggestion *nearest) {
  kg_hint hint = {""};
  if (nearest->best)
    (void)snprintf(hint.text, sizeof hint.text, " (did you mean '%s'?)", nearest->best);
  return hint;
}
