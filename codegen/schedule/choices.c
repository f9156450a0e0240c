/* The scheduler's choices: the best ones, random ones for tests, or those that tuning asks for. */
#include "codegen/schedule/survey.h"

#include "base/hash.h"
#include "ir/expr_form.h"

#include <math.h>

enum { LEEWAY_STEPS = 4, FULL_DOUBT = 128 };

static unsigned next_random(kg_survey *s) {
  s->random = (s->random * 6364136223846793005U + 1442695040888963407U) | 1;
  return (unsigned)(s->random >> 33);
}

/* For a choice that has so many others below and above the best. */
static int next_step(kg_steering *steering, int below, int above) {
  if (!steering || steering->count == KG_MOST_CHOICES)
    return 0;
  int at = steering->count++;
  int step = (int)kg_least(kg_greatest(steering->asked.steps[at], -below), above);
  steering->taken.steps[at] = (int8_t)step;
  return step;
}

/* How many of least, 2 least, 4 least and so on are at most `most`. */
static int count_powers(int64_t least, int64_t most) {
  int count = 0;
  while (least << count <= most)
    count++;
  return count;
}

int kg_vary(kg_survey *s, int best, int least, int most) {
  if (s->random)
    return least << next_random(s) % (unsigned)kg_greatest(count_powers(least, most), 1);
  if (!s->steering)
    return best;
  int below = count_powers(least, best - 1), reached = count_powers(least, best);
  int step =
      next_step(s->steering, below, (int)kg_greatest(count_powers(least, most) - reached, 0));
  return step ? least << (step < 0 ? below + step : reached + step - 1) : best;
}

bool kg_decide(kg_survey *s, bool best) {
  return s->random ? next_random(s) & 1 : best != next_step(s->steering, 0, 1);
}

double kg_leeway(kg_survey *s) {
  int step = next_step(s->steering, LEEWAY_STEPS, LEEWAY_STEPS);
  return ldexp(step % 2 ? 1.5 : 1, (step + LEEWAY_STEPS) / 2 - LEEWAY_STEPS / 2);
}

double kg_doubt(const kg_survey *s, double time, const void *option, size_t size) {
  if (!s->steering || !s->steering->asked.doubt)
    return time;
  uint64_t words[] = {kg_hash(option, size), s->steering->asked.doubt};
  s->steering->taken.doubt = s->steering->asked.doubt;
  double share = ldexp((double)(kg_hash(words, sizeof words) >> 11), -53);
  return time * (1 + share * s->steering->asked.doubt / FULL_DOUBT);
}
