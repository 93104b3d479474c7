/* A node of the live tree: a service, an instance or a supervisor.
 *
 * Its state is in parts. Each part is written by one file, and anybody may read it:
 *
 *   def       what the plan says, and its place in the tree      tree.c
 *   desired   what is wanted of it                               desired.c
 *   actual    what is so                                         actual.c
 *   pending   the stop and start that it has yet to make         transaction.c
 *   wait      what it waits for, and who waits for it            progress.c
 *   limits    its restart history and backoff                    limits.c
 *   timer     the time that it waits for                         timers.c
 *   periodic  the runs of periodic work                          periodic.c
 *   update    its trial, and what a deploy remembers of it       update.c
 *
 * A service's phase changes only like this:
 *
 *   DOWN --start--> STARTING --ready--> RUNNING --stop--> STOPPING --exit--> DOWN
 *
 * A starting service can be stopped too, and a process can exit in any phase. A job goes from STARTING to
 * DOWN. Periodic work is RUNNING for as long as it is scheduled, with or without a process. A supervisor has
 * no process, and is always DOWN. node_check lists the combinations of the parts that are legal. */
#pragma once

#include "plan/plan.h"

/* Names one start of a process. Events carry it, so that late news of one process cannot affect the next. */
typedef uint32_t invocation_id;

/* The driver's name for what has set a chain of changes going: a failure or a request. 0 is none. */
typedef uint32_t cause_id;

struct edge {
    struct node *node;
    enum edge_kind {
        EDGE_DEPENDS_ON,
        EDGE_NO_RESTART, /* depends_on with `restart: false` */
        EDGE_AFTER,
    } kind;
};

/* How a supervisor treats its children. An explicit group, one that the file lists under `groups`, follows
 * OTP to the letter, and a generated supervisor departs from it; see specs/supervision.md. */
struct rules {
    bool restarts_all : 1;      /* one_for_all: a child's restart takes all its siblings along */
    bool restarts_later : 1;    /* rest_for_one: it takes those that are listed after it */
    bool restarts_finished : 1; /* the strategy covers temporary children, finished jobs and cooldowns too */
    bool restores_children : 1; /* when it restarts, it gets back its original list, and no history */
    bool starts_as_a_whole : 1; /* a child's failure at boot fails the supervisor's own start */
    bool is_serial : 1;         /* children start and stop one at a time */
    bool backs_off : 1;         /* past the limit a child waits; otherwise the supervisor gives up */
};

struct definition {
    /* An instance has its pool's entry. An added child and a generated supervisor have none. */
    const struct entry *entry;
    const struct policy *policy; /* of a supervisor */
    char **args;                 /* from `child start`, as a growing array */
    int number;                  /* of an instance; for a pool, its size or a template's last number */
    enum node_kind kind : 4;
    enum strategy strategy : 4;
    enum restart restart : 4;
    struct rules rules;
    bool is_job : 1, is_periodic : 1, allows_failure : 1, has_teardown : 1;
    bool is_manual_job : 1; /* a job with `autostart: false`, or the pool of one */
    bool has_update : 1, starts_first : 1;
    bool is_added : 1;  /* by `child start` */
    bool runs_once : 1; /* temporary, and not in an explicit group, so no supervisor brings it back */
    bool is_removed : 1;

    /* The plan's nodes are numbered depth first, and instances and added children after them. So siblings
     * sort by `position`, and the plan's nodes below this one lie between its `position` and its
     * `subtree_end`. */
    unsigned position, subtree_end;
    const struct node *outermost_group; /* NULL unless it is an explicit group or in one */
    struct edge *needs, *dependents;    /* growing arrays; `after` is among the needs only */
};

/* Why `stop` keeps a node down. */
enum hold {
    HOLD_NONE,
    HOLD_NAMED,    /* `stop` has named it */
    HOLD_INDIRECT, /* it depends on, or shares state with, one that was named */
    HOLD_COUNT,
};

