/* Who waits for whom. A node that cannot take its turn watches the one node that blocks it, and is examined
 * again when that one's progress changes. Nothing recurses, and an edge is scanned once however often a node
 * is woken. */
#pragma once

#include "core/state.h"

/* Sets the node's own progress, updates its ancestors', and wakes whoever waits for one that has changed. */
void progress_set(struct core *core, struct node *node, enum progress own);
/* Forgets what its children have reported, for a tree that is being taken apart. */
void progress_detach(struct node *node);

void wait_begin(struct node *node, struct node *blocker);
void wait_end(struct node *node);
void wake_waiters(struct core *core, struct node *node);

/* Each returns the first node at the other end of this node's own edges that it must wait for, or NULL. */
struct node *blocking_dependency(const struct core *core, struct node *node);
struct node *blocking_dependent(const struct core *core, struct node *node);

/* Remembers that nothing at this level or above holds back a start, or a stop, so that a scan of nested
 * groups ends here. */
enum turn { TURN_START, TURN_STOP };
void scan_mark_clear(const struct core *core, struct node *node, enum turn turn);
bool scan_is_clear(const struct core *core, const struct node *node, enum turn turn);
/* An edge that was clear may now block. */
void scans_invalidate(struct core *core);
