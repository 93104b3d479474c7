/* Reads `on_event`, and says which events a hook is for. */
#pragma once

#include "base/event_kind.h"
#include "spec/spec.h"

struct reader;
struct value;

/* Appends to a growing array. `list` may be NULL. */
void read_event_hooks(struct reader *reader, const struct value *list, struct event_hook **hooks);

bool hook_takes_kind(const struct event_hook *hook, enum event_kind kind, bool is_crash);
