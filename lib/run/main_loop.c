#include "run/main_loop.h"

#include "base/exit_code.h"
#include "control/server.h"
#include "loop/heap.h"
#include "loop/thread_pool.h"
#include "run/hooks.h"
#include "run/incidents.h"
#include "run/on_event.h"
#include "run/report.h"
#include "run/retention.h"
#include "run/schedules.h"
#include "run/sockets.h"
#include "run/stages.h"
#include "run/start.h"
#include "run/stop.h"
#include "run/store.h"
#include "run/upgrade.h"

#include <uv.h>

enum {
    STARTS_PER_ITERATION = 64, /* so that exits, output and requests are served during a large boot */
    LAST_HOOK_MS = 5000,
    LAST_HOOK_AFTER_SUCCESS_MS = 1000,
};

struct main_loop {
    struct supervisor *supervisor;
    uv_prepare_t before_sleep;
    uv_check_t after_sleep;
    uv_idle_t stay_awake;
    struct timer core_timer;
};

static void carry_out_instructions(struct supervisor *supervisor)
{
    for (int starts = 0; starts < STARTS_PER_ITERATION;) {
        sockets_close_unused(supervisor);
        store_sync(supervisor);
        if (supervisor->stops)
            stops_carry_out(supervisor);
        else if (supervisor->starts)
            starts += starts_carry_out(supervisor, STARTS_PER_ITERATION - starts);
        else if (!reaper_collect(supervisor->reaper))
            break;
    }
    reaper_collect(supervisor->reaper);
    store_sync(supervisor);
}

static void on_core_deadline(struct timer *timer)
{
    struct supervisor *supervisor = CONTAINER_OF(timer, struct main_loop, core_timer)->supervisor;
    schedules_follow_clock(supervisor);
    core_now(supervisor);
    supervisor_dispatch(supervisor);
}

static void do_nothing(uv_idle_t *idle)
{
    (void)idle;
}

static void end_when_quiet(struct supervisor *supervisor)
{
    if (!reaper_is_idle(supervisor->reaper))
        hooks_limit(supervisor,
                    stages_exit_code(supervisor) == EXIT_DONE ? LAST_HOOK_AFTER_SUCCESS_MS : LAST_HOOK_MS);
    else if (stages_was_told_to_stop(supervisor) || !reporter_awaits_reader(supervisor))
        uv_stop(uv_default_loop());
}

static void before_sleep(uv_prepare_t *handle)
{
    struct main_loop *main_loop = CONTAINER_OF(handle, struct main_loop, before_sleep);
    struct supervisor *supervisor = main_loop->supervisor;
    /* Whoever has only set the core's clock, as for a forecast, may have made its timers expire. */
    supervisor_dispatch(supervisor);
    carry_out_instructions(supervisor);
    incidents_end_iteration(supervisor);
    /* Before the next hook starts, or one that is behind would keep an upgrade waiting for ever. */
    upgrade_end_iteration(supervisor);
    on_event_end_iteration(supervisor);
    reporter_flush(supervisor);
    if (supervisor->server)
        server_flush(supervisor->server);
    stages_end_iteration(supervisor);
    retention_end_iteration(supervisor);
    if (supervisor->has_freed_much)
        memory_trim();
    supervisor->has_freed_much = false;

    timer_set_at(&main_loop->core_timer, core_deadline(supervisor->core), on_core_deadline);
    if (supervisor->stops || supervisor->starts || timers_are_due())
        uv_idle_start(&main_loop->stay_awake, do_nothing);
    else
        uv_idle_stop(&main_loop->stay_awake);
    if (stages_is_finished(supervisor))
        end_when_quiet(supervisor);
}

static void after_sleep(uv_check_t *handle)
{
    reaper_collect(CONTAINER_OF(handle, struct main_loop, after_sleep)->supervisor->reaper);
    timers_fire();
}

void main_loop_run(struct supervisor *supervisor)
{
    uv_loop_t *loop = uv_default_loop();
    struct main_loop main_loop = {.supervisor = supervisor};
    supervisor->threads = thread_pool_open();
    uv_idle_init(loop, &main_loop.stay_awake);
    uv_prepare_init(loop, &main_loop.before_sleep);
    uv_prepare_start(&main_loop.before_sleep, before_sleep);
    uv_check_init(loop, &main_loop.after_sleep);
    uv_check_start(&main_loop.after_sleep, after_sleep);
    uv_run(loop, UV_RUN_DEFAULT);

    uv_close((uv_handle_t *)&main_loop.stay_awake, NULL);
    uv_close((uv_handle_t *)&main_loop.before_sleep, NULL);
    uv_close((uv_handle_t *)&main_loop.after_sleep, NULL);
    timer_cancel(&main_loop.core_timer);
    thread_pool_close(supervisor->threads);
    /* libuv needs those three handles until it has closed them. */
    uv_run(loop, UV_RUN_NOWAIT);
}
