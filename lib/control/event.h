#pragma once

#include "base/event_kind.h"
#include "control/protocol.h"

#define EVENTS_FILE "events.jsonl"

enum event_kind event_kind_of(const json_t *event);
bool event_is_crash(const json_t *event);
/* The colour that an event has on a terminal, or "". */
const char *event_colour(const json_t *event);
/* A line of a service's output, as `logs --json` prints it. `time` may be "". */
json_t *output_json(const char *time, const char *name, const char *text, size_t length);
