/* Says what is being waited for, at growing intervals, for as long as a start or a stop takes. */
#include "base/colour.h"
#include "run/report.h"
#include "run/unit.h"

enum { FIRST_PAUSE_MS = 1000, LONGEST_PAUSE_MS = 5 * 60 * 1000, MAX_NAMED = 5 };

static bool is_awaited(const struct node *node)
{
    const struct unit *unit = node->user;
    return unit && unit->waited_since && (node->phase == PHASE_STARTING || node->phase == PHASE_STOPPING);
}

static void add_line(const struct unit *unit, millis waited, struct text *out)
{
    text_printf(out, "waiting %s for %s", duration_round(waited).text, unit->node->name);
    if (unit->is_stopping) {
        text_add_string(out, " to stop");
    } else {
        text_add_string(out, ", that is, for ");
        probe_describe(unit->service->ready, unit->probe, out);
    }
    text_add_string(out, "\n");
}

int reminder_list(struct supervisor *supervisor, millis at_least, struct text *out)
{
    int awaited = 0, overdue = 0;
    millis now = loop_now();
    struct node *root = core_root(supervisor->core);
    EACH_IN_SUBTREE (node, root) {
        const struct unit *unit = node->user;
        awaited += is_awaited(node);
        if (is_awaited(node) && now - unit->waited_since >= at_least && overdue++ < MAX_NAMED)
            add_line(unit, now - unit->waited_since, out);
    }
    if (overdue > MAX_NAMED)
        text_printf(out, "and for %d more\n", overdue - MAX_NAMED);
    return awaited;
}

static void remind(struct timer *timer)
{
    struct supervisor *supervisor = CONTAINER_OF(timer, struct supervisor, reminder);
    AUTO_TEXT struct text lines = {0};
    if (!reminder_list(supervisor, FIRST_PAUSE_MS, &lines))
        return;
    report_remark(supervisor, COLOUR_YELLOW, text_string(&lines));
    if (lines.length && supervisor->reminder_pause < LONGEST_PAUSE_MS)
        supervisor->reminder_pause *= 2;
    timer_set(timer, supervisor->reminder_pause, remind);
}

void reminder_expect(struct supervisor *supervisor)
{
    if (timer_is_set(&supervisor->reminder) && supervisor->reminder_pause <= 4 * FIRST_PAUSE_MS)
        return;
    supervisor->reminder_pause = FIRST_PAUSE_MS;
    timer_set(&supervisor->reminder, FIRST_PAUSE_MS, remind);
}
