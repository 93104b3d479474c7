#include "run/watch_restarts.h"

#include "loop/file_watch.h"
#include "run/causes.h"
#include "run/creates.h"
#include "run/replies.h"
#include "run/report.h"

#include <string.h>

enum {
    /* A save or a checkout is many changes; one that never pauses must not put the restart off for ever. */
    QUIET_MS = 100,
    LONGEST_BURST_MS = 2000,

    /* An *echo* is a change that comes this soon after the service's restart. */
    ECHO_MS = 2000,
    FREE_ECHOES = 4,
    FIRST_DELAY_MS = 500,
    LONGEST_DELAY_MS = 30000,
    MAX_SUSPECTS = 64,
};

struct pace {
    struct watch_restarts *restarts;
    char *changed;   /* since its last restart; or NULL */
    char **suspects; /* the files that have echoed since then */
    millis restarted_at;
    int64_t restarted_at_file_time; /* 0 if never */
    int echoes;                     /* restarts in a row that had one */
    struct timer delay;
};

struct watch_restarts {
    struct supervisor *supervisor;
    void (*on_restarted)(struct supervisor *supervisor);
    struct {
        char *key; /* a service */
        struct pace *value;
    } * paces;
    struct timer quiet;
    millis burst_began;
};

static void forget_changes(struct pace *pace)
{
    free(pace->changed);
    pace->changed = NULL;
    EACH (path, pace->suspects)
        free(path);
    arrfree(pace->suspects);
}

static struct node *find_startable(struct supervisor *supervisor, const char *service)
{
    struct node *node = core_find(supervisor->core, service);
    return node && node_is_startable(node) && !node->desired.leaving && !core_is_stopping(supervisor->core)
               ? node
               : NULL;
}

/* False if the core refuses for now, as it does during a deploy. */
static bool restart(struct watch_restarts *restarts, struct node **nodes)
{
    struct supervisor *supervisor = restarts->supervisor;
    struct open_request *open = open_request_new(NULL, true);
    causes_follow(supervisor, causes_begin(supervisor, NULL, 0));
    refusal refused = core_restart(core_now(supervisor), open_request_id(open), nodes);
    if (!refused) {
        creates_request(supervisor, nodes, true);
        EACH (node, nodes) {
            struct pace *pace = shget(restarts->paces, node->name);
            report_event(supervisor, (struct event){.kind = EVENT_CHANGED, .name = node->name},
                         "%s has changed", pace->changed);
            pace->restarted_at = loop_now();
            pace->restarted_at_file_time = file_clock();
            forget_changes(pace);
        }
    }
    open_request_submitted(supervisor, open, refused);
    return !refused;
}

static void restart_due(struct timer *timer)
{
    struct watch_restarts *restarts = CONTAINER_OF(timer, struct watch_restarts, quiet);
    struct supervisor *supervisor = restarts->supervisor;
    AUTO_ARRAY struct node **nodes = NULL;
    for (ptrdiff_t index = 0; index < shlen(restarts->paces); index++) {
        struct pace *pace = restarts->paces[index].value;
        if (!pace->changed || timer_is_set(&pace->delay))
            continue;
        struct node *node = find_startable(supervisor, restarts->paces[index].key);
        if (node)
            arrput(nodes, node);
        else
            forget_changes(pace);
    }
    if (nodes && !restart(restarts, nodes))
        timer_set(timer, QUIET_MS, restart_due);
    restarts->on_restarted(supervisor);
}

static void restart_when_quiet(struct timer *delay)
{
    struct watch_restarts *restarts = CONTAINER_OF(delay, struct pace, delay)->restarts;
    timer_cancel(delay);
    if (!timer_is_set(&restarts->quiet))
        restarts->burst_began = loop_now();
    if (loop_now() - restarts->burst_began < LONGEST_BURST_MS)
        timer_set(&restarts->quiet, QUIET_MS, restart_due);
}

