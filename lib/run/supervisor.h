/* What the parts of the executor share.
 *
 * A callback of the loop feeds the core and calls actions_draw, which changes nothing outside the process: it
 * queues orders, journal lines, events and replies. Before the loop sleeps, turn.c lets them out: the journal
 * first, so that no process is touched unrecorded, and replies last, when all that they speak of is done. */
#pragma once

#include "control/server.h"
#include "log/file.h"
#include "loop/signals.h"
#include "proc/helper_process.h"
#include "run/journal.h"
#include "run/run.h"

/* One reading of the stack's files. */
struct edition {
    struct stack stack;
    struct text record; /* until it is stored */
};

struct supervisor {
    const struct run_options *options;
    const char *const *files;
    const char **environment; /* of `up`, as a set, less what was meant for coppice alone */
    struct rlimit open_files; /* as inherited */
    struct arena arena;
    millis began;
    int lock_fd;

    struct edition current, incoming; /* the core's plan, and the one that will replace it */
    struct core *core;
    struct timer core_timer;
    millis core_deadline; /* that it is set for */
    struct reaper *reaper;
    struct thread_pool *threads;
    struct journal journal;
    uint64_t stored_record; /* its hash */
    struct server *server;
    struct reporter *reporter;
    struct watcher *watcher;
    struct log_dir logs;
    struct signals signals;
    uv_prepare_t before_sleep;
    uv_check_t after_sleep;
    uv_idle_t stay_awake;

    struct unit *stops, *starts; /* the orders to carry out */
    struct call **down_calls;
    struct hook *hooks;
    unsigned long hooks_run, exits;
    struct timer boot_limit, reminder, hook_limit, rewrite_retry;
    millis reminder_pause;
    struct text awaited; /* what boot was waiting for when its time was up */
    struct text verdict; /* why the stack ends, if that is a failure */

    int exit_code, first_signal;
    bool needs_rewrite, is_reloading;
    bool has_booted, has_settled, was_interrupted_in_boot, is_killing, is_finished;
};

static inline const struct spec *supervisor_spec(const struct supervisor *supervisor)
{
    return supervisor->current.stack.spec;
}

static inline const char *supervisor_name(const struct supervisor *supervisor)
{
    return supervisor->options->name ? supervisor->options->name : supervisor_spec(supervisor)->name;
}

/* turn.c */
/* Runs the loop until the core has finished and no command is left. */
void turns_run(struct supervisor *supervisor);

/* actions.c */
void edition_release(struct edition *edition);
/* Applies what the current spec says of the supervisor itself. */
void supervisor_follow_spec(struct supervisor *supervisor);
/* The core, with its clock set: call it to feed anything in, and actions_draw afterwards. */
struct core *core_now(struct supervisor *supervisor);
void actions_draw(struct supervisor *supervisor);

/* adopt.c */
/* If services of an earlier supervisor still run, makes the reaper and the core, with those in them. False
 * after explaining in `problem`. */
bool adopt(struct supervisor *supervisor, struct text *problem);

/* story.c */
void story_tell(struct supervisor *supervisor, const struct action *action);
/* Why a node is not up, in words. */
void story_of_failure(struct node *node, struct text *out);

/* reminder.c */
/* Something has begun that may take long. */
void reminder_expect(struct supervisor *supervisor);
/* Appends a line for each of the first few services that are being waited for, and returns their whole
 * number. */
int reminder_list(struct supervisor *supervisor, millis at_least, struct text *out);

/* hook.c */
void hook_run(struct supervisor *supervisor, const char *event, const struct node *culprit,
              const struct node *above, const char *reason);
/* Those that are still running get this long. */
void hooks_limit(struct supervisor *supervisor, millis timeout);

/* serve.c */
extern const struct server_owner serve_owner;

/* pending.c */
/* A request to the core, on behalf of a call or, if that is NULL, of the supervisor itself. */
struct pending {
    struct call *call;
    json_t *result; /* or NULL */
    bool is_cast;
};

struct pending *pending_new(struct call *call, bool is_cast);
/* What the core knows it by. */
uint64_t pending_id(const struct pending *pending);
/* Fails the call if the core has refused, and otherwise awaits the answer. */
void pending_await(struct supervisor *supervisor, struct pending *pending, refusal refused);
void pending_answer(const struct action *action);

/* describe.c */
void describe_status(struct supervisor *supervisor, struct text *out);
json_t *describe_graph(const struct spec *spec);
json_t *describe_children(const struct node *supervisor);
json_t *describe_child_counts(const struct node *supervisor);

/* reload.c */
/* Says why adopted services will not be left as they are under this plan. */
void reload_tell_changes(struct supervisor *supervisor, const struct plan *plan);
void reload_serve(struct supervisor *supervisor, struct call *call, bool is_dry_run, bool is_cast);

/* watch.c */
/* Watches what the current file says, and no more. */
void watcher_update(struct supervisor *supervisor);
void watcher_close(struct supervisor *supervisor);
