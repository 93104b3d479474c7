#include "loop/timer.h"

#include "base/containers.h"

#include <uv.h>

/* Allocated apart from its timer, because libuv needs it until the close callback. */
struct timer_handle {
    uv_timer_t uv;
    timer_callback *fire;
    millis deadline;
    struct timer_handle *prev, *next; /* set while it is due */
};

enum { LATE_MS = 250 };

static struct timer_handle *due;
static millis fired_deadline;

static void on_expired(uv_timer_t *uv)
{
    DL_APPEND(due, CONTAINER_OF(uv, struct timer_handle, uv));
}

static void remove_from_due(struct timer_handle *handle)
{
    if (handle->prev)
        DL_DELETE(due, handle);
    handle->prev = NULL;
}

bool timers_are_due(void)
{
    return due;
}

void timers_fire(void)
{
    while (due) {
        struct timer *timer = due->uv.data;
        timer_callback *fire = due->fire;
        fired_deadline = due->deadline;
        timer_cancel(timer);
        fire(timer);
    }
}

bool timer_fired_late(void)
{
    return loop_now() - fired_deadline > LATE_MS;
}

void timer_set_at(struct timer *timer, millis deadline, timer_callback *fire)
{
    if (deadline == FOREVER) {
        timer_cancel(timer);
        return;
    }
    if (!timer->handle) {
        timer->handle = xcalloc(1, sizeof *timer->handle);
        timer->handle->deadline = FOREVER;
        uv_timer_init(uv_default_loop(), &timer->handle->uv);
        timer->handle->uv.data = timer;
    }
    struct timer_handle *handle = timer->handle;
    handle->fire = fire;
    if (deadline == handle->deadline)
        return;
    millis now = loop_now();
    /* Otherwise a timer that is set again in every iteration would never fire. */
    bool stays_due = deadline <= now && handle->prev;
    handle->deadline = deadline;
    if (stays_due)
        return;
    remove_from_due(handle);
    uv_timer_start(&handle->uv, on_expired, deadline > now ? (uint64_t)(deadline - now) : 0, 0);
}

void timer_set(struct timer *timer, millis delay, timer_callback *fire)
{
    timer_set_at(timer, delay == FOREVER ? FOREVER : loop_now() + delay, fire);
}

void timer_postpone(struct timer *timer, millis delay)
{
    if (timer->handle && timer->handle->deadline - loop_now() < delay)
        timer_set(timer, delay, timer->handle->fire);
}

static void free_handle(uv_handle_t *uv)
{
    free(uv);
}

void timer_cancel(struct timer *timer)
{
    if (!timer->handle)
        return;
    remove_from_due(timer->handle);
    uv_close((uv_handle_t *)&timer->handle->uv, free_handle);
    timer->handle = NULL;
}

millis timer_due_in(const struct timer *timer)
{
    return (millis)uv_timer_get_due_in(&timer->handle->uv);
}

millis loop_now(void)
{
    uv_update_time(uv_default_loop());
    return (millis)uv_now(uv_default_loop());
}
