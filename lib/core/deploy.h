/* A *deploy* is a reload that concerns a service with `update`. It can be rolled back, so two plans are in
 * use at once: the recorded one and the proposed one.
 *
 * The tree takes the new shape at once, but a changed service is pinned to its recorded definition until its
 * step comes, and a removed one stays, as obsolete, until all has passed. A rollback does the same toward the
 * recorded plan. Either way an ordinary reload follows, which removes what is obsolete. */
#pragma once

#include "core/changes.h"

bool deploy_is_needed(struct core *core, const struct plan *plan, const struct changes *changes);
/* Those that must stop before the tree can take this shape, because they become another kind of thing. Both
 * return a growing array. */
struct node **deploy_conflicts(const struct core *core, const struct plan *plan);
struct node **deploy_obsolete(const struct core *core);

/* Before the conflicts are stopped, forward and back. The second gives up the work that a rollback does not
 * want, and returns the services that must not start before it has begun, as a growing array. */
void deploy_prepare(struct core *core);
struct node **deploy_prepare_rollback(struct core *core);

/* Each reshapes the tree and plans the rollout. `stopped` has the conflicts and their dependents, and gets
 * the others that a transaction covers now. */
void deploy_begin(struct core *core, const struct plan *plan, struct rollout *rollout,
                  struct node ***stopped);
void deploy_roll_back(struct core *core, struct rollout *rollout, struct node ***stopped);
/* Once a rollout has passed: the surplus instances that `scale` has kept, and that run the other version, as
 * a growing array. */
struct node **deploy_left_behind(const struct core *core);
/* Plans another rollout for them. False if there are none. */
bool deploy_plan_the_rest(struct core *core, struct rollout *rollout);
/* False while a job that the rollback spares has its turn to stop to come, and so would be torn down. */
bool deploy_may_end(const struct core *core);
/* The tree's plan is the recorded one from now on. */
void deploy_end(struct core *core);
