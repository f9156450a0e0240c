/* The changes that fusion can make to its groups, and what each would save. */
#ifndef KG_CODEGEN_FUSE_MOVES_H
#define KG_CODEGEN_FUSE_MOVES_H

#include "codegen/fuse/price.h"

enum {
  KG_MOST_ANCHORS = 48, /* In a merged kernel. */
  KG_MOST_REREAD = 6    /* Tensors read to recompute a value; past that, code only grows. */
};

/* What rules a move out before it is priced. */
typedef enum kg_bar {
  KG_BAR_NONE,
  KG_BAR_LONER, /* One of its groups never merges, or is opaque and would have to recompute. */
  KG_BAR_ANCHORS,
  KG_BAR_KEPT, /* The rest are for dissolving. */
  KG_BAR_FOLD,
  KG_BAR_READS,
  KG_BAR_READERS
} kg_bar;

/* A change to some groups: they merge, or else each computes the anchor `dissolved` for itself. */
typedef struct kg_move {
  kg_merger changed;
  kg_value dissolved; /* -1 for a merge. */
  kg_group after[KG_MOST_MERGED];
  double saving;
} kg_move;

static inline bool kg_never_merges(const kg_groups *g, int group) {
  return g->roles[group] >= KG_ROLE_PATCH;
}

/* Adds an item unless it is there. False if there is no room. */
bool kg_add_distinct(int *items, int *count, int most, int item);

/* Makes the move that dissolves an anchor: its own group first, then its readers'. */
kg_bar kg_begin_dissolving(const kg_groups *g, kg_value anchor, kg_move *m);

/* Sets `after` and `saving`, unless the move is barred. The groups end as they began. */
kg_bar kg_price_move(kg_groups *g, kg_pricer *pricer, kg_move *m);

#endif
