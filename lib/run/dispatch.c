#include "run/dispatch.h"

#include "run/auto_ports.h"
#include "run/explain.h"
#include "run/incidents.h"
#include "run/limits.h"
#include "run/news.h"
#include "run/on_failure.h"
#include "run/readiness.h"
#include "run/replies.h"
#include "run/report.h"
#include "run/retention.h"
#include "run/schedules.h"
#include "run/stages.h"
#include "run/store.h"
#include "run/watch.h"

/* What is freed only after the last action, because one may still name a forgotten node, or point into an old
 * plan. */
struct retired {
    struct unit **units;
    struct config **configs;
};

void dispatch_config(struct supervisor *supervisor)
{
    retention_configure(supervisor);
    reporter_fit_names(supervisor);
}

static void queue_instruction(struct supervisor *supervisor, const struct action *action,
                              enum instruction_kind instruction)
{
    struct unit *unit = unit_of(supervisor, action->node);
    struct invocation *invocation = unit_find_invocation(unit, action->invocation);
    if (!invocation) {
        invocation = invocation_new(unit, action->invocation, UNSET);
        invocation->config = config_retain(supervisor_config_of(supervisor, action->plan));
    }
    invocation->cause = action->cause;
    invocation_instruct(invocation, instruction);
}

static void save(struct supervisor *supervisor, struct node *node)
{
    store_note(supervisor, node);
    schedules_save(supervisor, node);
    if (node->user && (!node->desired.wanted || node->desired.halted))
        unit_release_idle(node->user);
}

/* The proposed config has been committed, or discarded. */
static void end_reload(struct supervisor *supervisor, bool is_committed, struct retired *retired)
{
    if (supervisor->proposed && is_committed) {
        if (supervisor->proposed->is_reload)
            report_event(supervisor, (struct event){.kind = EVENT_RELOADED}, "the file has been reloaded");
        arrput(retired->configs, supervisor->config);
        supervisor->config = supervisor->proposed;
    } else {
        arrput(retired->configs, supervisor->proposed);
    }
    supervisor->proposed = supervisor->queued;
    supervisor->queued = NULL;
    supervisor->has_freed_much = true;
    dispatch_config(supervisor);
    struct node *root = core_root(supervisor->core);
    EACH_IN_SUBTREE (node, root)
        if (node_invocation(node) && node->actual.version == VERSION_RECORDED)
            readiness_reconfigure(node_invocation(node), supervisor->config);
    limits_apply(supervisor);
    watcher_update(supervisor);
    store_note_config(supervisor);
}

/* It is put into words now, because a rollback replaces the process that failed, and its last lines. */
static void note_update_failure(struct supervisor *supervisor, const struct action *action)
{
    AUTO_TEXT struct text words = {0};
    text_add_string(&words, action->is_rollback ? "the rollback has failed too: " : "");
    explain_not_up(action->node, action->other, &words);
    report_event(supervisor, (struct event){.kind = EVENT_UPDATE_FAILED, .name = action->node->name}, "%s",
                 words.bytes);
    replies_note_failure(action, words.bytes);
    stages_note_update_failure(supervisor, words.bytes);
    if (core_deploy_state(supervisor->core) && !action->is_rollback)
        incidents_note_rollback(supervisor, action->other ? action->other : action->node);
    struct config *proposed = supervisor->proposed;
    if (core_deploy_state(supervisor->core) && (!proposed->failure || action->is_rollback)) {
        free(proposed->failure);
        proposed->failure = text_take(&words);
        if (!proposed->failed_service)
            proposed->failed_service = xstrdup(action->node->name);
    }
}

static void dispatch(struct supervisor *supervisor, const struct action *action, struct retired *retired)
{
    supervisor->cause = action->cause;
    supervisor->may_have_unused_socket = true;
    incidents_follow(supervisor, action);
    switch (action->kind) {
    case ACTION_START:
        queue_instruction(supervisor, action, INSTRUCTION_START);
        break;
    case ACTION_STOP:
        queue_instruction(supervisor, action, INSTRUCTION_STOP);
        break;
    case ACTION_TEAR_DOWN:
        queue_instruction(supervisor, action, INSTRUCTION_TEAR_DOWN);
        break;
    case ACTION_REPLY:
        replies_deliver(supervisor, action);
        break;
    case ACTION_SAVE:
        save(supervisor, action->node);
        break;
    case ACTION_FORGET:
        store_forget(supervisor, action->node);
        retention_forget(supervisor, action->node);
        schedules_forget(supervisor, action->node);
        auto_ports_forget(supervisor, action->node);
        if (action->node->user) {
            unit_release_idle(action->node->user);
            arrput(retired->units, action->node->user);
        }
        break;
    case ACTION_COMMIT:
        end_reload(supervisor, true, retired);
        break;
    case ACTION_DISCARD:
        news_report(supervisor, action);
        end_reload(supervisor, false, retired);
        break;
    case ACTION_UPDATE_FAILED:
        note_update_failure(supervisor, action);
        break;
    default:
        news_report(supervisor, action);
        on_failure_follow(supervisor, action);
        stages_follow(supervisor, action);
    }
}

void dispatch_actions(struct supervisor *supervisor)
{
    struct retired retired = {0};
    for (struct action action; core_next_action(supervisor->core, &action);)
        dispatch(supervisor, &action, &retired);
    supervisor->cause = 0;
    EACH (unit, retired.units)
        unit_free(unit);
    EACH (config, retired.configs)
        config_release(&config);
    arrfree(retired.units);
    arrfree(retired.configs);
}
