/* A crash that has not happened, for forecasts: also of a node that has no process to crash. */
#include "core/actual.h"
#include "core/desired.h"
#include "core/limits.h"
#include "core/queue.h"
#include "core/restart.h"
#include "core/shutdown.h"
#include "core/supervise.h"
#include "core/transaction.h"

static void crash_supervisor(struct core *core, struct node *supervisor)
{
    if (!supervisor->parent) {
        shutdown_begin(core, ENDING_GAVE_UP, supervisor);
        return;
    }
    if (!calls_for_restart(supervisor, REASON_CRASH)) {
        AUTO_REACH struct reach below = reach_from_one(supervisor, WHY_TERMINATION, 0);
        take_down(core, supervisor);
        transaction_begin_reach(core, &below);
    }
    supervise_exit(core, supervisor, REASON_CRASH);
}

void core_pretend_crash(struct core *core, struct node *node)
{
    if (node->actual.invocation) {
        core_exited(core, node, node->actual.invocation, REASON_CRASH);
    } else if (is_stopping(core) || node->pending.stop_due || !node_is_active(node)) {
        return;
    } else if (!node_is_service(node)) {
        crash_supervisor(core, node);
    } else if (node_is_finished_job(node) && !node->def.allows_failure) {
        actual_set_outcome(core, node, OUTCOME_FAILED);
        supervise_exit(core, node, REASON_CRASH);
    }
}

/* Whether the restart that has this reach would start the service again. */
static bool would_return(const struct reach *reach, const struct node *service)
{
    return node_is_startable(service) && stays_listed(service, node_set_has(&reach->set, service->parent));
}

void crash_outcome_release(struct crash_outcome *outcome)
{
    arrfree(outcome->restarted);
    arrfree(outcome->stopped);
}

bool core_crash_shortcut(const struct core *core, struct node *service, struct crash_outcome *out)
{
    if (is_stopping(core) || service->def.is_periodic || service->def.allows_failure)
        return true;
    if (!node_is_service(service) || !node_is_active(service))
        return false;
    if (!calls_for_restart(service, REASON_CRASH)) {
        if (!node_is_down(service))
            arrput(out->stopped, service);
        return true;
    }
    if (limits_would_exceed(core, service) &&
        (has_cooldown(service) || !service->parent->def.rules.backs_off))
        return false;

    AUTO_REACH struct reach reach = reach_from_one(service, WHY_CRASHED, FOLLOW_AS_CRASH);
    EACH (node, reach.set.nodes) {
        /* A temporary supervisor that is dropped, and an intrinsic job that runs again, have further effects.
         */
        bool is_simple = node_is_service(node) ? !node->def.is_job || node->def.restart != RESTART_INTRINSIC
                                               : node->def.restart != RESTART_TEMPORARY;
        if (!is_simple || !node->parent->desired.wanted) {
            crash_outcome_release(out);
            return false;
        }
        if (node_is_service(node) && would_return(&reach, node))
            arrput(out->restarted, node);
        else if (!node_is_down(node))
            arrput(out->stopped, node);
    }
    return true;
}
