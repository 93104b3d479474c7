#include "probe/probe.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/pattern.h"
#include "loop/clock.h"
#include "loop/descriptors.h"
#include "probe/net_check.h"

/* The pause between attempts is a fraction of the time waited so far, which bounds how late readiness is
 * noticed. */
enum { MIN_PAUSE_MS = 2, PAUSE_DIVISOR = 8 };

struct probe {
    const struct probe_spec *spec;
    const struct probe_owner *owner;
    void *context;
    bool is_health, lacks_resources;
    millis began;
    int failures;
    char *last_failure;

    struct timer timer; /* until the next attempt, or the current one's timeout */
    struct net_check *check;
    struct helper_process *helper;
    struct capture output; /* of the helper */
    struct pattern *pattern;
    struct file_version {
        ino_t inode;
        off_t size;
        struct timespec changed;
    } stale_file;
};

static void attempt(struct timer *timer);

static millis next_pause(const struct probe *probe)
{
    millis pause = MIN_PAUSE_MS + (loop_now() - probe->began) / PAUSE_DIVISOR;
    return probe->is_health || pause > probe->spec->interval ? probe->spec->interval : pause;
}

static void drop_output(struct probe *probe)
{
    capture_close(&probe->output);
    capture_forget_tail(&probe->output);
}

static void finish_attempt(void *context, const char *failure, int error)
{
    struct probe *probe = context;
    probe->check = NULL;
    probe->helper = NULL;
    drop_output(probe);
    free(probe->last_failure);
    probe->last_failure = failure ? xstrdup(failure) : NULL;
    bool lacked_resources = probe->lacks_resources;
    probe->lacks_resources = is_shortage(error);
    if (probe->lacks_resources) {
        timer_set(&probe->timer, next_pause(probe), attempt);
        if (!lacked_resources)
            probe->owner->on_shortage(probe->context, failure);
        return;
    }
    probe->failures = failure ? probe->failures + probe->is_health : 0;
    if (probe->is_health ? probe->failures < probe->spec->failures : failure != NULL) {
        timer_set(&probe->timer, next_pause(probe), attempt);
    } else {
        timer_cancel(&probe->timer);
        probe->owner->on_verdict(probe->context);
    }
}

static void on_command_done(void *context, int status)
{
    struct probe *probe = context;
    AUTO_TEXT struct text failure = {0};
    capture_drain(&probe->output);
    text_add_string(&failure, status_format(status).text);
    capture_quote(&probe->output, 1, ", saying: ", &failure);
    finish_attempt(probe, status == 0 ? NULL : failure.bytes, 0);
}

static void on_timeout(struct timer *timer)
{
    struct probe *probe = CONTAINER_OF(timer, struct probe, timer);
    if (timer_fired_late()) { /* the attempt has not had its time */
        net_check_cancel(&probe->check);
        helper_cancel(&probe->helper);
        drop_output(probe);
        timer_set(timer, 0, attempt);
    } else if (probe->check) {
        net_check_time_out(probe->check);
    } else {
        helper_cancel(&probe->helper);
        finish_attempt(probe, "not finished in time", 0);
    }
}

static struct file_version version_of(const char *path)
{
    struct stat info;
    return stat(path, &info) < 0 ? (struct file_version){0}
                                 : (struct file_version){info.st_ino, info.st_size, info.st_ctim};
}

static const char *check_file(const struct probe *probe)
{
    struct file_version now = version_of(probe->spec->target);
    if (!now.inode)
        return "it does not exist";
    return memcmp(&now, &probe->stale_file, sizeof now) == 0 ? "it has not been written since this start"
                                                             : NULL;
}

static void attempt(struct timer *timer)
{
    struct probe *probe = CONTAINER_OF(timer, struct probe, timer);
    const struct probe_spec *spec = probe->spec;
    const char *objection = probe->owner->objection ? probe->owner->objection(probe->context) : NULL;
    if (objection || spec->kind == PROBE_FILE) {
        finish_attempt(probe, objection ? objection : check_file(probe), 0);
        return;
    }
    timer_set(timer, spec->timeout, on_timeout);
    if (spec->kind != PROBE_EXEC) {
        probe->check = net_check_start(spec, finish_attempt, probe);
        return;
    }
    AUTO_TEXT struct text problem = {0};
    errno = 0;
    probe->helper =
        probe->owner->run(probe->context, &spec->command, &probe->output, on_command_done, probe, &problem);
    if (!probe->helper)
        finish_attempt(probe, text_string(&problem), errno);
}

static struct probe *new_probe(const struct probe_spec *spec, const struct probe_owner *owner, void *context)
{
    struct probe *probe = xcalloc(1, sizeof *probe);
    *probe = (struct probe){.spec = spec, .owner = owner, .context = context, .began = loop_now()};
    return probe;
}

