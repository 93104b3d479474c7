#include "run/on_failure.h"

#include "run/explain.h"
#include "run/hooks.h"

static void run(struct supervisor *supervisor, const char *event, struct node *child,
                const struct node *parent)
{
    const struct command_line *command = &supervisor_spec(supervisor)->on_failure;
    if (!command->script && !command->argv.count)
        return;
    AUTO_TEXT struct text reason = {0};
    const struct node *culprit = last_to_fail(child);
    explain_last_exit(culprit, &reason);
    hooks_start(supervisor, &(struct hook_request){.key = "on_failure",
                                                   .subject = "on_failure",
                                                   .command = command,
                                                   .variables = {{"COPPICE_EVENT", event},
                                                                 {"COPPICE_SERVICE", culprit->name},
                                                                 {"COPPICE_SUPERVISOR", parent->name},
                                                                 {"COPPICE_REASON", reason.bytes}},
                                                   .timeout = FOREVER});
}

void on_failure_follow(struct supervisor *supervisor, const struct action *action)
{
    if (action->kind == ACTION_DELAYED && action->is_first_delay)
        run(supervisor, "backoff", action->node, action->other);
    else if (action->kind == ACTION_TERMINATING && action->termination == TERMINATION_LIMIT)
        run(supervisor, "gave_up", action->other, action->node);
}
