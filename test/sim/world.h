/* One schedule: a core, with pretended processes, an operator and a clock around it.
 *
 * The world keeps its own account of the processes, from the core's instructions alone, and rules.c judges
 * the instructions by that account and by the edges in the file. */
#pragma once

#include "base/containers.h"
#include "core/saved.h"
#include "design.h"

enum life { LIFE_NONE, LIFE_STARTING, LIFE_READY, LIFE_FAULTED, LIFE_STOPPING };

/* A set of entries, with a bit for the number in each name. */
typedef unsigned entries;

/* The entries that an edge could name to reach something, and those that its own edges and its groups' name.
 * `restarts_with` is `needs` without the edges that have `restart: false`. */
struct ties {
    entries is, needs, restarts_with, follows;
};

/* The second process of a service. */
struct process {
    enum life life;
    invocation_id invocation;
    int version;
    unsigned instruction;
};

/* What the world knows of a node. It outlives the core. */
struct record {
    char name[32], parent[32];
    struct node *node;
    enum life life;
    enum life run;            /* of periodic work, whose `life` is LIFE_READY while it is scheduled */
    invocation_id invocation; /* of its process, or 0 */
    invocation_id former;     /* of the one before */
    int version;              /* the number in the command that its process was started with */
    unsigned instruction;     /* the serial number of the last instruction to that process */
    struct process previous;
    millis ready_since;
    unsigned serial, starts;
    millis run_ended;
    millis run_due;  /* the earliest time for its next run */
    bool is_aborted; /* it has faulted, and its failure is tolerated */
    bool owes_teardown;
    bool was_due;         /* its stop was due before any action of this step */
    bool was_failing;     /* likewise, it was stalled or being retried */
    bool was_finished;    /* likewise, it was a finished job, and no restart has been announced since */
    bool is_held;         /* `stop` has named it, and nothing has been started since */
    bool is_disturbed;    /* something has happened to it, and its domain has not been at rest since */
    bool starts_alone;    /* after `child restart` or a failed trial, which follow no edge */
    bool is_done_task;    /* and no request has named it since */
    bool must_stay_ready; /* an experiment does nothing that would excuse a gap */
    entries relies_on;    /* what its process has depended on ever since it started */
    unsigned leaving_at;  /* the last step at which it was to be removed */
    unsigned started_at, ready_at, stopped_at; /* the last steps at which it was started, ready and down */

    bool is_saved;
    enum restart restart;
    struct saved_node saved;
};

enum verb {
    VERB_START,
    VERB_STOP,
    VERB_RESTART,
    VERB_WAIT,
    VERB_SCALE,
    VERB_RELOAD,
    VERB_CHILD_START,
    VERB_CHILD_TERMINATE,
    VERB_CHILD_RESTART,
    VERB_CHILD_DELETE,
    VERB_COUNT,
};

struct call {
    uint64_t id;
    enum verb verb;
    char name[32];
    unsigned made_at;
};

struct tally {
    uint64_t steps, starts, crashes, requests, reloads, adoptions, escalations, forecasts, updates, rollbacks;
};

struct deed {
    const char *verb; /* as in a forecast's steps */
    char name[32];
};

struct world {
    struct dice dice;
    struct design design;
    struct design earlier_design; /* before the last edit */
    struct stack stack;           /* the recorded one */
    struct stack next_stack;      /* a reload's, until it is committed or discarded */
    struct stack queued_stack;    /* that of a reload which follows a deploy */
    struct stack *wrecks;         /* those that a core which has broken a rule may still use */
    const struct spec *shape;     /* which of them the tree had at the last action */
    struct boot_options options;
    const char *named[2];
    struct core *core;
    millis now;
    unsigned step, last_serial, last_instruction;
    unsigned commanded_at;    /* the last step at which a request or a boot was under way */
    bool may_leave_down;      /* a request or a restart type has been seen that can end a permanent service */
    bool may_be_stale;        /* a deploy has been cut short, and no reload has been committed since */
    bool awaits_rollback;     /* an experiment has made a new process fail, and does nothing more */
    bool forbids_jobs;        /* and the core has told of that failure */
    unsigned blocked_updates; /* those that have failed because a dependency was failing */
    struct deed *deeds;       /* all instructions, since this was last cleared */
    struct record **records;
    struct call *calls;
    uint64_t last_call;
    enum reply last_reply;
    bool is_stopping, is_finished;
    enum ending ending;

