/* A node's part in an update: its trial, and what a deploy must remember of it. */
#pragma once

#include "core/state.h"

/* From now on, a failure of its process counts toward no limit and restarts nothing. */
void trial_begin(struct node *node);
/* Its new process has failed. The previous one takes its place again or, if there is none, it stays down
 * until the trial ends. */
void trial_fail(struct core *core, struct node *node);
/* Stops the previous process. */
void trial_pass(struct core *core, struct node *node);
/* Ends it without a pass: a new process that runs beside the previous one is stopped. */
void trial_cancel(struct core *core, struct node *node);

/* Notes whether it is a finished job, before a deploy has stopped anything. */
void update_remember_finished(struct node *node);
/* Notes the rest of the state to which a rollback returns. `new_entry` is its counterpart in the proposed
 * plan, or NULL.
 */
void update_remember(struct node *node, const struct entry *new_entry);
/* For a node that a rollback has made anew, in place of `dropped`. */
void update_inherit(struct node *node, const struct node *dropped);
void update_mark_unrecorded(struct core *core, struct node *node);
void update_mark_newly_selected(struct node *node);
void update_mark_changed(struct node *node);
void update_set_pinned(struct node *node, bool is_pinned);
void update_set_obsolete(struct node *node, bool is_obsolete);
/* A step has restarted it, or has replaced it alone. */
void update_note_step(struct node *node, bool was_replaced);
void update_keep_done(struct node *job);
void update_set_finishes_first(struct node *job, bool finishes_first);
/* Forgets all but its trial. */
void update_forget(struct core *core, struct node *node);