/* What a start is part of, which decides what follows if it fails. */
enum start_mode {
    START_BY_RESTART, /* it is retried */
    START_BY_PARENT,  /* the supervisor's own start fails */
    START_BY_HAND,    /* nothing */
};

struct desired {
    bool selected : 1;    /* by `up` or `start` */
    bool needed : 1;      /* by a selected service other than a manual job */
    bool ends_stack : 1;  /* --exit-with names it */
    bool is_leftover : 1; /* a task that was started under an earlier supervisor, and not by this `up` */
    bool listed : 1;      /* in its supervisor's list of children */
    bool wanted : 1;      /* a service is to run; a supervisor is alive */
    bool leaving : 1;     /* to be removed from the tree once it has stopped */
    /* A shutdown stops it, although it may be `wanted`. That is left as it was, because it is saved for a
     * later supervisor that may adopt the stack. */
    bool halted : 1;
    enum hold hold : 2;
    enum start_mode start_mode : 2;
};

/* A service is STOPPING until none of its processes is left. */
enum phase { PHASE_DOWN, PHASE_STARTING, PHASE_RUNNING, PHASE_STOPPING, PHASE_COUNT };

/* How a node ended, if it did so by itself. */
enum outcome { OUTCOME_NONE, OUTCOME_DONE, OUTCOME_FAILED, OUTCOME_COUNT };

/* Which definition a process was started from. */
enum version {
    VERSION_RECORDED, /* the stack's own */
    VERSION_PROPOSED, /* that of a deploy, which differs */
    VERSION_UNKNOWN,  /* one that was dropped, by a failed rollback or a kill */
};

/* The process that a `start_first` update replaces. If the new one fails, the two change places. */
struct previous {
    invocation_id invocation; /* 0 if there is none */
    enum version version : 2;
    bool is_stopping : 1, is_adopted : 1;
};

struct actual {
    enum phase phase : 3;
    enum outcome outcome : 2;
    bool owes_teardown : 1; /* a finished job whose stop_command has yet to run */
    bool is_recovering : 1; /* it has gone down by itself, and has not been ready since */
    bool start_failed : 1;  /* a start has failed, and it has not been ready since */
    bool is_adopted : 1;    /* it is as an earlier supervisor left it */
    bool is_aborted : 1;    /* a run that has failed is being stopped, which restarts nothing */
    enum version version : 2;
    invocation_id invocation; /* of its process; 0 if it has none */
    struct previous previous;
    unsigned starts;
    millis ready_since; /* or UNSET */
};

/* Why a supervisor is stopping its children in order to end. */
enum termination { TERMINATION_NONE, TERMINATION_LIMIT, TERMINATION_INTRINSIC, TERMINATION_FAILED_START };

struct pending {
    /* A node takes both turns even if it has nothing to stop or start, so that order holds across a finished
     * job. */
    bool stop_due : 1, start_due : 1;
    bool is_frozen : 1;   /* it may not start until a reload has reshaped the tree */
    bool is_deferred : 1; /* nor until a rollout has reached it */
    enum termination termination : 2;
    cause_id cause;                  /* of its last transaction */
    struct transaction *transaction; /* until every member has stopped */
    struct ordering *ordering;       /* what `after` and serial groups make it wait for; or NULL */
};

/* Whether a node has a start that others should wait for. A node that waits has the progress of what it waits
 * for, and a supervisor has the highest of its own and its children's. */
enum progress {
    PROGRESS_IDLE,     /* ready, or down with no start pending */
    PROGRESS_STALLED,  /* a delay is running, or a job has failed */
    PROGRESS_RETRYING, /* starting again after a failed start */
    PROGRESS_BUSY,
    PROGRESS_COUNT,
};

/* How an instance counts for its pool. */
enum standing { STANDING_OTHER, STANDING_READY, STANDING_STARTING, STANDING_COUNT };

