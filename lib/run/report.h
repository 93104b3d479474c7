/* Events, and what `up` prints. */
#pragma once

#include "base/event_kind.h"
#include "control/server.h"
#include "run/supervisor.h"

struct event {
    enum event_kind kind;
    const char *name; /* or NULL, for the whole stack */
    json_t *details;  /* an object that is taken over, or NULL */
    cause_id cause;   /* if it is not that of causes_follow */
    bool is_minor;    /* not worth a line on the console */
    bool is_of_hook;  /* it runs no hook, which could go on for ever */
};

void reporter_open(struct supervisor *supervisor);
/* Lines up the console's columns for the current tree. */
void reporter_fit_names(struct supervisor *supervisor);
/* Later events go to the file that has the name now. */
void reporter_reopen(struct supervisor *supervisor);
void reporter_flush(struct supervisor *supervisor);
/* True while `up` has yet to print output that no log keeps. */
bool reporter_awaits_reader(struct supervisor *supervisor);
/* Prints what is waiting, and from then on nothing. */
void reporter_leave_console(struct supervisor *supervisor);
/* False if some of what `up` prints is still not written after this long. */
bool reporter_drain(struct supervisor *supervisor, int timeout_ms);
void reporter_carry(struct supervisor *supervisor, struct handover stack);
void reporter_close(struct supervisor *supervisor);

void report_event(struct supervisor *supervisor, struct event event, const char *format, ...) PRINTF(3);
void report_warning(struct supervisor *supervisor, const char *name, const char *format, ...) PRINTF(3);
/* A warning, unless the same error has just been told of this or another file. */
void report_unwritable(struct supervisor *supervisor, const char *path, int error);

/* These two are for the console alone. */
void report_remark(struct supervisor *supervisor, const char *colour, const char *text);
void report_output(struct supervisor *supervisor, const char *name, const char *line, size_t length);
/* For a line that no log keeps, and so is not dropped. False if its writer should wait: see capture_suspend.
 */
bool report_unlogged_output(struct supervisor *supervisor, const char *name, const char *line, size_t length);