    bool is_traced;
    const char *broken_rule; /* the first */
    struct tally *tally;
};

/* world.c */
void trace(const struct world *world, const char *format, ...) PRINTF(2);
struct record *record_of(struct world *world, struct node *node);
void drop_record(struct world *world, struct record *record);
void swap_processes(struct record *record);
void follow_shape(struct world *world);
/* Writes the design out and loads it. */
struct stack world_load(struct world *world);
void world_boot(struct world *world);
void world_release(struct world *world);
/* Carries out the core's actions, and checks the rules. */
void world_obey(struct world *world);
void world_pass_time(struct world *world, millis duration);
void process_exit(struct world *world, struct record *record, enum exit_reason reason);
void process_fault(struct world *world, struct record *record);
void previous_exit(struct world *world, struct record *record, enum exit_reason reason);
void previous_fault(struct world *world, struct record *record);
/* Sends an event about a process that has gone. */
void process_echo(struct world *world, struct record *record);
/* Lets one that is starting become ready, or one that is stopping exit. False if there is none. */
bool world_progress(struct world *world);
/* Lets all of them, in the order in which they were told to. */
bool world_progress_all(struct world *world);
/* Passes the time to the next deadline, if a new process is being monitored. */
bool world_await_monitor(struct world *world);

/* adoption.c */
/* Kills the supervisor, and has a new one adopt what it has left. That one has yet to boot. */
void world_adopt(struct world *world);

/* operator.c */
struct node *random_node(struct world *world);
/* `second`, which may be NULL, is named too if the command takes several names. */
refusal operator_call(struct world *world, enum verb verb, struct node *node, struct node *second);
/* Edits the file, and loads it. */
struct stack operator_edit(struct world *world);
/* Takes over the stack. */
void operator_reload(struct world *world, struct stack stack);
void operator_withdraw(struct world *world);

/* rules.c */
void require(struct world *world, bool holds, const char *rule, const char *name);
entries bit_of(const struct entry *entry);
struct ties ties_of(const struct world *world, const struct node *node);
struct ties entry_ties(const struct spec *spec, const struct entry *entry);
/* All that it restarts with, directly or not. */
entries all_needs(const struct world *world, const struct node *node);
bool has_ready_process(const struct record *record);
/* A hash of the state of every node. */
uint64_t fingerprint(const struct world *world);
void check_run(struct world *world, struct record *record);
void check_start(struct world *world, struct record *record);
void check_stop(struct world *world, struct record *record);
void check_reply(struct world *world, const struct call *call, enum reply reply);
void check_step(struct world *world);
void check_rest(struct world *world);
void check_finish(struct world *world);

/* updates.c */
/* The number in its command; 0 if the file has no such service. */
int version_in(const struct spec *spec, const char *name);
void check_start_beside(struct world *world, struct record *record);
void check_stop_of_previous(struct world *world, struct record *record);
void check_commit(struct world *world);
void check_updates_at_rest(struct world *world);
/* For a stack that is all up: a reload, during which a new process may fail or the supervisor be killed. */
void try_deploy(struct world *world);

/* calm.c */
void let_processes_finish(struct world *world);
void calm_down(struct world *world);
/* True if it has an intrinsic job, whose success ends a supervisor. */
bool ends_by_itself(const struct world *world);
bool is_all_up(const struct world *world);
void start_all(struct world *world);
/* If all is up, does one thing to the stack and checks exactly what follows. */
void experiment(struct world *world);
/* The same for a reload that follows a `stop`. */
void experiment_with_hold(struct world *world);

/* forecasts.c. Each makes a forecast, does the thing, lets the stack come to rest, and compares. */
void try_crash(struct world *world, struct record *victim);
void try_request(struct world *world, enum verb verb, struct node *node);
void try_reload(struct world *world);
/* Those of `one` that `other` lacks, that differ there in what a process can see, or that share state. */
entries touched_by_edit(const struct spec *one, const struct spec *other);
void try_any_forecast(struct world *world);
/* Compares forecast_count with forecast_crash, in a fresh boot of the present file. */
void check_shortcut(struct world *world);

/* schedule.c */
struct record *random_process(struct world *world);
struct record *random_on_trial(struct world *world);
/* Returns the first rule that was broken, or NULL. */
const char *play_schedule(uint64_t seed, bool is_traced, struct tally *tally);
