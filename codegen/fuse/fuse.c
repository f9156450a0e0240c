/* The greedy search. Each group in turn takes the move that saves most modelled time, while any
 * does: merging with a producer, a consumer or a sibling, or recomputing one of its anchors in the
 * groups that read it. A move counts only if the scheduler accepts every kernel that it changes.
 * Groups and candidates are bounded, so the search is linear in the graph. */
#include "codegen/fuse/cuts.h"
#include "codegen/fuse/moves.h"

#include <math.h>

enum {
  THOROUGH_ANCHORS = 4,
  MOST_CANDIDATES = 8,
  NEAREST_READERS = 2,
  MOST_ROUNDS = 3,
  REPORT_INTERVAL = 256
};

typedef struct search {
  kg_groups g;
  kg_pricer pricer;
  kg_map tried; /* Moves that saved nothing, with the versions of their groups. */
  int versions;
} search;

static void consider(search *s, kg_move m, kg_move *best) {
  int key[KG_MOST_MERGED + 1] = {m.dissolved};
  kg_list versions = {key + 1, 0, KG_MOST_MERGED};
  for (int i = 0; i < m.changed.count; i++)
    kg_list_insert(s->g.arena, &versions, s->g.groups[m.changed.groups[i]].version);
  if (kg_map_find(&s->tried, key, sizeof key))
    return;
  (void)kg_price_move(&s->g, &s->pricer, &m);
  if (!(m.saving > 0))
    kg_map_slot(&s->tried, key, sizeof key);
  else if (m.saving > best->saving)
    *best = m;
}

static void consider_dissolving(search *s, kg_value anchor, kg_move *best) {
  kg_move m;
  if (!kg_begin_dissolving(&s->g, anchor, &m) && m.changed.count > 1)
    consider(s, m, best);
}

typedef struct candidates {
  int count, groups[MOST_CANDIDATES + 1];
} candidates;

static void add_candidate(const kg_groups *g, candidates *c, int group) {
  if (group != KG_INLINED && !kg_never_merges(g, group))
    kg_add_distinct(c->groups, &c->count, MOST_CANDIDATES + 1, group);
}

/* Adds the groups of the next few readers, from `position` on, that are not this group's own. */
static void add_readers(const kg_groups *g, candidates *c, const kg_list *readers, int position,
                        int most) {
  for (int i = position; i < readers->count && i < position + KG_MOST_ANCHORS && most; i++)
    if (g->owner[readers->items[i]] != c->groups[0]) {
      add_candidate(g, c, g->owner[readers->items[i]]);
      most--;
    }
}

static candidates find_partners(const kg_groups *g, int group) {
  const kg_list *anchors = &g->groups[group].anchors;
  candidates c = {1, {group}};
  for (int i = 0; i < anchors->count; i++)
    add_readers(g, &c, &g->readers[anchors->items[i]], 0, MOST_CANDIDATES / 2);
  for (int i = anchors->count - 1; i >= 0 && c.count <= MOST_CANDIDATES; i--) {
    const kg_list *reads = &g->reads[anchors->items[i]];
    for (int j = 0; j < reads->count; j++) {
      const kg_list *siblings = &g->readers[reads->items[j]];
      add_candidate(g, &c, g->owner[reads->items[j]]);
      add_readers(g, &c, siblings, kg_list_find(siblings, anchors->items[i]), NEAREST_READERS);
    }
  }
  return c;
}

int kg_repeated_factors(const kg_function *function, const kg_node *reduce) {
  const kg_node *summand = kg_node_of(function, reduce->operands[0]);
  int count = 0;
  for (int i = 0; i < summand->operand_count && summand->op == KG_OP_MUL; i++)
    count += kg_node_of(function, summand->operands[i])->op == KG_OP_BROADCAST;
  return count;
}

static bool is_led_by_product(const kg_groups *g, int group) {
  const kg_node *leader = kg_node_of(g->function, g->groups[group].leader);
  return leader->op == KG_OP_REDUCE && g->roles[group] != KG_ROLE_OPAQUE &&
         kg_repeated_factors(g->function, leader);
}

