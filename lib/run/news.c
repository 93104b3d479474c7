#include "run/news.h"

#include "core/forecast.h"
#include "review/collateral.h"
#include "run/explain.h"
#include "run/report.h"

static void report_restarting(struct supervisor *supervisor, const struct action *action)
{
    const struct node *parent = action->other;
    report_event(supervisor,
                 (struct event){.kind = EVENT_RESTARTING,
                                .name = action->node->name,
                                .details = json_pack("{ss}", "supervisor", parent->name)},
                 "restarted by %s (%s)", parent->name, strategy_names[parent->def.strategy]);
}

/* Those that restart because they depend on this one need no explanation. */
static void report_collateral(struct supervisor *supervisor, const struct action *action)
{
    const struct node *node = action->node;
    struct why why = action->why;
    if (why.kind != WHY_STRATEGY || why.via == why.supervisor || node_is_down(node))
        return;
    AUTO(arena_release) struct arena arena = {0};
    const char *remedy = collateral_remedy(why.supervisor, &arena);
    if (!remedy)
        return;
    json_t *details = json_pack("{ss ss}", "supervisor", why.supervisor->name, "sibling", why.via->name);
    report_event(supervisor, (struct event){.kind = EVENT_COLLATERAL, .name = node->name, .details = details},
                 "goes down too, only because it %s; %s would spare it", why_in_words(why, &arena), remedy);
}

static void report_delay(struct supervisor *supervisor, const struct action *action)
{
    AUTO_TEXT struct text limit = {0};
    explain_limit(action->node, &limit);
    json_t *details =
        json_pack("{ss sI}", "supervisor", action->other->name, "delay_ms", (json_int_t)action->delay);
    report_event(
        supervisor, (struct event){.kind = EVENT_BACKOFF, .name = action->node->name, .details = details},
        "past its limit of %s; the next try is in %s", limit.bytes, duration_format(action->delay).text);
}

static void report_termination(struct supervisor *supervisor, const struct action *action)
{
    const struct node *child = action->other;
    struct event event = {.name = action->node->name, .details = json_pack("{ss}", "child", child->name)};
    AUTO_TEXT struct text words = {0};
    if (action->termination == TERMINATION_INTRINSIC) {
        event.kind = EVENT_ENDED;
        text_printf(&words, "ended with %s", child->name);
    } else if (action->termination == TERMINATION_FAILED_START) {
        event.kind = EVENT_START_FAILED;
        text_printf(&words, "could not start %s", child->name);
    } else {
        event.kind = EVENT_GAVE_UP;
        text_printf(&words, "gave up: %s is past the limit of ", child->name);
        explain_limit(child, &words);
    }
    report_event(supervisor, event, "%s", words.bytes);
}

static void report_update(struct supervisor *supervisor, const struct action *action)
{
    const struct node *node = action->node;
    struct event event = {.name = node->name, .details = json_pack("{sb}", "rollback", action->is_rollback)};
    const char *process = action->is_rollback ? "the earlier version" : "the new process";
    if (action->kind == ACTION_UPDATING) {
        event.kind = EVENT_UPDATING;
        report_event(supervisor, event, "starting %s%s", process,
                     node->actual.previous.invocation ? " beside the one that runs" : "");
    } else if (action->kind == ACTION_MONITORING) {
        event.kind = EVENT_MONITORING;
        json_object_set_new(event.details, "monitor_ms", json_integer(action->delay));
        report_event(supervisor, event, "%s is ready, and must stay so for %s", process,
                     duration_format(action->delay).text);
    } else {
        event.kind = action->is_rollback ? EVENT_REVERTED : EVENT_UPDATED;
        report_event(supervisor, event, "%s has passed", process);
    }
}

static void report_rollback(struct supervisor *supervisor)
{
    const struct config *dropped = supervisor->proposed;
    supervisor->rollbacks++;
    report_event(supervisor, (struct event){.kind = EVENT_ROLLED_BACK, .name = dropped->failed_service},
                 "the reload has been rolled back: %s",
                 dropped->failure ? dropped->failure : "a later one supersedes it");
}

void news_report(struct supervisor *supervisor, const struct action *action)
{
    const char *name = action->node ? action->node->name : NULL;
    switch (action->kind) {
    case ACTION_RESTARTING:
        report_restarting(supervisor, action);
        break;
    case ACTION_COVERED:
        report_collateral(supervisor, action);
        break;
    case ACTION_DELAYED:
        report_delay(supervisor, action);
        break;
    case ACTION_TERMINATING:
        report_termination(supervisor, action);
        break;
    case ACTION_UPDATING:
    case ACTION_MONITORING:
    case ACTION_UPDATED:
        report_update(supervisor, action);
        break;
    case ACTION_DISCARD:
        report_rollback(supervisor);
        break;
    case ACTION_SCHEDULED:
        report_event(supervisor, (struct event){.kind = EVENT_READY, .name = name, .is_minor = true},
                     "scheduled");
        break;
    case ACTION_UNSCHEDULED:
        report_event(supervisor, (struct event){.kind = EVENT_STOPPING, .name = name, .is_minor = true},
                     "stopping");
        report_event(supervisor, (struct event){.kind = EVENT_STOPPED, .name = name}, "stopped");
        break;
    default:
        break;
    }
}
