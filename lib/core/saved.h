/* What a later supervisor needs to know of a node to carry on where this one left off. Restart histories and
 * delays are not part of it: like any supervisor, that one starts with none. Only an upgrade keeps them. */
#pragma once

#include "core/core.h"

/* Of the process that a `start_first` update replaces. */
enum previous_state { PREVIOUS_NONE, PREVIOUS_UP, PREVIOUS_STOPPING, PREVIOUS_COUNT };

struct saved_node {
    bool selected, listed, wanted;
    bool pending; /* a transaction has yet to finish with it */
    bool leaving, owes_teardown;
    bool has_process; /* on restoring: false if the instruction to start or tear down was never carried out */
    bool is_stale, previous_is_stale; /* the process was not started from the recorded plan */
    bool is_handed_over;              /* on restoring: by an upgrade */
    enum previous_state previous;
    enum hold hold;
    enum phase phase;
    enum outcome outcome;
    unsigned starts;
    int number;
};

/* False if there is nothing to save, because a new tree has the node in this state. */
bool core_save(const struct node *node, struct saved_node *out);

/* On a new core: put back the instances and added children, restore each node, and then resume. A restored
 * service with a process has a new invocation id. Of two processes, the previous one is kept if it is up, and
 * the other is told to stop. */
struct node *core_restore_child(struct core *core, struct node *supervisor, int number,
                                const struct child_spec *spec);
void core_restore(struct core *core, struct node *node, const struct saved_node *saved);
/* For periodic work, also on a core that adopts nothing: the run that an earlier supervisor had planned. It
 * is kept if the work is adopted, or is to catch up. */
void core_restore_next_run(struct core *core, struct node *node, millis time);
void core_resume(struct core *core);

/* An upgrade keeps more, and changes nothing. No stop may be due, and no update under way. */

struct live_node {
    enum start_mode start_mode;
    bool is_recovering, start_failed;
    millis ready_since;
    struct restart_limits limits; /* a view on saving; taken over on restoring */
    enum timer_kind delay;        /* TIMER_NONE, TIMER_BACKOFF or TIMER_COOLDOWN */
    millis delay_ends;
    unsigned failed_runs;
    bool is_triggered;
};

struct live_core {
    bool domain_gave_up, may_be_complete;
};

struct live_node core_save_live(const struct node *node);
struct live_core core_save_stage(const struct core *core);
/* After core_restore of every node. */
void core_restore_live(struct core *core, struct node *node, const struct live_node *live);
/* In place of core_resume and core_boot. The options must last. */
void core_carry_on(struct core *core, const struct boot_options *options, struct live_core live);
