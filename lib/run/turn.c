/* What the supervisor does each time before its loop sleeps. */
#include <malloc.h>

#include "base/exit_code.h"
#include "base/file.h"
#include "base/hash.h"
#include "loop/thread_pool.h"
#include "run/report.h"
#include "run/unit.h"

enum {
    STARTS_PER_TURN = 64, /* so that exits, output and requests are served during a large boot */
    REWRITE_RETRY_MS = 5000,
    LAST_HOOK_MS = 5000,
    LAST_HOOK_WHEN_ASKED_MS = 1000,
};

static void complain(struct supervisor *supervisor, const char *file, int error)
{
    AUTO_FREE char *path = xasprintf("%s/%s", supervisor->options->state_folder, file);
    report_unwritable(supervisor, path, error);
}

static void retry_rewrite(struct timer *timer)
{
    CONTAINER_OF(timer, struct supervisor, rewrite_retry)->needs_rewrite = true;
}

static void rewrite_state(struct supervisor *supervisor)
{
    struct journal *journal = &supervisor->journal;
    struct text *record = &supervisor->current.record;
    int error = record->length ? file_replace(journal->folder_fd, RECORD_FILE, record, 0600) : 0;
    if (error) {
        complain(supervisor, RECORD_FILE, error);
        journal->is_behind = true;
        return;
    }
    if (record->length)
        supervisor->stored_record = hash_bytes(HASH_START, record->bytes, record->length);
    text_release(record);
    error = journal_rewrite(journal, reaper_identity(supervisor->reaper), core_root(supervisor->core),
                            unit_process);
    if (error)
        complain(supervisor, JOURNAL_FILE, error);
}

static void save_state(struct supervisor *supervisor)
{
    struct journal *journal = &supervisor->journal;
    int error = journal_flush(journal);
    if (error)
        complain(supervisor, JOURNAL_FILE, error);
    if (supervisor->needs_rewrite || (journal_needs_rewrite(journal) && !journal->is_behind))
        rewrite_state(supervisor);
    supervisor->needs_rewrite = false;
    if (journal->is_behind && !timer_is_set(&supervisor->rewrite_retry))
        timer_set(&supervisor->rewrite_retry, REWRITE_RETRY_MS, retry_rewrite);
}

static void carry_out_orders(struct supervisor *supervisor)
{
    for (int starts = 0; starts < STARTS_PER_TURN;) {
        save_state(supervisor);
        if (supervisor->stops)
            units_stop(supervisor);
        else if (supervisor->starts)
            starts += units_start(supervisor, STARTS_PER_TURN - starts);
        else if (!reaper_collect(supervisor->reaper))
            break;
    }
    reaper_collect(supervisor->reaper);
    save_state(supervisor);
}

static void on_core_deadline(struct timer *timer)
{
    struct supervisor *supervisor = CONTAINER_OF(timer, struct supervisor, core_timer);
    core_now(supervisor);
    actions_draw(supervisor);
}

/* Set anew in every turn, a timer that is due would never get to ring. */
static void follow_core_deadline(struct supervisor *supervisor)
{
    millis deadline = core_deadline(supervisor->core);
    if (deadline == supervisor->core_deadline && timer_is_set(&supervisor->core_timer))
        return;
    supervisor->core_deadline = deadline;
    timer_set(&supervisor->core_timer, deadline == FOREVER ? FOREVER : deadline - loop_now(),
              on_core_deadline);
}

static void after_boot(struct supervisor *supervisor)
{
    supervisor->has_settled = true;
    if (supervisor->options->detach) {
        reporter_leave_console(supervisor);
        supervisor->options->detach(supervisor->exit_code);
    }
    malloc_trim(0);
}

static void do_nothing(uv_idle_t *idle)
{
    (void)idle;
}

static void end_when_quiet(struct supervisor *supervisor)
{
    if (reaper_is_idle(supervisor->reaper))
        uv_stop(uv_default_loop());
    else if (supervisor->hooks && !timer_is_set(&supervisor->hook_limit))
        hooks_limit(supervisor, supervisor->exit_code == EXIT_DONE ? LAST_HOOK_WHEN_ASKED_MS : LAST_HOOK_MS);
}

static void take_turn(uv_prepare_t *handle)
{
    struct supervisor *supervisor = CONTAINER_OF(handle, struct supervisor, before_sleep);
    carry_out_orders(supervisor);
    reporter_flush(supervisor);
    if (supervisor->server)
        server_flush(supervisor->server);
    if (supervisor->has_booted && !supervisor->has_settled)
        after_boot(supervisor);

    follow_core_deadline(supervisor);
    if (supervisor->stops || supervisor->starts || timers_are_due())
        uv_idle_start(&supervisor->stay_awake, do_nothing);
    else
        uv_idle_stop(&supervisor->stay_awake);
    if (supervisor->is_finished)
        end_when_quiet(supervisor);
}

static void take_stock(uv_check_t *handle)
{
    reaper_collect(CONTAINER_OF(handle, struct supervisor, after_sleep)->reaper);
    timers_fire();
}

void turns_run(struct supervisor *supervisor)
{
    uv_loop_t *loop = uv_default_loop();
    supervisor->threads = thread_pool_open();
    uv_idle_init(loop, &supervisor->stay_awake);
    uv_prepare_init(loop, &supervisor->before_sleep);
    uv_prepare_start(&supervisor->before_sleep, take_turn);
    uv_check_init(loop, &supervisor->after_sleep);
    uv_check_start(&supervisor->after_sleep, take_stock);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_close((uv_handle_t *)&supervisor->stay_awake, NULL);
    uv_close((uv_handle_t *)&supervisor->before_sleep, NULL);
    uv_close((uv_handle_t *)&supervisor->after_sleep, NULL);
    thread_pool_close(supervisor->threads);
    timer_cancel(&supervisor->core_timer);
    timer_cancel(&supervisor->rewrite_retry);
}
