#include "core/lifecycle.h"

#include "core/actual.h"
#include "core/desired.h"
#include "core/progress.h"
#include "core/queue.h"
#include "core/reload.h"
#include "core/selection.h"
#include "core/shutdown.h"
#include "core/tree.h"

/* A service that is "ready" on exec and dies at once must still fail the boot. */
enum { BOOT_QUIET_MS = 100 };

void core_boot(struct core *core, const struct plan *plan, const struct boot_options *options)
{
    core->options = *options;
    if (core->stage != STAGE_IDLE)
        return;
    core->stage = STAGE_BOOTING;
    selection_mark_leftovers(core);
    reload_begin(core, NULL, plan);
}

void lifecycle_follow_plan(struct core *core)
{
    node_unpin_all(&core->exit_with);
    for (size_t i = 0; i < core->options.exit_with.count; i++) {
        struct node *node = tree_find(core, core->options.exit_with.items[i]);
        if (node && node_is_service(node)) {
            desired_set_ends_stack(node);
            arrput(core->exit_with, node_pin(node));
        }
    }
}

void lifecycle_carry_on(struct core *core, const struct boot_options *options, struct live_core live)
{
    core->options = *options;
    core->stage = STAGE_RUNNING;
    core->domain_gave_up = live.domain_gave_up;
    if (!live.may_be_complete)
        actual_take_completion_hint(core);
    selection_keep_holds(core);
    lifecycle_follow_plan(core);
}

/* True if only jobs that will not run again are left. `failed` gets one that did not succeed. */
static bool is_complete(struct core *core, struct node **failed)
{
    struct node *root = core->root;
    for (struct node *node = root; node;) {
        bool has_ended = node->def.kind == NODE_DOMAIN && !node->desired.wanted;
        bool can_run = node->desired.selected && (node_is_service(node) || node_is_template(node));
        if (node_is_delayed(node) || (can_run && (!node->def.is_job || node->desired.hold)))
            return false;
        if (can_run && node->actual.outcome == OUTCOME_FAILED)
            *failed = node;
        else if (can_run && node->actual.outcome != OUTCOME_DONE && node->wait.progress == PROGRESS_IDLE)
            return false;
        node = has_ended ? node_next_skipping_children(node, root) : node_next(node, root);
    }
    return true;
}

static void review_completion(struct core *core)
{
    struct node *failed = NULL;
    if (core->root->wait.progress >= PROGRESS_RETRYING || core->reload.plan ||
        !actual_take_completion_hint(core))
        return;
    if (!core->options.stays_up && is_complete(core, &failed))
        shutdown_begin(core,
                       core->domain_gave_up ? ENDING_GAVE_UP
                       : failed             ? ENDING_JOB_FAILED
                                            : ENDING_COMPLETE,
                       failed);
}

/* The node whose progress is that of the boot, or NULL if nothing is left to wait for. */
static struct node *boot_laggard(struct core *core)
{
    struct node *root = core->root, *laggard = NULL;
    if (!core->has_leftover_task)
        return root->wait.progress == PROGRESS_IDLE ? NULL : root;
    for (struct node *node = root; node && !(laggard && laggard->wait.own == PROGRESS_BUSY);) {
        if (node->wait.own > (laggard ? laggard->wait.own : PROGRESS_IDLE) &&
            !node_is_outside_boot(node_root_cause(node)))
            laggard = node;
        node = node->wait.progress == PROGRESS_IDLE ? node_next_skipping_children(node, root)
                                                    : node_next(node, root);
    }
    return laggard;
}

static struct node *first_failure(struct core *core)
{
    struct node *laggard = boot_laggard(core);
    if (laggard)
        return node_root_cause(laggard);
    EACH_IN_SUBTREE (node, core->root)
        if (node->actual.outcome == OUTCOME_FAILED && !node->actual.is_adopted && !node_is_outside_boot(node))
            return node;
    return NULL;
}

static void end_boot(struct core *core)
{
    core->stage = STAGE_RUNNING;
    core->boot_ends = FOREVER;
    struct node *failed = core->options.keep_going ? first_failure(core) : NULL;
    emit(core, (struct action){.kind = ACTION_BOOTED, .node = failed});
    /* From now on, a pool does not make its dependents wait for a failing instance. */
    if (core->root->wait.progress != PROGRESS_IDLE)
        EACH_IN_SUBTREE (node, core->root)
            if (node_is_pool(node))
                progress_set(core, node, node->wait.own);
}

static void review_boot(struct core *core)
{
    struct node *laggard = boot_laggard(core);
    enum progress progress = core->reload.plan ? PROGRESS_BUSY
                             : laggard         ? laggard->wait.progress
                                               : PROGRESS_IDLE;
    /* The failure of one that --exit-with names gives the exit code, and is no failure of the boot. */
    if (progress == PROGRESS_STALLED && node_root_cause(laggard)->desired.ends_stack)
        progress = PROGRESS_IDLE;
    if (progress == PROGRESS_IDLE) {
        if (core->boot_ends == FOREVER)
            core->boot_ends = core->now + BOOT_QUIET_MS;
        if (core->now >= core->boot_ends)
            end_boot(core);
    } else if (progress != PROGRESS_BUSY && core->options.keep_going) {
        end_boot(core);
    } else if (progress == PROGRESS_STALLED && !node_is_delayed(node_root_cause(laggard))) {
        shutdown_if_booting(core, node_root_cause(laggard));
    } else {
        core->boot_ends = FOREVER;
    }
}

/* A failed boot leaves an adopted service running, but not the process that was to replace it. */
static bool has_previous_process(const struct core *core)
{
    EACH (node, core->nodes)
        if (node->actual.previous.invocation)
            return true;
    return false;
}

void lifecycle_review(struct core *core)
{
    shutdown_if_all_exited(core);
    if (core->stage == STAGE_BOOTING || core->stage == STAGE_RUNNING)
        review_completion(core);
    if (core->stage == STAGE_BOOTING)
        review_boot(core);
    if (core->stage == STAGE_STOPPING && !core->root->wait.has_stop_due && !has_previous_process(core)) {
        core->stage = STAGE_FINISHED;
        emit(core, (struct action){.kind = ACTION_FINISH, .ending = core->ending});
    }
}
