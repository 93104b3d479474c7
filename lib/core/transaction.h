/* A transaction gives each of its nodes a turn to stop and a turn to start, and holds back the second until
 * all have taken the first. Transactions that share a node become one. */
#pragma once

#include "core/reach.h"

/* `nodes` is a growing array. */
void transaction_begin(struct core *core, struct node **nodes);
void transaction_begin_one(struct core *core, struct node *node);
void transaction_begin_reach(struct core *core, const struct reach *reach);

/* Gives each of these nodes its ordering, so that `after` and the order of serial groups hold among them. */
void ordering_impose(struct core *core, struct node **nodes);
/* Each returns the first node that this one's ordering makes it wait for, or NULL. The last is for those that
 * were stalled and now return, so that services which wait out a delay together start in order. */
struct node *ordering_stop_blocker(struct node *node);
struct node *ordering_start_blocker(struct node *node);
struct node *ordering_returning_blocker(struct node *node);
void ordering_release(struct node *node);

/* The node has taken its turn to stop. If it was the last, this ends the transaction, and returns the members
 * as a growing array. */
struct node **transaction_stopped(struct core *core, struct node *node);
/* Has those of `members` that are in no transaction wait for the stops of the transactions of `leaders`. */
void transaction_follow(struct node **members, struct node **leaders);
/* The node has taken its turn to start, or will never need to. */
void transaction_started(struct node *node);
/* Frees the node's transaction and ordering, for a core that is being freed. */
void transaction_release(struct node *node);

void pending_set_termination(struct core *core, struct node *supervisor, enum termination termination);
/* What the node does next follows from the core's present cause. */
void pending_set_cause(const struct core *core, struct node *node);
void pending_set_frozen(struct core *core, struct node *node, bool is_frozen);
void pending_set_deferred(struct core *core, struct node *node, bool is_deferred);
/* For a restored node that was in a transaction; core_resume begins a new one. */
void pending_restore(struct node *node, bool was_due);
