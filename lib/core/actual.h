/* What is so of a node: its phase, its process and how it last ended. */
#pragma once

#include "core/saved.h"
#include "core/state.h"

void actual_init(struct node *node);
void actual_restore(struct core *core, struct node *node, const struct saved_node *saved);
void actual_restore_live(struct node *node, const struct live_node *live);

/* Each of these emits the instruction that it calls for. */
void actual_start(struct core *core, struct node *service);
/* Starts a new process beside the one that runs, which becomes the previous one. */
void actual_start_beside(struct core *core, struct node *service);
/* Does nothing unless it has a previous process that is up. */
void actual_stop_previous(struct core *core, struct node *service);
/* Makes the previous process the service's own again, and stops the new one. */
void actual_restore_previous(struct core *core, struct node *service);
void actual_start_run(struct core *core, struct node *periodic);
/* Stops its process or, if it has none, tears it down. False if there is nothing to wait for. */
bool actual_stop(struct core *core, struct node *service);
/* Stops a run that has failed, outside any transaction. */
void actual_abort(struct core *core, struct node *service);

/* It has become ready. */
void actual_ready(struct core *core, struct node *node);
/* Returns how long it has been ready, and stops counting. */
millis actual_take_uptime(const struct core *core, struct node *node);
/* Its process has gone. Periodic work stays scheduled unless it was being stopped. */
void actual_exited(struct core *core, struct node *service);
void actual_previous_exited(struct core *core, struct node *service);
/* A deploy has ended, and `version` is the recorded one from now on. */
void actual_commit_version(struct core *core, struct node *service, enum version version);
void actual_waive_teardown(struct node *job);
/* Its process has done the job's work, whatever is wanted of it by now. */
void actual_job_succeeded(struct node *job);

/* It has exited or faulted unasked. */
void actual_went_down(struct core *core, struct node *service, enum outcome outcome);
void actual_set_outcome(struct core *core, struct node *node, enum outcome outcome);
void actual_set_start_failed(struct node *node, bool has_failed);
/* Makes it this supervisor's own, so that a failed boot stops it. */
void actual_claim(struct node *node);
/* True once after a job or a domain has ended. */
bool actual_take_completion_hint(struct core *core);
