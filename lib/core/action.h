/* What the core tells its driver: instructions to carry out, and news to report. */
#pragma once

#include "core/node.h"

/* Why the stack ends. */
enum ending {
    ENDING_ASKED,
    ENDING_COMPLETE,    /* its jobs are done and its other domains have ended */
    ENDING_JOB_FAILED,  /* nothing else is left to run */
    ENDING_BOOT_FAILED, /* what this `up` has started stops; what it has adopted keeps running */
    ENDING_GAVE_UP,
    ENDING_EXIT_WITH,   /* the --exit-with service has exited */
    ENDING_INTERRUPTED, /* the --exit-with service would have had to be stopped */
};

enum reply { REPLY_DONE, REPLY_FAILED, REPLY_SUPERSEDED, REPLY_ROLLED_BACK };

/* Why a transaction covers a node. Where several apply, the later in this list counts. */
enum why_kind {
    WHY_STRATEGY,    /* `supervisor` names it, because of `via` */
    WHY_TERMINATION, /* `supervisor`, which is above it, terminates */
    WHY_SHARING,     /* it shares state with `via` */
    WHY_DEPENDENCY,  /* it depends on `via` */
    WHY_CRASHED,
    WHY_NAMED, /* by a request; or a reload has changed it */
    WHY_HELD,  /* a reload makes it depend on a service that `stop` holds */
};

struct why {
    enum why_kind kind;
    struct node *via, *supervisor;
};

enum action_kind {
    /* Instructions. */
    ACTION_START,     /* start `invocation` as `plan` defines it; answer with core_ready, core_exited or
                         core_faulted */
    ACTION_STOP,      /* stop `invocation`; answer with core_exited */
    ACTION_TEAR_DOWN, /* run a finished job's stop_command as `invocation`; answer with core_exited */
    ACTION_REPLY,     /* `request` is over; on failure, `node` is not up because of `other` */
    ACTION_SAVE,      /* core_save may now give something else for `node` */
    ACTION_FORGET,    /* `node` has left the tree */
    ACTION_COMMIT,    /* the plan given to core_boot or core_reload has replaced the old one */
    ACTION_DISCARD, /* it has been rolled back instead, and may be freed; for a failure, if `reply` says so */
    ACTION_FINISH,  /* everything has stopped, for `ending` */

    /* News. */
    ACTION_COVERED,       /* a transaction covers `node`; see `why` */
    ACTION_RESTARTING,    /* `node`, by its supervisor `other` */
    ACTION_DELAYED,       /* `node` is past its limit under `other`, and waits for `delay` */
    ACTION_TERMINATING,   /* supervisor `node`, for `termination`, because of `other` */
    ACTION_SCHEDULED,     /* periodic work is up */
    ACTION_UNSCHEDULED,   /* periodic work is down, and had no run to stop */
    ACTION_UPDATING,      /* a new process of `node` goes on trial */
    ACTION_MONITORING,    /* it is ready, and must stay so for `delay` */
    ACTION_UPDATED,       /* it has passed */
    ACTION_UPDATE_FAILED, /* `request` goes no further: `node` has not passed, because of `other` */
    ACTION_BOOTED,        /* if `node` is set, it has failed and the stack keeps going */
    ACTION_SHUTTING_DOWN, /* for `ending`, and because of `node` if that is set */
};

struct action {
    enum action_kind kind : 8;
    enum reply reply : 8;
    enum ending ending : 8;
    enum termination termination : 4;
    bool is_first_delay : 1; /* it was within its limit until now */
    bool is_rollback : 1;
    cause_id cause;
    struct node *node, *other;
    union {
        struct {
            invocation_id invocation;
            const struct plan *plan;
        };
        uint64_t request;
        millis delay;
        struct why why;
    };
};

/* True for the instructions that concern a process. */
static inline bool action_has_invocation(const struct action *action)
{
    return action->kind <= ACTION_TEAR_DOWN;
}
