/* Readiness and health probes: checks that repeat until a service is ready, or no longer healthy. */
#pragma once

#include "log/capture.h"
#include "proc/helper_process.h"
#include "spec/spec.h"

struct probe;

struct probe_owner {
    /* The service is ready; or, for a health probe, it is not healthy. This may free the probe. */
    void (*on_verdict)(void *context);
    /* Starts a command as the service itself would be started, and opens `output` for it. NULL and errno on
     * failure. */
    struct helper_process *(*run)(void *context, const struct command_line *command, struct capture *output,
                                  helper_callback *on_done, void *done_context, struct text *problem);
    /* An attempt could not be made for want of a resource. It is told once, until one has been made again. */
    void (*on_shortage)(void *context, const char *reason);
    /* Why an attempt would prove nothing now, or NULL. The function may be NULL too. */
    const char *(*objection)(void *context);
};

/* Create it before the service starts, with `age` 0; for an adopted service, `age` is the time since its
 * start. NULL for the kinds of readiness that need no probe. */
struct probe *probe_readiness(const struct probe_spec *spec, millis age, const struct probe_owner *owner,
                              void *context);
/* NULL if there is no check. */
struct probe *probe_health(const struct probe_spec *spec, const struct probe_owner *owner, void *context);
/* Switches to an equal `spec`, so that the old one can be freed. */
void probe_rebind(struct probe *probe, const struct probe_spec *spec);
/* Frees `*probe`, which may be NULL, and sets it to NULL. */
void probe_free(struct probe **probe);

/* Whether its last attempt could not be made. Here and in the next three functions, `probe` may be NULL. */
bool probe_lacks_resources(const struct probe *probe);
/* Whether its last attempt failed. */
bool probe_is_failing(const struct probe *probe);
/* Brings the next attempt forward to now, unless one is under way. */
void probe_hurry(struct probe *probe);
/* If it is a watchdog, it waits for at least this long from now. */
void probe_postpone_watchdog(struct probe *probe, millis delay);

/* True for a `log` probe, which must be given each line of the service's output through probe_take_line. */
bool probe_wants_lines(const struct probe *probe);
/* `line` is as people see it: without colours or a carriage return. */
void probe_take_line(struct probe *probe, const char *line);

/* Appends what is waited for and, if `probe` is not NULL, why its last attempt failed. */
void probe_describe(const struct probe_spec *spec, const struct probe *probe, struct text *out);
