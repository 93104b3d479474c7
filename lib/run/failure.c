#include "run/failure.h"

#include "run/causes.h"
#include "run/incidents.h"
#include "run/invocation.h"
#include "run/report.h"

/* An exit that a supervisor must answer with a restart is a failure too, unless it follows useful work. */
static bool is_failure(const struct invocation *invocation, enum exit_reason reason)
{
    const struct node *node = invocation->unit->node;
    if (node->def.is_job || node->def.is_periodic)
        return reason != REASON_NORMAL;
    if (reason == REASON_CRASH || invocation->state == INVOCATION_STARTING)
        return true;
    return node->def.restart == RESTART_PERMANENT && !node->desired.ends_stack &&
           (reason != REASON_NORMAL || invocation_runtime(invocation) < MIN_USEFUL_UPTIME_MS);
}

static cause_id cause_of(const struct invocation *invocation, enum exit_reason reason)
{
    struct unit *unit = invocation->unit;
    const struct node *node = unit->node;
    /* It was going down anyway, perhaps for the loss of a dependency. A failed run counts even then, so it
     * needs a chain that can be an incident. */
    if (node->pending.stop_due && (!node->def.is_periodic || !is_failure(invocation, reason) ||
                                   incidents_has(unit->supervisor, node->pending.cause)))
        return node->pending.cause;
    if (!is_failure(invocation, reason))
        return node->def.is_job || node->def.is_periodic ? invocation->cause
                                                         : causes_begin(unit->supervisor, NULL, 0);
    if (incidents_has(unit->supervisor, unit->incident))
        return unit->incident;
    if (node->actual.phase == PHASE_STARTING && incidents_has(unit->supervisor, invocation->cause))
        return invocation->cause;
    return causes_begin(unit->supervisor, NULL, 0);
}

static struct core *core_with_cause(struct invocation *invocation, enum exit_reason reason)
{
    struct supervisor *supervisor = invocation->unit->supervisor;
    struct core *core = core_now(supervisor);
    invocation->cause = cause_of(invocation, reason);
    causes_follow(supervisor, invocation->cause);
    return core;
}

enum verdict failure_tell_exit(struct invocation *invocation, enum exit_reason reason)
{
    return core_exited(core_with_cause(invocation, reason), invocation->unit->node, invocation->id, reason);
}

void failure_report_exit(struct invocation *invocation, enum exit_reason reason, enum verdict verdict,
                         enum event_kind kind, json_t *details)
{
    struct unit *unit = invocation->unit;
    millis runtime = invocation_runtime(invocation);
    details = details ? details : json_object();
    json_object_set_new(details, "runtime_ms", json_integer(runtime));
    report_event(unit->supervisor,
                 (struct event){.kind = verdict == VERDICT_FAILED_RUN ? EVENT_RUN_FAILED : kind,
                                .name = unit->node->name,
                                .details = details,
                                .is_minor = unit->node->def.is_periodic && reason == REASON_NORMAL},
                 "%s", unit->last_exit);
    bool counts = verdict != VERDICT_IGNORED && verdict != VERDICT_ALLOWED_FAILURE;
    if (counts && is_failure(invocation, reason))
        incidents_note_failure(invocation);
}

void failure_of_process(struct invocation *invocation, enum event_kind kind, json_t *details)
{
    invocation_set_state(invocation, INVOCATION_FAILED);
    enum verdict verdict =
        core_faulted(core_with_cause(invocation, REASON_CRASH), invocation->unit->node, invocation->id);
    failure_report_exit(invocation, REASON_CRASH, verdict,
                        verdict == VERDICT_ALLOWED_FAILURE ? EVENT_WARNING : kind, details);
}
