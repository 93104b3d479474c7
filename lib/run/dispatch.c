#include "run/dispatch.h"

#include "run/events.h"
#include "run/hooks.h"
#include "run/readiness.h"
#include "run/replies.h"
#include "run/report.h"
#include "run/stages.h"
#include "run/store.h"
#include "run/watch.h"

void dispatch_config(struct supervisor *supervisor)
{
    supervisor->logs.max_size = supervisor_spec(supervisor)->log_max_size;
    supervisor->logs.keep = supervisor_spec(supervisor)->log_keep;
    reporter_fit_names(supervisor);
}

static void queue_order(struct supervisor *supervisor, const struct action *action, enum order_kind order)
{
    struct unit *unit = unit_of(supervisor, action->node);
    struct invocation *invocation = unit_find_invocation(unit, action->invocation);
    invocation_order(invocation ? invocation : invocation_new(unit, action->invocation, UNSET), order);
}

static void save(struct supervisor *supervisor, struct node *node)
{
    store_note(supervisor, node);
    if (node->user && (!node->desired.wanted || node->desired.halted))
        unit_release_idle(node->user);
}

static void commit(struct supervisor *supervisor)
{
    if (supervisor->proposed) {
        if (supervisor->proposed->is_reload)
            report_event(supervisor, (struct event){.kind = "reloaded"}, "the file has been reloaded");
        config_release(&supervisor->config);
        supervisor->config = supervisor->proposed;
        supervisor->proposed = NULL;
    }
    dispatch_config(supervisor);
    struct node *root = core_root(supervisor->core);
    EACH_IN_SUBTREE (node, root)
        EACH_INVOCATION(invocation, node->user)
    readiness_reconfigure(invocation, supervisor->config);
    watcher_update(supervisor);
    store_note_config(supervisor);
}

static void dispatch(struct supervisor *supervisor, const struct action *action, struct unit ***forgotten)
{
    switch (action->kind) {
    case ACTION_START:
        queue_order(supervisor, action, ORDER_START);
        break;
    case ACTION_STOP:
        queue_order(supervisor, action, ORDER_STOP);
        break;
    case ACTION_TEAR_DOWN:
        queue_order(supervisor, action, ORDER_TEAR_DOWN);
        break;
    case ACTION_REPLY:
        replies_deliver(action);
        break;
    case ACTION_SAVE:
        save(supervisor, action->node);
        break;
    case ACTION_FORGET:
        store_forget(supervisor, action->node);
        if (action->node->user) {
            unit_release_idle(action->node->user);
            arrput(*forgotten, action->node->user);
        }
        break;
    case ACTION_COMMIT:
        commit(supervisor);
        break;
    default:
        events_report(supervisor, action);
        hooks_follow(supervisor, action);
        stages_follow(supervisor, action);
    }
}

void dispatch_actions(struct supervisor *supervisor)
{
    /* Until the last action has been taken, one may still name a forgotten node, or point into the old plan.
     */
    AUTO_ARRAY struct unit **forgotten = NULL;
    AUTO_CONFIG struct config *outgoing = config_retain(supervisor->config);
    (void)outgoing;
    for (struct action action; core_next_action(supervisor->core, &action);)
        dispatch(supervisor, &action, &forgotten);
    EACH (unit, forgotten)
        unit_free(unit);
}
