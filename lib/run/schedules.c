#include "run/schedules.h"

#include "base/cron.h"
#include "core/saved.h"
#include "loop/clock.h"
#include "run/persistent.h"

#define NEXT_RUN "next_run"
#define LAST_SUCCESS "last_success"

/* Two clocks cannot be read at once, so their difference varies a little without any jump. */
enum { LEAST_JUMP_MS = 50 };

static bool is_periodic_service(const struct node *node)
{
    return node_is_service(node) && node->def.is_periodic;
}

static millis next_time(const struct periodic_spec *spec, millis after)
{
    AUTO_TEXT struct text problem = {0};
    struct cron cron;
    return cron_parse(spec->schedule, &cron, &problem) ? cron_next(&cron, spec->timezone, after / 1000) * 1000
                                                       : FOREVER;
}

static millis kept_time(const struct supervisor *supervisor, const char *section, const struct node *node)
{
    json_int_t time = json_integer_value(persistent_get(supervisor->persistent, section, node->name));
    return time > 0 && time < LAST_STAMP ? time : UNSET;
}

static void keep_time(struct supervisor *supervisor, const char *section, const struct node *node,
                      millis time)
{
    if (is_periodic_service(node))
        persistent_set(supervisor->persistent, section, node->name,
                       time == UNSET ? NULL : json_integer(time));
}

void schedules_restore(struct supervisor *supervisor)
{
    struct core *core = core_now(supervisor);
    core_set_calendar(core, (struct calendar){.offset = wall_clock_now() - loop_now(), .next = next_time});
    struct node *root = core_root(core);
    EACH_IN_SUBTREE (node, root)
        if (is_periodic_service(node) && kept_time(supervisor, NEXT_RUN, node) != UNSET)
            core_restore_next_run(core, node, kept_time(supervisor, NEXT_RUN, node));
}

void schedules_follow_clock(struct supervisor *supervisor)
{
    millis now = loop_now(), offset = wall_clock_now() - now;
    if (llabs(offset - core_calendar(supervisor->core).offset) >= LEAST_JUMP_MS)
        core_step_clock(supervisor->core, now, offset);
}

static void on_jump(struct clock_watch *watch)
{
    struct supervisor *supervisor = CONTAINER_OF(watch, struct supervisor, clock_watch);
    schedules_follow_clock(supervisor);
    supervisor_dispatch(supervisor);
}

void schedules_close(struct supervisor *supervisor)
{
    fd_watch_close(&supervisor->clock_watch.watch);
}

void schedules_save(struct supervisor *supervisor, const struct node *node)
{
    if (!is_periodic_service(node))
        return;
    keep_time(supervisor, NEXT_RUN, node, node->periodic.next_run);
    /* If there is no descriptor for it now, the next save tries again. */
    if (!fd_watch_is_open(&supervisor->clock_watch.watch))
        clock_watch_open(&supervisor->clock_watch, on_jump);
}

void schedules_forget(struct supervisor *supervisor, const struct node *node)
{
    keep_time(supervisor, NEXT_RUN, node, UNSET);
    keep_time(supervisor, LAST_SUCCESS, node, UNSET);
}

void schedules_note_success(struct supervisor *supervisor, const struct node *node)
{
    keep_time(supervisor, LAST_SUCCESS, node, wall_clock_now());
}

static json_t *time_json(millis time)
{
    return time == UNSET || time >= LAST_STAMP ? json_null() : json_string(stamp_at(time).text);
}

void schedules_describe(const struct supervisor *supervisor, const struct node *node, json_t *row)
{
    /* With `every`, it is known only when the present run has ended. */
    bool is_known = !node->actual.invocation || node->def.entry->service->periodic->schedule;
    json_object_set_new(row, NEXT_RUN, time_json(is_known ? node->periodic.next_run : UNSET));
    json_object_set_new(row, LAST_SUCCESS, time_json(kept_time(supervisor, LAST_SUCCESS, node)));
}
