/* The state of the fusion search.
 *
 * An anchor is a value that exactly one group computes: a result, a fold, or something used several
 * times. Every other node is computed by whoever needs it. An anchor is stored if its role says so
 * or another group reads it. An opaque node or a patch is a group that never merges. */
#ifndef KG_CODEGEN_FUSE_GROUPS_H
#define KG_CODEGEN_FUSE_GROUPS_H

#include "codegen/fuse/fuse.h"
#include "codegen/index/index.h"

typedef KG_ARRAY(int) kg_list;

typedef struct kg_group {
  kg_list anchors; /* Ascending; empty once the group is gone. */
  int rank;        /* Its place in an order in which the groups can run. */
  int version;     /* Changes with its contents. */
  int mark;        /* For searches. */
  kg_value leader;
  double nanoseconds;
} kg_group;

/* A group's number is that of the anchor that it began with. */
typedef struct kg_groups {
  const kg_function *function;
  kg_arena *arena;
  int *owner;           /* By value; KG_INLINED unless it is an anchor. */
  const kg_role *roles; /* By value. */
  kg_list *reads;       /* By anchor: the anchors and inputs that it is computed from, ascending. */
  kg_list *readers;     /* By anchor or input: the reverse. */
  kg_group *groups;
  int marks;
} kg_groups;

/* Starts with a group for each anchor. A `fine` start anchors every node that moves data, for the
 * rare function whose chains of views are too intricate to index at once. */
kg_groups kg_find_anchors(const kg_function *function, const kg_role *roles, bool fine);

/* Has each reader of an anchor compute it for itself. */
void kg_dissolve_anchor(kg_groups *g, kg_value anchor);

enum { KG_MOST_MERGED = 7 };

typedef struct kg_merger {
  int count, groups[KG_MOST_MERGED];
} kg_merger;

/* Given its first two groups, adds those on the paths between them, without which they would form a
 * cycle. Gives up, with false, on a long search. */
bool kg_complete_merger(kg_groups *g, kg_merger *merger);

/* Moves all their anchors into the first, and repairs the order. */
void kg_merge_groups(kg_groups *g, kg_merger merger);

/* Of a reduction of products, the factors that are broadcast: 2 for a matrix product. */
int kg_repeated_factors(const kg_function *function, const kg_node *reduce);

/* For ascending lists: the first position whose item is at least `item`. */
int kg_list_find(const kg_list *list, int item);
void kg_list_insert(kg_arena *arena, kg_list *list, int item);

#endif
