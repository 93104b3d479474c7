/* Supervision as a state machine: events and requests go in, actions come out. It reads no clock and makes no
 * system call, so the executor, the forecasts and the tests' simulator all drive this same code.
 *
 * The tree decides who restarts; the graph decides who waits. Every boot, restart and stop is a *transaction*
 * over a set of nodes: it stops them all, dependents first, and then starts those that are wanted,
 * dependencies first. An event or request only chooses the set and says what is wanted. Nodes move in
 * core_next_action.
 *
 * specs/supervision.md states the rules, and node.h the states. */
#pragma once

#include "core/action.h"

struct core;

/* A tree in which nothing is selected yet. A plan must last until another has replaced it. */
struct core *core_new(const struct plan *plan);
/* An independent core in the same state, whose nodes have no `user`. No action may be waiting. */
struct core *core_copy(const struct core *core);
void core_free(struct core *core);

struct node *core_root(const struct core *core);
struct node *core_find(struct core *core, const char *name);
bool core_is_booting(const struct core *core);
bool core_is_stopping(const struct core *core);
/* Which way a reload that concerns a service with `update` is going. */
enum deploy_state { DEPLOY_NONE, DEPLOY_FORWARD, DEPLOY_BACK };
enum deploy_state core_deploy_state(const struct core *core);
/* The request of a deploy that goes forward, and that no later reload is to end; or 0. */
uint64_t core_deploy_request(const struct core *core);
/* True while any service is being updated, by a reload or a restart. */
bool core_is_updating(const struct core *core);
/* The plan that its next start would use. */
const struct plan *core_plan_of(const struct core *core, const struct node *node);

/* Returns the next action. After each event or request, call it until it returns false. A node stays in
 * memory until then after its ACTION_FORGET; if a later action still names it, its `user` is NULL. */
bool core_next_action(struct core *core, struct action *out);

/* Time is in milliseconds, on any monotonic clock. Set it before each event or request. */
void core_set_time(struct core *core, millis now);
millis core_time(const struct core *core);
/* When the time must next be set, or FOREVER. */
millis core_deadline(const struct core *core);
/* True while a backoff, a cooldown, a `monitor` or the quiet time of boot is running: the stack has not
 * settled yet. It ignores the timers that recur for ever, which are those of periodic work and of a cooldown
 * under `max_restarts: 0`. */
bool core_awaits_time(const struct core *core);

/* The cause of the next event or request. Every action that follows from it carries this, however much later.
 */
void core_set_cause(struct core *core, cause_id cause);

/* What the core knows of dates. The wall clock counts from 1970. Without a calendar, no schedule ever runs.
 */
struct calendar {
    millis offset; /* of the wall clock from the core's own */
    millis (*next)(const struct periodic_spec *spec, millis after); /* by its schedule, on the wall clock */
};

/* Before anything is scheduled. */
void core_set_calendar(struct core *core, struct calendar calendar);
struct calendar core_calendar(const struct core *core);
/* Sets the time, and a new offset: the wall clock has been set, or the machine has slept. */
void core_step_clock(struct core *core, millis now, millis offset);

/* Events. Those about an invocation that is not the service's present one are ignored. */

enum exit_reason { REASON_NORMAL, REASON_SHUTDOWN, REASON_CRASH, REASON_COUNT };

extern const char *const exit_reason_names[REASON_COUNT];

/* A service that exits normally after this long has done its work, and is not failing. */
enum { MIN_USEFUL_UPTIME_MS = 1000 };

/* What the core has made of an exit or a fault. */
enum verdict {
    VERDICT_IGNORED, /* no failure: the process had been replaced already, or was to stop anyway */
    VERDICT_EXITED,
    VERDICT_FAILED_START,
    VERDICT_FAILED_RUN,      /* of periodic work */
    VERDICT_ALLOWED_FAILURE, /* of a job with allow_failure */
};

void core_ready(struct core *core, struct node *service, invocation_id invocation);
/* None of its processes is left. */
enum verdict core_exited(struct core *core, struct node *service, invocation_id invocation,
                         enum exit_reason reason);
/* It has failed, but a process may be left, for which the core will emit ACTION_STOP. */
enum verdict core_faulted(struct core *core, struct node *service, invocation_id invocation);

/* For forecasts. A finished job crashes as if it were running, and a supervisor as in OTP. */
void core_pretend_crash(struct core *core, struct node *node);

/* The services that a crash takes down, as growing arrays. */
struct crash_outcome {
    struct node **restarted, **stopped; /* the latter stay down */
};

#define AUTO_OUTCOME AUTO(crash_outcome_release)

void crash_outcome_release(struct crash_outcome *outcome);
/* For ranking a large graph without a copy for each service. In the common cases, fills in `out` and returns
 * true. It changes nothing, and holds only in a stack that has just booted. */
bool core_crash_shortcut(const struct core *core, struct node *service, struct crash_outcome *out);

/* The life of the stack. */

struct boot_options {
    struct strings names;     /* what to select; if there are none, everything that autostarts */
    struct strings exit_with; /* the stack ends when these have all exited */
    bool keep_going;
    bool stays_up; /* it does not end by itself when only finished jobs are left */
};

/* If `plan` is not the core's own, the tree is brought to it as by a reload. The options must last.
 * A later call only replaces the options. */
void core_boot(struct core *core, const struct plan *plan, const struct boot_options *options);
/* Boot has taken too long. */
void core_abandon_boot(struct core *core);
void core_shut_down(struct core *core);

/* Requests. Each returns why it is refused; or else NULL, and later gets exactly one ACTION_REPLY. `nodes` is
 * a growing array. */

typedef const char *refusal;

refusal core_start(struct core *core, uint64_t request, struct node **nodes);
refusal core_stop(struct core *core, uint64_t request, struct node **nodes);
refusal core_restart(struct core *core, uint64_t request, struct node **nodes);
/* With no nodes, it waits for all that is meant to be up. */
refusal core_wait(struct core *core, uint64_t request, struct node **nodes);
/* The same, but after boot one ready instance stands for its pool. */
refusal core_wait_for_any_instance(struct core *core, uint64_t request, struct node **nodes);
/* Runs periodic work as soon as it has no run. The reply tells how that run has ended. */
refusal core_trigger(struct core *core, uint64_t request, struct node *node);
/* Ends a wait whose client has gone, as superseded. Any other request goes on. */
void core_withdraw(struct core *core, uint64_t request);
refusal core_scale(struct core *core, uint64_t request, struct node *pool, int size);
/* The plan of an earlier reload that has not been committed is dropped, and may be freed. But a deploy that
 * has begun keeps its plan until ACTION_COMMIT or ACTION_DISCARD, and this reload follows it. */
refusal core_reload(struct core *core, uint64_t request, const struct plan *plan);

/* OTP's operations on one child. */

struct child_spec {
    const char *name; /* NULL for an instance of a template */
    struct strings args;
    enum restart restart;
};

refusal core_child_start(struct core *core, uint64_t request, struct node *supervisor,
                         const struct child_spec *spec, struct node **child);
refusal core_child_terminate(struct core *core, uint64_t request, struct node *child);
refusal core_child_restart(struct core *core, uint64_t request, struct node *child);
refusal core_child_delete(struct core *core, uint64_t request, struct node *child);
