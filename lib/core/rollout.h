/* A rollout restarts services step by step, in the order of the graph, and goes no further than the first
 * failure.
 *
 * An instance that rolls is *replaced*: alone, while its dependents run on. All else is restarted in batches,
 * each of them one transaction. The batches come between the replacements that they wait for and those that
 * wait for them. */
#pragma once

#include "core/node_set.h"
#include "core/state.h"

/* Growing arrays. */
struct rollout_work {
    struct node **restarted; /* services and pools, to go down with their dependents */
    struct node *
        *replaced;       /* services; one that must go down with another is restarted with that one instead */
    struct node **begun; /* in a transaction already, so that only their starts are to be put in order */
    struct node_set vital_jobs; /* whose failure ends the rollout */
};

void rollout_work_release(struct rollout_work *work);

/* For an empty rollout, whose flags have been set. */
void rollout_plan(struct core *core, struct rollout *rollout, const struct rollout_work *work);

struct rollout_status {
    enum { ROLLOUT_PENDING, ROLLOUT_PASSED, ROLLOUT_FAILED } kind;
    struct node *node, *culprit; /* the first has not passed, because of the second */
};

/* Takes the next step if it is due, and appends the nodes of a batch to `covered`. */
struct rollout_status rollout_advance(struct core *core, struct rollout *rollout, struct node ***covered);
/* Ends its trials, lets all that it holds back start, and leaves it empty. */
void rollout_cancel(struct core *core, struct rollout *rollout);
void rollout_release(struct rollout *rollout);

/* The nodes that it has yet to finish with, as a growing array. */
struct node **rollout_remaining(const struct rollout *rollout);
bool rollout_has_remaining(const struct rollout *rollout, const struct node *node);
/* True if it keeps a node from starting. */
bool rollout_defers_any(const struct rollout *rollout);
