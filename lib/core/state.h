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

/* Growing arrays of the nodes that one must wait for. */
struct order {
    struct node **start_after, **stop_after;
    struct node **stalled; /* those of `start_after` that were stalled when their turn came */
};

enum goal { GOAL_UP, GOAL_DOWN, GOAL_READY };

struct request {
    uint64_t id;
    enum goal goal;
    bool is_reload;        /* it also waits for the stops of those that it makes held */
    struct node **nodes;   /* it is complete when these have reached the goal */
    struct node **rolling; /* instances to restart after that, one at a time */
    ptrdiff_t nodes_done, rolling_done;
};

struct core {
    /* core.c */
    millis now;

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
    unsigned scan_era;

    /* timers.c */
    struct node **timers; /* a binary heap, the soonest first */

    /* transaction.c */
    size_t terminating; /* the number of supervisors that are */

    /* requests.c */
    struct request **requests;

    /* reload.c */
    struct {
        const struct plan *plan; /* NULL unless a reload is waiting for its stops */
        struct request *request;
        struct node **frozen;  /* those that it has stopped */
        struct node **rewired; /* those whose edges it changes */
        struct node **retyped; /* those whose restart type it changes */
        ptrdiff_t stopped;
    } reload;

    /* selection.c */
    bool named_are_released;

    /* lifecycle.c and shutdown.c */
    enum stage stage;
    enum ending ending;
    struct boot_options options;
    struct node **exit_with;
    millis boot_ends;
    bool domain_gave_up;
};

static inline bool is_stopping(const struct core *core)
{
    return core->stage >= STAGE_STOPPING;
}

#define REFUSAL_STOPPING "the stack is stopping"
#define REFUSAL_TOO_MANY "a stack holds at most 200,000 services and instances"
