/* Reads `on_event`, and says which events a hook is for. */
#pragma once

#include "spec/spec.h"

struct reader;
struct value;

/* Every kind of event, as listed in specs/control.md. It ends with an empty one. */
extern const struct event_kind {
    const char *name;
    bool is_alert; /* a hook without `events` gets it */
} event_kinds[];

/* Appends to a growing array. `list` may be NULL. */
void read_event_hooks(struct reader *reader, const struct value *list, struct event_hook **hooks);

bool hook_takes_kind(const struct event_hook *hook, const char *kind, bool is_crash);
/* Whether an item of `services` matches this name. */
bool hook_pattern_matches(const char *pattern, const char *name);
