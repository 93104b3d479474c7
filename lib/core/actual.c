#include "core/actual.h"

#include "core/queue.h"

void actual_init(struct node *node)
{
    node->actual = (struct actual){.ready_since = UNSET};
}

static invocation_id new_invocation(struct core *core)
{
    core->last_invocation = core->last_invocation % UINT32_MAX + 1;
    return core->last_invocation;
}

void actual_restore(struct core *core, struct node *node, const struct saved_node *saved)
{
    struct actual *actual = &node->actual;
    actual_set_outcome(core, node, saved->outcome);
    actual->owes_teardown = saved->owes_teardown && node->def.is_job;
    actual->starts = saved->starts;
    if (!node_is_service(node))
        return;
    actual->is_adopted = true;
    /* A stop that was under way is ordered again. */
    actual->phase = saved->phase == PHASE_STOPPING ? PHASE_RUNNING : saved->phase;
    if (node->def.is_periodic && actual->phase == PHASE_STARTING)
        actual->phase = PHASE_RUNNING;
    if (!saved->has_process && !node->def.is_periodic)
        actual->phase = PHASE_DOWN;
    if (saved->has_process && actual->phase != PHASE_DOWN)
        actual->invocation = new_invocation(core);
    if (actual->phase == PHASE_RUNNING)
        actual->ready_since = core->now;
}

static void order(struct core *core, enum action_kind kind, struct node *service)
{
    if (!service->actual.invocation)
        service->actual.invocation = new_invocation(core);
    emit(core, (struct action){.kind = kind, .node = service, .invocation = service->actual.invocation});
}

void actual_start(struct core *core, struct node *service)
{
    struct actual *actual = &service->actual;
    actual->outcome = OUTCOME_NONE;
    actual->is_adopted = false;
    actual->starts++;
    actual->phase = service->def.is_periodic ? PHASE_RUNNING : PHASE_STARTING;
    if (service->def.is_periodic)
        emit(core, (struct action){.kind = ACTION_SCHEDULED, .node = service});
    else
        order(core, ACTION_START, service);
}

void actual_start_run(struct core *core, struct node *periodic)
{
    order(core, ACTION_START, periodic);
    enqueue(core, periodic);
}

bool actual_stop(struct core *core, struct node *service)
{
    struct actual *actual = &service->actual;
    if (actual->invocation || actual->owes_teardown) {
        order(core, actual->invocation ? ACTION_STOP : ACTION_TEAR_DOWN, service);
        actual->phase = PHASE_STOPPING;
        return true;
    }
    if (actual->phase != PHASE_DOWN)
        emit(core, (struct action){.kind = ACTION_UNSCHEDULED, .node = service});
    actual->phase = PHASE_DOWN;
    return false;
}

void actual_abort(struct core *core, struct node *service)
{
    actual_stop(core, service);
    service->actual.is_aborted = true;
    enqueue(core, service);
}

void actual_ready(struct core *core, struct node *node)
{
    if (node_is_service(node)) {
        node->actual.phase = PHASE_RUNNING;
        node->actual.start_failed = node->actual.is_recovering = false;
        enqueue(core, node);
    }
    if (node->actual.ready_since == UNSET && !node->pending.stop_due)
        node->actual.ready_since = core->now;
}

millis actual_take_uptime(const struct core *core, struct node *node)
{
    millis since = node->actual.ready_since;
    node->actual.ready_since = UNSET;
    return since == UNSET ? UNSET : core->now - since;
}

void actual_exited(struct core *core, struct node *service)
{
    struct actual *actual = &service->actual;
    bool stays_scheduled = service->def.is_periodic && (actual->phase == PHASE_RUNNING || actual->is_aborted);
    actual->phase = stays_scheduled ? PHASE_RUNNING : PHASE_DOWN;
    actual->invocation = 0;
    actual->owes_teardown = actual->is_aborted = false;
    enqueue(core, service);
}

void actual_job_succeeded(struct node *job)
{
    job->actual.owes_teardown = job->def.has_teardown;
}

void actual_went_down(struct core *core, struct node *service, enum outcome outcome)
{
    service->actual.is_recovering = true;
    actual_set_outcome(core, service, outcome);
}

void actual_set_outcome(struct core *core, struct node *node, enum outcome outcome)
{
    node->actual.outcome = outcome;
    core->may_be_complete |= outcome != OUTCOME_NONE && (node->def.is_job || node->def.kind == NODE_DOMAIN);
    enqueue(core, node);
}

void actual_set_start_failed(struct node *node, bool has_failed)
{
    node->actual.start_failed = has_failed;
}

void actual_claim(struct node *node)
{
    node->actual.is_adopted = false;
}

bool actual_take_completion_hint(struct core *core)
{
    bool hint = core->may_be_complete;
    core->may_be_complete = false;
    return hint;
}
