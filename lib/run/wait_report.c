#include "run/wait_report.h"

#include "base/colour.h"
#include "run/pid_file.h"
#include "run/report.h"
#include "run/unit.h"

#include <stdlib.h>

enum { FIRST_PAUSE_MS = 1000, LONGEST_PAUSE_MS = 5 * 60 * 1000, MAX_NAMED = 5 };

struct wait_report {
    struct supervisor *supervisor;
    struct timer timer;
    millis pause;
};

static void add_line(const struct invocation *invocation, millis waited, struct text *out)
{
    text_printf(out, "waiting %s for %s", duration_round(waited).text, invocation->unit->node->name);
    if (invocation->state == INVOCATION_STARTING) {
        text_add_string(out, ", that is, for ");
        if (!pid_file_describe(invocation, out))
            probe_describe(invocation->service->ready, invocation->probe, out);
    } else {
        text_add_string(out, " to stop");
    }
    text_add_string(out, "\n");
}

int wait_report_list(const struct supervisor *supervisor, millis at_least, struct text *out)
{
    int awaited = 0, overdue = 0;
    millis now = loop_now();
    struct node *root = core_root(supervisor->core);
    EACH_IN_SUBTREE (node, root)
        EACH_INVOCATION (invocation, node->user) {
            if (invocation->state != INVOCATION_STARTING && invocation->state < INVOCATION_STOPPING)
                continue;
            awaited++;
            if (now - invocation->state_since >= at_least && overdue++ < MAX_NAMED)
                add_line(invocation, now - invocation->state_since, out);
        }
    if (overdue > MAX_NAMED)
        text_printf(out, "and for %d more\n", overdue - MAX_NAMED);
    return awaited;
}

static void on_timer(struct timer *timer)
{
    struct wait_report *report = CONTAINER_OF(timer, struct wait_report, timer);
    AUTO_TEXT struct text lines = {0};
    if (!wait_report_list(report->supervisor, FIRST_PAUSE_MS, &lines))
        return;
    report_remark(report->supervisor, COLOUR_YELLOW, text_string(&lines));
    if (lines.length && report->pause < LONGEST_PAUSE_MS)
        report->pause *= 2;
    timer_set(timer, report->pause, on_timer);
}

void wait_report_expect(struct supervisor *supervisor)
{
    if (!supervisor->wait_report)
        supervisor->wait_report = xcalloc(1, sizeof *supervisor->wait_report);
    struct wait_report *report = supervisor->wait_report;
    if (timer_is_set(&report->timer) && report->pause <= 4 * FIRST_PAUSE_MS)
        return;
    report->supervisor = supervisor;
    report->pause = FIRST_PAUSE_MS;
    timer_set(&report->timer, FIRST_PAUSE_MS, on_timer);
}

void wait_report_close(struct supervisor *supervisor)
{
    if (supervisor->wait_report)
        timer_cancel(&supervisor->wait_report->timer);
    free(supervisor->wait_report);
}
