/* Restart intensity, and the delays that follow past it: backoff and cooldown. */
#pragma once

#include "core/state.h"

/* Has its supervisor keep history for as long as this child's window. */
void limits_admit_child(struct node *child);
void limits_release(struct node *node);
/* Of a node that has no history yet. Takes over the arrays. */
void limits_restore(struct node *node, const struct restart_limits *saved);

bool limits_would_exceed(const struct core *core, const struct node *node);
/* Records one restart of the node. True if that is past its limit. */
bool limits_count_restart(struct core *core, struct node *node);
/* Clears the history in which this node's restarts are counted. */
void limits_clear_counted(struct node *node);
/* Clears the history of the restarts that a supervisor has made. */
void limits_clear_supervisor(struct node *supervisor);

/* Doubles its backoff, and returns it. */
millis limits_next_backoff(struct node *node);
/* Clears its own history, its backoff and any delay. */
void limits_reset_backoff(struct core *core, struct node *node);
/* It is no longer ready. Returns for how long it was, which may have been enough to reset its backoff. */
millis limits_end_uptime(struct core *core, struct node *node);

bool has_cooldown(const struct node *node);
/* True if it has a cooldown and `max_restarts: 0`, and so never returns by itself. */
bool has_endless_cooldown(const struct node *node);
void delay_begin(struct core *core, struct node *node, enum timer_kind kind, millis duration);
void delay_cancel(struct core *core, struct node *node);
