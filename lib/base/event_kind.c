#include "base/event_kind.h"

#include <string.h>

#include "base/colour.h"

const struct event_traits event_kinds[] = {
    [EVENT_STARTED] = {.name = "started"},
    [EVENT_ADOPTED] = {.name = "adopted"},
    [EVENT_READY] = {.name = "ready", .colour = COLOUR_GREEN},
    [EVENT_STOPPING] = {.name = "stopping"},
    [EVENT_STOPPED] = {.name = "stopped"},
    [EVENT_SIGNALLED] = {.name = "signalled"},
    [EVENT_EXITED] = {.name = "exited"},
    [EVENT_START_FAILED] = {.name = "start_failed", .colour = COLOUR_RED, .is_alert = true},
    [EVENT_UNHEALTHY] = {.name = "unhealthy", .colour = COLOUR_RED, .is_alert = true},
    [EVENT_RUN_FAILED] = {.name = "run_failed", .colour = COLOUR_RED, .is_alert = true},
    [EVENT_RESTARTING] = {.name = "restarting", .colour = COLOUR_YELLOW},
    [EVENT_COLLATERAL] = {.name = "collateral", .colour = COLOUR_YELLOW},
    [EVENT_BACKOFF] = {.name = "backoff", .colour = COLOUR_YELLOW, .is_alert = true},
    [EVENT_GAVE_UP] = {.name = "gave_up", .colour = COLOUR_RED, .is_alert = true},
    [EVENT_ENDED] = {.name = "ended"},
    [EVENT_RECOVERED] = {.name = "recovered", .colour = COLOUR_GREEN, .is_alert = true},
    [EVENT_BOOTED] = {.name = "booted", .colour = COLOUR_GREEN},
    [EVENT_BOOT_FAILED] = {.name = "boot_failed", .colour = COLOUR_RED, .is_alert = true},
    [EVENT_RELOADED] = {.name = "reloaded"},
    [EVENT_SHUTDOWN] = {.name = "shutdown"},
    [EVENT_UPGRADED] = {.name = "upgraded"},
    [EVENT_CHANGED] = {.name = "changed"},
    [EVENT_DEPLOYING] = {.name = "deploying", .colour = COLOUR_CYAN},
    [EVENT_UPDATING] = {.name = "updating", .colour = COLOUR_CYAN},
    [EVENT_MONITORING] = {.name = "monitoring", .colour = COLOUR_CYAN},
    [EVENT_UPDATED] = {.name = "updated", .colour = COLOUR_GREEN},
    [EVENT_REVERTED] = {.name = "reverted", .colour = COLOUR_YELLOW},
    [EVENT_UPDATE_FAILED] = {.name = "update_failed", .colour = COLOUR_RED},
    [EVENT_ROLLED_BACK] = {.name = "rolled_back", .colour = COLOUR_RED, .is_alert = true},
    [EVENT_WARNING] = {.name = "warning", .colour = COLOUR_YELLOW},
};

enum event_kind event_kind_named(const char *name)
{
    enum event_kind kind = 0;
    while (kind < EVENT_UNKNOWN && strcmp(event_kinds[kind].name, name) != 0)
        kind++;
    return kind;
}
