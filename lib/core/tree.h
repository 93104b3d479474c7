/* Makes, links and removes nodes, and resolves what the plan says of each into its `def`. */
#pragma once

#include "core/state.h"

struct node *tree_find(struct core *core, const char *name);
struct node *tree_create(struct core *core, const char *name, enum node_kind kind);
/* A service below a pool or, if `number` is 0, below any other supervisor. `spec` is NULL for a replica. */
struct node *tree_add_child(struct core *core, struct node *parent, int number,
                            const struct child_spec *spec);

/* The plan of the nodes that are defined from now on. */
void tree_set_plan(struct core *core, const struct plan *plan);
/* Defines the node, and makes it the last child of `parent` or, if that is NULL, the root. */
void tree_place(struct core *core, struct node *node, const struct plan_node *planned, struct node *parent);
/* The same for an instance or an added child, which no plan mentions. */
void tree_place_child(struct core *core, struct node *node, struct node *parent);
void tree_add_edge(struct node *from, struct node *to, enum edge_kind kind);
void tree_set_number(struct core *core, struct node *pool, int number);
/* Puts the children of a pool in the order of a growing array. */
void tree_reorder(struct core *core, struct node *pool, struct node **instances);

/* Cuts all its links and edges. Every other node must be detached too. */
void tree_detach(struct node *node);
/* The node must be down, and have no children or edges. */
void tree_remove(struct core *core, struct node *node);
/* Frees the removed nodes that are not pinned. */
void tree_collect(struct core *core);
void tree_release(struct core *core);
