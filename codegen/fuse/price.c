/* Indexes and schedules groups: on trial, to price them, and for good once the search is over. */
#include "codegen/fuse/price.h"

#include "base/hash.h"
#include "codegen/fuse/tuning.h"

#include <math.h>
#include <string.h>

enum { HEAVIEST_INDEX = 160, MOST_LEADERS = 3 };

/* Whether another group would read the anchor, looking through one that is being dissolved. */
static bool is_read_outside(const kg_groups *g, kg_value anchor, int group) {
  const kg_list *readers = &g->readers[anchor];
  for (int i = 0; i < readers->count; i++) {
    int owner = g->owner[readers->items[i]];
    if (owner == KG_INLINED ? is_read_outside(g, readers->items[i], group) : owner != group)
      return true;
  }
  return false;
}

kg_nests kg_schedule_group(kg_arena *arena, const kg_group_view *view,
                           const kg_schedule_options *options, const kg_nests *like) {
  if (!view->patches)
    return kg_schedule_kernel(kg_index_group(arena, view), options, like);
  /* However large its buffer, a patch writes little, and that is often read next. */
  kg_nests nests = kg_schedule_kernel(kg_index_patch(arena, view), options, like);
  nests.items[0].streams = kg_const(nests.items[0].kernel->exprs, 0);
  return nests;
}

typedef struct trial {
  const kg_schedule_options *options;
  kg_arena *arena;
  kg_group_view view;
  kg_nests nests;
} trial;

static void run_trial(void *context) {
  trial *t = context;
  t->nests = kg_schedule_group(t->arena, &t->view, t->options, NULL);
}

static kg_group_view view_of(const kg_groups *g, kg_arena *arena, int group,
                             const kg_list *anchors) {
  kg_value *stored = KG_NEW(arena, kg_value, anchors->count);
  kg_group_view view = {g->function, g->owner, group, stored, .leader = g->groups[group].leader};
  view.patches = g->roles[group] == KG_ROLE_PATCH;
  for (int i = 0; i < anchors->count; i++) {
    kg_value anchor = anchors->items[i];
    if (g->owner[anchor] == group && (g->roles[anchor] || is_read_outside(g, anchor, group)))
      stored[view.stored_count++] = anchor;
  }
  return view;
}

static bool folds_alike(const kg_function *function, const kg_node *a, const kg_node *b) {
  kg_axes x = a->attributes.reduce.axes, y = b->attributes.reduce.axes;
  bool alike = x.count == y.count && kg_same_shape(kg_node_of(function, a->operands[0])->type,
                                                   kg_node_of(function, b->operands[0])->type);
  for (int i = 0; i < x.count && alike; i++)
    alike = x.items[i] == y.items[i];
  return alike;
}

/* One fold of each shape could lead the group; without any, its last stored value does. */
static int find_leaders(const kg_groups *g, const kg_list *anchors, const kg_group_view *view,
                        kg_value *leaders) {
  int count = 0;
  for (int i = 0; i < anchors->count && count < MOST_LEADERS; i++) {
    const kg_node *node = kg_node_of(g->function, anchors->items[i]);
    bool fresh = node->op == KG_OP_REDUCE && kg_is_fold(g->function, anchors->items[i]);
    for (int j = 0; j < count && fresh; j++)
      fresh = !folds_alike(g->function, node, kg_node_of(g->function, leaders[j]));
    if (fresh)
      leaders[count++] = anchors->items[i];
  }
  if (!count)
    leaders[count++] = view->stored[view->stored_count - 1];
  return count;
}

static void note_refusal(kg_refusal *refusal) {
  const char *reason = kgen_error_message();
  if (refusal->text.size && strstr(refusal->text.data, reason))
    return;
  kg_print(&refusal->text, "%s%s", refusal->text.size ? ", or else " : "", reason);
  refusal->location = refusal->location.line ? refusal->location : kgen_error_location();
}

