/* The executor's side of one service or instance: its process, its output and its probes. */
#pragma once

#include "log/capture.h"
#include "probe/notify.h"
#include "probe/probe.h"
#include "run/launch.h"

enum order { ORDER_NONE, ORDER_START, ORDER_STOP };

struct unit {
    struct supervisor *supervisor;
    struct node *node;
    const struct service *service; /* as of its last start */
    struct arena arena;            /* holds that, if the spec does not */

    struct process_tree tree;
    struct capture capture;
    struct notify_socket notify;
    struct probe *probe;
    struct helper_process *relay, *stopper;
    struct timer timer;       /* ready_timeout, the next run, or the time to kill */
    struct timer relay_limit; /* set from the end of the tree to that of its relay */

    millis started_at, waited_since; /* the latter is 0 unless it has a long start or a stop */
    char *last_exit;
    unsigned long failed_at; /* rises with each exit in the stack */
    unsigned failed_runs;    /* in a row, of periodic work */
    uid_t uid;
    enum order order : 8;
    bool is_stopping, is_overdue, has_faulted;
    struct unit *prev, *next; /* in the supervisor's stops or starts */
};

/* unit.c */
struct unit *unit_of(struct supervisor *supervisor, struct node *node);
/* False after explaining in `problem`. */
bool unit_define(struct unit *unit, struct text *problem);
/* Moves to the current spec, in which nothing of it differs. */
void unit_rebind(struct unit *unit);
/* Replaces any order that it has yet to carry out. */
void unit_order(struct unit *unit, enum order order);
/* Its node has changed, or its process. */
void unit_note(struct unit *unit);
const struct process_tree *unit_process(const struct node *node);
/* 0 without a process. */
pid_t unit_pid(const struct node *node);
void unit_set_last_exit(struct unit *unit, const char *format, ...) PRINTF(2);
/* Leaves any process running. */
void unit_free(struct unit *unit);

/* unit_process.c */
const char *unit_pipe_path(const struct unit *unit, struct arena *arena);
struct label unit_notify_address(const struct unit *unit);
/* As launch_prepare, with the variables that name the unit. */
bool unit_prepare(struct unit *unit, const struct command_line *command, char **args, struct launch *launch,
                  struct text *problem);
/* Opens the pipe for its output, and the socket for its notification if it needs one. */
bool unit_listen(struct unit *unit, struct text *problem);
void unit_choose_listeners(struct unit *unit);
/* Takes in the last that it has said. */
void unit_drain(struct unit *unit);
/* Gives back its descriptors and its cgroup, while nothing is to run. */
void unit_rest(struct unit *unit);
/* Runs a command with the service's user, folder and environment. Its output goes to `aside` or, if that is
 * NULL, to the service's log. */
struct helper_process *unit_run(struct unit *unit, const struct command_line *command, struct capture *aside,
                                helper_callback *on_done, void *context, struct text *problem);
/* Lets the user of a process open /dev/stdout anew, which only its owner may do. */
void unit_hand_over_output(struct unit *unit, const struct spawn_request *request);

/* unit_start.c */
/* Carries out the first orders to start, up to `most`, side by side. Returns how many. */
int units_start(struct supervisor *supervisor, int most);
void unit_become_ready(struct unit *unit);
/* Carries on with a process of an earlier supervisor, or with what is left of one. */
void unit_adopt(struct unit *unit, pid_t pid, millis born);
void unit_schedule_run(struct unit *unit, millis delay);

/* unit_stop.c */
/* Carries out every order to stop. */
void units_stop(struct supervisor *supervisor);
/* Whether its head is a shell that stays, so that a signal must go to the whole process group. */
bool unit_has_shell(const struct unit *unit);
void unit_kill(struct unit *unit);
void unit_on_family_end(struct process_tree *tree);
void unit_on_relay_end(void *context, int status);
