/* Pricing a merge or a recomputation, by making it on trial. */
#include "codegen/fuse/moves.h"

#include <math.h>

enum { MOST_ELEMENTS = 600 /* In a merged kernel. */ };

bool kg_add_distinct(int *items, int *count, int most, int item) {
  for (int i = 0; i < *count; i++)
    if (items[i] == item)
      return true;
  if (*count == most)
    return false;
  items[(*count)++] = item;
  return true;
}

kg_bar kg_begin_dissolving(const kg_groups *g, kg_value anchor, kg_move *m) {
  *m = (kg_move){{1, {g->owner[anchor]}}, anchor};
  if (g->roles[anchor])
    return KG_BAR_KEPT;
  if (kg_is_fold(g->function, anchor))
    return KG_BAR_FOLD;
  if (g->reads[anchor].count > KG_MOST_REREAD)
    return KG_BAR_READS;
  for (int i = 0; i < g->readers[anchor].count; i++) {
    kg_value reader = g->readers[anchor].items[i];
    if (g->roles[reader] == KG_ROLE_OPAQUE)
      return KG_BAR_LONER;
    if (!kg_add_distinct(m->changed.groups, &m->changed.count, KG_MOST_MERGED, g->owner[reader]))
      return KG_BAR_READERS;
  }
  return KG_BAR_NONE;
}

static void set_owner(kg_groups *g, const kg_list *anchors, int owner) {
  for (int i = 0; i < anchors->count; i++)
    g->owner[anchors->items[i]] = owner;
}

static kg_bar price_merge(kg_groups *g, kg_pricer *pricer, kg_move *m) {
  const int *groups = m->changed.groups;
  int items[KG_MOST_ANCHORS], count = 0;
  kg_list all = {items, 0, KG_MOST_ANCHORS};
  for (int i = 0; i < m->changed.count; i++) {
    if (kg_never_merges(g, groups[i]))
      return KG_BAR_LONER;
    count += g->groups[groups[i]].anchors.count;
  }
  if (count > KG_MOST_ANCHORS)
    return KG_BAR_ANCHORS;
  for (int i = 0; i < m->changed.count; i++) {
    const kg_group *group = &g->groups[groups[i]];
    for (int j = 0; j < group->anchors.count; j++)
      kg_list_insert(g->arena, &all, group->anchors.items[j]);
    m->saving += group->nanoseconds;
  }
  set_owner(g, &all, groups[0]);
  m->after[0] = kg_price(pricer, groups[0], &all, MOST_ELEMENTS);
  m->saving -= m->after[0].nanoseconds;
  for (int i = 1; i < m->changed.count; i++)
    set_owner(g, &g->groups[groups[i]].anchors, groups[i]);
  return KG_BAR_NONE;
}

static void price_dissolving(kg_groups *g, kg_pricer *pricer, kg_move *m) {
  g->owner[m->dissolved] = KG_INLINED;
  for (int i = 0; i < m->changed.count && isfinite(m->saving); i++) {
    const kg_group *group = &g->groups[m->changed.groups[i]];
    m->after[i] = kg_price(pricer, m->changed.groups[i], &group->anchors, MOST_ELEMENTS);
    m->saving += group->nanoseconds - m->after[i].nanoseconds;
  }
  g->owner[m->dissolved] = m->changed.groups[0];
}

kg_bar kg_price_move(kg_groups *g, kg_pricer *pricer, kg_move *m) {
  if (m->dissolved < 0)
    return price_merge(g, pricer, m);
  price_dissolving(g, pricer, m);
  return KG_BAR_NONE;
}
