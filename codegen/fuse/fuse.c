/* The greedy search. Each group in turn takes the move that saves most modelled time, while any
 * does: merging with a producer, a consumer or a sibling, or recomputing one of its anchors in the
 * groups that read it. A move counts only if the scheduler accepts every kernel that it changes.
 * Groups and candidates are bounded, so the search is linear in the graph. */
#include "codegen/fuse/price.h"

#include <math.h>

enum {
  MOST_ELEMENTS = 600, /* In a merged kernel. */
  MOST_ANCHORS = 48,
  THOROUGH_ANCHORS = 4,
  MOST_CANDIDATES = 8,
  MOST_REREAD = 6, /* Tensors read to recompute a value; past that, code only grows. */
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

/* A change to some groups: they merge, or else each computes the anchor `dissolved` for itself. */
typedef struct move {
  kg_merger changed;
  kg_value dissolved; /* -1 for a merge. */
  kg_group after[KG_MOST_MERGED];
  double saving;
} move;

static void set_owner(kg_groups *g, const kg_list *anchors, int owner) {
  for (int i = 0; i < anchors->count; i++)
    g->owner[anchors->items[i]] = owner;
}

static bool never_merges(const kg_groups *g, int group) { return g->roles[group] >= KG_ROLE_PATCH; }

static void price_merge(search *s, move *m) {
  kg_groups *g = &s->g;
  const int *groups = m->changed.groups;
  int items[MOST_ANCHORS], count = 0;
  kg_list all = {items, 0, MOST_ANCHORS};
  for (int i = 0; i < m->changed.count; i++) {
    if (never_merges(g, groups[i]))
      return;
    count += g->groups[groups[i]].anchors.count;
  }
  if (count > MOST_ANCHORS)
    return;
  for (int i = 0; i < m->changed.count; i++) {
    const kg_group *group = &g->groups[groups[i]];
    for (int j = 0; j < group->anchors.count; j++)
      kg_list_insert(g->arena, &all, group->anchors.items[j]);
    m->saving += group->nanoseconds;
  }
  set_owner(g, &all, groups[0]);
  m->after[0] = kg_price(&s->pricer, groups[0], &all, MOST_ELEMENTS);
  m->saving -= m->after[0].nanoseconds;
  for (int i = 1; i < m->changed.count; i++)
    set_owner(g, &g->groups[groups[i]].anchors, groups[i]);
}

static void price_dissolving(search *s, move *m) {
  kg_groups *g = &s->g;
  g->owner[m->dissolved] = KG_INLINED;
  for (int i = 0; i < m->changed.count && isfinite(m->saving); i++) {
    const kg_group *group = &g->groups[m->changed.groups[i]];
    m->after[i] = kg_price(&s->pricer, m->changed.groups[i], &group->anchors, MOST_ELEMENTS);
    m->saving += group->nanoseconds - m->after[i].nanoseconds;
  }
  g->owner[m->dissolved] = m->changed.groups[0];
}

static void consider(search *s, move m, move *best) {
  int key[KG_MOST_MERGED + 1] = {m.dissolved};
  kg_list versions = {key + 1, 0, KG_MOST_MERGED};
  for (int i = 0; i < m.changed.count; i++)
    kg_list_insert(s->g.arena, &versions, s->g.groups[m.changed.groups[i]].version);
  if (kg_map_find(&s->tried, key, sizeof key))
    return;
  (m.dissolved < 0 ? price_merge : price_dissolving)(s, &m);
  if (!(m.saving > 0))
    kg_map_slot(&s->tried, key, sizeof key);
  else if (m.saving > best->saving)
    *best = m;
}

static bool add_distinct(int *items, int *count, int most, int item) {
  for (int i = 0; i < *count; i++)
    if (items[i] == item)
      return true;
  if (*count == most)
    return false;
  items[(*count)++] = item;
  return true;
}

static void consider_dissolving(search *s, int group, kg_value anchor, move *best) {
  const kg_groups *g = &s->g;
  move m = {{1, {group}}, anchor};
  if (g->roles[anchor] || kg_is_fold(g->function, anchor) || g->reads[anchor].count > MOST_REREAD)
    return;
  for (int i = 0; i < g->readers[anchor].count; i++)
    if (g->roles[g->readers[anchor].items[i]] == KG_ROLE_OPAQUE ||
        !add_distinct(m.changed.groups, &m.changed.count, KG_MOST_MERGED,
                      g->owner[g->readers[anchor].items[i]]))
      return;
  if (m.changed.count > 1)
    consider(s, m, best);
}

typedef struct candidates {
  int count, groups[MOST_CANDIDATES + 1];
} candidates;

static void add_candidate(const kg_groups *g, candidates *c, int group) {
  if (group != KG_INLINED && !never_merges(g, group))
    add_distinct(c->groups, &c->count, MOST_CANDIDATES + 1, group);
}

/* Adds the groups of the next few readers, from `position` on, that are not this group's own. */
static void add_readers(const kg_groups *g, candidates *c, const kg_list *readers, int position,
                        int most) {
  for (int i = position; i < readers->count && i < position + MOST_ANCHORS && most; i++)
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

static bool is_led_by_product(const kg_groups *g, int group) {
  const kg_node *leader = kg_node_of(g->function, g->groups[group].leader);
  if (leader->op != KG_OP_REDUCE || g->roles[group] == KG_ROLE_OPAQUE)
    return false;
  const kg_node *summand = kg_node_of(g->function, leader->operands[0]);
  for (int i = 0; i < summand->operand_count && summand->op == KG_OP_MUL; i++)
    if (kg_node_of(g->function, summand->operands[i])->op == KG_OP_BROADCAST)
      return true;
  return false;
}

/* A group between two matrix products may gain from joining both where it gains from neither. */
static void consider_bridging(search *s, const candidates *partners, move *best) {
  for (int i = 1; i < partners->count; i++)
    for (int j = i + 1; j < partners->count && is_led_by_product(&s->g, partners->groups[i]); j++) {
      move m = {{2, {partners->groups[i], partners->groups[j]}}, -1};
      if (is_led_by_product(&s->g, partners->groups[j]) && kg_complete_merger(&s->g, &m.changed) &&
          m.changed.count > 2)
        consider(s, m, best);
    }
}

/* In the first round a group keeps what it has merged with, until the readers have had their turn:
 * a value that is stored as they want it may let them go. */
static bool improve(search *s, int group, int round) {
  kg_groups *g = &s->g;
  move best = {0};
  candidates partners = find_partners(g, group);
  const kg_list *anchors = &g->groups[group].anchors;
  /* Pricing a move takes as long as the group is large, so a large one takes the first that pays.
   */
  bool thorough = anchors->count <= THOROUGH_ANCHORS;
  for (int i = 1; i < partners.count && (thorough || !best.changed.count); i++) {
    move m = {{2, {group, partners.groups[i]}}, -1};
    if (kg_complete_merger(g, &m.changed))
      consider(s, m, &best);
  }
  bool keeps = round == 0 && anchors->count > 1 && kg_is_fold(g->function, g->groups[group].leader);
  for (int i = 0; i < anchors->count && !keeps && (thorough || !best.changed.count); i++)
    consider_dissolving(s, group, anchors->items[i], &best);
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
      while (s.g.groups[group].anchors.count && !never_merges(&s.g, group) &&
             improve(&s, group, round))
        improved = true;
    }
  }
  return kg_schedule_groups(&s.pricer, function);
}