struct wait {
    enum progress own : 3, progress : 3;
    bool has_stop_due : 1; /* it, or anything below it */
    enum standing standing : 2;
    unsigned children_stopping, children_at[PROGRESS_COUNT];
    unsigned instances_ready, instances_starting;
    struct node *blocker;
    struct node *waiters, *previous_waiter, *next_waiter;
    /* A scan looks along its edges for a blocker, and resumes where it stopped. What it has found so far
     * holds only while `scan_generation` equals the core's. */
    unsigned scan_generation, needs_scanned, dependents_scanned;
    bool may_start : 1, may_stop : 1; /* the scan is complete, for it and for all above it */
};

struct restart_limits {
    millis *history;     /* the restarts that a supervisor has made, as a growing array */
    millis *own_history; /* the restarts that it has had, under a supervisor that backs off */
    millis longest_window, backoff;
};

enum timer_kind { TIMER_NONE, TIMER_BACKOFF, TIMER_COOLDOWN, TIMER_NEXT_RUN, TIMER_MONITOR };

struct node_timer {
    millis deadline;
    unsigned heap_index;
    enum timer_kind kind;
};

struct periodic {
    millis next_run;      /* on the wall clock; kept while a dependency restarts; UNSET if none is planned */
    unsigned failed_runs; /* in a row */
    unsigned runs : 30;   /* that have begun */
    bool has_succeeded : 1; /* the last of those */
    bool is_triggered : 1;  /* the next is not to wait for its time */
};

/* A new process is on trial until it has been ready for `monitor`. */
enum trial { TRIAL_NONE, TRIAL_RUNNING, TRIAL_FAILED };

struct update {
    enum trial trial : 2;
    /* The rest is set only during a deploy; see deploy.h. */
    bool is_changed : 1;    /* its process would differ under the proposed plan */
    bool is_pinned : 1;     /* it starts from the plan that the tree does not have */
    bool is_obsolete : 1;   /* only that plan has it */
    bool is_unrecorded : 1; /* the recorded plan lacks it, or has another kind of thing by its name */
    bool had_step : 1, was_replaced : 1;
    bool stays_done : 1;     /* a job that the rollback neither runs nor tears down */
    bool finishes_first : 1; /* a job that a later reload waits for */
    bool is_newly_selected : 1;
    bool was_selected : 1, was_wanted : 1, was_finished : 1, is_resized : 1;
    int recorded_number;
};

struct node {
    void *user; /* the only field that others than the core may write */
    struct node *parent, *children, *prev, *next;

    struct definition def;
    struct desired desired;
    struct actual actual;
    struct pending pending;
    struct wait wait;
    struct restart_limits limits;
    struct node_timer timer;
    struct periodic periodic;
    struct update update;

    unsigned index;       /* among all nodes of the core */
    unsigned pins;        /* references that keep it in memory after its removal */
    bool is_queued;       /* see queue.h */
    bool has_save_queued; /* an ACTION_SAVE for it waits among the actions */
    char name[];
};

/* What users see. */
enum state {
    STATE_WAITING,
    STATE_STARTING,
    STATE_RUNNING,
    STATE_STOPPING,
    STATE_BACKOFF,
    STATE_STOPPED,
    STATE_DONE,
    STATE_FAILED,
    STATE_COUNT,
};

extern const char *const state_names[STATE_COUNT];

static inline bool node_is_service(const struct node *node)
{
    return node->def.kind == NODE_SERVICE;
}

static inline bool node_is_pool(const struct node *node)
{
    return node->def.kind == NODE_POOL;
}

static inline bool node_is_instance(const struct node *node)
{
    return node_is_service(node) && node->def.number > 0;
}

static inline bool node_is_template(const struct node *node)
{
    return node_is_pool(node) && node->def.entry->service->is_template;
}

static inline bool node_is_down(const struct node *node)
{
    return node->actual.phase == PHASE_DOWN;
}

static inline bool node_has_previous_up(const struct node *node)
{
    return node->actual.previous.invocation && !node->actual.previous.is_stopping;
}

/* True if it has a process that is ready, or is periodic work that is scheduled. */
static inline bool node_is_up(const struct node *node)
{
    return node->actual.phase == PHASE_RUNNING || node_has_previous_up(node) ||
           (node->def.is_periodic && node->actual.is_aborted);
}

