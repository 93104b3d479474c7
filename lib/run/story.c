/* The core's news as events, as the last words of `up`, and as its exit code. */
#include <signal.h>
#include <sys/wait.h>

#include "base/exit_code.h"
#include "run/report.h"
#include "run/unit.h"

enum { LINES_QUOTED = 10, KILLED_BY = 128 };

/* The service that has done most lately to bring a supervisor down. */
static struct node *last_to_fail(struct node *top)
{
    struct node *found = top;
    unsigned long latest = 0;
    EACH_IN_SUBTREE (node, top) {
        const struct unit *unit = node->user;
        if (unit && unit->last_exit && unit->failed_at > latest) {
            found = node;
            latest = unit->failed_at;
        }
    }
    return found;
}

static void add_last_exit(const struct node *node, struct text *out)
{
    const struct unit *unit = node->user;
    if (unit && unit->last_exit)
        text_printf(out, "%s %s", node->name, unit->last_exit);
    else
        text_printf(out, "%s is %s", node->name,
                    node->hold ? "held down by 'stop'" : state_names[node_state(node)]);
}

void story_of_failure(struct node *node, struct text *out)
{
    if (!node) {
        text_add_string(out, "it did not start");
        return;
    }
    node = last_to_fail(node);
    add_last_exit(node, out);
    const struct unit *unit = node->user;
    if (unit && unit->last_exit && unit->capture.tail.length) {
        text_add_string(out, "; its last lines:");
        capture_quote(&unit->capture, LINES_QUOTED, "\n    ", out);
    }
}

static void add_limit(const struct node *node, struct text *out)
{
    struct intensity limit = node_limit(node);
    text_printf(out, "%d restart%s in %s", limit.max_restarts, limit.max_restarts == 1 ? "" : "s",
                duration_format(limit.window).text);
}

static void tell_delay(struct supervisor *supervisor, const struct action *action)
{
    AUTO_TEXT struct text limit = {0}, reason = {0};
    add_limit(action->node, &limit);
    json_t *details =
        json_pack("{ss sI}", "supervisor", action->other->name, "delay_ms", (json_int_t)action->delay);
    report_event(
        supervisor, (struct event){.kind = "backoff", .name = action->node->name, .details = details},
        "past its limit of %s; the next try is in %s", limit.bytes, duration_format(action->delay).text);
    if (action->first_delay) {
        struct node *culprit = last_to_fail(action->node);
        add_last_exit(culprit, &reason);
        hook_run(supervisor, "backoff", culprit, action->other, reason.bytes);
    }
}

static void tell_quitting(struct supervisor *supervisor, const struct action *action)
{
    const struct node *node = action->node;
    struct node *child = action->other;
    struct event event = {.kind = action->quit == QUIT_INTRINSIC ? "ended"
                                  : action->quit == QUIT_LIMIT   ? "gave_up"
                                                                 : "start_failed",
                          .name = node->name,
                          .details = json_pack("{ss}", "child", child->name)};
    AUTO_TEXT struct text words = {0}, reason = {0};
    if (action->quit == QUIT_INTRINSIC) {
        text_printf(&words, "ended with %s", child->name);
    } else if (action->quit == QUIT_FAILED_START) {
        text_printf(&words, "could not start %s", child->name);
    } else {
        text_printf(&words, "gave up: %s is past the limit of ", child->name);
        add_limit(child, &words);
    }
    report_event(supervisor, event, "%s", words.bytes);
    if (action->quit == QUIT_LIMIT) {
        struct node *culprit = last_to_fail(child);
        add_last_exit(culprit, &reason);
        hook_run(supervisor, "gave_up", culprit, node, reason.bytes);
    }
}

/* From the service that began it, up through each supervisor to the root. */
static void add_escalation(struct node *culprit, struct text *out)
{
    text_add_string(out, "the stack gave up, by this chain:\n  ");
    add_last_exit(culprit, out);
    for (const struct node *child = culprit; child->parent; child = child->parent) {
        text_printf(out, "\n  %s gave up on %s, past the limit of ", child->parent->name, child->name);
        add_limit(child, out);
    }
    text_add_string(out, "\n");
    story_of_failure(culprit, out);
}

static int code_of_exit(const struct unit *unit)
{
    int status = unit ? unit->tree.status : STATUS_UNKNOWN;
    if (unit && !unit->tree.pid) /* it never ran */
        return unit->last_exit ? EXIT_FAILED : EXIT_DONE;
    return status == STATUS_UNKNOWN ? EXIT_FAILED
           : WIFSIGNALED(status)    ? KILLED_BY + WTERMSIG(status)
                                    : WEXITSTATUS(status);
}

