/* The executor's state, which its modules share.
 *
 * A callback of the loop feeds the core and calls supervisor_dispatch, which changes nothing outside the
 * process: it only queues instructions, journal lines, events and replies. Before the loop sleeps,
 * main_loop.c lets them out. The journal goes first, so that no process is touched unrecorded, and replies go
 * last, when all that they report is done. */
#pragma once

#include "base/containers.h"
#include "core/core.h"
#include "log/file.h"
#include "log/stamp.h"
#include "loop/clock_watch.h"
#include "loop/timer.h"
#include "run/config.h"
#include "run/run.h"

#include <sys/resource.h>

struct json_t;

struct supervisor {
    const struct run_options *options;
    const char *const *files;
    const char *folder, *unresolved_file; /* where `files` start, and the first; with links unresolved */
    const char **environment;             /* of `up`, as a set, less what was meant for coppice alone */
    struct rlimit open_files;             /* as inherited */
    struct arena arena;
    millis began;
    struct stamp began_at;

    struct core *core;
    /* Takes the core's actions. It is a callback because the modules that carry them out also feed the core.
     */
    void (*dispatch)(struct supervisor *supervisor);
    /* Is shown each event. It is a callback because the hooks report events of their own. */
    void (*on_event)(struct supervisor *supervisor, struct json_t *event);
    cause_id cause; /* of what is being done; see causes_follow */
    struct config *config;
    struct config *proposed; /* by a reload that is under way; or NULL */
    struct config *queued;   /* by one that follows a deploy; or NULL */

    struct reaper *reaper;
    struct thread_pool *threads;
    struct server *server;
    struct log_dir logs;
    struct invocation *stops, *starts; /* the instructions to carry out */

    /* Each of these belongs to the module of its name. */
    struct retention {
        millis interval, next_at; /* of the search for old logs; `interval` is 0 without any max_age */
        unsigned removed_children;
        bool counts_logs; /* in the next search */
    } retention;
    struct reporter *reporter;
    struct store *store;
    struct repair *repair;
    struct persistent *persistent;
    struct watcher *watcher;
    struct causes *causes;
    struct incidents *incidents;
    struct hooks *hooks;
    struct event_queue **event_queues; /* of on_event.c */
    struct limiter *limiter;
    struct wait_report *wait_report;
    struct stages *stages;
    struct upgrade *upgrade;        /* NULL unless one is under way */
    struct clock_watch clock_watch; /* of schedules.c */
    struct held_socket *sockets;    /* a string map */
    struct given_port {
        int key;
        bool value;
    } * given_ports; /* of auto_ports.c: a hash map of those that it has given out */

    unsigned long exits; /* that were not asked for */
    unsigned long rollbacks;
    struct call **down_calls;    /* answered when everything has exited */
    bool is_killing;             /* a second interrupt has ended all grace */
    bool may_have_unused_socket; /* one has been opened, or the core has moved */
    bool has_freed_much;         /* in this iteration, whose end then returns it to the system */
};

static inline const struct spec *supervisor_spec(const struct supervisor *supervisor)
{
    return supervisor->config->stack.spec;
}

/* The config of a plan that the core uses. */
static inline struct config *supervisor_config_of(const struct supervisor *supervisor,
                                                  const struct plan *plan)
{
    return supervisor->config->stack.plan == plan ? supervisor->config : supervisor->proposed;
}

static inline const char *supervisor_name(const struct supervisor *supervisor)
{
    return supervisor->options->name ? supervisor->options->name : supervisor_spec(supervisor)->name;
}

/* The core, with its clock set. Use it to feed anything in, and call supervisor_dispatch afterwards. */
static inline struct core *core_now(struct supervisor *supervisor)
{
    core_set_time(supervisor->core, loop_now());
    return supervisor->core;
}

static inline void supervisor_dispatch(struct supervisor *supervisor)
{
    supervisor->dispatch(supervisor);
}
