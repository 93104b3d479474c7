#include "run/on_event.h"

#include "base/instance_name.h"
#include "control/event.h"
#include "run/explain.h"
#include "run/hooks.h"
#include "run/stages.h"
#include "spec/event_hooks.h"

#include <sys/param.h>

/* Beyond a burst, a hook starts once in each interval. */
enum { MOST_QUEUED = 100, BURST = 50, INTERVAL_MS = 1000, TIMEOUT_MS = 60 * 1000 };

/* It belongs to a position in the list, so a reload gives what waits to the hook that is then there. */
struct event_queue {
    json_t *events;
    size_t dropped;
    millis rested_at; /* when it may have a whole burst again */
    struct timer timer;
    bool is_running;
};

static bool is_named(const struct event_hook *hook, const char *name)
{
    for (size_t i = 0; i < hook->services.count; i++)
        if (spec_name_matches(hook->services.items[i], name))
            return true;
    return false;
}

/* A supervisor's event is also that of the service whose failure led to it. */
static bool concerns(struct supervisor *supervisor, const struct event_hook *hook, const json_t *event)
{
    const char *name = json_get_string(event, "name");
    AUTO_FREE char *service = instance_service(name); /* a temporary instance may be gone by now */
    struct node *node = core_find(supervisor->core, service);
    for (node = node && !instance_number(name) ? last_to_fail(node) : node; node; node = node->parent)
        if (is_named(hook, node->name))
            return true;
    return *name && is_named(hook, name);
}

static bool takes(struct supervisor *supervisor, const struct event_hook *hook, const json_t *event)
{
    return hook_takes_kind(hook, event_kind_of(event), event_is_crash(event)) &&
           (!hook->services.count || concerns(supervisor, hook, event));
}

static void keep_latest(struct event_queue *queue, size_t count)
{
    for (; json_array_size(queue->events) > count; queue->dropped++)
        json_array_remove(queue->events, 0);
}

static struct event_queue *queue_at(struct supervisor *supervisor, ptrdiff_t index)
{
    while (arrlen(supervisor->event_queues) <= index) {
        struct event_queue *queue = xcalloc(1, sizeof *queue);
        queue->events = json_array();
        arrput(supervisor->event_queues, queue);
    }
    return supervisor->event_queues[index];
}

void on_event_note(struct supervisor *supervisor, json_t *event)
{
    if (!supervisor->core)
        return;
    EACH (hook, supervisor_spec(supervisor)->on_event) {
        if (!takes(supervisor, &hook, event))
            continue;
        struct event_queue *queue = queue_at(supervisor, (ptrdiff_t)hook_index);
        json_array_append(queue->events, event);
        keep_latest(queue, MOST_QUEUED);
    }
}

static void on_done(void *queue)
{
    ((struct event_queue *)queue)->is_running = false;
}

/* The end of the iteration does the work. */
static void on_rested(struct timer *timer)
{
    (void)timer;
}

static void start(struct supervisor *supervisor, struct event_queue *queue, const struct event_hook *hook,
                  const json_t *event)
{
    AUTO_TEXT struct text line = {0};
    json_add_line(&line, event);
    const char *kind = json_get_string(event, "event"), *name = json_get_string(event, "name");
    AUTO_FREE char *subject =
        xasprintf("command %td of on_event, run for '%s'%s%s,",
                  hook - supervisor_spec(supervisor)->on_event + 1, kind, *name ? " of " : "", name);
    queue->rested_at = MAX(queue->rested_at, loop_now()) + INTERVAL_MS;
    queue->is_running = hooks_start(
        supervisor, &(struct hook_request){.key = "on_event",
                                           .subject = subject,
                                           .command = &hook->command,
                                           .variables = {{"COPPICE_EVENT", kind}, {"COPPICE_SERVICE", name}},
                                           .input = &line,
                                           .timeout = TIMEOUT_MS,
                                           .on_done = on_done,
                                           .context = queue});
}

static void serve(struct supervisor *supervisor, struct event_queue *queue, const struct event_hook *hook)
{
    while (!queue->is_running && json_array_size(queue->events)) {
        millis next_at = queue->rested_at - (millis)(BURST - 1) * INTERVAL_MS;
        if (next_at > loop_now() && stages_is_finished(supervisor)) {
            keep_latest(queue, 1); /* it cannot wait, and is the likeliest to tell why the stack has ended */
        } else if (next_at > loop_now()) {
            timer_set_at(&queue->timer, next_at, on_rested);
            return;
        }
        if (queue->dropped)
            hooks_warn(supervisor, "on_event is behind, and has skipped %zu events", queue->dropped);
        queue->dropped = 0;
        AUTO_JSON json_t *event = json_incref(json_array_get(queue->events, 0));
        json_array_remove(queue->events, 0);
        if (hook && takes(supervisor, hook, event))
            start(supervisor, queue, hook, event);
    }
}

static void give_up(struct supervisor *supervisor, struct event_queue *queue)
{
    keep_latest(queue, 0);
    if (queue->dropped)
        hooks_warn(supervisor, "the stack has ended, and on_event has not been run for %zu event%s",
                   queue->dropped, queue->dropped == 1 ? "" : "s");
    queue->dropped = 0;
}

void on_event_end_iteration(struct supervisor *supervisor)
{
    const struct event_hook *hooks = supervisor_spec(supervisor)->on_event;
    for (ptrdiff_t i = 0; i < arrlen(supervisor->event_queues); i++) {
        if (hooks_have_ended(supervisor))
            give_up(supervisor, supervisor->event_queues[i]);
        else
            serve(supervisor, supervisor->event_queues[i], i < arrlen(hooks) ? &hooks[i] : NULL);
    }
}

void on_event_carry(struct supervisor *supervisor, struct handover stack)
{
    size_t count =
        stack.is_taking ? handover_count(stack, "event_queues") : arrlenu(supervisor->event_queues);
    for (size_t index = 0; index < count; index++) {
        struct handover item = handover_item(stack, "event_queues", index);
        struct event_queue *queue = queue_at(supervisor, (ptrdiff_t)index);
        HANDOVER_NUMBER(item, "dropped", queue->dropped);
        handover_list(item, "events", queue->events);
    }
}

void on_event_close(struct supervisor *supervisor)
{
    EACH (queue, supervisor->event_queues) {
        timer_cancel(&queue->timer);
        json_decref(queue->events);
        free(queue);
    }
    arrfree(supervisor->event_queues);
}