/* A slow stop or start counts as part of the restart. */
static bool is_echo(const struct pace *pace, struct node *top)
{
    if (!pace->restarted_at_file_time)
        return false;
    EACH_IN_SUBTREE (node, top) {
        const struct invocation *invocation = node_invocation(node);
        if (invocation && !node->def.is_periodic &&
            (invocation->state != INVOCATION_READY || loop_now() - invocation->state_since < ECHO_MS))
            return true;
    }
    return loop_now() - pace->restarted_at < ECHO_MS;
}

static bool is_suspect(const struct pace *pace, const char *path)
{
    EACH (suspect, pace->suspects) {
        if (strcmp(suspect, path) == 0)
            return true;
    }
    return arrlen(pace->suspects) == MAX_SUSPECTS;
}

static void slow_down(struct pace *pace, const char *service, const char *path)
{
    millis delay = FIRST_DELAY_MS;
    for (int count = FREE_ECHOES + 1; count < pace->echoes && delay < LONGEST_DELAY_MS; count++)
        delay *= 2;
    timer_set(&pace->delay, delay < LONGEST_DELAY_MS ? delay : LONGEST_DELAY_MS, restart_when_quiet);
    if (pace->echoes == FREE_ECHOES + 1)
        report_warning(pace->restarts->supervisor, service,
                       "%s changes as soon as it restarts, so its restarts slow down; if it writes that "
                       "file itself, put the file under 'ignore' in its 'watch'",
                       path);
}

static struct pace *pace_of(struct watch_restarts *restarts, const char *service)
{
    struct pace *pace = shget(restarts->paces, service);
    if (!pace) {
        pace = xcalloc(1, sizeof *pace);
        pace->restarts = restarts;
        shput(restarts->paces, service, pace);
    }
    return pace;
}

void watch_restarts_note(struct watch_restarts *restarts, const char *service, const char *path, int64_t at)
{
    struct node *node = find_startable(restarts->supervisor, service);
    struct pace *pace = node ? pace_of(restarts, service) : NULL;
    /* The second test allows for a clock that has been set back. */
    if (!pace || (at < pace->restarted_at_file_time && pace->restarted_at_file_time <= file_clock()))
        return;
    if (!pace->changed) {
        pace->changed = xstrdup(path);
        pace->echoes = is_echo(pace, node) ? pace->echoes + 1 : 0;
        if (pace->echoes > FREE_ECHOES)
            slow_down(pace, service, path);
    }
    if (timer_is_set(&pace->delay)) {
        if (is_suspect(pace, path))
            return;
        if (is_echo(pace, node)) {
            arrput(pace->suspects, xstrdup(path));
            return;
        }
        /* Somebody's save need not wait. */
        free(pace->changed);
        pace->changed = xstrdup(path);
    }
    restart_when_quiet(&pace->delay);
}

void watch_restarts_hurry(struct watch_restarts *restarts)
{
    for (ptrdiff_t index = 0; index < shlen(restarts->paces); index++) {
        struct pace *pace = restarts->paces[index].value;
        pace->echoes = 0;
        if (timer_is_set(&pace->delay))
            restart_when_quiet(&pace->delay);
    }
}

bool watch_restarts_are_due(const struct watch_restarts *restarts)
{
    return timer_is_set(&restarts->quiet);
}

struct watch_restarts *watch_restarts_open(struct supervisor *supervisor,
                                           void (*on_restarted)(struct supervisor *supervisor))
{
    struct watch_restarts *restarts = xcalloc(1, sizeof *restarts);
    *restarts = (struct watch_restarts){.supervisor = supervisor, .on_restarted = on_restarted};
    sh_new_strdup(restarts->paces);
    return restarts;
}

void watch_restarts_close(struct watch_restarts *restarts)
{
    for (ptrdiff_t index = 0; index < shlen(restarts->paces); index++) {
        struct pace *pace = restarts->paces[index].value;
        forget_changes(pace);
        timer_cancel(&pace->delay);
        free(pace);
    }
    shfree(restarts->paces);
    timer_cancel(&restarts->quiet);
    free(restarts);
}
