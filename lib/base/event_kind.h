/* Every kind of event, as listed in specs/control.md. */
#pragma once

#include <stdbool.h>

enum event_kind {
    EVENT_STARTED,
    EVENT_ADOPTED,
    EVENT_READY,
    EVENT_STOPPING,
    EVENT_STOPPED,
    EVENT_SIGNALLED,
    EVENT_EXITED,
    EVENT_START_FAILED,
    EVENT_UNHEALTHY,
    EVENT_RUN_FAILED,
    EVENT_RESTARTING,
    EVENT_COLLATERAL,
    EVENT_BACKOFF,
    EVENT_GAVE_UP,
    EVENT_ENDED,
    EVENT_RECOVERED,
    EVENT_BOOTED,
    EVENT_BOOT_FAILED,
    EVENT_RELOADED,
    EVENT_SHUTDOWN,
    EVENT_UPGRADED,
    EVENT_CHANGED,
    EVENT_DEPLOYING,
    EVENT_UPDATING,
    EVENT_MONITORING,
    EVENT_UPDATED,
    EVENT_REVERTED,
    EVENT_UPDATE_FAILED,
    EVENT_ROLLED_BACK,
    EVENT_WARNING,
    EVENT_UNKNOWN, /* as from a later version */
};

extern const struct event_traits {
    const char *name;
    const char *colour; /* on a terminal; or NULL */
    bool is_alert;      /* a hook without `events` gets it */
} event_kinds[EVENT_UNKNOWN + 1];

enum event_kind event_kind_named(const char *name);
