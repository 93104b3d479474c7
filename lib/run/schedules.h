/* The executor's side of periodic work: gives the core its calendar, and keeps the times of runs in
 * persistent.json. */
#pragma once

#include "run/supervisor.h"

#include <jansson.h>

/* For a new core, once any saved nodes have been restored. */
void schedules_restore(struct supervisor *supervisor);
/* Tells the core if the wall clock has jumped. */
void schedules_follow_clock(struct supervisor *supervisor);
void schedules_close(struct supervisor *supervisor);

/* Each of these takes any node, and acts only on periodic work. */
void schedules_save(struct supervisor *supervisor, const struct node *node);
void schedules_forget(struct supervisor *supervisor, const struct node *node);
void schedules_note_success(struct supervisor *supervisor, const struct node *node);
/* Adds `next_run` and `last_success` to its row of the status. */
void schedules_describe(const struct supervisor *supervisor, const struct node *node, json_t *row);
