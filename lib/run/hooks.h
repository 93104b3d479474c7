/* The processes of `on_failure` and `on_event`. Supervision never waits for one. */
#pragma once

#include "run/launch.h"

struct hook_request {
    const char *key;     /* of the file */
    const char *subject; /* what a warning calls this run */
    const struct command_line *command;
    struct hook_variable {
        const char *name, *value;
    } variables[4];                 /* beside COPPICE_STACK; the rest are zero */
    const struct text *input;       /* or NULL */
    millis timeout;                 /* or FOREVER */
    void (*on_done)(void *context); /* or NULL */
    void *context;
};

/* False, after a warning, if it could not start. */
bool hooks_start(struct supervisor *supervisor, const struct hook_request *request);
void hooks_warn(struct supervisor *supervisor, const char *format, ...) PRINTF(2);
/* After this time, or a shorter one that was set before, those that still run are killed and none starts. */
void hooks_limit(struct supervisor *supervisor, millis timeout);
bool hooks_have_ended(const struct supervisor *supervisor);
bool hooks_are_running(const struct supervisor *supervisor);
/* Any that runs is left to itself. The reaper and the reporter must still be open. */
void hooks_close(struct supervisor *supervisor);
