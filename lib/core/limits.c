#include "core/limits.h"

#include "core/actual.h"
#include "core/progress.h"
#include "core/queue.h"
#include "core/timers.h"

void limits_admit_child(struct node *child)
{
    millis window = node_limit(child).window;
    if (window > child->parent->limits.longest_window)
        child->parent->limits.longest_window = window;
}

void limits_release(struct node *node)
{
    arrfree(node->limits.history);
    arrfree(node->limits.own_history);
}

void limits_restore(struct node *node, const struct restart_limits *saved)
{
    node->limits.history = saved->history;
    node->limits.own_history = saved->own_history;
    node->limits.backoff = saved->backoff;
}

static millis **counted_history(struct node *node)
{
    return node->parent->def.rules.backs_off ? &node->limits.own_history : &node->parent->limits.history;
}

bool limits_would_exceed(const struct core *core, const struct node *node)
{
    const millis *history = *counted_history((struct node *)node);
    struct intensity limit = node_limit(node);
    ptrdiff_t oldest = arrlen(history) - limit.max_restarts;
    return limit.max_restarts == 0 || (oldest >= 0 && core->now - history[oldest] <= limit.window);
}

bool limits_count_restart(struct core *core, struct node *node)
{
    bool exceeds = limits_would_exceed(core, node);
    millis **history = counted_history(node);
    arrput(*history, core->now);

    /* Dropping half at a time keeps this cheap under a limit of millions. */
    ptrdiff_t half = arrlen(*history) / 2;
    if (half > 0 && core->now - (*history)[half - 1] > node->parent->limits.longest_window)
        arrdeln(*history, 0, half);
    return exceeds;
}

void limits_clear_counted(struct node *node)
{
    arrfree(*counted_history(node));
}

void limits_clear_supervisor(struct node *supervisor)
{
    arrfree(supervisor->limits.history);
}

millis limits_next_backoff(struct node *node)
{
    const struct backoff *rule = &node->parent->def.policy->backoff;
    millis doubled = node->limits.backoff ? 2 * node->limits.backoff : rule->initial;
    millis capped = doubled < rule->max ? doubled : rule->max;
    return node->limits.backoff = capped > 0 ? capped : 1;
}

void limits_reset_backoff(struct core *core, struct node *node)
{
    arrfree(node->limits.own_history);
    node->limits.backoff = 0;
    actual_set_start_failed(node, false);
    delay_cancel(core, node);
}

millis limits_end_uptime(struct core *core, struct node *node)
{
    millis uptime = actual_take_uptime(core, node);
    if (node->limits.backoff && uptime >= node->parent->def.policy->backoff.reset_after)
        limits_reset_backoff(core, node);
    return uptime;
}

bool has_cooldown(const struct node *node)
{
    return node->def.entry && !node_is_pool(node) && node->def.entry->cooldown != UNSET;
}

bool has_endless_cooldown(const struct node *node)
{
    return has_cooldown(node) && node_limit(node).max_restarts == 0;
}

void delay_begin(struct core *core, struct node *node, enum timer_kind kind, millis duration)
{
    delay_cancel(core, node);
    node_timer_set(core, node, kind, core->now + (duration > 0 ? duration : 1));
}

void delay_cancel(struct core *core, struct node *node)
{
    if (!node_is_delayed(node))
        return;
    node_timer_cancel(core, node);
    enqueue(core, node);
    wake_waiters(core, node);
}
