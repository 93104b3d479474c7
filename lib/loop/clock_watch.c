#include "loop/clock_watch.h"

#include "base/memory.h"

#include <stdint.h>
#include <sys/timerfd.h>
#include <uv.h>

/* A timer that never expires, and that the kernel cancels at a jump. */
static void arm(const struct clock_watch *watch)
{
    const struct itimerspec never = {.it_value.tv_sec = INT64_MAX};
    timerfd_settime(watch->watch.fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL);
}

static void on_cancelled(struct fd_watch *base, int events)
{
    (void)events;
    struct clock_watch *watch = CONTAINER_OF(base, struct clock_watch, watch);
    arm(watch);
    watch->on_jump(watch);
}

int clock_watch_open(struct clock_watch *watch, void (*on_jump)(struct clock_watch *watch))
{
    watch->on_jump = on_jump;
    int error =
        fd_watch_open(&watch->watch, timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC), UV_READABLE, on_cancelled);
    if (!error)
        arm(watch);
    return error;
}