/* A group between two matrix products may gain from joining both where it gains from neither. */
static void consider_bridging(search *s, const candidates *partners, kg_move *best) {
  for (int i = 1; i < partners->count; i++)
    for (int j = i + 1; j < partners->count && is_led_by_product(&s->g, partners->groups[i]); j++) {
      kg_move m = {{2, {partners->groups[i], partners->groups[j]}}, -1};
      if (is_led_by_product(&s->g, partners->groups[j]) && kg_complete_merger(&s->g, &m.changed) &&
          m.changed.count > 2)
        consider(s, m, best);
    }
}

/* In the first round a group keeps what it has merged with, until the readers have had their turn:
 * a value that is stored as they want it may let them go. */
static bool improve(search *s, int group, int round) {
  kg_groups *g = &s->g;
  kg_move best = {0};
  candidates partners = find_partners(g, group);
  const kg_list *anchors = &g->groups[group].anchors;
  /* Pricing a move takes as long as the group is large, so a large one takes the first that pays.
   */
  bool thorough = anchors->count <= THOROUGH_ANCHORS;
  for (int i = 1; i < partners.count && (thorough || !best.changed.count); i++) {
    kg_move m = {{2, {group, partners.groups[i]}}, -1};
    if (kg_complete_merger(g, &m.changed))
      consider(s, m, &best);
  }
  bool keeps = round == 0 && anchors->count > 1 && kg_is_fold(g->function, g->groups[group].leader);
  for (int i = 0; i < anchors->count && !keeps && (thorough || !best.changed.count); i++)
    consider_dissolving(s, anchors->items[i], &best);
  if (!best.changed.count)
    consider_bridging(s, &partners, &best);
  if (!best.changed.count)
    return false;
  if (best.dissolved < 0)
    kg_merge_groups(g, best.changed);
  else
    kg_dissolve_anchor(g, best.dissolved);
  for (int i = 0; i < best.changed.count; i++) {
    kg_group *changed = &g->groups[best.changed.groups[i]];
    changed->leader = best.after[i].leader;
    changed->nanoseconds = best.after[i].nanoseconds;
    changed->version = ++s->versions;
  }
  return true;
}

static bool price_all(search *s) {
  for (int group = 0; group < s->g.function->nodes.count; group++) {
    kg_group *start = &s->g.groups[group];
    kg_group priced = kg_price(&s->pricer, group, &start->anchors, 0);
    if (isinf(priced.nanoseconds))
      return false;
    start->leader = priced.leader;
    start->nanoseconds = priced.nanoseconds;
    start->version = ++s->versions;
  }
  return true;
}

kg_fused kg_fuse(kg_fusion *fusion, const kg_function *function, const kg_function *model,
                 const kg_role *roles) {
  const kg_function *searched = model ? model : function;
  if (model)
    kg_check_model(function, model);
  search s = {kg_find_anchors(searched, roles, false),
              {fusion, &s.g, kg_forms_begin(&fusion->node_forms, searched)},
              {.arena = searched->arena}};
  if (!price_all(&s)) {
    s.pricer.fine = true;
    s.g = kg_find_anchors(searched, roles, true);
    if (!price_all(&s))
      kg_reraise(KGEN_ERROR_LIMIT);
  }
  bool improved = true;
  for (int round = 0; round < MOST_ROUNDS && improved; round++) {
    improved = false;
    for (int group = 0, count = searched->nodes.count; group < count; group++) {
      if (round == 0 && group % REPORT_INTERVAL == 0)
        kg_report(fusion->progress, "ops fused", group, count);
      while (s.g.groups[group].anchors.count && !kg_never_merges(&s.g, group) &&
             improve(&s, group, round))
        improved = true;
    }
  }
  kg_fused fused = kg_schedule_groups(&s.pricer, function);
  if (fusion->options.cuts)
    kg_note_cuts(&s.g, &s.pricer, fused);
  return fused;
}
