/* The commands of `on_event`. Each has a queue, and gets its events one at a time and in order. */
#pragma once

#include "control/handover.h"
#include "run/supervisor.h"

#include <jansson.h>

/* Queues it for each hook that takes it. */
void on_event_note(struct supervisor *supervisor, json_t *event);
/* Starts those that may start. */
void on_event_end_iteration(struct supervisor *supervisor);
/* The events that wait, for an upgrade. No command may be running. */
void on_event_carry(struct supervisor *supervisor, struct handover stack);
void on_event_close(struct supervisor *supervisor);
