/* All that a core holds, for the files of lib/core. Each group of fields is written by the file that it
 * names, and copy.c must know of every pointer. */
#pragma once

#include "base/containers.h"
#include "core/core.h"

enum stage { STAGE_IDLE, STAGE_BOOTING, STAGE_RUNNING, STAGE_STOPPING, STAGE_FINISHED };

struct transaction {
    struct node **members;
    size_t stops_left;
};

/* The nodes that one must wait for because of `after` or a serial group, as growing arrays. */
struct ordering {
    struct node **start_after, **stop_after;
    struct node **stalled; /* those of `start_after` that were stalled when their turn came */
};

enum goal { GOAL_UP, GOAL_DOWN, GOAL_READY, GOAL_RUN };

struct step {
    struct node *node;
    unsigned depth; /* the most replaced services in any chain of what it waits for */
    bool replaces;  /* otherwise it is part of the batch of its depth */
    bool is_seed;   /* otherwise it goes down only with another */
    bool is_begun;  /* it has been stopped, or is about to be, and its start is deferred */
    bool has_trial;
};

/* See rollout.h. */
struct rollout {
    struct step *steps;
    ptrdiff_t next;
    struct node **awaited;  /* they must pass before the next step */
    struct node **retiring; /* they have, and their previous processes must exit */
    bool is_reload, is_rollback, has_trials;
};

struct request {
    uint64_t id;
    cause_id cause;
    enum goal goal;
    unsigned run;            /* GOAL_RUN: the number of the periodic run that must succeed */
    bool is_reload;          /* it also waits for the stops of those that it makes held */
    bool is_silent;          /* it is the boot's, and gets no reply */
    bool takes_any_instance; /* see core_wait_for_any_instance */
    enum reply failure;      /* of a deploy that has been rolled back; otherwise REPLY_DONE */

    struct rollout rollout;
    struct node **nodes; /* it is complete when its rollout is, and these have reached the goal */
    ptrdiff_t nodes_done;
};

struct core {
    /* core.c */
    millis now;
    cause_id cause; /* of what it is doing; requests.c sets it too, for each request */

    /* periodic.c */
    struct calendar calendar;

    /* tree.c */
    const struct plan *plan;
    struct node *root;
    struct node **nodes, **removed; /* the first has the second too, until they are freed */
    struct {
        char *key;
        struct node *value;
    } * by_name;
    size_t services;
    unsigned last_position;

    /* queue.c */
    struct node **queue; /* those that may be able to move */
    struct action *actions;
    struct action *starts; /* not yet among the actions */
    ptrdiff_t queue_head, actions_head;

    /* actual.c */
    invocation_id last_invocation;
    bool may_be_complete; /* a job or a domain has ended since this was last examined */

    /* progress.c */
    unsigned scan_generation; /* rises whenever an edge that was clear may block again */

    /* timers.c */
    struct node **timers; /* a binary heap, the soonest first */

    /* transaction.c */
    size_t terminating; /* the number of supervisors that are */

    /* requests.c */
    struct request **requests;

    /* reload.c */
    struct {
        enum reload_phase {
            RELOAD_NONE,
            RELOAD_PREPARING, /* a deploy or its rollback waits for the stops of its conflicts */
            RELOAD_UPDATING,  /* its rollout is under way */
            RELOAD_STOPPING,  /* any reload waits for its stops, and then commits */
        } phase;
        const struct plan *plan; /* that the tree is being brought to */
        struct request *request;
        struct node **frozen;  /* those that it has stopped */
        struct node **rewired; /* those whose edges it changes */
        struct node **retyped; /* those whose restart type it changes */
        ptrdiff_t stopped;
        bool has_passed; /* the rollout of a deploy, or of its rollback */
    } reload;
    struct {
        const struct plan *plan;
        struct request *request;
    } next_reload; /* it follows the deploy */

    /* deploy.c */
    struct {
        const struct plan *recorded, *proposed;
        struct node **dropped; /* those that it has removed already, in the order of the old tree */
    } deploy;

    /* selection.c */
    bool named_are_released;

    /* lifecycle.c and shutdown.c */
    enum stage stage;
    enum ending ending;
    struct boot_options options;
    struct node **exit_with;
    millis boot_ends;
    bool has_leftover_task;
    bool domain_gave_up;
};

static inline bool is_stopping(const struct core *core)
{
    return core->stage >= STAGE_STOPPING;
}

static inline bool is_deploying(const struct core *core)
{
    return core->deploy.proposed;
}

/* During a deploy, the plan that the tree does not have. */
static inline const struct plan *other_plan(const struct core *core)
{
    return core->plan == core->deploy.proposed ? core->deploy.recorded : core->deploy.proposed;
}

/* The version that the tree's plan gives a service. */
static inline enum version version_wanted(const struct core *core, const struct node *node)
{
    bool is_changed = node->update.is_changed || (node_is_instance(node) && node->parent->update.is_changed);
    return core->plan == core->deploy.proposed && is_changed ? VERSION_PROPOSED : VERSION_RECORDED;
}

#define REFUSAL_STOPPING "the stack is stopping"
#define REFUSAL_TOO_MANY "a stack holds at most 200,000 services and instances"