static kg_group try_leaders(const kg_pricer *p, kg_group_view view, const kg_list *anchors) {
  const kg_schedule_options *options = &p->fusion->options;
  trial t = {&(kg_schedule_options){options->target, options->strict}, p->fusion->scratch, view};
  kg_group best = {.nanoseconds = INFINITY};
  kg_value leaders[MOST_LEADERS];
  for (int i = find_leaders(p->g, anchors, &t.view, leaders) - 1; i >= 0; i--) {
    t.view.leader = leaders[i];
    kgen_status status = kg_try(run_trial, &t);
    if (status == KGEN_ERROR_LIMIT && p->refusal)
      note_refusal(p->refusal);
    if (status == KGEN_ERROR_LIMIT)
      continue;
    if (status != KGEN_OK)
      kg_reraise(status);
    double time =
        t.nests.items[0].nanoseconds + (t.nests.count > 1 ? t.nests.items[1].nanoseconds : 0);
    if (time <= best.nanoseconds)
      best = (kg_group){.leader = leaders[i], .nanoseconds = time};
  }
  if (p->refusal && isfinite(best.nanoseconds))
    *p->refusal = (kg_refusal){{.arena = p->refusal->text.arena}};
  return best;
}

typedef struct known_price {
  int leader; /* Among the anchors. */
  double nanoseconds;
} known_price;

/* Most trials never recur, so only a hash of each form is kept. */
kg_group kg_price(kg_pricer *p, int group, const kg_list *anchors, int most_elements) {
  if (!anchors->count || p->g->roles[group] == KG_ROLE_OPAQUE)
    return (kg_group){0};
  kg_arena_reset(p->fusion->scratch);
  kg_group_view view = view_of(p->g, p->fusion->scratch, group, anchors);
  if (!view.stored_count)
    return (kg_group){0};
  view.most_elements = most_elements;
  view.most_weight = most_elements || !p->fine ? HEAVIEST_INDEX : 0;
  kg_find_form(&p->forms, &view, anchors);
  const kg_list *form = &p->forms.form;
  int64_t key[] = {(int64_t)kg_hash(form->items, (size_t)form->count * sizeof(int)), form->count,
                   most_elements, view.most_weight};
  kg_map_value *known = kg_map_slot(&p->fusion->prices, key, sizeof key);
  if (!known->constant || p->refusal) {
    kg_group best = try_leaders(p, view, anchors);
    known_price found = {kg_list_find(anchors, best.leader), best.nanoseconds};
    known->constant = KG_COPY(p->g->arena, known_price, &found, 1);
  }
  const known_price *price = known->constant;
  return (kg_group){.leader = anchors->items[price->leader], .nanoseconds = price->nanoseconds};
}

static void name_form(kg_pricer *p, const kg_group_view *view, kg_part *part) {
  const kg_list *anchors = &p->g->groups[view->group].anchors;
  kg_forms *forms = &p->forms;
  kg_find_form(forms, view, anchors);
  KG_PUSH(forms->arena, forms->form, kg_list_find(anchors, view->leader));
  part->form = kg_number_of(&p->fusion->group_forms, forms->form.items,
                            (size_t)forms->form.count * sizeof(int));
  part->value_count = forms->values.count;
  part->values = KG_COPY(forms->arena, kg_value, forms->values.items, forms->values.count);
}

kg_fused kg_schedule_groups(kg_pricer *p, const kg_function *function) {
  const kg_groups *g = p->g;
  kg_schedule_options options = p->fusion->options;
  int count = g->function->nodes.count, *by_rank = KG_NEW(g->arena, int, count);
  kg_fused fused = {0};
  for (int group = 0; group < count; group++)
    if (g->groups[group].anchors.count)
      by_rank[g->groups[group].rank] = group + 1;
  for (int rank = 0; rank < count; rank++) {
    int group = by_rank[rank] - 1;
    if (group < 0)
      continue;
    if (g->roles[group] == KG_ROLE_OPAQUE) {
      KG_PUSH(g->arena, fused, (kg_part){.opaque = group});
      continue;
    }
    kg_group_view view = view_of(g, g->arena, group, &g->groups[group].anchors);
    if (!view.stored_count)
      continue;
    options.seed += options.seed ? 0x9e3779b97f4a7c16U : 0;
    kg_part part = {kg_schedule_group(g->arena, &view, &options, NULL)};
    view.function = function;
    if (function != g->function)
      part.nests = kg_schedule_group(g->arena, &view, &options, &part.nests);
    else if (!options.seed)
      name_form(p, &view, &part);
    if (options.tuning)
      kg_apply_tuning(g->arena, &view, &options, &part);
    KG_PUSH(g->arena, fused, part);
  }
  return fused;
}
