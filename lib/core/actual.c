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
    /* A stop that was under way is asked for again. */
    actual->phase = saved->phase == PHASE_STOPPING ? PHASE_RUNNING : saved->phase;
    if (node->def.is_periodic && actual->phase == PHASE_STARTING)
        actual->phase = PHASE_RUNNING;
    if (!saved->has_process && !node->def.is_periodic)
        actual->phase = PHASE_DOWN;
    if (saved->has_process && actual->phase != PHASE_DOWN)
        actual->invocation = new_invocation(core);
    if (actual->phase == PHASE_RUNNING)
        actual->ready_since = core->now;
    actual->version = saved->is_stale ? VERSION_UNKNOWN : VERSION_RECORDED;
    if (saved->previous != PREVIOUS_NONE)
        actual->previous =
            (struct previous){.invocation = new_invocation(core),
                              .version = saved->previous_is_stale ? VERSION_UNKNOWN : VERSION_RECORDED,
                              .is_adopted = true};
    if (saved->previous == PREVIOUS_UP)
        actual_restore_previous(core, node);
    actual_stop_previous(core, node);
}

void actual_restore_live(struct node *node, const struct live_node *live)
{
    node->actual.is_adopted = false;
    node->actual.is_recovering = live->is_recovering;
    node->actual.start_failed = live->start_failed;
    node->actual.ready_since = live->ready_since;
}

static void instruct(struct core *core, enum action_kind kind, struct node *service)
{
    struct actual *actual = &service->actual;
    /* A teardown, or a periodic run, belongs to the start that came before it. */
    bool is_old = service->update.is_pinned ||
                  (core->plan == core->deploy.proposed && actual->version != version_wanted(core, service));
    if (!actual->invocation)
        actual->invocation = new_invocation(core);
    emit(core, (struct action){.kind = kind,
                               .node = service,
                               .invocation = actual->invocation,
                               .plan = is_old && is_deploying(core) ? other_plan(core) : core->plan});
}

static void instruct_previous_to_stop(struct core *core, struct node *service)
{
    service->actual.previous.is_stopping = true;
    emit(core, (struct action){
                   .kind = ACTION_STOP, .node = service, .invocation = service->actual.previous.invocation});
    enqueue(core, service);
}

void actual_stop_previous(struct core *core, struct node *service)
{
    if (node_has_previous_up(service))
        instruct_previous_to_stop(core, service);
}

static void swap_with_previous(struct actual *actual)
{
    struct previous previous = actual->previous;
    actual->previous = (struct previous){
        .invocation = actual->invocation, .version = actual->version, .is_adopted = actual->is_adopted};
    actual->invocation = previous.invocation;
    actual->version = previous.version;
    actual->is_adopted = previous.is_adopted;
    actual->ready_since = UNSET;
}

void actual_restore_previous(struct core *core, struct node *service)
{
    swap_with_previous(&service->actual);
    actual_ready(core, service);
    actual_stop_previous(core, service);
}

void actual_start(struct core *core, struct node *service)
{
    struct actual *actual = &service->actual;
    actual->outcome = OUTCOME_NONE;
    actual->is_adopted = false;
    actual->starts++;
    actual->version = service->update.is_pinned ? VERSION_RECORDED : version_wanted(core, service);
    actual->phase = service->def.is_periodic ? PHASE_RUNNING : PHASE_STARTING;
    if (service->def.is_periodic)
        emit(core, (struct action){.kind = ACTION_SCHEDULED, .node = service});
    else
        instruct(core, ACTION_START, service);
}

void actual_start_beside(struct core *core, struct node *service)
{
    swap_with_previous(&service->actual);
    actual_start(core, service);
    enqueue(core, service);
}

void actual_start_run(struct core *core, struct node *periodic)
{
    instruct(core, ACTION_START, periodic);
    enqueue(core, periodic);
}

bool actual_stop(struct core *core, struct node *service)
{
    struct actual *actual = &service->actual;
    bool stays_done = service->update.stays_done && node_is_finished_job(service) &&
                      !service->desired.halted && !service->desired.leaving;
    bool tears_down = actual->owes_teardown && !stays_done;
    actual_stop_previous(core, service);
    if (actual->invocation || tears_down) {
        instruct(core, actual->invocation ? ACTION_STOP : ACTION_TEAR_DOWN, service);
        actual->phase = PHASE_STOPPING;
        return true;
    }
    if (actual->phase != PHASE_DOWN)
        emit(core, (struct action){.kind = ACTION_UNSCHEDULED, .node = service});
    actual->phase = PHASE_DOWN;
    return actual->previous.invocation;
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

void actual_previous_exited(struct core *core, struct node *service)
{
    service->actual.previous = (struct previous){0};
    enqueue(core, service);
}

void actual_commit_version(struct core *core, struct node *service, enum version version)
{
    struct actual *actual = &service->actual;
    enum version committed =
        actual->version == version || node_is_down(service) ? VERSION_RECORDED : VERSION_UNKNOWN;
    if (actual->version != committed)
        enqueue(core, service);
    actual->version = committed;
}

void actual_waive_teardown(struct node *job)
{
    job->actual.owes_teardown = false;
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
