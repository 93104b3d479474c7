/* What happens to processes: decides what each event means, and passes it on. */
#include "core/actual.h"
#include "core/desired.h"
#include "core/limits.h"
#include "core/periodic.h"
#include "core/progress.h"
#include "core/shutdown.h"
#include "core/supervise.h"
#include "core/update.h"

const char *const exit_reason_names[REASON_COUNT] = {
    [REASON_NORMAL] = "normal", [REASON_SHUTDOWN] = "shutdown", [REASON_CRASH] = "crash"};

static bool is_current(const struct node *service, invocation_id invocation)
{
    return invocation && invocation == service->actual.invocation;
}

/* If the previous process ends, the new one carries on in its place. */
static bool is_previous(const struct node *service, invocation_id invocation)
{
    return invocation && invocation == service->actual.previous.invocation;
}

/* Its dependents have to wait from now on, even those that are examined first, although no transaction
 * begins. */
static void lose_previous(struct core *core, struct node *service)
{
    if (!node_has_previous_up(service) || service->actual.phase != PHASE_STARTING)
        return;
    progress_set(core, service, PROGRESS_BUSY);
    scans_invalidate(core);
}

/* The exit of a service that a transaction is about to stop counts as its stop. */
static bool is_supervised(const struct core *core, const struct node *service)
{
    return !service->pending.stop_due && !is_stopping(core);
}

void core_ready(struct core *core, struct node *service, invocation_id invocation)
{
    if (is_current(service, invocation) && service->actual.phase == PHASE_STARTING)
        actual_ready(core, service);
}

/* A service that --exit-with names is never restarted. */
static void end_for_good(struct core *core, struct node *service, enum exit_reason reason)
{
    if (!node_is_down(service)) {
        shutdown_begin(core, ENDING_INTERRUPTED, service);
        return;
    }
    desired_want(core, service, false);
    actual_set_outcome(core, service, reason == REASON_NORMAL ? OUTCOME_DONE : OUTCOME_FAILED);
    shutdown_if_all_exited(core);
}

static enum verdict go_down(struct core *core, struct node *service, bool was_starting,
                            enum exit_reason reason)
{
    static const enum outcome outcomes[REASON_COUNT] = {
        [REASON_NORMAL] = OUTCOME_DONE, [REASON_SHUTDOWN] = OUTCOME_NONE, [REASON_CRASH] = OUTCOME_FAILED};
    bool is_failed_start = was_starting && (reason != REASON_NORMAL || calls_for_restart(service, reason));
    bool is_on_trial = service->update.trial == TRIAL_RUNNING && !service->desired.ends_stack &&
                       !(service->def.is_job && reason == REASON_NORMAL);
    if (!is_on_trial)
        actual_went_down(core, service, outcomes[reason]);
    if (is_on_trial)
        trial_fail(core, service);
    else if (service->desired.ends_stack)
        end_for_good(core, service, reason);
    else if (is_failed_start)
        supervise_failed_start(core, service);
    else
        supervise_exit(core, service, reason);
    return is_failed_start ? VERDICT_FAILED_START : VERDICT_EXITED;
}

static enum verdict job_exited(struct core *core, struct node *job, enum exit_reason reason)
{
    bool is_allowed = job->def.allows_failure && reason != REASON_NORMAL;
    if (is_allowed || reason == REASON_NORMAL) {
        actual_job_succeeded(job);
        limits_reset_backoff(core, job);
    }
    enum verdict verdict = is_supervised(core, job)
                               ? go_down(core, job, true, is_allowed ? REASON_NORMAL : reason)
                               : VERDICT_IGNORED;
    return is_allowed ? VERDICT_ALLOWED_FAILURE : verdict;
}

/* A temporary job that a restart has stopped does not return, and its dependents must not take it for done.
 */
static bool loses_only_run(const struct core *core, const struct node *job)
{
    return job->def.is_job && job->def.runs_once && !job->desired.listed && !job->desired.leaving &&
           node_is_startable(job) && job->actual.outcome == OUTCOME_NONE && !is_stopping(core);
}

enum verdict core_exited(struct core *core, struct node *service, invocation_id invocation,
                         enum exit_reason reason)
{
    if (is_previous(service, invocation)) {
        lose_previous(core, service);
        actual_previous_exited(core, service);
        return VERDICT_IGNORED;
    }
    if (!is_current(service, invocation))
        return VERDICT_IGNORED;
    struct actual was = service->actual;
    actual_exited(core, service);
    if (!is_supervised(core, service)) /* its turn to stop would come, but it may not be left up alone */
        actual_stop_previous(core, service);
    bool was_stopped = was.phase == PHASE_STOPPING && !was.is_aborted;
    if (was_stopped && !was.owes_teardown && loses_only_run(core, service))
        actual_set_outcome(core, service, OUTCOME_FAILED);
    if (was_stopped && !service->def.is_periodic)
        return VERDICT_IGNORED;
    if (was_stopped && reason != REASON_NORMAL)
        return periodic_run_cut_short(core, service) ? VERDICT_FAILED_RUN : VERDICT_IGNORED;
    if (was.is_aborted)
        reason = REASON_CRASH;

    if (service->def.is_periodic) {
        periodic_run_ended(core, service, reason == REASON_NORMAL);
        return reason == REASON_NORMAL ? VERDICT_EXITED : VERDICT_FAILED_RUN;
    }
    if (service->def.is_job && was.phase != PHASE_RUNNING)
        return job_exited(core, service, reason);
    return is_supervised(core, service) ? go_down(core, service, was.phase == PHASE_STARTING, reason)
                                        : VERDICT_IGNORED;
}

enum verdict core_faulted(struct core *core, struct node *service, invocation_id invocation)
{
    if (is_previous(service, invocation)) {
        lose_previous(core, service);
        actual_stop_previous(core, service);
    }
    if (!is_current(service, invocation) || service->actual.is_aborted || !is_supervised(core, service))
        return VERDICT_IGNORED;
    if (!service->def.is_periodic && !service->def.allows_failure)
        return go_down(core, service, service->actual.phase == PHASE_STARTING, REASON_CRASH);
    actual_abort(core, service);
    return service->def.is_periodic ? VERDICT_FAILED_RUN : VERDICT_ALLOWED_FAILURE;
}
