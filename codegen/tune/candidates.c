/* What to try next for a form: the best schedule with one choice moved, the cost model's
 * runners-up, and when those are spent, a few random jumps. Each is only scheduled here, which is
 * cheap, so that those that change nothing, repeat another or look hopeless are never compiled. */
#include "codegen/tune/tuner.h"

#include <math.h>

enum {
  LONGEST_MOVE = 2,
  MOST_RUNNERS_UP = 10,
  MOST_JUMPS = 12,
  DRAWS_FOR_A_JUMP = 16,
  MOVES_IN_A_JUMP = 3,
  HOPELESS = 3 /* Times the best's modelled time. */
};

typedef struct sketch {
  kg_tuner *t;
  kg_candidate candidate;
  int choice_count;
  double ns;
} sketch;

static void schedule(void *context) {
  sketch *s = context;
  kg_compilation *c = s->t->c;
  kg_steering steering = {s->candidate.choices};
  kg_schedule_options options = {&c->targets.items->target, c->options.strict != 0,
                                 .steering = &steering};
  kg_arena_reset(&c->scratch);
  kg_nests nests = kg_schedule_group(
      &c->scratch, &c->records->tuning.groups.items[s->candidate.form - 1], &options, NULL);
  kg_text text = {.arena = &c->scratch};
  for (int i = 0; i < nests.count; i++) {
    const kg_schedule *made = &nests.items[i].schedule;
    kg_print(&text, "%d %d ", made->lane_axis, made->staged_axis);
    kg_print_schedule(&text, &nests.items[i]);
    s->ns += nests.items[i].nanoseconds;
  }
  s->candidate.choices = steering.taken;
  s->candidate.schedule = kg_hash128(text.data, text.size);
  s->choice_count = steering.count;
}

/* Its time is infinite if the scheduler refuses. */
static sketch sketch_of(kg_tuner *t, kg_candidate candidate) {
  sketch s = {t, candidate};
  kgen_status status = kg_try(schedule, &s);
  if (status == KGEN_ERROR_OUT_OF_MEMORY)
    kg_reraise(status);
  s.ns = status == KGEN_OK ? s.ns : INFINITY;
  return s;
}

/* Returns whether it is new, and worth a try. */
static bool offer(kg_tuner *t, kg_frontier *f, sketch s) {
  s.candidate.modelled = s.ns / f->best_ns;
  if (!(s.candidate.modelled <= HOPELESS) ||
      kg_map_find(&f->tried, &s.candidate.schedule, sizeof(kg_digest)))
    return false;
  for (int i = 0; i < f->waiting.count; i++)
    if (kg_same_digest(f->waiting.items[i].schedule, s.candidate.schedule))
      return false;
  KG_PUSH(t->arena, f->waiting, s.candidate);
  return true;
}

static void make_move(kg_choices *choices, int move, int length) {
  int8_t *step = &choices->steps[move / 2];
  *step = (int8_t)(*step + (move % 2 ? -length : length));
}

static void list_neighbours(kg_tuner *t, kg_frontier *f, int form, const kg_choices *choices) {
  sketch best = sketch_of(t, (kg_candidate){form, *choices});
  kg_map_slot(&f->tried, &best.candidate.schedule, sizeof(kg_digest));
  f->best_ns = best.ns;
  f->waiting.count = f->moves.count = f->jumps = 0;
  for (int length = 1; length <= LONGEST_MOVE; length++)
    for (int move = 0; move < 2 * best.choice_count; move++) {
      kg_candidate next = {form, *choices, .move = move, .length = length};
      make_move(&next.choices, move, length);
      sketch s = sketch_of(t, next);
      offer(t, f, s);
      if (length == 1 && s.ns <= HOPELESS * best.ns &&
          !kg_same_digest(s.candidate.schedule, best.candidate.schedule))
        KG_PUSH(t->arena, f->moves, move);
    }
  for (int doubt = 0, found = 0; doubt <= UINT8_MAX && found < MOST_RUNNERS_UP; doubt++) {
    kg_candidate next = {form, *choices, .move = KG_DOUBTING, .length = found};
    next.choices.doubt = (uint8_t)doubt;
    sketch s = sketch_of(t, next);
    found += offer(t, f, s);
    if (s.candidate.choices.doubt != doubt)
      break;
  }
  f->is_current = true;
}

static unsigned draw(kg_tuner *t, int count) {
  t->random = t->random * 6364136223846793005U + 1442695040888963407U;
  return (unsigned)(t->random >> 33) % (unsigned)count;
}

static void jump(kg_tuner *t, kg_frontier *f, int form, const kg_choices *choices) {
  for (int i = 0; i < DRAWS_FOR_A_JUMP && f->moves.count && !f->waiting.count; i++) {
    kg_candidate next = {form, *choices, .move = KG_JUMPING};
    for (int j = 0; j < MOVES_IN_A_JUMP; j++)
      make_move(&next.choices, f->moves.items[draw(t, f->moves.count)], 1);
    offer(t, f, sketch_of(t, next));
  }
}

/* The model's guess, and what the same move gave last time. Ties go to the shorter move. */
static double promise_of(const kg_frontier *f, const kg_candidate *c) {
  double outcome = c->move < KG_DOUBTING && f->outcomes[c->move] > 0 ? f->outcomes[c->move] : 1;
  double distance = c->move == KG_DOUBTING ? 0.01 * c->length : 0.05 * (c->length - 1);
  return sqrt(c->modelled) * outcome * (1 + distance);
}

bool kg_next_candidate(kg_tuner *t, int form, const kg_choices *best, kg_candidate *candidate) {
  if (!t->frontiers[form]) {
    t->frontiers[form] = KG_NEW(t->arena, kg_frontier, 1);
    t->frontiers[form]->tried.arena = t->arena;
  }
  kg_frontier *f = t->frontiers[form];
  if (!f->is_current)
    list_neighbours(t, f, form, best);
  if (!f->waiting.count && f->jumps < MOST_JUMPS) {
    jump(t, f, form, best);
    f->jumps = f->waiting.count ? f->jumps + 1 : MOST_JUMPS;
  }
  if (!f->waiting.count)
    return false;
  kg_candidate *waiting = f->waiting.items, *first = waiting;
  for (int i = 1; i < f->waiting.count; i++)
    first = promise_of(f, &waiting[i]) < promise_of(f, first) ? &waiting[i] : first;
  *candidate = *first;
  *first = waiting[--f->waiting.count];
  kg_map_slot(&f->tried, &candidate->schedule, sizeof(kg_digest));
  return true;
}

void kg_note_outcome(kg_tuner *t, const kg_candidate *candidate, double share) {
  t->frontiers[candidate->form]->outcomes[candidate->move] = (float)share;
}

void kg_note_new_best(kg_tuner *t, int form) { t->frontiers[form]->is_current = false; }