/* An instance that a deploy has replaced returns in the same way, even if the recorded plan has no `update`.
 */
static inline bool node_has_update(const struct node *node)
{
    return node_is_service(node) && (node->def.has_update || node->update.was_replaced);
}

static inline bool node_is_finished_job(const struct node *node)
{
    return node->def.is_job && node->actual.outcome == OUTCOME_DONE;
}

/* A template's instance that has finished as a job, which it is only under the proposed plan of a deploy. */
static inline bool node_awaits_commit(const struct node *node)
{
    return node->update.is_unrecorded && node->def.is_added && node_is_finished_job(node);
}

/* True if it runs again only when a request names it: a task that has succeeded, or a service that
 * --exit-with names and that has exited. */
static inline bool node_has_had_its_run(const struct node *node)
{
    if (node->desired.ends_stack)
        return node_is_down(node) && node->actual.outcome != OUTCOME_NONE;
    const struct node *owner = node_is_instance(node) ? node->parent : node;
    return node->def.is_manual_job && node_is_finished_job(node) && !owner->desired.needed;
}

static inline bool node_is_failed_job(const struct node *node)
{
    return node->def.is_job && node->actual.outcome == OUTCOME_FAILED;
}

/* Boot neither waits for it nor fails with it. */
static inline bool node_is_outside_boot(const struct node *node)
{
    return node->desired.is_leftover && node->def.is_manual_job && !node->desired.needed;
}

/* True if it is waiting out a backoff or a cooldown. */
static inline bool node_is_delayed(const struct node *node)
{
    return node->timer.kind == TIMER_BACKOFF || node->timer.kind == TIMER_COOLDOWN;
}

static inline bool node_is_startable(const struct node *node)
{
    return node->desired.selected && node->desired.hold == HOLD_NONE;
}

/* True if it is meant to be up, or is a finished job under a live supervisor. When a dependency restarts,
 * these are the dependents that start again. */
static inline bool node_is_active(const struct node *node)
{
    return node->desired.wanted ||
           (node_is_finished_job(node) && node_is_startable(node) && node->parent->desired.wanted);
}

/* True if it would not come up by itself, so that a request to start a dependent must start it too. False for
 * one that has finished, and for one that is only waiting out a delay. */
static inline bool node_needs_starting(const struct node *node)
{
    return node_is_service(node) && !node->desired.wanted && !node->desired.leaving &&
           node->actual.outcome != OUTCOME_DONE;
}

/* The next node of the subtree at `top`, depth first; or NULL. */
struct node *node_next(const struct node *node, const struct node *top);
struct node *node_next_skipping_children(const struct node *node, const struct node *top);

#define EACH_CHILD(child, parent)                                                                            \
    for (struct node * (child) = (parent)->children; (child); (child) = (child)->next)
#define EACH_IN_SUBTREE(each, top) for (struct node * (each) = (top); (each); (each) = node_next(each, top))
/* The node, and then each of its ancestors. */
#define EACH_LEVEL(level, node) for (__typeof__(node)(level) = (node); (level); (level) = (level)->parent)

enum state node_state(const struct node *node);
/* The node or ancestor whose delay is running, or NULL. */
const struct node *node_delayer(const struct node *node);
/* The last in the chain of what it waits for: the node itself, if it waits for nothing. */
struct node *node_root_cause(struct node *node);
/* The limit that applies when this node is the one to restart. */
struct intensity node_limit(const struct node *node);
/* The limit that a supervisor applies to a child with none of its own. */
struct intensity node_child_limit(const struct node *supervisor);

struct node *node_pin(struct node *node);
void node_unpin(struct node *node);
/* Unpins each node of a growing array, and frees the array. */
void node_unpin_all(struct node ***nodes);

/* Returns the first invariant that the node breaks, or NULL. Valid once core_next_action has returned false.
 */
const char *node_check(const struct node *node);
