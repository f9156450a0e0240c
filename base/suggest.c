/* Ranking candidates by edit distance, and then by how long they agree at the start. */
#include "base/suggest.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST = 64, FARTHEST = 2 };

static int folded(char letter) { return letter >= 'A' && letter <= 'Z' ? letter + 32 : letter; }

static bool alike(char a, char b) { return folded(a) == folded(b); }
static size_t least(size_t a, size_t b) { return a < b ? a : b; }

/* The insertions, deletions, replacements and swaps of neighbours that turn one word into the
 * other, in any case. Three rows of the usual table take turns. */
static size_t edit_distance(const char *a, const char *b) {
  size_t rows[3][LONGEST + 1] = {{0}}, length = strlen(b), i = 1;
  if (length > LONGEST)
    return SIZE_MAX;
  for (size_t j = 0; j <= length; j++)
    rows[0][j] = j;
  for (; a[i - 1]; i++) {
    size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *twice_above = rows[(i + 1) % 3];
    row[0] = i;
    for (size_t j = 1; j <= length; j++) {
      row[j] = least(above[j - 1] + !alike(a[i - 1], b[j - 1]), least(above[j], row[j - 1]) + 1);
      if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
        row[j] = least(row[j], twice_above[j - 2] + 1);
    }
  }
  return rows[(i - 1) % 3][length];
}

void kg_consider(kg_suggestion *nearest, const char *candidate) {
  size_t distance = edit_distance(nearest->name, candidate), shared = 0;
  if (distance > FARTHEST || distance >= strlen(candidate) ||
      (nearest->best && strcmp(nearest->best, candidate) == 0))
    return;
  while (candidate[shared] && alike(candidate[shared], nearest->name[shared]))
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
