#include "core/periodic.h"

#include "core/actual.h"
#include "core/queue.h"
#include "core/saved.h"
#include "core/timers.h"

enum {
    /* A run is missed only when its minute is over. */
    LATEST_START_MS = 60 * 1000,
    /* As in cron, a clock that goes back by more was wrong, and what it showed has not happened yet. */
    LONGEST_STEP_BACK_MS = 3 * 60 * 60 * 1000,
};

static const struct periodic_spec *spec_of(const struct node *node)
{
    return node->def.entry->service->periodic;
}

static millis wall_time(const struct core *core)
{
    return core->now + core->calendar.offset;
}

static millis next_by_schedule(const struct core *core, const struct node *node, millis after)
{
    return core->calendar.next ? core->calendar.next(spec_of(node), after) : FOREVER;
}

static void plan_run(struct core *core, struct node *node, millis time)
{
    node->periodic.next_run = time;
    if (node->timer.kind == TIMER_NEXT_RUN)
        periodic_arm(core, node);
    enqueue(core, node);
}

/* For a run that was planned by another clock, definition or supervisor. */
static void review_run(struct core *core, struct node *node)
{
    const struct periodic_spec *spec = spec_of(node);
    millis now = wall_time(core), planned = node->periodic.next_run;
    millis latest = now + (spec->every > spec->first_after ? spec->every : spec->first_after);
    bool is_skipped = planned < now - LATEST_START_MS && !spec->catches_up;
    if (spec->schedule && (planned > now || is_skipped))
        planned = next_by_schedule(core, node, now);
    plan_run(core, node, !spec->schedule && planned > latest ? latest : planned);
}

void periodic_reset(struct node *node)
{
    node->periodic.next_run = UNSET;
    node->periodic.is_triggered = false;
}

void periodic_restore(struct node *node, unsigned failed_runs, bool is_triggered)
{
    node->periodic.failed_runs = failed_runs;
    node->periodic.is_triggered = is_triggered;
}

void periodic_arm(struct core *core, struct node *node)
{
    struct periodic *periodic = &node->periodic;
    if (periodic->next_run == UNSET)
        periodic->next_run = spec_of(node)->schedule ? next_by_schedule(core, node, wall_time(core))
                                                     : wall_time(core) + spec_of(node)->first_after;
    millis deadline = periodic->next_run == FOREVER ? FOREVER : periodic->next_run - core->calendar.offset;
    node_timer_set(core, node, TIMER_NEXT_RUN, periodic->is_triggered ? core->now : deadline);
}

void periodic_disarm(struct core *core, struct node *node)
{
    if (node->timer.kind == TIMER_NEXT_RUN)
        node_timer_cancel(core, node);
}

/* The times of a schedule that have come are served by the present run, since runs never overlap. */
static void pass_due_times(const struct core *core, struct node *node)
{
    if (spec_of(node)->schedule && node->periodic.next_run <= wall_time(core))
        node->periodic.next_run = next_by_schedule(core, node, wall_time(core));
}

void periodic_run(struct core *core, struct node *node)
{
    periodic_disarm(core, node);
    if (is_stopping(core)) /* a failed boot leaves adopted work scheduled */
        return;
    node->periodic.is_triggered = node->periodic.has_succeeded = false;
    node->periodic.runs++;
    pass_due_times(core, node);
    actual_start_run(core, node);
}

void periodic_run_ended(struct core *core, struct node *node, bool has_succeeded)
{
    node->periodic.has_succeeded = has_succeeded;
    node->periodic.failed_runs = has_succeeded ? 0 : node->periodic.failed_runs + 1;
    if (node_is_down(node) && node->periodic.next_run == UNSET) /* its next start plans afresh */
        return;
    pass_due_times(core, node);
    if (!spec_of(node)->schedule)
        node->periodic.next_run = wall_time(core) + spec_of(node)->every;
    if (!node->pending.stop_due && !node_is_down(node))
        periodic_arm(core, node);
}

/* Not if a reload is stopping it to remove it, or to make it something else. */
static bool stays_periodic(const struct core *core, const struct node *node)
{
    const struct entry *entry =
        core->reload.plan ? spec_entry_of(core->reload.plan->spec, node->name) : node->def.entry;
    return entry && entry->service && service_is_periodic(entry->service);
}

bool periodic_run_cut_short(struct core *core, struct node *node)
{
    const struct periodic_spec *spec = spec_of(node);
    if (!node->desired.wanted)
        return false;
    if (spec->schedule && !spec->catches_up)
        return !is_stopping(core) && stays_periodic(core, node);
    node->periodic.next_run = wall_time(core);
    return false;
}

unsigned periodic_trigger(struct core *core, struct node *node)
{
    node->periodic.is_triggered = true;
    plan_run(core, node, node->periodic.next_run);
    struct periodic then = {.runs = node->periodic.runs + 1};
    return then.runs;
}

static bool has_planned_run(const struct node *node)
{
    return node_is_service(node) && node->def.is_periodic && !node->def.is_removed &&
           node->periodic.next_run != UNSET;
}

void periodic_follow_plan(struct core *core)
{
    EACH (node, core->nodes)
        if (has_planned_run(node) && node->periodic.next_run > wall_time(core))
            review_run(core, node);
}

void periodic_follow_clock(struct core *core, millis offset)
{
    millis step = offset - core->calendar.offset;
    core->calendar.offset = offset;
    EACH (node, core->nodes) {
        if (!has_planned_run(node))
            continue;
        if (!periodic_follows_wall_clock(spec_of(node)))
            plan_run(core, node, node->periodic.next_run + step);
        else if (step < -LONGEST_STEP_BACK_MS || node->periodic.next_run <= wall_time(core))
            review_run(core, node);
        else
            plan_run(core, node, node->periodic.next_run);
    }
}

void core_restore_next_run(struct core *core, struct node *node, millis time)
{
    if (!node->desired.wanted && !spec_of(node)->catches_up)
        return;
    node->periodic.next_run = time;
    review_run(core, node);
}
