#include "core/periodic.h"

#include "core/actual.h"
#include "core/timers.h"

void periodic_reset(struct node *node)
{
    node->periodic.next_run = UNSET;
}

void periodic_arm(struct core *core, struct node *node)
{
    if (node->periodic.next_run == UNSET)
        node->periodic.next_run = core->now + node->def.entry->service->first_after;
    node_timer_set(core, node, TIMER_NEXT_RUN, node->periodic.next_run);
}

void periodic_disarm(struct core *core, struct node *node)
{
    if (node->timer.kind == TIMER_NEXT_RUN)
        node_timer_cancel(core, node);
}

void periodic_run(struct core *core, struct node *node)
{
    periodic_disarm(core, node);
    if (!is_stopping(core)) /* a failed boot leaves adopted work scheduled */
        actual_start_run(core, node);
}

void periodic_run_ended(struct core *core, struct node *node, bool has_succeeded)
{
    node->periodic.failed_runs = has_succeeded ? 0 : node->periodic.failed_runs + 1;
    node->periodic.next_run = core->now + node->def.entry->service->every;
    if (!node->pending.stop_due)
        periodic_arm(core, node);
}
