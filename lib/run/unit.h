/* The executor's side of a service or instance, and of each of its starts.
 *
 * A *unit* lasts as long as its node, and keeps what outlasts a process. An *invocation* is one start: it
 * owns the processes, the probe and the timers. It occupies one of the unit's *slots*, which gives it a name
 * for its cgroup, pipe and notification socket that a later supervisor can find again. */
#pragma once

#include "log/capture.h"
#include "probe/notify.h"
#include "probe/probe.h"
#include "proc/process_tree.h"
#include "run/supervisor.h"

#define ROLE_SERVICE "service"

enum { SLOT_COUNT = 2 };

struct slot {
    struct unit *unit;
    struct invocation *invocation; /* or NULL */
    struct capture capture;        /* stays open for the next start */
    bool has_spare_cgroup;         /* likewise */
    char name[];
};

/* Whether a job is to run although what it `creates` exists. */
enum force { FORCE_NONE, FORCE_ASKED, FORCE_BEGUN };

struct unit {
    struct supervisor *supervisor;
    struct node *node;
    struct slot *slots[SLOT_COUNT]; /* each is made when it is first needed */
    struct log log;                 /* that both write to */

    /* How its last process ended, unless that was asked for. */
    char *last_exit;
    const struct slot *last_slot;
    unsigned long incidents;   /* that began with its failure */
    unsigned long exit_number; /* rises with each such exit in the stack */
    int exit_code;             /* as a shell would give it */

    cause_id incident; /* of its last failure */
    bool has_warned_of_variable;
    bool was_cut_short; /* its last periodic run, by a stop */

    enum force force : 8;
};

enum invocation_state {
    INVOCATION_NEW, /* it has no process yet */
    INVOCATION_STARTING,
    INVOCATION_READY,
    INVOCATION_FAILED, /* the core has been told, and will have it stopped after its dependents */
    INVOCATION_STOPPING,
    INVOCATION_KILLED, /* it has outlasted its `shutdown` */
};

enum instruction_kind { INSTRUCTION_NONE, INSTRUCTION_START, INSTRUCTION_STOP, INSTRUCTION_TEAR_DOWN };

struct invocation {
    invocation_id id;
    cause_id cause; /* of its last instruction, or of its failure */
    enum invocation_state state : 8;
    enum instruction_kind instruction : 8; /* that it has yet to carry out */
    bool predates_controller;              /* of memory, which counts only what is taken once it is on */
    struct invocation *prev, *next;        /* in the supervisor's stops or starts */
    struct unit *unit;
    struct slot *slot;

    struct config *config;
    const struct service *service; /* NULL if the definition is invalid for this instance */
    struct arena arena;            /* holds the service, if the config does not */

    struct process_tree tree;
    struct notify_listener *notify;
    char *status_text; /* its last STATUS=; or NULL */
    struct probe *probe;
    uint64_t foreign_socket; /* belongs to port_conflict.c */
    struct pid_file_wait *pid_file_wait;
    struct helper_process *relay; /* copies from its terminal to its pipe */
    struct call **attached;       /* see attach.h */
    struct helper_process *stop_command;
    struct timer ready_timer, kill_timer, relay_timer;
    millis started_at, state_since;
    uid_t uid;
};

#define EACH_INVOCATION(each, unit)                                                                          \
    for (struct invocation * (each) = unit_next_invocation(unit, NULL); (each);                              \
         (each) = unit_next_invocation(unit, each))

/* Since its process started; 0 if it never has. */
static inline millis invocation_runtime(const struct invocation *invocation)
{
    return invocation->started_at ? loop_now() - invocation->started_at : 0;
}

/* Makes one if the node has none. */
struct unit *unit_of(struct supervisor *supervisor, struct node *node);
/* Makes it if it is new. */
struct slot *unit_slot(struct unit *unit, int number);
/* `unit` may be NULL in both. */
struct invocation *unit_find_invocation(const struct unit *unit, invocation_id id);
struct invocation *unit_next_invocation(const struct unit *unit, const struct invocation *after);

/* The invocation that the core counts as the node's, or NULL. */
struct invocation *node_invocation(const struct node *node);
/* Its definition in this spec, which must have one. NULL if that is invalid for the instance. */
const struct service *node_service(const struct node *node, const struct spec *spec, struct arena *arena,
                                   struct diag *diag);
/* 0 if it has no process. */
pid_t node_pid(const struct node *node);

void unit_set_last_exit(struct invocation *invocation, int exit_code, const char *format, ...) PRINTF(3);
void unit_clear_last_exit(struct unit *unit);

/* What the slot of this number adds to the name of its service. No name of a service contains a "~". */
static inline const char *slot_suffix(int slot)
{
    return slot ? "~" : "";
}

char *slot_pipe_path(const struct slot *slot);
char *slot_input_path(const struct slot *slot);
/* Gives back the descriptors and cgroups of its free slots, because nothing is about to start. */
void unit_release_idle(struct unit *unit);
/* It must have no invocation. */
void unit_free(struct unit *unit);
