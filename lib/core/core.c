/* The core's outer loop: moves nodes until they are at rest, reviews the result, and hands out the actions.
 */
#include "core/advance.h"
#include "core/lifecycle.h"
#include "core/limits.h"
#include "core/periodic.h"
#include "core/progress.h"
#include "core/queue.h"
#include "core/reload.h"
#include "core/requests.h"
#include "core/reshape.h"
#include "core/shutdown.h"
#include "core/supervise.h"
#include "core/timers.h"
#include "core/tree.h"

#include <stdlib.h>

struct core *core_new(const struct plan *plan)
{
    struct core *core = xcalloc(1, sizeof *core);
    core->boot_ends = FOREVER;
    reshape(core, plan);
    return core;
}

void core_free(struct core *core)
{
    if (!core)
        return;
    requests_release(core);
    tree_release(core);
    arrfree(core->reload.frozen);
    arrfree(core->reload.rewired);
    arrfree(core->reload.retyped);
    arrfree(core->deploy.dropped);
    arrfree(core->exit_with);
    arrfree(core->timers);
    arrfree(core->queue);
    arrfree(core->starts);
    arrfree(core->actions);
    free(core);
}

struct node *core_root(const struct core *core)
{
    return core->root;
}

struct node *core_find(struct core *core, const char *name)
{
    return tree_find(core, name);
}

bool core_is_booting(const struct core *core)
{
    return core->stage == STAGE_BOOTING;
}

bool core_is_stopping(const struct core *core)
{
    return is_stopping(core);
}

enum deploy_state core_deploy_state(const struct core *core)
{
    if (!is_deploying(core))
        return DEPLOY_NONE;
    return core->plan == core->deploy.proposed ? DEPLOY_FORWARD : DEPLOY_BACK;
}

uint64_t core_deploy_request(const struct core *core)
{
    bool goes_on =
        core_deploy_state(core) == DEPLOY_FORWARD && core->reload.request && !core->next_reload.plan;
    return goes_on ? core->reload.request->id : 0;
}

bool core_is_updating(const struct core *core)
{
    EACH (request, core->requests)
        if (request->rollout.steps)
            return true;
    return core->reload.phase != RELOAD_NONE;
}

const struct plan *core_plan_of(const struct core *core, const struct node *node)
{
    return node->update.is_pinned ? other_plan(core) : core->plan;
}

/* All below it become busy at once, so that none of them finds the one before it in order still stalled. */
static void end_backoff(struct core *core, struct node *top)
{
    EACH_IN_SUBTREE (node, top)
        if (node->pending.start_due) {
            progress_set(core, node, PROGRESS_BUSY);
            enqueue(core, node);
        }
}

void core_set_time(struct core *core, millis now)
{
    static void (*const on_expiry[])(struct core *, struct node *) = {[TIMER_BACKOFF] = end_backoff,
                                                                      [TIMER_COOLDOWN] = supervise_cooled,
                                                                      [TIMER_NEXT_RUN] = periodic_run,
                                                                      [TIMER_MONITOR] = enqueue};
    cause_id cause = core->cause;
    core->now = now;
    for (struct node *node; (node = node_timers_first(core)) && node->timer.deadline <= now;) {
        enum timer_kind kind = node->timer.kind;
        delay_cancel(core, node);
        node_timer_cancel(core, node);
        core->cause = kind == TIMER_NEXT_RUN && !node->periodic.is_triggered ? 0 : node->pending.cause;
        on_expiry[kind](core, node);
    }
    core->cause = cause;
}

void core_set_cause(struct core *core, cause_id cause)
{
    core->cause = cause;
}

void core_set_calendar(struct core *core, struct calendar calendar)
{
    core->calendar = calendar;
}

struct calendar core_calendar(const struct core *core)
{
    return core->calendar;
}

void core_step_clock(struct core *core, millis now, millis offset)
{
    core->now = now;
    periodic_follow_clock(core, offset);
    core_set_time(core, now);
}

millis core_time(const struct core *core)
{
    return core->now;
}

millis core_deadline(const struct core *core)
{
    const struct node *first = node_timers_first(core);
    return first && first->timer.deadline < core->boot_ends ? first->timer.deadline : core->boot_ends;
}

bool core_awaits_time(const struct core *core)
{
    EACH (node, core->timers) {
        bool renews_itself = node->timer.kind == TIMER_COOLDOWN && has_endless_cooldown(node);
        if (node->timer.kind != TIMER_NEXT_RUN && !renews_itself)
            return true;
    }
    return core->boot_ends != FOREVER;
}

/* True if there was any node to examine. */
static bool drain_queue(struct core *core)
{
    bool has_moved = core->queue;
    for (struct node *node; shutdown_if_interrupted(core), (node = dequeue(core));) {
        core->cause = node->pending.cause;
        advance(core, node);
    }
    return has_moved;
}

static void review_reload(struct core *core)
{
    core->cause = core->reload.request ? core->reload.request->cause : 0;
    if (reload_review(core))
        lifecycle_follow_plan(core);
}

/* A review sees only a tree that is at rest and whose actions have all been taken, so that no instruction is
 * overtaken by a reload. Any review may set the tree moving again. */
static void come_to_rest(struct core *core)
{
    static void (*const reviews[])(struct core *) = {review_reload, requests_review, lifecycle_review};
    drain_queue(core);
    for (size_t i = 0; i < COUNT_OF(reviews) && !core->actions;) {
        core->cause = 0;
        reviews[i](core);
        i = drain_queue(core) ? 0 : i + 1;
    }
}

bool core_next_action(struct core *core, struct action *out)
{
    while (!take_action(core, out)) {
        come_to_rest(core);
        if (!core->actions) {
            tree_collect(core);
            return false;
        }
    }
    return true;
}