static bool is_younger(struct timespec moment, millis age)
{
    return wall_clock_now() - ((millis)moment.tv_sec * 1000 + moment.tv_nsec / 1000000) < age;
}

struct probe *probe_readiness(const struct probe_spec *spec, millis age, const struct probe_owner *owner,
                              void *context)
{
    enum { FILE_CLOCK_TICK_MS = 10 };
    if (spec->kind == PROBE_NONE || spec->kind == PROBE_NOTIFY || spec->kind == PROBE_EXIT)
        return NULL;
    struct probe *probe = new_probe(spec, owner, context);
    if (spec->kind == PROBE_LOG) {
        AUTO_TEXT struct text problem = {0}; /* none: it was checked when the file was loaded */
        probe->pattern = pattern_compile(spec->target, &problem);
        return probe;
    }
    if (spec->kind == PROBE_FILE) {
        struct file_version found = version_of(spec->target);
        if (!age || !is_younger(found.changed, age + FILE_CLOCK_TICK_MS))
            probe->stale_file = found;
    }
    timer_set(&probe->timer, 0, attempt);
    return probe;
}

static void on_watchdog(struct timer *timer)
{
    struct probe *probe = CONTAINER_OF(timer, struct probe, timer);
    /* The service may have been stopped together with the supervisor. */
    if (timer_fired_late())
        timer_set(timer, probe->spec->watchdog, on_watchdog);
    else
        probe->owner->on_verdict(probe->context);
}

struct probe *probe_health(const struct probe_spec *spec, const struct probe_owner *owner, void *context)
{
    if (spec->kind == PROBE_NONE)
        return NULL;
    struct probe *probe = new_probe(spec, owner, context);
    probe->is_health = true;
    if (spec->kind == PROBE_WATCHDOG)
        timer_set(&probe->timer, spec->watchdog, on_watchdog);
    else
        timer_set(&probe->timer, spec->interval, attempt);
    return probe;
}

void probe_rebind(struct probe *probe, const struct probe_spec *spec)
{
    probe->spec = spec;
    if (probe->check) {
        net_check_cancel(&probe->check);
        timer_set(&probe->timer, 0, attempt);
    }
}

void probe_free(struct probe **probe_pointer)
{
    struct probe *probe = *probe_pointer;
    if (!probe)
        return;
    timer_cancel(&probe->timer);
    net_check_cancel(&probe->check);
    helper_cancel(&probe->helper);
    drop_output(probe);
    pattern_free(&probe->pattern);
    free(probe->last_failure);
    free(probe);
    *probe_pointer = NULL;
}

bool probe_lacks_resources(const struct probe *probe)
{
    return probe && probe->lacks_resources;
}

bool probe_is_failing(const struct probe *probe)
{
    return probe && probe->last_failure;
}

void probe_hurry(struct probe *probe)
{
    if (probe_is_failing(probe) && !probe->check && !probe->helper)
        timer_set(&probe->timer, 0, attempt);
}

void probe_postpone_watchdog(struct probe *probe, millis delay)
{
    if (probe && probe->spec->kind == PROBE_WATCHDOG)
        timer_postpone(&probe->timer, delay);
}

bool probe_wants_lines(const struct probe *probe)
{
    return probe && probe->pattern;
}

void probe_take_line(struct probe *probe, const char *line)
{
    if (pattern_matches(probe->pattern, line))
        probe->owner->on_verdict(probe->context);
}

static void describe_command(const struct command_line *command, struct text *out)
{
    const char *words = command->script ? command->script : command->argv.items[0];
    text_printf(out, "'%.*s' to succeed", (int)strcspn(words, "\n"), words);
}

void probe_describe(const struct probe_spec *spec, const struct probe *probe, struct text *out)
{
    const char *host = spec->host ? spec->host : "localhost";
    switch (spec->kind) {
    case PROBE_NONE:
        text_add_string(out, "its start");
        break;
    case PROBE_NOTIFY:
        text_add_string(out, "READY=1 on $NOTIFY_SOCKET");
        break;
    case PROBE_WATCHDOG:
        text_printf(out, "WATCHDOG=1 on $NOTIFY_SOCKET within %s", duration_format(spec->watchdog).text);
        break;
    case PROBE_EXIT:
        text_add_string(out, "the job to finish");
        break;
    case PROBE_TCP:
        text_printf(out, "port %d of %s", spec->port, host);
        break;
    case PROBE_HTTP:
        text_printf(out, strchr(host, ':') ? "http://[%s]:%d%s" : "http://%s:%d%s", host, spec->port,
                    spec->target);
        break;
    case PROBE_EXEC:
        describe_command(&spec->command, out);
        break;
    case PROBE_LOG:
        text_printf(out, "a line that matches '%s'", spec->target);
        break;
    case PROBE_FILE:
        text_printf(out, "the file %s", spec->target);
        break;
    }
    if (probe && probe->last_failure)
        text_printf(out, ": %s", probe->last_failure);
}
