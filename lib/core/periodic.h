/* When periodic work runs. Its runs are no starts of the service, and their failures no crashes. */
#pragma once

#include "core/state.h"

/* Forgets the planned run, so that the next start plans afresh. */
void periodic_reset(struct node *node);
void periodic_restore(struct node *node, unsigned failed_runs, bool is_triggered);
/* The service is up and has no process: sets the timer for its next run. */
void periodic_arm(struct core *core, struct node *node);
/* The service is going down. The time of its next run is kept. */
void periodic_disarm(struct core *core, struct node *node);
/* Its timer has expired. */
void periodic_run(struct core *core, struct node *node);
void periodic_run_ended(struct core *core, struct node *node, bool has_succeeded);
/* Its run has been stopped, and has not succeeded. Makes it due again if it is to be repeated, and returns
 * true if instead a time of its schedule is lost, which is a failure. */
bool periodic_run_cut_short(struct core *core, struct node *node);
/* Asks for a run as soon as there is none, and returns the number that it will have. */
unsigned periodic_trigger(struct core *core, struct node *node);
/* A reload may have changed when work is to run. */
void periodic_follow_plan(struct core *core);
/* The wall clock is now this far ahead of the core's own. */
void periodic_follow_clock(struct core *core, millis offset);
