/* What is wanted of a node. A change here moves nothing until a transaction covers the node. */
#pragma once

#include "core/reach.h"
#include "core/saved.h"

void desired_init(struct node *node);
/* For a new instance or added child, which is down and not wanted yet. */
void desired_init_child(struct node *child, const struct node *parent);
void desired_restore(struct core *core, struct node *node, const struct saved_node *saved);

/* A node that is leaving cannot be wanted. */
void desired_want(struct core *core, struct node *node, bool wanted);
/* Lists it again, and wants it if its supervisor is alive and nothing holds it. */
void desired_enlist(struct core *core, struct node *node, enum start_mode mode);
/* Wants it whatever has become of it, and so the supervisors above it. Appends those that it changes to
 * `covered`. */
void desired_want_by_request(struct core *core, struct node *node, struct node ***covered);
/* Sets what a supervisor's restart wants of the nodes that it reaches, but for `except` and all below it. */
void desired_revive(struct core *core, const struct reach *reach, const struct node *except);
/* Brings back a subtree, as OTP's restart_child does. */
void desired_revive_by_hand(struct core *core, struct node *top);
/* Whether a supervisor's restart keeps it listed. `with_parent` is true if its supervisor restarts too. */
bool stays_listed(const struct node *node, bool with_parent);

/* Takes it off its supervisor's list. An added child then leaves the tree. */
void desired_unlist(struct core *core, struct node *node);
/* Takes it off the list, but leaves it in the tree. */
void desired_drop(struct node *node);
void desired_set_leaving(struct core *core, struct node *node, bool is_leaving);
void desired_set_start_mode(struct node *node, enum start_mode mode);
void desired_set_halted(struct node *node, bool is_halted);

void desired_set_needed(struct node *node, bool is_needed);
void desired_set_ends_stack(struct node *node);
void desired_set_leftover(struct node *node);
void desired_select(struct core *core, struct node *node);
void desired_unselect(struct core *core, struct node *node);
/* A service that is held is no longer wanted. */
void desired_hold(struct core *core, struct node *node, enum hold hold);
void desired_restore_start_mode(struct node *node, enum start_mode mode);