static void add_boot_failure(struct supervisor *supervisor, struct node *culprit, struct text *out)
{
    text_add_string(out, "boot failed: ");
    if (culprit) {
        story_of_failure(culprit, out);
        return;
    }
    text_printf(out, "it has taken longer than the --timeout of %s\n",
                duration_format(supervisor->options->boot_timeout).text);
    text_add_string(out, text_string(&supervisor->awaited));
}

/* Returns the exit code. */
static int judge_ending(struct supervisor *supervisor, enum ending ending, struct node *node,
                        struct text *verdict)
{
    const char *decisive = supervisor->options->boot.exit_with;
    switch (ending) {
    case ENDING_ASKED:
        /* A run that was cut short must not pass for a success. */
        return decisive ? KILLED_BY + (supervisor->first_signal ? supervisor->first_signal : SIGTERM)
                        : EXIT_DONE;
    case ENDING_COMPLETE:
        return EXIT_DONE;
    case ENDING_JOB_FAILED:
        story_of_failure(node, verdict);
        return EXIT_FAILED;
    case ENDING_BOOT_FAILED:
        add_boot_failure(supervisor, node, verdict);
        return EXIT_FAILED;
    case ENDING_GAVE_UP:
        add_escalation(last_to_fail(node ? node : core_root(supervisor->core)), verdict);
        return EXIT_GAVE_UP;
    case ENDING_DECIDED:
        node = core_find(supervisor->core, decisive);
        if (code_of_exit(node->user) != EXIT_DONE)
            add_last_exit(node, verdict);
        return code_of_exit(node->user);
    case ENDING_INTERRUPTED:
        text_printf(verdict, "%s, which --exit-with names, could not run to its end: ", decisive);
        story_of_failure(last_to_fail(core_root(supervisor->core)), verdict);
        return EXIT_FAILED;
    }
    return EXIT_FAILED;
}

static void tell_shutdown(struct supervisor *supervisor, const struct action *action)
{
    struct text *verdict = &supervisor->verdict;
    supervisor->exit_code = judge_ending(supervisor, action->ending, action->node, verdict);
    timer_cancel(&supervisor->boot_limit);
    /* The console gets the verdict at the very end, where it is seen. */
    if (action->ending == ENDING_BOOT_FAILED)
        report_event(supervisor, (struct event){.kind = "boot_failed", .is_minor = true}, "%s",
                     verdict->bytes);
    report_event(supervisor, (struct event){.kind = "shutdown"}, "%s",
                 action->ending == ENDING_COMPLETE ? "all is done" : "stopping the stack");
    supervisor->was_interrupted_in_boot = action->ending == ENDING_ASKED && !supervisor->has_booted;
    notify_send(getenv("NOTIFY_SOCKET"), "STOPPING=1");
}

static void tell_booted(struct supervisor *supervisor, struct node *failed)
{
    AUTO_TEXT struct text words = {0};
    if (failed) {
        add_boot_failure(supervisor, failed, &words);
        report_event(supervisor, (struct event){.kind = "boot_failed"}, "%s\nthe rest keeps going",
                     words.bytes);
    } else {
        report_event(supervisor, (struct event){.kind = "booted"}, "the stack is up, after %s",
                     duration_format(loop_now() - supervisor->began).text);
    }
    supervisor->has_booted = true;
    supervisor->exit_code = failed ? EXIT_FAILED : EXIT_DONE;
    timer_cancel(&supervisor->boot_limit);
    notify_send(getenv("NOTIFY_SOCKET"), "READY=1");
}

void story_tell(struct supervisor *supervisor, const struct action *action)
{
    switch (action->kind) {
    case ACTION_RESTARTING:
        report_event(supervisor,
                     (struct event){.kind = "restarting",
                                    .name = action->node->name,
                                    .details = json_pack("{ss}", "supervisor", action->other->name)},
                     "restarted by %s (%s)", action->other->name, strategy_names[action->other->strategy]);
        break;
    case ACTION_DELAYED:
        tell_delay(supervisor, action);
        break;
    case ACTION_QUITTING:
        tell_quitting(supervisor, action);
        break;
    case ACTION_BOOTED:
        tell_booted(supervisor, action->node);
        break;
    case ACTION_SHUTTING_DOWN:
        tell_shutdown(supervisor, action);
        break;
    case ACTION_RESHAPED:
        if (supervisor->is_reloading)
            report_event(supervisor, (struct event){.kind = "reloaded"}, "the file has been reloaded");
        supervisor->is_reloading = false;
        break;
    default:
        break;
    }
}
