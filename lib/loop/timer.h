/* A one-shot timer on libuv's default loop. A zeroed timer is not set and holds no memory, and its owner may
 * be freed as soon as it is cancelled. */
#pragma once

#include "base/quantity.h"

#include <stdbool.h>

struct timer {
    struct timer_handle *handle;
};

typedef void timer_callback(struct timer *timer);

/* Both replace an earlier setting, and FOREVER cancels it. */
void timer_set(struct timer *timer, millis delay, timer_callback *fire);
void timer_set_at(struct timer *timer, millis deadline, timer_callback *fire);
/* If it is set, it fires no sooner than after this delay. */
void timer_postpone(struct timer *timer, millis delay);
void timer_cancel(struct timer *timer);
/* The timer must be set. */
millis timer_due_in(const struct timer *timer);

static inline bool timer_is_set(const struct timer *timer)
{
    return timer->handle;
}

/* An expired timer fires only when the loop's owner calls timers_fire, after pending input has been read. So
 * a timeout never overtakes an answer that came in time, and timers that set timers cannot starve the loop.
 */
bool timers_are_due(void);
void timers_fire(void);
/* For a timer's callback: whether it comes long after its time, because the program was stopped or starved.
 */
bool timer_fired_late(void);

/* The timers' clock, which is monotonic. */
millis loop_now(void);
