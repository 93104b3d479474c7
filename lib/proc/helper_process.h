/* A short-lived command that is no service: a probe, a stop command, a hook. */
#pragma once

#include "proc/process_tree.h"

struct helper_process;

/* `status` is as from wait(2). The helper is gone by then. */
typedef void helper_callback(void *context, int status);

/* NULL, with the reason in `problem` and errno, if it cannot start. */
struct helper_process *helper_start(struct reaper *reaper, const struct spawn_request *request,
                                    helper_callback *on_done, void *context, struct text *problem);
void helper_kill(struct helper_process *helper);
/* Kills it, unless it is NULL, and leaves NULL. Its callback is not called. */
void helper_cancel(struct helper_process **helper);
/* The same, but it runs on, and the reaper does not wait for it. */
void helper_release(struct helper_process **helper);

/* To carry them across an exec. */
struct helper_identity {
    char *name; /* to be freed */
    pid_t pid;
    millis born;
};
/* A growing array of those whose main process has not been reaped. */
struct helper_process **helpers_list(const struct reaper *reaper);
/* Zeroed, for NULL. */
struct helper_identity helper_identify(const struct helper_process *helper);
/* NULL if it has been resumed already. */
struct helper_process *helper_resume(struct reaper *reaper, struct helper_identity identity,
                                     helper_callback *on_done, void *context);

/* "exited with code 3", "was killed by signal KILL". */
struct label status_format(int status);
