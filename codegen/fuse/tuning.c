/* Schedules a group again, under the choices that were tuned for its form. */
#include "codegen/fuse/tuning.h"

#include <stdlib.h>
#include <string.h>

static int by_form(const void *form, const void *tuned) {
  int32_t a = *(const int32_t *)form, b = ((const kg_tuned_form *)tuned)->form;
  return (a > b) - (a < b);
}

void kg_apply_tuning(kg_arena *arena, const kg_group_view *view, const kg_schedule_options *options,
                     kg_part *part) {
  kg_tuning *tuning = options->tuning;
  if (part->form > tuning->groups.count)
    KG_PUSH(arena, tuning->groups, *view);
  const kg_tuned_form *tuned = tuning->count
                                   ? bsearch(&(int32_t){part->form}, tuning->forms,
                                             (size_t)tuning->count, sizeof *tuning->forms, by_form)
                                   : NULL;
  if (tuned) {
    kg_schedule_options steered = *options;
    steered.steering = &(kg_steering){tuned->choices};
    part->nests = kg_schedule_group(arena, view, &steered, NULL);
    if (memcmp(&steered.steering->taken, &tuned->choices, sizeof tuned->choices) != 0)
      kg_raise(KGEN_ERROR_INVALID, "it makes a choice that the scheduler does not offer");
  }
  for (int i = 0; i < part->nests.count; i++) {
    part->nests.items[i].form = part->form;
    part->nests.items[i].is_tuned = tuned != NULL;
  }
}
